//! One connection to a browser, shared by any number of callers. The task in `router.rs` owns its socket.
//!
//! Only chromiumoxide's bare `Connection` is used. Its `Browser`, `Handler` and `Page` attach to every tab, turn off
//! certificate checks there, and close tabs that are slow to answer.

use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::target::{AttachToTargetParams, DetachFromTargetParams};
use chromiumoxide::error::CdpError;
use chromiumoxide::types::MethodId;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::Fault;
use super::inbox::Inbox;
use super::router::Router;

pub(super) struct Request {
    /// `None` addresses the browser itself.
    pub session: Option<String>,
    pub method: MethodId,
    pub params: Value,
    pub reply_to: ReplyTo,
}

pub(super) enum ReplyTo {
    Nobody,
    Caller(oneshot::Sender<Result<Value, Fault>>),
    /// The reply names a new session, whose events the router must keep from then on.
    Attacher(oneshot::Sender<Result<Attachment, Fault>>),
}

/// The socket closes when the last clone is dropped.
#[derive(Clone)]
pub struct Connection(pub(super) mpsc::UnboundedSender<Request>);

/// A CDP session on one target. Dropping it detaches, which also ends every emulation that it switched on.
pub struct Attachment {
    pub(super) connection: Connection,
    pub(super) session: String,
    pub(super) inbox: Inbox,
}

impl Connection {
    pub async fn open(socket_url: &str) -> Result<Self, CdpError> {
        let socket = chromiumoxide::Connection::connect(socket_url).await?;
        let (sender, requests) = mpsc::unbounded_channel();
        tokio::spawn(Router::new(socket, sender.downgrade()).run(requests));
        Ok(Self(sender))
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Sends a command whose reply is of no use. Commands reach the browser in the order in which they are sent.
    pub fn submit(&self, session: Option<&str>, command: impl Command) -> Result<(), Fault> {
        self.request(session, command, ReplyTo::Nobody)
    }

    pub async fn call(&self, session: Option<&str>, command: impl Command, timeout: Duration) -> Result<Value, Fault> {
        let (sender, reply) = oneshot::channel();
        self.request(session, command, ReplyTo::Caller(sender))?;
        await_reply(reply, timeout).await
    }

    pub async fn attach(&self, target_id: &str, timeout: Duration) -> Result<Attachment, Fault> {
        let command = AttachToTargetParams { flatten: Some(true), ..AttachToTargetParams::new(target_id.to_owned()) };
        let (sender, reply) = oneshot::channel();
        self.request(None, command, ReplyTo::Attacher(sender))?;
        await_reply(reply, timeout).await
    }

    fn request(&self, session: Option<&str>, command: impl Command, reply_to: ReplyTo) -> Result<(), Fault> {
        let params = serde_json::to_value(&command).map_err(|cause| Fault::Refused(cause.to_string()))?;
        let request = Request { session: session.map(str::to_owned), method: command.identifier(), params, reply_to };
        self.0.send(request).map_err(|_| Fault::Disconnected)
    }
}

async fn await_reply<T>(reply: oneshot::Receiver<Result<T, Fault>>, timeout: Duration) -> Result<T, Fault> {
    tokio::time::timeout(timeout, reply).await.map_err(|_| Fault::TimedOut)?.map_err(|_| Fault::Disconnected)?
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let detach = DetachFromTargetParams::builder().session_id(self.session.clone()).build();
        // A closed connection has no sessions left.
        self.connection.submit(None, detach).ok();
    }
}
