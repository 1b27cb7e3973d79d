//! Mouse and key events that a page cannot tell from a person's, for sites that ignore those of a script.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType, MouseButton,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Page, PageResult};

const ENTER_KEY_CODE: i64 = 13;

/// What a script made of a press.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum Press {
    None,
    Done,
    /// The page is ready for a click at this point.
    Mouse {
        x: f64,
        y: f64,
    },
    /// The composer has the focus.
    Enter,
}

impl Page {
    /// Gives false if nothing was pressed.
    pub(super) async fn complete_press(&self, press: Press) -> PageResult<bool> {
        match press {
            Press::None => return Ok(false),
            Press::Done => {}
            Press::Mouse { x, y } => {
                let event = |kind| DispatchMouseEventParams {
                    button: Some(MouseButton::Left),
                    click_count: Some(1),
                    ..DispatchMouseEventParams::new(kind, x, y)
                };
                self.tab.submit(event(DispatchMouseEventType::MousePressed))?;
                self.command(event(DispatchMouseEventType::MouseReleased)).await?;
            }
            Press::Enter => {
                let event = |kind, text: Option<&str>| DispatchKeyEventParams {
                    key: Some("Enter".into()),
                    code: Some("Enter".into()),
                    windows_virtual_key_code: Some(ENTER_KEY_CODE),
                    text: text.map(str::to_owned),
                    ..DispatchKeyEventParams::new(kind)
                };
                self.tab.submit(event(DispatchKeyEventType::KeyDown, Some("\r")))?;
                self.command(event(DispatchKeyEventType::KeyUp, None)).await?;
            }
        }
        Ok(true)
    }
}
