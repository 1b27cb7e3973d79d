//! A whole chat, of which the page may mount only a part.

use chromiumoxide::cdp::browser_protocol::input::{DispatchMouseEventParams, DispatchMouseEventType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Page, PageResult};
use crate::markdown::Node;

const WHEEL_PIXELS: f64 = -120.0;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListState {
    /// Changes whenever the list moves, or mounts or fills a turn.
    pub signature: String,
    /// A turn that has not been taken yet has nothing in it.
    pub has_blank_turn: bool,
    pub is_loading: bool,
    /// The buttons and texts above the first turn, in the list.
    pub controls_above: Vec<ControlAbove>,
    middle: Point,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControlAbove {
    pub label: String,
    pub is_button: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taken {
    /// Oldest first.
    pub messages: Vec<PageMessage>,
    /// The last turn that was taken is not mounted, so the list was scrolled down to find it.
    pub is_lost: bool,
    pub has_moved: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PageMessage {
    pub role: String,
    /// A prompt that is drawn as it was typed has this instead of a tree.
    pub text: Option<String>,
    pub tree: Vec<Node>,
    pub visible_text: String,
    pub lost_media: Vec<String>,
    pub lost_documents: Vec<String>,
    pub lost_text: Vec<String>,
    pub is_code_cut: bool,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ListPlace {
    End,
    OffTop,
}

calls! {
    pub fn list_state() -> ListState = read "listState";
    /// Gives the turns just before those that this page has given so far, or with `accepts_gap`, any that it shows.
    pub fn take_earlier(accepts_gap: bool) -> Taken = act "takeEarlier";
    /// Presses one of [`ListState::controls_above`].
    pub fn press_earlier(index: usize) -> () = act "pressEarlier";
    pub fn scroll_list(to: ListPlace) -> () = act "scrollList";
}

impl Page {
    /// A list that has stalled at its top may load again after a move away from there, or a turn of a real wheel.
    pub async fn nudge_list(&self, state: &ListState) -> PageResult<()> {
        self.scroll_list(ListPlace::OffTop).await?;
        let wheel = DispatchMouseEventParams::new(DispatchMouseEventType::MouseWheel, state.middle.x, state.middle.y);
        // Chrome answers only once it has drawn the result.
        Ok(self.tab.submit(DispatchMouseEventParams { delta_x: Some(0.0), delta_y: Some(WHEEL_PIXELS), ..wheel })?)
    }
}
