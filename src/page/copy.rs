//! Takes an answer's text from the page's Copy button, before it reaches the clipboard.

use super::turn::TurnKey;
use super::{Element, Page, PageResult, scripts};

pub enum Copied {
    /// No button or set of buttons covers the answer, or the diversion was not in place before the page's scripts ran.
    Unavailable,
    /// The button was pressed, and copied nothing that we saw.
    Missed,
    Text(String),
}

impl Copied {
    pub fn into_text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// When the clipboard must have been diverted for Copy to be pressed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Diversion {
    /// Before the page's scripts ran, so that none of them can get past it.
    Early,
    AnyTime,
}

calls! {
    fn copy_button(key: &TurnKey<'_>, message: usize) -> Option<Element> = element "copyButton";
    pub fn hover_message(key: &TurnKey<'_>, message: usize) -> () = act "hoverMessage";
}

impl Page {
    /// It applies to the documents that load from now on.
    pub async fn divert_clipboard(&self) -> PageResult<()> {
        self.check(self.tab.add_early_script(scripts::DIVERT_CLIPBOARD, self.timeout).await).await
    }

    /// Some sites have one button for all of an answer's `messages`, and some have one for each.
    pub async fn copy_answer(&self, key: &TurnKey<'_>, messages: usize, diversion: Diversion) -> PageResult<Copied> {
        let script = if diversion == Diversion::Early { scripts::PRESS_COPY } else { scripts::DIVERT_AND_PRESS_COPY };
        // A page can also copy through a frame that it makes for the purpose.
        self.divert_clipboard().await?;
        let mut texts = Vec::new();
        for message in 0..messages {
            if self.any_layout().behaviour.copy_on_hover {
                self.hover_message(key, message).await?;
            }
            let Some(button) = self.copy_button(key, message).await? else { continue };
            let result = self.result_in_main_world(button, script).await?;
            match result["value"].as_str().filter(|text| !text.trim().is_empty()) {
                Some(text) => texts.push(text.to_owned()),
                None if result["type"] == "undefined" => return Ok(Copied::Unavailable),
                None => return Ok(Copied::Missed),
            }
        }
        let covers_all = texts.len() == 1 || (messages > 0 && texts.len() == messages);
        Ok(if covers_all { Copied::Text(texts.join("\n\n")) } else { Copied::Unavailable })
    }
}
