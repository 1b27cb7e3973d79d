//! Why a command to Chrome got no result.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::{Code, Error};
use crate::base::remedy::Remedy;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(test, derive(Serialize, Deserialize))]
pub enum Fault {
    /// The command may still run later.
    #[error("it did not answer in time")]
    TimedOut,
    #[error("the tab crashed")]
    Crashed,
    #[error("the tab was closed")]
    Closed,
    #[error("the page navigated")]
    Navigated,
    #[error("{0}")]
    Disconnected(Loss),
    #[error("its events came faster than they were read")]
    EventsMissed,
    #[error("{0}")]
    Refused(String),
}

/// Why a connection has ended. Its name is the error's `evidence.reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    #[error("the connection was closed")]
    Closed,
    #[error("the browser quit, or its debugging was switched off")]
    BrowserClosed,
    #[error("the web-ai process that held the connection was ended")]
    HolderEnded,
    #[error("another web-ai command ended the connection")]
    Released,
    #[error("this command was suspended, or fell too far behind in reading")]
    TooSlow,
}

impl Fault {
    /// The protocol gives one number to all of these, so this is the one place that reads Chrome's words.
    pub(super) fn from_protocol_error(message: String) -> Self {
        let mentions = |words: &[&str]| words.iter().any(|word| message.contains(word));
        if mentions(&["crashed"]) {
            Self::Crashed
        } else if mentions(&["No target with", "Session with given id"]) {
            Self::Closed
        } else if mentions(&["navigated", "context", "find object", "No frame", "Not attached"]) {
            Self::Navigated
        } else {
            Self::Refused(message)
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let no_result = Code::Disconnected.because(format!("Chrome gave no result ({fault})"));
        let error = match fault {
            Fault::Closed => Code::NoTab.because("The tab was closed while it was in use"),
            Fault::Disconnected(loss) => no_result.evidence(json!({ "reason": loss })),
            _ => no_result,
        };
        error.remedy(Remedy::Repeat)
    }
}

pub(super) fn launch_failed(message: String) -> Error {
    Code::Unreachable.because(message).stage("launch").ask_user()
}
