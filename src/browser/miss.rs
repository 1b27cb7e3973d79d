//! Why a browser gave no connection, and what to do about it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::address::PORT_FILE;
use super::fault::launch_failed;
use super::{BrowserId, everyday, switch};
use crate::base::error::{Cause, Code, Error};
use crate::base::remedy::{Command, Remedy};
use crate::base::sandbox;

/// The holder passes one on to its callers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Miss {
    NoAnswer(String),
    /// The system does not let this process connect.
    Forbidden,
    /// It accepts the connection, and says nothing.
    Silent(SocketAddr),
    NotFound(SocketAddr),
    NotChrome,
    HostRefused,
    /// The browser of this other data folder has the port.
    TakenBy(String),
    Denied,
    /// The person has not answered Chrome's dialog yet.
    Unanswered,
    NoPortFile(String),
    PortFileProtected,
    NotStarted(String),
}

impl Miss {
    pub fn of_io(cause: &io::Error) -> Self {
        if cause.kind() == io::ErrorKind::PermissionDenied || sandbox::is_cut_off() {
            Self::Forbidden
        } else {
            Self::NoAnswer(cause.kind().to_string())
        }
    }

    pub fn of_handshake(cause: &tungstenite::Error) -> Self {
        match cause {
            tungstenite::Error::Http(response) => match response.status() {
                hyper::StatusCode::FORBIDDEN => Self::Denied,
                hyper::StatusCode::INTERNAL_SERVER_ERROR => Self::HostRefused,
                _ => Self::NotChrome,
            },
            tungstenite::Error::Io(cause) => Self::of_io(cause),
            _ => Self::NotChrome,
        }
    }

    pub fn into_error(self, id: &BrowserId) -> Error {
        let not_chrome = format!("What listens at {id} is not Chrome's debugging port");
        match (self, id) {
            (Self::Denied, _) => {
                let message = format!(
                    "The Chrome at {id} did not allow the connection; open a window of it, try again and press Allow."
                );
                unreachable(id, "not-approved", message).ask_user().caused_by(Cause::NotApproved)
            }
            (Self::Unanswered, _) => {
                let message = format!(
                    "The Chrome at {id} has not allowed the connection yet; press Allow in its window, and try again."
                );
                unreachable(id, "not-approved", message).ask_user().caused_by(Cause::NotApproved)
            }
            (Self::Forbidden, _) => {
                let message = "A sandbox or a firewall keeps this command from connecting to Chrome, even on this machine; \
                               run it outside the sandbox, or allow it the network.";
                unreachable(id, "sandbox", message.into()).ask_user()
            }
            (Self::NotStarted(message), _) => launch_failed(message),
            (Self::PortFileProtected, _) => {
                let message = format!("This program may not read {id}");
                unreachable(id, "no-port-file", message).remedy(Remedy::UsePort).hint("fix-input")
            }
            (Self::NoPortFile(cause), BrowserId::DataDir(folder)) => profile_subfolder(folder).unwrap_or_else(|| {
                let message = format!("The Chrome of {id} is not running, or has debugging off ({PORT_FILE}: {cause})");
                not_running(folder, "no-port-file", message)
            }),
            (Self::TakenBy(other), BrowserId::DataDir(folder)) => {
                let message = format!(
                    "The Chrome of {id} is not running, or has debugging off, and that of {other} has its port"
                );
                not_running(folder, "not-running", message)
            }
            (_, BrowserId::DataDir(folder)) => {
                not_running(folder, "not-running", format!("The Chrome of {id} is not running, or has debugging off"))
            }
            (Self::NoAnswer(cause), _) => {
                let message = format!(
                    "No Chrome answers at {id} ({cause}), and Chrome 136 and later opens no debugging port on its \
                     default profile"
                );
                unreachable(id, "refused", message).remedy(Remedy::ConnectOrStart).then_run(Command::StartBrowser(None))
            }
            (Self::NotFound(_), _) => {
                unreachable(id, "not-found", format!("{not_chrome}, unless it was switched on at chrome://inspect"))
                    .remedy(Remedy::UseDataFolder(None))
                    .then_run(Command::StartBrowser(None))
            }
            _ => unreachable(id, "not-chrome", not_chrome).then_run(Command::StartBrowser(None)),
        }
    }
}

/// Agents run `next`, and they must not start a person's own browser.
fn not_running(folder: &Path, reason: &str, message: String) -> Error {
    let id = BrowserId::DataDir(folder.to_owned());
    let error = if everyday::is_a_persons(folder) {
        let advice = format!("that browser is yours, so start it yourself, and switch on {}.", switch::PAGE);
        unreachable(&id, reason, format!("{message}; {advice}")).ask_user()
    } else {
        unreachable(&id, reason, message).then_run(Command::StartBrowser(Some(id.to_string())))
    };
    error.caused_by(Cause::BrowserNotRunning)
}

pub fn unreachable(id: &BrowserId, reason: &str, message: String) -> Error {
    Code::Unreachable.because(message).evidence(json!({ "browser": id.to_string(), "reason": reason }))
}

/// The error for someone who names a profile such as `Profile 2` instead of the folder around it.
pub fn profile_subfolder(folder: &Path) -> Option<Error> {
    let (parent, name) = (folder.parent()?, folder.file_name()?.to_string_lossy());
    let is_profile = name == "Default" || name.starts_with("Profile ") || folder.join("Preferences").exists();
    (is_profile && everyday::holds_data(parent) && !everyday::holds_data(folder)).then(|| {
        let id = BrowserId::DataDir(folder.to_owned());
        let message =
            format!("{id} is one profile inside a Chrome data folder, and all its profiles share one debugging port");
        let remedy = Remedy::UseDataFolder(Some(parent.to_string_lossy().into_owned()));
        unreachable(&id, "profile-subfolder", message).remedy(remedy).hint("fix-input")
    })
}
