//! The arguments of each tool. Their comments are what a model reads about them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::part::Tool;
use crate::service::sessions::Status;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Ask {
    /// The text to send.
    pub prompt: String,
    /// chatgpt, gemini, grok, muse, claude or a learned site. `a/MODEL,b` asks several, and gives `results`.
    pub vendor: Option<String>,
    /// A name of your choice. Asking again with the same one continues that chat.
    pub conversation: Option<String>,
    /// Follow up in the chat of this session, as an earlier `ask` gave it.
    pub session_id: Option<String>,
    /// An exact label from `models`. Without it the site's current model answers.
    pub model: Option<String>,
    /// The exact label of a reasoning level.
    pub effort: Option<String>,
    /// A tool of the site to switch on for this prompt. Research takes many minutes, and images come back as files.
    pub tool: Option<Tool>,
    /// Use a chat that the site does not keep. It cannot be a `conversation`.
    #[serde(default)]
    pub temporary: bool,
    /// Files, folders or globs whose text is added to the prompt. `!GLOB` excludes.
    #[serde(default)]
    pub context: Vec<String>,
    /// Files to upload, such as images and PDFs.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    /// Send it even if the same request is still waiting for its answer.
    #[serde(default)]
    pub again: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OneSession {
    /// As `ask` gave it.
    pub session_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Doctor {
    pub vendor: Option<String>,
    /// Look at this session's tab, and report what it failed on.
    #[serde(alias = "session")]
    pub session_id: Option<String>,
    /// Look at the tab with this id.
    pub tab: Option<String>,
    /// Look at a saved page instead.
    pub html: Option<PathBuf>,
    /// The address of the saved page.
    pub url: Option<String>,
    /// Report only on composer, send-button, model-picker, upload, response-feed, copy-fallback or streaming-indicator.
    pub feature: Option<String>,
    /// Add masked snippets of the page's text.
    #[serde(default)]
    pub full: bool,
    #[serde(default)]
    pub include_console: bool,
    #[serde(default)]
    pub include_network: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Repair {
    pub vendor: Option<String>,
    /// Repair what this session failed on.
    #[serde(alias = "session")]
    pub session_id: Option<String>,
    /// Look at the tab with this id.
    pub tab: Option<String>,
    /// Look at a saved page instead.
    pub html: Option<PathBuf>,
    /// The address of the saved page.
    pub url: Option<String>,
    /// Save the proposals in the user's profile. Without it nothing is written.
    #[serde(default)]
    pub apply: bool,
    /// Type in a tab of web-ai's own. With `apply`, also send up to five test prompts, which may take minutes.
    #[serde(default)]
    pub exercise: bool,
    /// Your own selector for a feature, by its name. It is verified on the page first.
    #[serde(default)]
    pub set: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sessions {
    /// Show this session with its answer, instead of the list.
    pub session_id: Option<String>,
    /// List only those that have all of these words in their prompt or answer.
    pub search: Option<String>,
    pub vendor: Option<String>,
    pub status: Option<Status>,
    /// At most this many; 50 by default.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Models {
    pub vendor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Read {
    /// The address of a chat that the user has named.
    pub url: String,
    /// By default, the one whose address it is.
    pub vendor: Option<String>,
}
