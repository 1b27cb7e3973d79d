//! From a browser's address or folder to an open socket. No proxy variable is ever consulted.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use chromiumoxide::error::CdpError;
use http_body_util::{BodyExt, Limited};
use hyper::body::Bytes;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::address::{PORT_FILE, read_port_file, write_port_file};
use super::transport::WebSocket;
use super::{Browser, BrowserId, everyday};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::home::state_io;
use crate::base::remedy::{Command, Remedy};
use crate::base::sandbox;
use crate::base::timing::{APPROVAL_NOTE_AFTER, APPROVAL_TIMEOUT, HTTP_TIMEOUT};
use crate::base::warning::Warning;

const LONGEST_REPLY: usize = 64 * 1024;
/// Chrome takes this path only where it asks the person for approval.
const APPROVAL_PATH: &str = "/devtools/browser";

pub struct Socket {
    peer: SocketAddr,
    pub path: String,
}

impl Socket {
    fn url(&self) -> String {
        format!("ws://{}{}", self.peer, self.path)
    }
}

pub async fn connect(id: &BrowserId, caller: &Caller) -> Result<Browser> {
    let connected = match id {
        BrowserId::Address { socket_path: Some(path), .. } => at_path(&id.to_string(), path, caller).await,
        BrowserId::Address { .. } => at_port(&id.to_string(), caller).await,
        BrowserId::DataDir(folder) => {
            let (port, path) = read_port_file(folder).map_err(|cause| no_port_file(id, folder, &cause))?;
            in_folder(folder, port, path, caller).await
        }
    };
    connected.map_err(|miss| miss.into_error(id))
}

async fn at_path(authority: &str, path: &str, caller: &Caller) -> Result<Browser, Miss> {
    match handshake(&format!("ws://{authority}{path}"), caller).await {
        // Chrome refuses a `Host` that is a name. A proxy in front of it may need the name, so that goes first.
        Err(Miss::HostRefused) => {
            let (_, peer) = dial(authority).await?;
            handshake(&format!("ws://{peer}{path}"), caller).await
        }
        connected => connected,
    }
}

async fn at_port(authority: &str, caller: &Caller) -> Result<Browser, Miss> {
    match socket_url(authority).await {
        Ok(socket) => handshake(&socket.url(), caller).await,
        // The settings switch serves the socket and nothing else.
        Err(Miss::NotFound(peer)) => match handshake(&format!("ws://{peer}{APPROVAL_PATH}"), caller).await {
            Err(miss) if !matches!(miss, Miss::NotApproved) => Err(Miss::NotFound(peer)),
            connected => connected,
        },
        Err(miss) => Err(miss),
    }
}

async fn in_folder(folder: &Path, port: u16, path: Option<String>, caller: &Caller) -> Result<Browser, Miss> {
    let (authority, is_ours) = (format!("127.0.0.1:{port}"), everyday::was_started_by_us(folder));
    if let Some(path) = path {
        match handshake(&format!("ws://{authority}{path}"), caller).await {
            // After a relaunch, as on every update, the port is the same and the path is new. Chrome does not update
            // a port file that we wrote.
            Err(Miss::NotChrome) if is_ours => {}
            connected => return connected,
        }
    }
    let socket = socket_url(&authority).await?;
    let browser = handshake(&socket.url(), caller).await?;
    if is_ours {
        // Another browser may have taken the port since ours quit.
        if !browser.has_data_folder(folder).await.map_err(|fault| Miss::NoAnswer(fault.to_string()))? {
            return Err(Miss::NotChrome);
        }
        if let Err(cause) = write_port_file(folder, port, Some(&socket.path)) {
            caller.warn(Warning::from(&state_io(folder, cause)));
        }
    }
    Ok(browser)
}

/// Chrome's settings switch holds the handshake until the person approves, and asks anew for every attempt.
async fn handshake(socket_url: &str, caller: &Caller) -> Result<Browser, Miss> {
    let mut opening = std::pin::pin!(WebSocket::open(socket_url));
    let opened = match timeout(APPROVAL_NOTE_AFTER, &mut opening).await {
        Ok(opened) => opened,
        Err(_) => {
            caller.report(Progress::AwaitingApproval);
            timeout(APPROVAL_TIMEOUT, opening).await.map_err(|_| Miss::NotApproved)?
        }
    };
    opened.map(Browser::over).map_err(|cause| match cause {
        CdpError::Ws(tungstenite::Error::Http(response)) => match response.status() {
            StatusCode::FORBIDDEN => Miss::NotApproved,
            StatusCode::INTERNAL_SERVER_ERROR => Miss::HostRefused,
            _ => Miss::NotChrome,
        },
        CdpError::Ws(tungstenite::Error::Io(cause)) => Miss::of_io(&cause),
        _ => Miss::NotChrome,
    })
}

/// Why an address gave no connection.
pub enum Miss {
    NoAnswer(String),
    /// The system does not let this process connect.
    Forbidden,
    NotFound(SocketAddr),
    NotChrome,
    HostRefused,
    NotApproved,
}

async fn dial(authority: &str) -> Result<(TcpStream, SocketAddr), Miss> {
    let stream = timeout(HTTP_TIMEOUT, TcpStream::connect(authority))
        .await
        .map_err(|_| Miss::NoAnswer("timed out".into()))?
        .map_err(|cause| Miss::of_io(&cause))?;
    let peer = stream.peer_addr().map_err(|cause| Miss::NoAnswer(cause.to_string()))?;
    Ok((stream, peer))
}

/// Asks `/json/version` for the browser's socket.
pub async fn socket_url(authority: &str) -> Result<Socket, Miss> {
    let (stream, peer) = dial(authority).await?;
    let Ok(Ok(response)) = timeout(HTTP_TIMEOUT, get_version(stream, peer)).await else { return Err(Miss::NotChrome) };
    if response.status() == StatusCode::NOT_FOUND {
        return Err(Miss::NotFound(peer));
    }
    Ok(Socket { peer, path: socket_path(response.body()).ok_or(Miss::NotChrome)? })
}

async fn get_version(
    stream: TcpStream,
    peer: SocketAddr,
) -> Result<Response<Bytes>, Box<dyn std::error::Error + Send + Sync>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::get("/json/version").header(header::HOST, peer.to_string()).body(String::new())?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = if head.status.is_success() {
        Limited::new(body, LONGEST_REPLY).collect().await?.to_bytes()
    } else {
        Bytes::new()
    };
    Ok(Response::from_parts(head, body))
}

/// Only the path is taken from the reply, so that it cannot send us to another host.
fn socket_path(body: &[u8]) -> Option<String> {
    let version: serde_json::Value = serde_json::from_slice(body).ok()?;
    let url = url::Url::parse(version["webSocketDebuggerUrl"].as_str()?).ok()?;
    Some(url[url::Position::BeforePath..].to_owned())
}

impl Miss {
    fn of_io(cause: &io::Error) -> Self {
        if cause.kind() == io::ErrorKind::PermissionDenied || sandbox::is_cut_off() {
            Self::Forbidden
        } else {
            Self::NoAnswer(cause.kind().to_string())
        }
    }

    fn into_error(self, id: &BrowserId) -> Error {
        let remedy = matches!((&self, id), (Self::NotFound(_), BrowserId::Address { .. }))
            .then_some(Remedy::UseDataFolder(None));
        let (reason, message) = match (self, id) {
            (Self::NotApproved, _) => return not_approved(id),
            (Self::Forbidden, _) => {
                let message = "A sandbox or a firewall keeps this command from connecting to Chrome, even on this machine; \
                               run it outside the sandbox, or allow it the network.";
                return unreachable(id, "sandbox", message.into()).ask_user();
            }
            (_, BrowserId::DataDir(_)) => {
                ("not-running", format!("The Chrome of {id} is not running, or has debugging off"))
            }
            (Self::NoAnswer(cause), _) => (
                "refused",
                format!(
                    "No Chrome answers at {id} ({cause}), and since Chrome 136 and later opens no \
                     debugging port on the default profile, let web-ai start one of its own"
                ),
            ),
            (Self::NotFound(_), _) => (
                "not-found",
                format!(
                    "What listens at {id} is not Chrome's debugging port, unless it was switched on at \
                     chrome://inspect"
                ),
            ),
            (Self::NotChrome | Self::HostRefused, _) => {
                ("not-chrome", format!("What listens at {id} is not Chrome's debugging port"))
            }
        };
        let mut error = suggest_start(id, unreachable(id, reason, message));
        error.remedy = remedy;
        if matches!(id, BrowserId::DataDir(_)) { error.caused_by(Cause::BrowserNotRunning) } else { error }
    }
}

/// Agents run `next`, and `open` on a person's own browser would give it a debugging port that asks for no approval.
fn suggest_start(id: &BrowserId, mut error: Error) -> Error {
    match id {
        BrowserId::DataDir(folder) if everyday::is_a_persons(folder) => {
            error.message += "; that browser is yours, so start it yourself and try again.";
            error.ask_user()
        }
        BrowserId::DataDir(_) => error.then_run(Command::StartBrowser(Some(id.to_string()))),
        BrowserId::Address { .. } => error.then_run(Command::StartBrowser(None)),
    }
}

fn unreachable(id: &BrowserId, reason: &str, message: String) -> Error {
    Code::Unreachable.because(message).evidence(json!({ "browser": id.to_string(), "reason": reason }))
}

fn not_approved(id: &BrowserId) -> Error {
    let message = format!("The Chrome at {id} did not allow the connection; try again and approve it.");
    unreachable(id, "not-approved", message).ask_user()
}

/// The error for someone who names a profile such as `Profile 2` instead of the folder around it.
pub fn profile_subfolder(id: &BrowserId, folder: &Path) -> Option<Error> {
    let parent = folder.parent()?;
    let name = folder.file_name()?.to_string_lossy();
    let is_profile = name == "Default" || name.starts_with("Profile ") || folder.join("Preferences").exists();
    let holds_data = |folder: &Path| folder.join("Local State").exists() || folder.join(PORT_FILE).exists();
    (is_profile && holds_data(parent) && !holds_data(folder)).then(|| {
        let message =
            format!("{id} is one profile inside a Chrome data folder, and all its profiles share one debugging port");
        let remedy = Remedy::UseDataFolder(Some(parent.to_string_lossy().into_owned()));
        unreachable(id, "profile-subfolder", message).remedy(remedy).hint("fix-input")
    })
}

fn no_port_file(id: &BrowserId, folder: &Path, cause: &io::Error) -> Error {
    if cause.kind() == io::ErrorKind::PermissionDenied {
        let message = format!("This program may not read {id}, which macOS protects");
        return unreachable(id, "no-port-file", message).remedy(Remedy::UsePort).hint("fix-input");
    }
    profile_subfolder(id, folder).unwrap_or_else(|| {
        let message = format!(
            "Cannot read {PORT_FILE} in {id} ({}); in Chrome 144 or later, switch on \
             chrome://inspect/#remote-debugging",
            cause.kind()
        );
        suggest_start(id, unreachable(id, "no-port-file", message)).caused_by(Cause::BrowserNotRunning)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_whole_reply_gives_a_path(cut in 0..80usize) {
            let reply = b"{\"webSocketDebuggerUrl\":\"ws://elsewhere.test/b/1\"}";
            let path = socket_path(&reply[..cut.min(reply.len())]);
            prop_assert_eq!(path.as_deref(), (cut >= reply.len()).then_some("/b/1"));
        }
    }
}
