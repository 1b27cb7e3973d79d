//! One connection to a browser, shared by any number of callers. The task in `router.rs` owns its socket.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::target::{AttachToTargetParams, DetachFromTargetParams};
use chromiumoxide::types::MethodId;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::inbox::Inbox;
use super::{Fault, Loss};
use crate::base::timing::BROWSER_TIMEOUT;

pub(super) struct Outgoing {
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
    Attacher(oneshot::Sender<Result<TabSession, Fault>>),
}

/// The socket closes when the last clone is dropped.
#[derive(Clone)]
pub struct Connection {
    pub(super) requests: mpsc::UnboundedSender<Outgoing>,
    /// The router sets it before it takes no more requests.
    pub(super) loss: Arc<OnceLock<Loss>>,
}

/// A CDP session on one target. Dropping it detaches, which also ends every emulation that it switched on.
pub struct TabSession {
    pub(super) connection: Connection,
    pub(super) id: String,
    pub(super) inbox: Inbox,
    pub(super) switched_on: Mutex<SwitchedOn>,
}

/// What a session has switched on in its tab.
#[derive(Default)]
pub(super) struct SwitchedOn {
    /// A domain is listed once for each of its users.
    pub domains: Vec<Domain>,
    pub has_screencast: bool,
    /// It runs in each new document, before the page's own scripts.
    pub early_script: Option<&'static str>,
}

/// The parts of the protocol that send events only while they are enabled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Page,
    Runtime,
    Log,
    Network,
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.requests.is_closed()
    }

    /// Sends a command whose reply is of no use. Commands reach the browser in the order in which they are sent.
    pub fn submit(&self, session: Option<&str>, command: impl Command) -> Result<(), Fault> {
        self.request(session, command, ReplyTo::Nobody)
    }

    pub async fn call(&self, session: Option<&str>, command: impl Command, timeout: Duration) -> Result<Value, Fault> {
        let (sender, reply) = oneshot::channel();
        self.request(session, command, ReplyTo::Caller(sender))?;
        self.await_reply(reply, timeout).await
    }

    pub async fn call_browser(&self, command: impl Command) -> Result<Value, Fault> {
        self.call(None, command, BROWSER_TIMEOUT).await
    }

    pub async fn attach(&self, target_id: &str) -> Result<TabSession, Fault> {
        let command = AttachToTargetParams { flatten: Some(true), ..AttachToTargetParams::new(target_id.to_owned()) };
        let (sender, reply) = oneshot::channel();
        self.request(None, command, ReplyTo::Attacher(sender))?;
        self.await_reply(reply, BROWSER_TIMEOUT).await
    }

    fn request(&self, session: Option<&str>, command: impl Command, reply_to: ReplyTo) -> Result<(), Fault> {
        let params = serde_json::to_value(&command).map_err(|cause| Fault::Refused(cause.to_string()))?;
        let request = Outgoing { session: session.map(str::to_owned), method: command.identifier(), params, reply_to };
        self.requests.send(request).map_err(|_| self.lost())
    }

    async fn await_reply<T>(&self, reply: oneshot::Receiver<Result<T, Fault>>, timeout: Duration) -> Result<T, Fault> {
        tokio::time::timeout(timeout, reply).await.map_err(|_| Fault::TimedOut)?.map_err(|_| self.lost())?
    }

    fn lost(&self) -> Fault {
        Fault::Disconnected(self.loss.get().copied().unwrap_or(Loss::Closed))
    }
}

impl Drop for TabSession {
    fn drop(&mut self) {
        let detach = DetachFromTargetParams::builder().session_id(self.id.clone()).build();
        // A closed connection has no sessions left.
        self.connection.submit(None, detach).ok();
    }
}

pub(super) fn text_of(reply: &Value, key: &str) -> Result<String, Fault> {
    reply[key].as_str().map(str::to_owned).ok_or_else(|| Fault::Refused(format!("its reply has no {key}")))
}
