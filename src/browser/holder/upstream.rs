//! The holder's one connection: to a browser's port, or to the pipe of a headless one that it starts.

use std::ffi::OsString;
use std::path::PathBuf;

use async_tungstenite::tokio::client_async_with_config;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use tungstenite::protocol::WebSocketConfig;

use crate::base::timing::START_TIMEOUT;
use crate::browser::discovery::{self, Port};
use crate::browser::link::Link;
use crate::browser::miss::Miss;
use crate::browser::process::{self, HEADLESS, Lifetime};

const READ_BUFFER: usize = 32 << 10;
const COMMAND: &str = "hold";

/// What a holder is started for. It travels in the process's arguments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub(super) folder: PathBuf,
    /// The folder of its record.
    pub(super) files: PathBuf,
    /// Without it, the browser is running already.
    pub(super) headless: Option<Headless>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Headless {
    pub program: PathBuf,
    pub first_url: String,
}

/// Both ends of each socket are trusted, and a page's reply may be of any size.
pub fn socket_settings() -> WebSocketConfig {
    WebSocketConfig::default().read_buffer_size(READ_BUFFER).max_message_size(None).max_frame_size(None)
}

impl Job {
    pub(super) fn arguments(&self) -> serde_json::Result<[OsString; 2]> {
        Ok([COMMAND.into(), serde_json::to_string(self)?.into()])
    }

    /// `None` if the arguments are not those that another web-ai gives a holder.
    pub fn of_this_process() -> Option<Self> {
        let mut arguments = std::env::args_os().skip(1);
        arguments.next().filter(|command| command == COMMAND)?;
        serde_json::from_str(arguments.next()?.to_str()?).ok()
    }

    /// Waits for the person's answer for as long as it takes, since a second attempt would raise a second dialog.
    pub(super) async fn connect(&self) -> Result<(Link, Option<Port>), Miss> {
        if let Some(headless) = &self.headless {
            return Ok((self.start(headless).await.map_err(|error| Miss::NotStarted(error.message.clone()))?, None));
        }
        let port = discovery::find_port(&self.folder).await?;
        let (stream, _) = discovery::dial(&port.socket.peer.to_string()).await?;
        stream.set_nodelay(true).map_err(|cause| Miss::of_io(&cause))?;
        let opened = client_async_with_config(port.socket.url(), stream, Some(socket_settings())).await;
        let (socket, _) = opened.map_err(|cause| Miss::of_handshake(&cause))?;
        Ok((Link::over_socket(socket), Some(port)))
    }

    async fn start(&self, Headless { program, first_url }: &Headless) -> crate::base::error::Result<Link> {
        let arguments = [&HEADLESS[..], &[first_url]].concat();
        let (child, mut link) = process::spawn_piped_browser(program, &self.folder, &arguments, Lifetime::Lasting)?;
        process::reap_later(child);
        link.sender.send(json!({ "id": 0, "method": "Browser.getVersion" }).to_string());
        match timeout(START_TIMEOUT, link.receiver.next()).await {
            Ok(Some(_)) => Ok(link),
            _ => Err(process::never_answered(&self.folder)),
        }
    }
}
