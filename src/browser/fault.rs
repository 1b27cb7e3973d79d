//! Why a command to Chrome got no result.

use crate::base::error::{Code, Error};
use crate::base::remedy::Remedy;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(test, derive(serde::Serialize, serde::Deserialize))]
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
    #[error("the connection was closed")]
    Disconnected,
    #[error("its events came faster than they were read")]
    EventsMissed,
    #[error("{0}")]
    Refused(String),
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
        match fault {
            Fault::Closed => Code::NoTab.because("The tab was closed while it was in use").remedy(Remedy::Repeat),
            _ => Code::Disconnected.because(format!("Chrome gave no result ({fault})")).remedy(Remedy::Repeat),
        }
    }
}

pub(super) fn launch_failed(message: String) -> Error {
    Code::Unreachable.because(message).stage("launch").ask_user()
}
