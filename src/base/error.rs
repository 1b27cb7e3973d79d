//! What went wrong, as typed kinds. Logic reads `code`, `cause` and `needs_person`, never a message or a hint.

use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::part::Broken;

const LONGEST_SITE_TEXT: usize = 300;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every kind of failure. Its `Display` is the `errorCode`; its serde name is what sessions store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    #[error("provider.interstitial")]
    Interstitial,
    #[error("provider.composer-not-visible")]
    ComposerNotVisible,
    #[error("provider.feature-missing")]
    FeatureMissing,
    #[error("provider.draft-present")]
    DraftPresent,
    #[error("provider.typing-failed")]
    TypingFailed,
    #[error("provider.model-mismatch")]
    ModelMismatch,
    #[error("provider.attachment-failed")]
    AttachmentFailed,
    #[error("provider.empty-response")]
    EmptyResponse,
    #[error("provider.turn-failed")]
    TurnFailed,
    #[error("provider.chat-missing")]
    ChatMissing,
    #[error("provider.page-changed")]
    PageChanged,
    #[error("provider.script-failed")]
    ScriptFailed,
    #[error("provider.invalid-reply")]
    InvalidReply,
    #[error("usage")]
    Usage,
    #[error("input.invalid")]
    InputInvalid,
    #[error("input.too-large")]
    InputTooLarge,
    #[error("profile.invalid")]
    ProfileInvalid,
    #[error("session.not-found")]
    SessionNotFound,
    #[error("session.target-ambiguous")]
    TargetAmbiguous,
    #[error("session.other-browser")]
    OtherBrowser,
    #[error("cdp.unreachable")]
    Unreachable,
    #[error("cdp.no-tab")]
    NoTab,
    #[error("cdp.disconnected")]
    Disconnected,
    #[error("provider.poll-timeout")]
    Timeout,
    #[error("session.uncertain")]
    Uncertain,
    #[error("state.corrupt")]
    StateCorrupt,
    #[error("state.too-new")]
    StateTooNew,
    #[error("state.io")]
    StateIo,
    #[error("interrupted")]
    Interrupted,
    #[error("interrupted")]
    Terminated,
}

/// The groups of codes that a front end tells apart, as by an exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// The page or the site did not do its part.
    Page,
    Input,
    Browser,
    Timeout,
    /// The prompt may or may not have gone out.
    Uncertain,
    Store,
    Interrupted,
    Terminated,
}

impl Code {
    /// The class, the default `stage` and the default `retryHint`.
    fn traits(self) -> (Class, &'static str, &'static str) {
        use Code::*;
        match self {
            Interstitial => (Class::Page, "page", "wait-and-retry"),
            ComposerNotVisible => (Class::Page, "composer", "re-snapshot"),
            FeatureMissing => (Class::Page, "page", "repair"),
            DraftPresent => (Class::Page, "composer", "replace-draft"),
            TypingFailed => (Class::Page, "composer", "re-snapshot"),
            ModelMismatch => (Class::Page, "model-picker", "model-fallback"),
            AttachmentFailed => (Class::Page, "upload", "inline-context"),
            EmptyResponse | TurnFailed => (Class::Page, "poll", "send-again"),
            ChatMissing => (Class::Page, "page", "new-chat"),
            PageChanged => (Class::Page, "page", "rerun"),
            InvalidReply => (Class::Page, "reply", "send-again"),
            ScriptFailed => (Class::Page, "page", "reload"),
            Usage | InputInvalid | InputTooLarge => (Class::Input, "input", "fix-input"),
            ProfileInvalid => (Class::Input, "profile", "fix-profile"),
            SessionNotFound | TargetAmbiguous | OtherBrowser => (Class::Input, "session", "fix-input"),
            Unreachable | NoTab => (Class::Browser, "connect", "open"),
            Disconnected => (Class::Browser, "connect", "rerun"),
            Timeout => (Class::Timeout, "poll", "poll"),
            Uncertain => (Class::Uncertain, "send", "poll"),
            StateCorrupt | StateTooNew | StateIo => (Class::Store, "store", "ask-user"),
            Interrupted => (Class::Interrupted, "wait", "poll"),
            Terminated => (Class::Terminated, "wait", "poll"),
        }
    }

    pub fn class(self) -> Class {
        self.traits().0
    }

    /// The caller's deadline or an interrupt ended the wait. The work itself has not failed.
    pub fn is_cut_short(self) -> bool {
        matches!(self.class(), Class::Timeout | Class::Interrupted | Class::Terminated)
    }

    /// An error of this kind. `message` is one sentence that says what to do next.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error(Box::new(Failure {
            code: self,
            cause: None,
            needs_person: false,
            stage: self.traits().1.into(),
            message: message.into(),
            hint: None,
            evidence: Value::Null,
            next: None,
            broken: None,
            sent: None,
            session: None,
            partial_text: None,
            site_text: None,
        }))
    }
}

/// A finer reason than the code, where a later decision depends on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The page showed a notice or an interstitial.
    Notice,
    /// That notice is of the account's limit.
    Limit,
    /// That notice says that the prompt or the chat is too long for the site.
    TooLong,
    /// Words of the answer could not be read.
    ContentMissing,
    /// That interstitial is a page that has not loaded, and may with another try.
    NotLoaded,
    /// The tab has crashed, and a new one may not.
    Crashed,
    /// The site has lost the answer's stream and still waits for it.
    Reconnecting,
    /// Starting the browser would cure it.
    BrowserNotRunning,
    /// Another process held the store for too long.
    StoreLocked,
    UnknownVendor,
    /// A path is outside the folders that the caller may name.
    OutOfReach,
}

impl Cause {
    pub fn is_notice(self) -> bool {
        matches!(self, Self::Notice | Self::Limit | Self::TooLong | Self::NotLoaded)
    }
}

/// Whether the prompt went out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    No,
    Yes,
    #[serde(other)]
    Unknown,
}

/// The session that a failure belongs to.
#[derive(Debug, Clone)]
pub struct SessionNote {
    pub id: String,
    pub status: String,
    /// An answer may still come.
    pub is_open: bool,
    /// It has ended without an answer.
    pub has_failed: bool,
    pub vendor: String,
    pub conversation_url: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub code: Code,
    pub cause: Option<Cause>,
    /// Only a person at the browser can clear it.
    pub needs_person: bool,
    pub stage: String,
    pub message: String,
    /// Overrides the default of [`Error::retry_hint`].
    hint: Option<String>,
    pub evidence: Value,
    /// A command to run next.
    pub next: Option<String>,
    /// The part that was not found, with candidates for `repair`.
    pub broken: Option<Broken>,
    pub sent: Option<Sent>,
    pub session: Option<SessionNote>,
    pub partial_text: Option<String>,
    /// Kept apart from the message and the evidence, which hold nothing of a notice and so may go into a report.
    pub site_text: Option<String>,
}

/// A boxed [`Failure`], so that every `Result` stays small.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Failure>);

impl Error {
    pub fn stage(mut self, stage: impl Into<String>) -> Self {
        self.stage = stage.into();
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn ask_user(mut self) -> Self {
        self.needs_person = true;
        self.hint("ask-user")
    }

    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.cause = Some(cause);
        self
    }

    /// The page gave no answer to a turn, which says nothing against the browser, the store or another turn.
    pub fn is_about_one_turn(&self) -> bool {
        matches!(self.code.class(), Class::Page | Class::Uncertain) || self.cause == Some(Cause::TooLong)
    }

    /// Adds the site's own words, if it had any.
    pub fn quoting(mut self, site_text: &str) -> Self {
        let words = site_text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.site_text = (!words.is_empty()).then(|| words.chars().take(LONGEST_SITE_TEXT).collect());
        self
    }

    /// Says that no prompt went out.
    pub fn before_sending(mut self) -> Self {
        self.sent = Some(Sent::No);
        self
    }

    /// The message, with its full stop and the site's own words.
    pub fn sentence(&self) -> String {
        let stop = if self.message.ends_with('.') { "" } else { "." };
        let quote = self.site_text.as_ref().map(|words| format!(" The site says: “{words}”")).unwrap_or_default();
        format!("{}{stop}{quote}", self.message)
    }

    pub fn retry_hint(&self) -> &str {
        let may_be_answered = self.session.as_ref().is_some_and(|session| session.is_open);
        match (&self.hint, self.code) {
            (Some(hint), _) => hint,
            (None, Code::EmptyResponse | Code::TurnFailed) if may_be_answered => "poll",
            (None, code) => code.traits().2,
        }
    }

    pub fn evidence(mut self, evidence: Value) -> Self {
        self.evidence = evidence;
        self
    }

    /// Undoes [`Self::then_run`].
    pub fn without_advice(mut self) -> Self {
        if let Some(command) = self.next.take() {
            self.message = self.message.trim_end_matches(&format!("; run `{command}`.")).to_owned();
        }
        self
    }

    /// Names the next command, both as data and at the end of the message.
    pub fn then_run(mut self, command: impl Into<String>) -> Self {
        let command = command.into();
        self.message = format!("{}; run `{command}`.", self.message.trim_end_matches('.'));
        self.next = Some(command);
        self
    }
}

impl Deref for Error {
    type Target = Failure;
    fn deref(&self) -> &Failure {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Failure {
        &mut self.0
    }
}

/// Something worth knowing that did not stop the command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl From<&Error> for Warning {
    fn from(error: &Error) -> Self {
        Self::new(&error.code.to_string(), &error.message)
    }
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}
