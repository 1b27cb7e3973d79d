//! The stored record of a session: one prompt, from just before the click to its answer.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Served;
use super::failure::StoredFailure;
use crate::base::error::{Sent, SessionNote};
use crate::base::part::Tool;
use crate::base::timeline::Timeline;
use crate::base::warning::Warning;
use crate::browser::{BrowserId, ChromeProfile};
use crate::profile::patch::Patch;
use crate::profile::{ChatKey, Profile};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Sending,
    Polling,
    Complete,
    Stopped,
    Failed,
    Uncertain,
}

impl Status {
    /// An answer may still come.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Sending | Self::Polling | Self::Uncertain)
    }

    pub fn has_ended_without_answer(self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }

    pub fn has_ended(self) -> bool {
        !self.is_open()
    }
}

/// It derefs to its record, which only [`Session::apply`] changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session(pub(super) Record);

/// The groups are stored flat. Any change to this shape needs a migration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub vendor: String,
    pub status: Status,
    pub sent: Sent,
    /// This is the lease of the turn that is sending it.
    pub owner: String,
    pub created_at: Timestamp,
    pub deadline_at: Timestamp,
    /// Its answer, or the failure that ended it, has been printed.
    pub delivered: bool,
    pub warnings: Vec<Warning>,
    pub failure: Option<StoredFailure>,
    /// It is set if `serve` sent the session.
    pub served: Option<Served>,
    #[serde(default)]
    pub timeline: Timeline,
    /// What its turn has mended, until that is in the user's profile.
    #[serde(default)]
    pub patch: Option<Patch>,
    #[serde(flatten)]
    pub asked: Asked,
    #[serde(flatten)]
    pub chat: Whereabouts,
    #[serde(flatten)]
    pub seen: Seen,
    #[serde(flatten)]
    pub answer: Collected,
}

/// What the caller asked for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Asked {
    /// Requests with the same content have the same digest.
    #[serde(rename = "request")]
    pub digest: String,
    pub source: Source,
    /// The caller's working folder.
    pub folder: Option<String>,
    pub conversation: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub tool: Option<Tool>,
    /// The site does not keep the chat, which therefore has no address.
    pub is_temporary: bool,
    /// Its texts stay in the store although its chat is temporary.
    pub is_kept: bool,
    /// The answer's files go here, instead of into the session's own folder.
    pub output_dir: Option<PathBuf>,
}

/// Where the turn is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Whereabouts {
    pub browser: BrowserId,
    pub chrome_profile: Option<ChromeProfile>,
    #[serde(rename = "conversationUrl")]
    pub url: Option<String>,
    pub tab_id: Option<String>,
    /// These user turns were on the page before the click, oldest first.
    pub preceding_turns: Vec<String>,
    pub turn_id: Option<String>,
    pub answer_id: Option<String>,
}

/// What the page has shown, and may not show any more after a reload.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seen {
    pub composer_before: Option<DraftSummary>,
    pub composer_after: Option<DraftSummary>,
    /// The model picker showed this as Send was clicked.
    pub picker_label: Option<String>,
    /// The answer has had this signature, with no sign of writing or of an end, since this time.
    pub stalled: Option<(String, Timestamp)>,
    /// The answer was last seen finished, in a document that had shown it unfinished.
    pub is_end_seen: bool,
    /// The answer had this many letters when it was last seen unfinished, or with a notice against it.
    pub unfinished_letters: Option<usize>,
    /// Somebody pressed Stop in the tab.
    pub is_stop_pressed: bool,
    /// While a tool that we switched on may still be on, this says how the page shows that.
    pub tool_left_on: Option<ToolSign>,
}

/// What has come of reading the answer. Its text is stored apart.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Collected {
    pub files: Vec<SavedFile>,
    /// While a file could not be fetched, this has the paths of the others, by their keys on the page.
    pub fetched_so_far: Option<BTreeMap<String, String>>,
    /// The session failed although the site answered, so sending it again would not help.
    pub is_answered_on_page: bool,
    pub copy_captured: Option<bool>,
    #[serde(rename = "answerSource")]
    pub source: AnswerSource,
}

impl Deref for Session {
    type Target = Record;
    fn deref(&self) -> &Record {
        &self.0
    }
}

/// Where an answer's text is from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerSource {
    Stream,
    Copy,
    #[default]
    Drawn,
}

/// Who began a session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Cli,
    Serve,
    Mcp,
    // The test turns of `repair` count too.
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

pub fn new_session_id() -> String {
    ulid::Ulid::generate().to_string()
}

impl Session {
    /// Gives a session that is about to be sent. It counts as active for `lifetime`.
    pub fn new(
        id: String,
        vendor: &str,
        browser: &BrowserId,
        lease_id: String,
        asked: Asked,
        lifetime: Duration,
    ) -> Self {
        let created_at = super::now();
        let (chrome_profile, url, tab_id, preceding_turns, turn_id, answer_id) = Default::default();
        Self(Record {
            id,
            vendor: vendor.to_owned(),
            status: Status::Sending,
            sent: Sent::Unknown,
            owner: lease_id,
            created_at,
            deadline_at: created_at + lifetime,
            delivered: false,
            warnings: Vec::new(),
            failure: None,
            served: None,
            timeline: Timeline::default(),
            patch: None,
            asked,
            chat: Whereabouts {
                browser: browser.clone(),
                chrome_profile,
                url,
                tab_id,
                preceding_turns,
                turn_id,
                answer_id,
            },
            seen: Seen::default(),
            answer: Collected::default(),
        })
    }

    #[cfg(test)]
    pub fn for_test() -> Self {
        Self::new(
            new_session_id(),
            "grok",
            &BrowserId::DataDir("x".into()),
            String::new(),
            Asked::default(),
            Duration::ZERO,
        )
    }

    /// It has an outcome, or may get an answer, that no caller has received.
    pub fn awaits_delivery(&self) -> bool {
        !self.status.has_ended() || self.answer.is_answered_on_page || !self.delivered
    }

    /// Its tab and its record must be kept.
    pub fn is_in_use(&self) -> bool {
        !self.status.has_ended() && self.deadline_at > super::now()
    }

    pub fn timeline_lines(&self) -> Vec<String> {
        self.timeline.lines(self.created_at)
    }

    /// `None` until the session has a tab.
    pub fn chat_key(&self, profile: &Profile) -> Option<ChatKey> {
        profile.chat_key(self.chat.url.as_deref(), self.chat.tab_id.as_deref())
    }

    pub fn is_in(&self, chat: &ChatKey, profile: &Profile) -> bool {
        match chat {
            ChatKey::Id(_) => self.chat_key(profile).as_ref() == Some(chat),
            // A chat can get its address after a request has named it by its tab.
            ChatKey::Tab(id) => self.chat.tab_id.as_ref() == Some(id),
        }
    }

    pub fn note(&self) -> SessionNote {
        let (id, vendor, conversation_url) = (self.id.clone(), self.vendor.clone(), self.chat.url.clone());
        let settles = self.status.has_ended_without_answer().then(|| id.clone()).into_iter().collect();
        SessionNote {
            id,
            is_open: self.status.is_open(),
            settles,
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
