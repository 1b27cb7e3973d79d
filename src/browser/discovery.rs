//! From a browser's address or folder to its socket. No proxy variable is ever consulted.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use chromiumoxide::error::CdpError;
use http_body_util::{BodyExt, Limited};
use hyper::body::Bytes;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::address::{read_port_file, resolve_links, write_port_file};
use super::miss::Miss;
use super::transport::WebSocket;
use super::{Browser, Route, everyday, singleton, switch};
use crate::base::caller::{Caller, Progress};
use crate::base::home::state_io;
use crate::base::timing::{APPROVAL_NOTE_AFTER, APPROVAL_TIMEOUT, HTTP_TIMEOUT};
use crate::base::warning::Warning;

const LONGEST_REPLY: usize = 64 * 1024;
/// Chrome takes this path only where it asks the person for approval.
const APPROVAL_PATH: &str = "/devtools/browser";

pub struct Socket {
    pub peer: SocketAddr,
    pub path: String,
}

impl Socket {
    pub fn url(&self) -> String {
        format!("ws://{}{}", self.peer, self.path)
    }
}

/// What listens at the port that a data folder names.
pub struct Port {
    pub socket: Socket,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It has no password, and its socket is the one that the folder names.
    Open,
    /// The same with another socket, as after a relaunch. Another browser may also have taken the port.
    OpenAnew,
    /// Chrome's switch takes any socket's name, so this too may be another browser.
    ByApproval,
}

/// Asks nobody for approval.
pub async fn find_port(folder: &Path) -> Result<Port, Miss> {
    let (port, named) = match read_port_file(folder) {
        Ok(found) => found,
        // Recent versions of macOS keep other programs out of a browser's folder.
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => match everyday::is_default_folder(folder) {
            true => (switch::USUAL_PORT, Some(APPROVAL_PATH.into())),
            false => return Err(Miss::PortFileProtected),
        },
        Err(cause) => return Err(Miss::NoPortFile(cause.kind().to_string())),
    };
    match socket_url(&format!("127.0.0.1:{port}")).await {
        // Chrome does not update a port file that we wrote.
        Ok(socket) if named.as_ref() != Some(&socket.path) && everyday::was_started_by_us(folder) => {
            Ok(Port { socket, access: Access::OpenAnew })
        }
        Ok(socket) if named.as_ref().is_none_or(|named| *named == socket.path) => {
            Ok(Port { socket, access: Access::Open })
        }
        Ok(_) => Err(Miss::NotChrome),
        // The switch serves the socket and nothing else, and a busy browser may not even say that.
        Err(Miss::NotFound(peer) | Miss::Silent(peer)) if !singleton::has_quit(folder).await => {
            let socket = Socket { peer, path: named.unwrap_or_else(|| APPROVAL_PATH.into()) };
            Ok(Port { socket, access: Access::ByApproval })
        }
        Err(miss) => Err(miss),
    }
}

impl Port {
    pub async fn connect(&self, folder: &Path, caller: &Caller) -> Result<Browser, Miss> {
        let browser = handshake(&self.socket.url(), caller).await?;
        self.check_folder(&browser, folder).await?;
        if self.access == Access::OpenAnew
            && let Err(cause) = write_port_file(folder, self.socket.peer.port(), Some(&self.socket.path))
        {
            caller.warn(Warning::from(&state_io(folder, cause)));
        }
        Ok(browser)
    }

    /// Fails if the folder's browser has quit, and another has taken its port.
    pub async fn check_folder(&self, browser: &Browser, folder: &Path) -> Result<(), Miss> {
        if self.access == Access::Open {
            return Ok(());
        }
        let reported = browser.data_folder().await.map_err(|fault| Miss::NoAnswer(fault.to_string()))?;
        let is_anew = self.access == Access::OpenAnew;
        match reported.map(|reported| resolve_links(&reported)) {
            Some(reported) if reported != folder && (is_anew || self.is_named_in(&reported)) => {
                Err(Miss::TakenBy(reported.display().to_string()))
            }
            None if is_anew => Err(Miss::NotChrome),
            _ => Ok(()),
        }
    }

    /// A browser in a container, or on Windows beside WSL, knows its folder by another name than we do. So a
    /// different name means a different browser only if that folder has a port file of its own for this port.
    fn is_named_in(&self, other: &Path) -> bool {
        match read_port_file(other) {
            Ok((port, path)) => port == self.socket.peer.port() && path.as_ref() != Some(&self.socket.path),
            Err(cause) => cause.kind() == io::ErrorKind::PermissionDenied,
        }
    }
}

pub async fn at_path(authority: &str, path: &str, caller: &Caller) -> Result<Browser, Miss> {
    match handshake(&format!("ws://{authority}{path}"), caller).await {
        // Chrome refuses a `Host` that is a name. A proxy in front of it may need the name, so that goes first.
        Err(Miss::HostRefused) => {
            let (_, peer) = dial(authority).await?;
            handshake(&format!("ws://{peer}{path}"), caller).await
        }
        connected => connected,
    }
}

pub async fn at_port(authority: &str, caller: &Caller) -> Result<Browser, Miss> {
    match socket_url(authority).await {
        Ok(socket) => handshake(&socket.url(), caller).await,
        Err(Miss::NotFound(peer)) => match handshake(&format!("ws://{peer}{APPROVAL_PATH}"), caller).await {
            Err(miss) if miss != Miss::Denied => Err(Miss::NotFound(peer)),
            connected => connected,
        },
        Err(miss) => Err(miss),
    }
}

/// Chrome's switch holds the handshake until the person approves, and asks anew for every attempt.
async fn handshake(socket_url: &str, caller: &Caller) -> Result<Browser, Miss> {
    let mut opening = std::pin::pin!(WebSocket::open(socket_url));
    let opened = match timeout(APPROVAL_NOTE_AFTER, &mut opening).await {
        Ok(opened) => opened,
        Err(_) => {
            caller.report(Progress::AwaitingApproval);
            timeout(APPROVAL_TIMEOUT, opening).await.map_err(|_| Miss::Denied)?
        }
    };
    match opened {
        Ok(socket) => Ok(Browser::over(socket, Route::Direct)),
        Err(CdpError::Ws(cause)) => Err(Miss::of_handshake(&cause)),
        Err(_) => Err(Miss::NotChrome),
    }
}

pub async fn dial(authority: &str) -> Result<(TcpStream, SocketAddr), Miss> {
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
    let response = timeout(HTTP_TIMEOUT, get_version(stream, peer)).await.map_err(|_| Miss::Silent(peer))?;
    let response = response.map_err(|_| Miss::NotChrome)?;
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
