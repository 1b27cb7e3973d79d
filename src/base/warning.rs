//! What is worth knowing, and did not stop the work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::remedy::{Command, Remedy};

/// Each comment is the code's row in docs/errors.md.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumIter, strum::EnumMessage))]
#[strum(serialize_all = "kebab-case")]
pub enum WarningCode {
    /// You passed `--allow-partial`, or `read` could not get all. The message has the cause.
    Partial,
    /// A picture, a file, a diagram or the address of a citation could not be fetched. The words are all there.
    ContentMissing,
    /// The answer grew and finished while its tab was closed or elsewhere, so a passing notice would have gone unseen.
    EndNotSeen,
    /// The site showed no ending, so the answer is text that stopped changing.
    CompletionUnproven,
    /// Somebody pressed Stop between two messages of the answer, so a further one may be missing.
    StopPressed,
    /// The site answers in several messages, and a further one may be missing.
    StillWorking,
    /// The account is near or at a limit, so a smaller model may have answered.
    LimitNotice,
    /// Nobody is signed in, so a smaller model may have answered.
    SignedOut,
    /// A conversation moved to a fresh chat without some of its files.
    AttachmentsLost,
    /// The page is in Work mode. With `--as-is`, that applied to the prompt.
    WorkMode,
    /// A tool is on in the composer. With `--as-is`, it applied to the prompt.
    ToolActive,
    /// A tool may still be on. Check that before your next chat on the site.
    ToolLeftOn,
    /// A tool that you had left on was switched off.
    ToolSwitchedOff,
    /// A temporary chat could not be erased. Make the store writable, and the next command does it.
    NotErased,
    /// The prompt is still in the composer; clear it there.
    DraftLeft,
    /// The answer or the research goes on; stop it in the tab.
    StillStreaming,
    /// The page has changed, and the turn [mended your profile](repair.md#healing). `web-ai vendors reset` undoes that.
    Healed,
    /// A redesign may have broken these controls. The first prompt that needs one mends it.
    Unproven,
    /// Run [`repair`](repair.md). The composer was found only by a generic selector.
    FallbackSelector,
    /// `open --headless` changed nothing. To lose the window, run `web-ai quit` first.
    AlreadyRunning,
    /// A variable or `config.toml` names a browser, so commands go there and not to the connected one.
    DefaultOverridden,
    /// The same request was under way or undelivered, so nothing was sent.
    JoinedSession,
    /// The same request went out earlier and is past its deadline, so it was sent anew.
    SentBefore,
    /// The transcript went into a fresh chat, since its tab no longer holds it.
    Replayed,
    /// The transcript went into a fresh chat, since the old one was deleted or added to.
    ChatReplaced,
    /// The transcript is too large for a fresh chat, so it went on in the old one.
    ChatKept,
    /// Chrome has several profiles open, and the one used last got the prompt.
    SeveralProfiles,
    /// `stop` found the session ended.
    AlreadyEnded,
    /// `stop` did not find the turn on the page, and ended only the session.
    NotOnPage,
    /// Copy was asked for, but no button covers the answer, so it was read from the page.
    CopyUnavailable,
    /// Copy got past web-ai, and may have written to your clipboard.
    CopyMissed,
    /// A file's name was not safe, so it got another.
    FileRenamed,
    /// An image was saved at the size that the page shows.
    ImageReduced,
    /// One of web-ai's tabs stays open until after a later turn.
    TabsNotClosed,
    /// A glob of `--file` matched a secret, a link or a file that Git ignores, which was not uploaded.
    FileSkipped,
    /// No desktop took the notification of `--notify`.
    NotNotified,
    /// A conversation has its own copy of a deleted session's texts. `conversations forget` deletes that.
    CopyKept,
    /// The piped input was empty.
    StdinEmpty,
    /// Piped input was not read, since a flag gave the prompt.
    StdinIgnored,
    /// A transcript has a key that web-ai does not use.
    KeyIgnored,
    /// A transcript lists tools, which only `serve` offers to the model; or a request to `serve` has hosted tools beside its own.
    ToolsIgnored,
    /// A tool's schema could not be compiled, so the arguments of its calls were not checked.
    SchemaUnchecked,
    /// A request to `serve` named a reasoning level, and the page has none like it.
    EffortIgnored,
    /// More sessions match than were listed.
    MoreFound,
    /// `sessions prune` could not delete a folder or shrink the store.
    SpaceNotFreed,
    /// The site offers no choice of model.
    NoPicker,
    /// `learn` moved an earlier profile aside.
    ProfileReplaced,
    /// `serve` listens on the network, without encryption.
    NotEncrypted,
    /// The page is not on one of the vendor's hosts.
    ForeignUrl,
    /// The chat is still loading, so the report may lack its turns.
    HistoryLoading,
    /// A saved page names no site, so the default vendor was taken.
    VendorAssumed,
    /// A page was saved without its styles, so hidden controls look like real ones.
    StylesMissing,
    /// The tab shows no page, so `--capture` wrote no file.
    NotCaptured,
    /// The page could not be searched for new selectors.
    CandidatesUnavailable,
    /// The tab did not give up its logs.
    DebugUnavailable,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    code: String,
    pub message: String,
    /// A front end adds these two to the message. They are not stored.
    #[serde(skip)]
    pub remedy: Option<Remedy>,
    #[serde(skip)]
    pub next: Option<Command>,
}

impl WarningCode {
    pub fn because(self, message: impl Into<String>) -> Warning {
        Warning { code: <&str>::from(self).into(), message: message.into(), remedy: None, next: None }
    }
}

impl Warning {
    pub fn is(&self, code: WarningCode) -> bool {
        self.code == <&str>::from(code)
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    pub fn saying(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub fn then_run(self, command: Command) -> Self {
        Self { next: Some(command), ..self }
    }
}

/// A warning that has been through the store is the same one, although it has lost its advice.
impl PartialEq for Warning {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code && self.message == other.message
    }
}

/// A failure that does not stop the work keeps its error code.
impl From<&Error> for Warning {
    fn from(error: &Error) -> Self {
        let (remedy, next) = (error.remedy.clone(), error.next.clone());
        Self { code: error.code.to_string(), message: error.message.clone(), remedy, next }
    }
}
