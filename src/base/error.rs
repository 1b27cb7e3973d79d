//! What went wrong, as typed kinds. Logic reads `code`, `cause` and `needs_person`, never a message or a hint.

use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::part::Broken;
use super::remedy::{Command, Remedy};

const LONGEST_SITE_TEXT: usize = 300;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every kind of failure. Its `Display` is the `errorCode`, its serde name is what sessions store, and its comment is
/// its row in docs/errors.md.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[cfg_attr(test, derive(strum::EnumIter, strum::EnumMessage))]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// [Something is in the way](report.md#interstitials), such as a sign-in page. `evidence.kind` says what.
    #[error("provider.interstitial")]
    Interstitial,
    /// The box to type in is missing, covered or disabled.
    #[error("provider.composer-not-visible")]
    ComposerNotVisible,
    /// The part in `evidence.feature` was not found. [Repair it](repair.md), then `poll` if the prompt went out. With
    /// the reason `unsupported`, the site lacks that [tool or mode](tools.md#what-each-site-offers).
    #[error("provider.feature-missing")]
    FeatureMissing,
    /// The composer holds a draft of yours, or the prompt of an `uncertain` session. `--replace-draft` overwrites it.
    #[error("provider.draft-present")]
    DraftPresent,
    /// The composer did not keep the text as it was typed.
    #[error("provider.typing-failed")]
    TypingFailed,
    /// The model, effort or tool is absent, locked, or did not stay chosen. `evidence.offered` lists the other labels.
    /// With the reason `unasked-mode`, the page is in [a mode that you did not ask
    /// for](tools.md#modes-that-you-did-not-ask-for).
    #[error("provider.model-mismatch")]
    ModelMismatch,
    /// An upload was refused or did not finish.
    #[error("provider.attachment-failed")]
    AttachmentFailed,
    /// The turn ended without text. `evidence.missing` names what it has instead.
    #[error("provider.empty-response")]
    EmptyResponse,
    /// The turn has [no whole answer](answers.md#endings-that-fail).
    #[error("provider.turn-failed")]
    TurnFailed,
    /// The chat was deleted; or it has no address, and its tab was closed or left it; or the site left the page of
    /// `--url`.
    #[error("provider.chat-missing")]
    ChatMissing,
    /// The page moved or changed before the click. Run the command again.
    #[error("provider.page-changed")]
    PageChanged,
    /// web-ai's own script threw on this page. Reload the tab, and report a bug if it throws again.
    #[error("provider.script-failed")]
    ScriptFailed,
    /// The answer has no code block for `-x`. Or, even after a correction, it has no JSON that fits `--schema`, or no
    /// usable [tool call](api.md#tool-calls).
    #[error("provider.invalid-reply")]
    InvalidReply,
    /// A flag or an argument is wrong. The message names it.
    #[error("usage")]
    Usage,
    /// A file or a text is wrong, or it holds [a secret](privacy.md#secrets). The message names it, and for
    /// `config.toml` or a template also the line.
    #[error("input.invalid")]
    InputInvalid,
    /// An input is over [its limit](input.md#sizes), or the site said that it is too long.
    #[error("input.too-large")]
    InputTooLarge,
    /// A profile is wrong. The message names the file and line.
    #[error("profile.invalid")]
    ProfileInvalid,
    /// No session or conversation fits. See `sessions list`.
    #[error("session.not-found")]
    SessionNotFound,
    /// Several sessions fit, and the message lists them.
    #[error("session.target-ambiguous")]
    TargetAmbiguous,
    /// The session or conversation belongs to another browser or [Chrome profile](browsers.md#several-chrome-profiles).
    #[error("session.other-browser")]
    OtherBrowser,
    /// No browser answers, or none could be started.
    #[error("cdp.unreachable")]
    Unreachable,
    /// The browser has no tab of this vendor.
    #[error("cdp.no-tab")]
    NoTab,
    /// The connection to the browser was lost.
    #[error("cdp.disconnected")]
    Disconnected,
    /// Time ran out. Poll again. If there is no `sessionId`, nothing was sent, so repeat the command.
    #[error("provider.poll-timeout")]
    Timeout,
    /// The prompt may have gone out. Poll, or look at the site, before you send it again.
    #[error("session.uncertain")]
    Uncertain,
    /// The store is damaged and was left untouched. Move it aside.
    #[error("state.corrupt")]
    StateCorrupt,
    /// A newer release wrote the store. Update web-ai.
    #[error("state.too-new")]
    StateTooNew,
    /// The store cannot be used. Free some space, fix its permissions, or end the process that has locked it.
    #[error("state.io")]
    StateIo,
    /// Ctrl-C ended the wait. The answer goes on, and can be polled.
    #[error("interrupted")]
    Interrupted,
    /// SIGTERM ended the wait. The answer goes on, and can be polled.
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

    /// An error of this kind. `message` says what happened, in words that suit every front end.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error(Box::new(Failure {
            code: self,
            cause: None,
            needs_person: false,
            stage: self.traits().1.into(),
            message: message.into(),
            hint: None,
            evidence: Value::Null,
            remedy: None,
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
    /// The person has not allowed the connection, and each further try would ask them again.
    NotApproved,
    /// Another process held the store for too long.
    StoreLocked,
    /// A server takes no further turn until one has ended.
    TooManyTurns,
    UnknownVendor,
    /// The site shows a chat that has begun, where a new one was asked for.
    ExistingChat,
    /// The menu of tools, or the tool's row in it, was not found.
    ToolNotFound,
    /// The tool's row was pressed, and nothing shows that it is on.
    ToolNotChosen,
    /// A path is outside the folders that the caller may name.
    OutOfReach,
}

impl Cause {
    pub fn is_notice(self) -> bool {
        matches!(self, Self::Notice | Self::Limit | Self::TooLong | Self::NotLoaded)
    }
}

/// Whether the prompt went out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    #[default]
    No,
    Yes,
    Unknown,
}

/// The session that a failure belongs to.
#[derive(Debug, Clone)]
pub struct SessionNote {
    pub id: String,
    pub status: String,
    /// An answer may still come.
    pub is_open: bool,
    /// The sessions whose outcome is told with this failure.
    pub settles: Vec<String>,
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
    pub remedy: Option<Remedy>,
    pub next: Option<Command>,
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

    /// A prompt that the site finds too long is bad input, but only the page can show that.
    pub fn is_of_page(&self) -> bool {
        self.code.class() == Class::Page || self.cause == Some(Cause::TooLong)
    }

    /// The page gave no answer to a turn, which says nothing against the browser, the store or another turn.
    pub fn is_about_one_turn(&self) -> bool {
        self.is_of_page() || self.code == Code::Uncertain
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

    /// Gives the message and the site's own words, without any advice.
    pub fn statement(&self) -> String {
        format!("{}.{}", self.message.trim_end_matches('.'), self.quote())
    }

    /// Gives the sentence that follows the message. It is empty if the site said nothing.
    pub fn quote(&self) -> String {
        self.site_text.as_ref().map(|words| format!(" The site says: “{words}”")).unwrap_or_default()
    }

    /// Gives the code with the kind and the reason, which is all that a log or a timeline may hold of an error.
    pub fn summary(&self) -> String {
        let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let names =
            ["kind", "part", "reason"].into_iter().filter_map(|key| self.evidence[key].as_str()).filter(is_name);
        names.fold(self.code.to_string(), |summary, name| format!("{summary} {name}"))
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

    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedy = Some(remedy);
        self
    }

    pub fn then_run(mut self, command: Command) -> Self {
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
