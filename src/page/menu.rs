//! The model picker's menu.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Page, PageResult};
use crate::base::part::Part;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(rename(deserialize = "checked"))]
    #[schemars(rename = "current")]
    pub current: bool,
    /// Shown, but not open to this account.
    pub locked: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Menu {
    pub items: Vec<Choice>,
    pub submenus: usize,
    pub is_open: bool,
    pub slider: Option<Position>,
}

/// Where the slider for the reasoning level stands.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Position {
    pub value: Option<String>,
    pub text: Option<String>,
    /// What describes the slider, such as "High, 3 of 5."
    pub status: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
pub enum SliderKey {
    ArrowLeft,
    ArrowRight,
}

impl Page {
    /// `rows` is the part whose matches are the menu's items.
    pub async fn menu_state(&self, rows: Part) -> PageResult<Menu> {
        self.read("menuState", rows).await
    }

    pub async fn press_menu_item(&self, part: Part, index: usize) -> PageResult<()> {
        self.act("pressItem", json!({ "part": part, "index": index })).await
    }

    pub async fn close_menus(&self) -> PageResult<()> {
        self.act("closeMenus", ()).await
    }

    pub async fn step_slider(&self, key: SliderKey) -> PageResult<()> {
        self.act("stepSlider", key).await
    }
}
