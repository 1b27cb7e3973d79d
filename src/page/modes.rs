//! The composer's tools, and temporary chats.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Page, PageResult};
use crate::base::part::Tool;

/// What the page shows of one tool.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolState {
    pub has_opener: bool,
    /// Its menu is.
    pub is_open: bool,
    pub row: Option<Row>,
    pub has_submenu: bool,
    pub has_pill: bool,
    /// Of all rows that show.
    pub row_labels: Vec<String>,
    /// The tools whose rows have a tick; `None` for one that the profile does not know.
    pub ticked: Vec<Option<Tool>>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// `None` if such rows have no tick.
    pub is_ticked: Option<bool>,
    pub is_locked: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolControl {
    Row,
    Submenu,
    Pill,
}

impl Page {
    pub async fn tool_state(&self, tool: Tool) -> PageResult<ToolState> {
        self.read("toolState", tool).await
    }

    pub async fn press_tool(&self, tool: Tool, control: ToolControl) -> PageResult<()> {
        self.act("pressTool", json!({ "tool": tool, "control": control })).await
    }

    pub async fn escape_tool_menu(&self, tool: Tool) -> PageResult<()> {
        self.act("escapeToolMenu", tool).await
    }

    pub async fn shows_temporary(&self) -> PageResult<bool> {
        self.read("showsTemporary", ()).await
    }
}
