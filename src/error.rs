//! Failures and warnings as programs see them: a stable code, a hint and an exit status.

use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

impl Code {
    /// The exit status, the default `stage` and the default `retryHint`.
    fn traits(self) -> (u8, &'static str, &'static str) {
        use Code::*;
        match self {
            Interstitial => (1, "page", "wait-and-retry"),
            ComposerNotVisible => (1, "composer", "re-snapshot"),
            FeatureMissing => (1, "page", "repair"),
            DraftPresent => (1, "composer", "replace-draft"),
            TypingFailed => (1, "composer", "re-snapshot"),
            ModelMismatch => (1, "model-picker", "model-fallback"),
            AttachmentFailed => (1, "upload", "inline-context"),
            EmptyResponse | TurnFailed => (1, "poll", "send-again"),
            ChatMissing => (1, "page", "new-chat"),
            PageChanged => (1, "page", "rerun"),
            Usage | InputInvalid | InputTooLarge => (2, "input", "fix-input"),
            ProfileInvalid => (2, "profile", "fix-profile"),
            SessionNotFound | TargetAmbiguous | OtherBrowser => (2, "session", "fix-input"),
            Unreachable | NoTab => (3, "connect", "open"),
            Disconnected => (3, "connect", "rerun"),
            Timeout => (4, "poll", "poll"),
            Uncertain => (5, "send", "poll"),
            StateCorrupt | StateTooNew | StateIo => (6, "store", "ask-user"),
            Interrupted => (130, "wait", "poll"),
            Terminated => (143, "wait", "poll"),
        }
    }

    pub fn exit_status(self) -> u8 {
        self.traits().0
    }

    /// An error of this kind. `message` is one sentence that says what to do next.
    pub fn because(self, message: impl Into<String>) -> Error {
        let (_, stage, hint) = self.traits();
        Error(Box::new(Failure {
            code: self,
            stage: stage.into(),
            message: message.into(),
            hint: hint.into(),
            evidence: Value::Null,
            next: None,
            sent: None,
            session: None,
            partial_text: None,
        }))
    }
}

/// Whether the prompt went out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    No,
    Yes,
    Unknown,
}

/// The session that a failure belongs to.
#[derive(Debug, Clone)]
pub struct SessionNote {
    pub id: String,
    pub status: String,
    /// It has ended without an answer.
    pub has_failed: bool,
    pub vendor: String,
    pub conversation_url: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub code: Code,
    pub stage: String,
    pub message: String,
    pub hint: String,
    pub evidence: Value,
    /// A command to run next.
    pub next: Option<String>,
    pub sent: Option<Sent>,
    pub session: Option<SessionNote>,
    pub partial_text: Option<String>,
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
        self.hint = hint.into();
        self
    }

    pub fn evidence(mut self, evidence: Value) -> Self {
        self.evidence = evidence;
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
