//! What carries the protocol's messages between us and a browser.
//!
//! Only chromiumoxide's bare `Connection` is used. Its `Browser`, `Handler` and `Page` attach to every tab, turn off
//! certificate checks there, and close tabs that are slow to answer.

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, EventMessage, Message, Method, MethodId};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::Value;

use super::{Fault, Loss};
use crate::base::text::without_lone_surrogates;

pub trait Transport: Send + 'static {
    /// Queues a command for a session, or with `None` for the browser itself, and gives the id of its reply.
    fn send(&mut self, session: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault>;

    /// Gives `None` once the browser is gone. Dropping the future loses no message.
    fn receive(&mut self) -> impl Future<Output = Option<Incoming>> + Send;

    /// Why `receive` has given `None`.
    fn loss(&self) -> Loss {
        Loss::Closed
    }
}

pub enum Incoming {
    Reply(CallId, Result<Value, Fault>),
    Event(Event),
}

/// Untyped, since the crate's own event type loses the session id and refuses events of newer browsers.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub method: String,
    pub session_id: Option<String>,
    #[serde(default)]
    pub params: Value,
}

impl Method for Event {
    fn identifier(&self) -> MethodId {
        self.method.clone().into()
    }
}

impl EventMessage for Event {
    fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }
}

pub struct WebSocket(chromiumoxide::Connection<Event>);

impl WebSocket {
    pub async fn open(url: &str) -> Result<Self, CdpError> {
        chromiumoxide::Connection::connect(url).await.map(Self)
    }
}

impl Transport for WebSocket {
    fn send(&mut self, session: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault> {
        let session = session.map(|id| id.to_owned().into());
        self.0.submit_command(method, session, params).map_err(|cause| Fault::Refused(cause.to_string()))
    }

    async fn receive(&mut self) -> Option<Incoming> {
        loop {
            match self.0.next().await? {
                Ok(message) => return Some(message.into()),
                Err(CdpError::InvalidMessage(text, _)) => {
                    if let Some(incoming) = parse(&text) {
                        return Some(incoming);
                    }
                }
                Err(_) => return None,
            }
        }
    }
}

impl From<Message<Event>> for Incoming {
    fn from(message: Message<Event>) -> Self {
        match message {
            Message::Event(event) => Self::Event(event),
            Message::Response(response) => match response.error {
                Some(error) => Self::Reply(response.id, Err(Fault::from_protocol_error(error.message))),
                None => Self::Reply(response.id, Ok(response.result.unwrap_or_default())),
            },
        }
    }
}

/// Titles and console entries can hold half a surrogate pair, which makes the whole message unparseable.
/// A message that stays unreadable fails only the call that it answers.
pub(super) fn parse(text: &str) -> Option<Incoming> {
    #[derive(Deserialize)]
    struct OnlyId {
        id: CallId,
    }
    if let Ok(message) = serde_json::from_slice::<Message<Event>>(&without_lone_surrogates(text.as_bytes())) {
        return Some(message.into());
    }
    let OnlyId { id } = serde_json::from_str(text).ok()?;
    Some(Incoming::Reply(id, Err(Fault::Refused("an unreadable message arrived".into()))))
}
