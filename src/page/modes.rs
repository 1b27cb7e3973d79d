//! The composer's tools, and temporary chats.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::part::Tool;

/// What the page shows of one tool.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolState {
    pub has_opener: bool,
    /// The menu that holds the tool is open.
    pub is_open: bool,
    pub row: Option<Row>,
    pub has_submenu: bool,
    pub has_pill: bool,
    /// Each row that shows has its label here.
    pub row_labels: Vec<String>,
    /// The tools whose rows have a tick; `None` for one that the profile does not know.
    pub ticked: Vec<Option<Tool>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// `None` if such rows have no tick.
    pub is_ticked: Option<bool>,
    pub is_locked: bool,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolControl {
    Row,
    Submenu,
    Pill,
}

calls! {
    pub fn tool_state(tool: Tool) -> ToolState = read "toolState";
    pub fn press_tool(tool: Tool, control: ToolControl) -> () = act "pressTool";
    pub fn escape_tool_menu(tool: Tool) -> () = act "escapeToolMenu";
    pub fn shows_temporary() -> bool = read "showsTemporary";
}
