//! Commands and events over chromiumoxide's bare `Connection`.
//!
//! Its `Browser`, `Handler` and `Page` are never used: they attach to every tab, turn off certificate checks there,
//! and close tabs that are slow to answer.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, EventMessage, Message, MethodId, Response};
use chromiumoxide::{Command, Connection, Method};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use crate::error::{Code, Error};

/// Room for the thousand entries that Chrome replays per log.
const KEPT_EVENTS: usize = 4096;

/// Why a command got no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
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
    #[error("a selector is invalid")]
    BadSelector(String),
    #[error("{0}")]
    Refused(String),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Closed => Code::NoTab.because("The tab was closed while it was in use; run the command again."),
            _ => Code::Disconnected.because(format!("Chrome gave no result ({fault}); run the command again.")),
        }
    }
}

/// Untyped, since the crate's own event type loses the session id and refuses events of newer browsers.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub method: String,
    session_id: Option<String>,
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

pub struct Link {
    connection: Connection<Event>,
    events: VecDeque<Event>,
    /// Sessions that will never answer again.
    lost: HashMap<String, Fault>,
}

impl Link {
    pub async fn open(socket_url: &str) -> Result<Self, String> {
        let connection = Connection::connect(socket_url).await.map_err(|cause| cause.to_string())?;
        Ok(Self { connection, events: VecDeque::new(), lost: HashMap::new() })
    }

    /// Queues a command. It leaves with the next wait.
    pub fn submit<C: Command>(&mut self, session: Option<&str>, command: C) -> Result<CallId, Fault> {
        let session = session.map(|session| session.to_owned().into());
        serde_json::to_value(&command)
            .and_then(|params| self.connection.submit_command(command.identifier(), session, params))
            .map_err(|cause| Fault::Refused(cause.to_string()))
    }

    pub async fn reply(&mut self, session: Option<&str>, id: CallId, limit: Duration) -> Result<Value, Fault> {
        let wait = async {
            loop {
                if let Some(response) = self.receive(session).await?.filter(|response| response.id == id) {
                    return response
                        .error
                        .map_or(Ok(response.result.unwrap_or_default()), |error| Err(refusal(error.message)));
                }
            }
        };
        timeout(limit, wait).await.map_err(|_| Fault::TimedOut)?
    }

    /// The oldest unread event of this session with one of these names.
    pub async fn event(&mut self, session: &str, methods: &[&str], limit: Duration) -> Result<Event, Fault> {
        let wait = async {
            loop {
                if let Some(event) = self.take_event(session, methods) {
                    return Ok(event);
                }
                self.receive(Some(session)).await?;
            }
        };
        timeout(limit, wait).await.map_err(|_| Fault::TimedOut)?
    }

    pub fn take_event(&mut self, session: &str, methods: &[&str]) -> Option<Event> {
        let is_wanted = |event: &Event| event.session_id() == Some(session) && methods.contains(&event.method.as_str());
        self.events.iter().position(is_wanted).and_then(|index| self.events.remove(index))
    }

    async fn receive(&mut self, session: Option<&str>) -> Result<Option<Response>, Fault> {
        if let Some(fault) = session.and_then(|session| self.lost.get(session)) {
            return Err(fault.clone());
        }
        match self.connection.next().await {
            Some(Ok(Message::Response(response))) => return Ok(Some(response)),
            Some(Ok(Message::Event(event))) => self.note(event),
            Some(Err(CdpError::InvalidMessage(text, _))) => match serde_json::from_str(&without_surrogates(&text)) {
                Ok(Message::Response(response)) => return Ok(Some(response)),
                Ok(Message::Event(event)) => self.note(event),
                Err(_) => return Err(Fault::Refused("an unreadable message arrived".into())),
            },
            Some(Err(_)) | None => return Err(Fault::Disconnected),
        }
        Ok(None)
    }

    fn note(&mut self, event: Event) {
        let loss = match event.method.as_str() {
            "Inspector.targetCrashed" => event.session_id().map(|session| (session, Fault::Crashed)),
            "Target.detachedFromTarget" => event.params["sessionId"].as_str().map(|session| (session, Fault::Closed)),
            _ => None,
        };
        self.lost.extend(loss.map(|(session, fault)| (session.to_owned(), fault)));
        if self.events.len() == KEPT_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }
}

fn refusal(message: String) -> Fault {
    let mentions = |words: &[&str]| words.iter().any(|word| message.contains(word));
    match () {
        () if mentions(&["crashed"]) => Fault::Crashed,
        () if mentions(&["No target with", "Session with given id"]) => Fault::Closed,
        () if mentions(&["navigated", "context", "find object", "No frame", "Not attached"]) => Fault::Navigated,
        () => Fault::Refused(message),
    }
}

/// Titles and console entries can hold half a surrogate pair, which makes the whole message unparseable.
fn without_surrogates(json: &str) -> String {
    let mut pieces = json.split("\\u");
    let mut mended = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let unit = piece.get(..4).and_then(|hex| u16::from_str_radix(hex, 16).ok());
        let is_surrogate = unit.is_some_and(|unit| (0xd800..0xe000).contains(&unit));
        mended.push_str(if is_surrogate { "\\ufffd" } else { "\\u" });
        mended.push_str(if is_surrogate { &piece[4..] } else { piece });
    }
    mended
}
