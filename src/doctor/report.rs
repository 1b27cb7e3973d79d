//! The report as programs read it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::grade::{Phase, Reason, State};
use crate::base::part::{Candidate, Part};
use crate::base::remedy::Advice;
use crate::base::warning::Warning;
use crate::interstitial::Verdict;
use crate::page::facts::SelectorMatch;
use crate::store::{AnswerSource, Status};

/// Whether a report holds masked pieces of the page's text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    Brief,
    WithSnippets,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: u8,
    pub ok: bool,
    pub state: Overall,
    pub vendor: String,
    pub layout: Option<String>,
    /// The user's own profile file is in use.
    pub user_profile: bool,
    pub phase: Phase,
    pub url: String,
    pub tab_id: String,
    #[schemars(with = "String")]
    pub captured_at: Timestamp,
    /// A command or a sentence.
    pub next: String,
    /// A front end words this as `next`.
    #[serde(skip)]
    pub advice: Advice,
    #[serde(skip)]
    pub detail: Detail,
    pub interstitial: Verdict,
    pub features: Vec<Feature>,
    /// `search`, `research`, `image` and `temporary`, as far as the profile offers them on this layout. A tool is
    /// left out if the button of its menu is not found.
    pub modes: Vec<String>,
    /// Those of `stream`, `copy` and `drawn` that an answer's text can come from on this site, the best first.
    pub witnesses: Vec<AnswerSource>,
    pub dom: Dom,
    pub copy_fallback: CopyFallback,
    pub last_session: Option<LastSession>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debug: Option<DebugLog>,
    /// Reserved.
    pub snapshot: (),
    pub warnings: Vec<Warning>,
    pub truncated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overall {
    Blocked,
    Fail,
    Warn,
    Ok,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Feature {
    pub feature: Part,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intercept_status: Option<&'static str>,
    pub selectors_tried: Vec<String>,
    pub selector_matches: Vec<SelectorMatch>,
    pub dom_hash: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
}

impl Feature {
    pub fn is_flagged(&self) -> bool {
        matches!(self.state, State::Fail | State::Warn)
    }

    /// A better selector would help, unlike with a feature that is merely covered or disabled.
    pub fn needs_selector(&self) -> bool {
        self.is_flagged() && !matches!(self.reason, Some(Reason::Covered | Reason::Disabled))
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dom {
    pub interactive_hash: String,
    #[schemars(with = "std::collections::BTreeMap<String, usize>")]
    pub selector_counts: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CopyFallback {
    pub intercepted_copy_status: &'static str,
    pub visible_copy_refs: Vec<String>,
    pub selector_counts: CopyCounts,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CopyCounts {
    pub tried: usize,
    pub matched: usize,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastSession {
    pub session_id: String,
    pub status: Status,
    #[schemars(with = "String")]
    pub deadline_at: Timestamp,
    pub composer_before: Option<String>,
    pub composer_after: Option<String>,
    /// What the turn saw and decided, with the seconds since it began. Only a session that was named has it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DebugLog {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub console_errors: Option<Vec<DebugEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_failures: Option<Vec<DebugEntry>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DebugEntry {
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_type: Option<String>,
    pub text: String,
}
