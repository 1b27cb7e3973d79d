//! The task that owns a browser's socket. It routes each reply to its caller by id, and each event to its tab.
//!
//! It never waits for a tab or for a caller, so a slow or dropped one delays nobody else.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use chromiumoxide::types::CallId;
use serde_json::Value;
use tokio::sync::mpsc;

use super::connection::{Connection, Outgoing, ReplyTo, TabSession, text_of};
use super::inbox::Inbox;
use super::transport::{Event, Incoming, Transport};
use super::{Fault, Loss};

struct Pending {
    session: Option<String>,
    reply_to: ReplyTo,
}

/// Starts the task, which ends with the transport or with the last clone of the connection.
pub fn connect(transport: impl Transport) -> Connection {
    let (sender, requests) = mpsc::unbounded_channel();
    let connection = Connection { requests: sender, loss: Arc::default() };
    let router = Router {
        transport,
        requests: connection.requests.downgrade(),
        loss: connection.loss.clone(),
        pending: HashMap::new(),
        inboxes: HashMap::new(),
    };
    tokio::spawn(router.run(requests));
    connection
}

struct Router<T> {
    transport: T,
    /// Weak, so that the task ends when its last user has gone.
    requests: mpsc::WeakUnboundedSender<Outgoing>,
    loss: Arc<OnceLock<Loss>>,
    pending: HashMap<CallId, Pending>,
    /// Each attached tab has one, under its session id.
    inboxes: HashMap<String, Inbox>,
}

impl<T: Transport> Router<T> {
    async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Outgoing>) {
        loop {
            tokio::select! {
                request = requests.recv() => match request {
                    Some(request) => self.send(request),
                    None => break,
                },
                incoming = self.transport.receive() => match incoming {
                    Some(Incoming::Reply(id, result)) => self.route_reply(id, result),
                    Some(Incoming::Event(event)) => self.route_event(event),
                    None => break,
                },
            }
        }
        let loss = *self.loss.get_or_init(|| self.transport.loss());
        requests.close();
        self.inboxes.values().for_each(|inbox| inbox.mark_lost(Fault::Disconnected(loss)));
    }

    fn send(&mut self, Outgoing { session, method, params, reply_to }: Outgoing) {
        // A hung tab never replies, and its callers have long timed out.
        self.pending.retain(|_, pending| !matches!(&pending.reply_to, ReplyTo::Caller(caller) if caller.is_closed()));
        tracing::trace!(%method, "sending");
        match self.transport.send(session.as_deref(), method, params) {
            Ok(_) if matches!(reply_to, ReplyTo::Nobody) => {}
            Ok(id) => drop(self.pending.insert(id, Pending { session, reply_to })),
            Err(fault) => self.deliver(reply_to, Err(fault)),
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

    fn register(&mut self, attach_reply: &Value) -> Result<TabSession, Fault> {
        let session = text_of(attach_reply, "sessionId")?;
        let requests = self.requests.upgrade().ok_or(Fault::Disconnected(Loss::Closed))?;
        let connection = Connection { requests, loss: self.loss.clone() };
        let inbox = self.inboxes.entry(session.clone()).or_default().clone();
        Ok(TabSession { connection, id: session, inbox, switched_on: Default::default() })
    }

    fn route_event(&mut self, event: Event) {
        tracing::trace!(method = event.method, "received");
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
                    inbox.push(&event);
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
