//! The task that owns a browser's socket. It routes each reply to its caller by id, and each event to its tab.
//!
//! It never waits for a tab or for a caller, so a slow or dropped one delays nobody else.

use std::collections::HashMap;

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, Message};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::Fault;
use super::connection::{Attachment, Connection, ReplyTo, Request};
use super::inbox::{Event, Inbox};
use super::targets::text_of;

struct Pending {
    session: Option<String>,
    reply_to: ReplyTo,
}

pub(super) struct Router {
    socket: chromiumoxide::Connection<Event>,
    /// Weak, so that the task ends when its last user has gone.
    requests: mpsc::WeakUnboundedSender<Request>,
    pending: HashMap<CallId, Pending>,
    /// By session id.
    inboxes: HashMap<String, Inbox>,
}

impl Router {
    pub fn new(socket: chromiumoxide::Connection<Event>, requests: mpsc::WeakUnboundedSender<Request>) -> Self {
        Self { socket, requests, pending: HashMap::new(), inboxes: HashMap::new() }
    }

    pub async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        loop {
            tokio::select! {
                request = requests.recv() => match request {
                    Some(request) => self.send(request),
                    None => break,
                },
                message = self.socket.next() => match message {
                    Some(Ok(message)) => self.receive(message),
                    Some(Err(CdpError::InvalidMessage(text, _))) => self.receive_unparsed(&text),
                    Some(Err(_)) | None => break,
                },
            }
        }
        requests.close();
        self.inboxes.values().for_each(|inbox| inbox.mark_lost(Fault::Disconnected));
    }

    fn send(&mut self, Request { session, method, params, reply_to }: Request) {
        // A hung tab never replies, and its callers have long timed out.
        self.pending.retain(|_, pending| !matches!(&pending.reply_to, ReplyTo::Caller(caller) if caller.is_closed()));
        match self.socket.submit_command(method, session.clone().map(Into::into), params) {
            Ok(_) if matches!(reply_to, ReplyTo::Nobody) => {}
            Ok(id) => drop(self.pending.insert(id, Pending { session, reply_to })),
            Err(cause) => self.deliver(reply_to, Err(Fault::Refused(cause.to_string()))),
        }
    }

    fn receive(&mut self, message: Message<Event>) {
        match message {
            Message::Event(event) => self.route_event(event),
            Message::Response(response) => match response.error {
                Some(error) => self.route_reply(response.id, Err(Fault::from_protocol_error(error.message))),
                None => self.route_reply(response.id, Ok(response.result.unwrap_or_default())),
            },
        }
    }

    /// A message that stays unreadable fails only the call that it answers.
    fn receive_unparsed(&mut self, text: &str) {
        #[derive(Deserialize)]
        struct OnlyId {
            id: CallId,
        }
        if let Ok(message) = serde_json::from_str(&without_surrogates(text)) {
            self.receive(message);
        } else if let Ok(OnlyId { id }) = serde_json::from_str(text) {
            self.route_reply(id, Err(Fault::Refused("an unreadable message arrived".into())));
        }
    }

    fn route_reply(&mut self, id: CallId, result: Result<Value, Fault>) {
        if let Some(pending) = self.pending.remove(&id) {
            self.deliver(pending.reply_to, result);
        }
    }

    /// If the caller has gone, its reply is dropped, and an attachment detaches again.
    fn deliver(&mut self, reply_to: ReplyTo, result: Result<Value, Fault>) {
        match reply_to {
            ReplyTo::Nobody => {}
            ReplyTo::Caller(caller) => drop(caller.send(result)),
            ReplyTo::Attacher(caller) => drop(caller.send(result.and_then(|reply| self.register(&reply)))),
        }
    }

    fn register(&mut self, attach_reply: &Value) -> Result<Attachment, Fault> {
        let session = text_of(attach_reply, "sessionId")?;
        let connection = Connection(self.requests.upgrade().ok_or(Fault::Disconnected)?);
        let inbox = self.inboxes.entry(session.clone()).or_default().clone();
        Ok(Attachment { connection, session, inbox })
    }

    fn route_event(&mut self, event: Event) {
        match (event.method.as_str(), &event.session_id, event.params["sessionId"].as_str()) {
            ("Inspector.targetCrashed", Some(session), _) => self.fail_session(session, Fault::Crashed),
            ("Inspector.targetReloadedAfterCrash", Some(session), _) => {
                self.inboxes.get(session).into_iter().for_each(Inbox::mark_reloaded);
            }
            ("Target.detachedFromTarget", _, Some(session)) => {
                self.fail_session(session, Fault::Closed);
                self.inboxes.remove(session);
            }
            (_, Some(session), _) => {
                if let Some(inbox) = self.inboxes.get(session) {
                    inbox.push(event);
                }
            }
            _ => {}
        }
    }

    /// Chrome never answers the calls that were under way in a tab that has crashed or closed.
    fn fail_session(&mut self, session: &str, fault: Fault) {
        if let Some(inbox) = self.inboxes.get(session) {
            inbox.mark_lost(fault.clone());
        }
        let waiting = self.pending.extract_if(|_, pending| pending.session.as_deref() == Some(session));
        for (_, pending) in waiting.collect::<Vec<_>>() {
            self.deliver(pending.reply_to, Err(fault.clone()));
        }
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
