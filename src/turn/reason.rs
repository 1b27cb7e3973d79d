//! Why a turn has no whole answer, as `evidence.reason` names it.

use serde::Serialize;
use serde_json::json;

use crate::base::error::{Cause, Code, Error};
use crate::base::part::Part;
use crate::base::remedy::Remedy;
use crate::interstitial::{Kind, Verdict};
use crate::page::facts::Signals;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoticeAtEnd,
    EndNotSeen,
    StreamCut,
    ContentMissing,
    CodeNotDrawn,
    NotDrawing,
    Reconnecting,
    Stopped,
    RivalAnswers,
    OfferToContinue,
    UnknownEnding,
    ResearchNotStarted,
    ReportNotFound,
}

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Error {
        Code::TurnFailed.because(message).evidence(json!({ "reason": self }))
    }

    /// Gives the error for a text that looks whole and may not be. `what` begins the sentence.
    pub fn doubt(self, what: &str) -> Error {
        self.because(format!("{what}, so it may be cut short")).remedy(Remedy::AllowPartial).caused_by(Cause::Notice)
    }

    /// For what the person can clear in the tab, after which the turn goes on.
    pub fn awaits_person(self, message: &str) -> Error {
        self.because(message).ask_user().remedy(Remedy::PollAgain)
    }
}

/// A guest is turned away from every chat, so for them this proves nothing about the chat.
pub fn chat_is_gone(signals: &Signals, verdict: &Verdict) -> Error {
    match signals.mark(Part::SignedOut) {
        Some(mark) => verdict.recast(Kind::LoginRequired, &mark.selector).to_error(),
        None => Code::ChatMissing.because("The site no longer has this chat"),
    }
}
