//! The stored record of a session: one prompt, from just before the click to its answer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::none_if_unknown;
use crate::base::error::{Cause, Code, Error, Sent, SessionNote, Warning};
use crate::base::part::{Broken, Tool};
use crate::browser::{BrowserId, ChromeProfile};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Sending,
    Polling,
    Complete,
    Stopped,
    Failed,
    Uncertain,
    /// Written by a newer release.
    #[serde(untagged)]
    #[value(skip)]
    Other(String),
}

/// A derived schema would be a union, for the sake of a variant that is a string like the others.
impl JsonSchema for Status {
    fn schema_name() -> Cow<'static, str> {
        "Status".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::value_variants() })
    }
}

impl Status {
    /// An answer may still come.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Sending | Self::Polling | Self::Uncertain)
    }

    pub fn has_ended_without_answer(&self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }

    /// An unknown status is neither open nor ended.
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Complete | Self::Stopped | Self::Failed)
    }
}

/// The stored record. Later releases must read it: add optional fields only.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub vendor: String,
    pub browser: BrowserId,
    pub chrome_profile: Option<ChromeProfile>,
    pub status: Status,
    pub sent: Sent,
    /// The lease of the turn that is sending it.
    pub owner: String,
    pub created_at: Timestamp,
    pub deadline_at: Timestamp,
    /// A digest of the request's content.
    pub request: String,
    pub conversation: Option<String>,
    pub conversation_url: Option<String>,
    pub tab_id: Option<String>,
    /// The user turns that were on the page before the click, oldest first.
    pub preceding_turns: Vec<String>,
    pub turn_id: Option<String>,
    pub answer_id: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub composer_before: Option<DraftSummary>,
    pub composer_after: Option<DraftSummary>,
    pub copy_captured: Option<bool>,
    /// What the answer last looked like with no marker on it, and since when.
    pub stalled: Option<(String, Timestamp)>,
    /// It was last seen finished, in a document that had shown it unfinished.
    #[serde(default)]
    pub is_end_seen: bool,
    /// How many letters the answer had when it was last seen unfinished, or with a notice against it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished_letters: Option<usize>,
    /// Somebody pressed Stop in its tab. The page forgets that with a reload.
    #[serde(default)]
    pub is_stop_pressed: bool,
    /// It failed although the site answered, so sending it again would not help.
    #[serde(default)]
    pub is_answered_on_page: bool,
    /// Its answer, or the failure that ended it, has been printed.
    pub delivered: bool,
    pub warnings: Vec<Warning>,
    pub failure: Option<StoredFailure>,
    /// Set if `serve` sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
    #[serde(default, deserialize_with = "none_if_unknown")]
    pub tool: Option<Tool>,
    /// Set while a tool that we switched on may still be on, to how the page shows that.
    #[serde(default, deserialize_with = "none_if_unknown")]
    pub tool_left_on: Option<ToolSign>,
    /// Its chat is one that the site does not keep, and so has no address.
    #[serde(default)]
    pub is_temporary: bool,
    /// Where its files go, instead of its own folder.
    #[serde(default)]
    pub output_dir: Option<PathBuf>,
    #[serde(default)]
    pub files: Vec<SavedFile>,
    /// Set while a file of its answer could not be fetched: the paths of the others, by their keys on the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetched_so_far: Option<BTreeMap<String, String>>,
    #[serde(default, deserialize_with = "none_if_unknown")]
    pub source: Option<Source>,
}

/// Who began a session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Cli,
    Serve,
    Mcp,
    /// A test turn of `learn` or `repair`.
    Learn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolSign {
    Pill,
    /// A tick on its row in the menu.
    Tick,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    Image,
    #[serde(other)]
    File,
}

/// An image or a file of an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SavedFile {
    pub kind: FileKind,
    pub name: String,
    /// Absolute.
    pub path: String,
    pub bytes: u64,
}

/// What `serve` needs to recognise a retry of a session, and a transcript that goes on from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Served {
    /// A digest that every retry of the request shares.
    pub identity: String,
    /// A digest of the request's content. It differs from `identity` if the client has named its request.
    #[serde(default)]
    pub content: String,
    /// A digest of the tools that its chat has been told of.
    pub tools: String,
    /// It asks the model to mend the answer of the session before it.
    pub is_correction: bool,
    /// A digest of the answer as the client was given it.
    pub reply: Option<String>,
    /// A client has received that answer. `web-ai poll` does not count.
    pub is_delivered: bool,
    /// When it first failed.
    pub failed_at: Option<Timestamp>,
}

pub fn new_session_id() -> String {
    ulid::Ulid::generate().to_string()
}

impl Session {
    /// A session that is about to be sent. `request` is the digest of its content.
    pub fn new(vendor: &str, browser: &BrowserId, lease_id: String, request: String, lifetime: Duration) -> Self {
        let created_at = super::now();
        Self {
            id: new_session_id(),
            vendor: vendor.to_owned(),
            browser: browser.clone(),
            chrome_profile: None,
            status: Status::Sending,
            sent: Sent::Unknown,
            owner: lease_id,
            created_at,
            deadline_at: created_at + lifetime,
            request,
            conversation: None,
            conversation_url: None,
            tab_id: None,
            preceding_turns: Vec::new(),
            turn_id: None,
            answer_id: None,
            model: None,
            effort: None,
            composer_before: None,
            composer_after: None,
            copy_captured: None,
            stalled: None,
            is_end_seen: false,
            unfinished_letters: None,
            is_stop_pressed: false,
            is_answered_on_page: false,
            delivered: false,
            warnings: Vec::new(),
            failure: None,
            served: None,
            tool: None,
            tool_left_on: None,
            is_temporary: false,
            output_dir: None,
            files: Vec::new(),
            fetched_so_far: None,
            source: None,
        }
    }

    /// It has an outcome, or may get an answer, that no caller has received.
    pub fn awaits_delivery(&self) -> bool {
        !self.status.has_ended() || self.is_answered_on_page || !self.delivered
    }

    /// Its tab and its record must be kept.
    pub fn is_in_use(&self) -> bool {
        !self.status.has_ended() && self.deadline_at > super::now()
    }

    pub fn add_warning(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn note(&self) -> SessionNote {
        let (id, vendor, conversation_url) = (self.id.clone(), self.vendor.clone(), self.conversation_url.clone());
        let has_failed = self.status.has_ended_without_answer();
        SessionNote {
            id,
            is_open: self.status.is_open(),
            has_failed,
            status: crate::base::wire_name(&self.status),
            vendor,
            conversation_url,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DraftSummary {
    pub element: String,
    pub chars: usize,
    /// Its opening, already masked.
    pub snippet: String,
}

impl DraftSummary {
    pub fn describe(&self) -> String {
        format!("{} {} chars", self.element, self.chars)
    }

    pub fn describe_with_text(&self) -> String {
        if self.chars > 0 { format!("{}: {}", self.describe(), self.snippet) } else { self.describe() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredCode {
    Known(Code),
    /// Written by a newer release.
    Other(String),
}

impl fmt::Display for StoredCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(code) => code.fmt(f),
            Self::Other(name) => name.fmt(f),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredFailure {
    pub code: StoredCode,
    #[serde(default, deserialize_with = "none_if_unknown")]
    cause: Option<Cause>,
    #[serde(default)]
    needs_person: bool,
    stage: String,
    pub message: String,
    hint: String,
    evidence: Value,
    next: Option<String>,
    #[serde(default, deserialize_with = "none_if_unknown")]
    pub broken: Option<Broken>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    site_text: Option<String>,
}

impl StoredFailure {
    pub fn of(error: &Error) -> Self {
        let crate::base::error::Failure {
            code,
            cause,
            needs_person,
            stage,
            message,
            evidence,
            next,
            broken,
            site_text,
            ..
        } = (**error).clone();
        let hint = error.retry_hint().to_owned();
        Self {
            code: StoredCode::Known(code),
            cause,
            needs_person,
            stage,
            message,
            hint,
            evidence,
            next,
            broken,
            site_text,
        }
    }

    pub(super) fn without_quotes(mut self) -> Self {
        if self.evidence.as_object_mut().and_then(|evidence| evidence.remove("missing")).is_some() {
            self.message = "A part of the answer could not be read.".into();
        }
        Self { site_text: None, ..self }
    }

    /// Earlier releases stored no cause, only the evidence that it can be told from.
    fn cause_in_older_record(&self) -> Option<Cause> {
        if self.evidence["reason"] == "reconnecting" {
            return Some(Cause::Reconnecting);
        }
        self.evidence["kind"].is_string().then_some(Cause::Notice)
    }

    pub fn to_error(&self) -> Error {
        let code = match self.code {
            StoredCode::Known(code) => code,
            StoredCode::Other(_) => Code::TurnFailed,
        };
        let mut error = code.because(&self.message).stage(&self.stage).hint(&self.hint).evidence(self.evidence.clone());
        error.cause = self.cause.or_else(|| self.cause_in_older_record());
        error.needs_person = self.needs_person;
        error.next.clone_from(&self.next);
        error.site_text.clone_from(&self.site_text);
        error
    }
}
