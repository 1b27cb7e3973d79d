//! The model picker's menu.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::part::Part;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,

    pub current: bool,
    /// Shown, but not open to this account.
    pub locked: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Menu {
    pub items: Vec<Choice>,
    pub submenus: usize,
    pub is_open: bool,
    pub slider: Option<Position>,
}

/// Where the slider for the reasoning level stands.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Position {
    pub value: Option<String>,
    pub text: Option<String>,
    /// What describes the slider, such as "High, 3 of 5."
    pub status: Option<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub enum SliderKey {
    ArrowLeft,
    ArrowRight,
}

calls! {
    /// `rows` is the part whose matches are the menu's items.
    pub fn menu_state(rows: Part) -> Menu = read "menuState";
    pub fn press_menu_item(part: Part, index: usize) -> () = act "pressItem";
    /// Presses Escape once, for a menu that the profile may not know.
    pub fn escape_menu() -> () = act "escapeMenu";
    pub fn close_menus() -> () = act "closeMenus";
    pub fn step_slider(key: SliderKey) -> () = act "stepSlider";
}
