//! The events of one tab, kept until somebody asks for them.

use std::collections::VecDeque;

use chromiumoxide::Method;
use chromiumoxide::types::{EventMessage, MethodId};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::Fault;

/// Room for the thousand entries that Chrome replays per log.
const KEPT_EVENTS: usize = 4096;

/// Untyped, since the crate's own event type loses the session id and refuses events of newer browsers.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub method: String,
    pub(super) session_id: Option<String>,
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

#[derive(Default)]
struct Contents {
    events: VecDeque<Event>,
    /// Why the tab cannot answer.
    lost: Option<Fault>,
}

/// Filled by the connection's task, and read by the tab's user.
#[derive(Clone, Default)]
pub struct Inbox(watch::Sender<Contents>);

impl Inbox {
    pub fn push(&self, event: Event) {
        self.0.send_modify(|contents| {
            if contents.events.len() == KEPT_EVENTS {
                contents.events.pop_front();
            }
            contents.events.push_back(event);
        });
    }

    pub fn mark_lost(&self, fault: Fault) {
        self.0.send_modify(|contents| contents.lost = Some(fault));
    }

    /// A crashed tab answers again once it has been reloaded.
    pub fn mark_reloaded(&self) {
        self.0.send_modify(|contents| drop(contents.lost.take_if(|fault| *fault == Fault::Crashed)));
    }

    pub fn lost(&self) -> Option<Fault> {
        self.0.borrow().lost.clone()
    }

    /// Takes the oldest event with one of these names, if one has arrived.
    pub fn take(&self, methods: &[&str]) -> Option<Event> {
        let mut taken = None;
        self.0.send_if_modified(|contents| {
            let index = contents.events.iter().position(|event| methods.contains(&event.method.as_str()));
            taken = index.and_then(|index| contents.events.remove(index));
            false
        });
        taken
    }

    /// Like [`Self::take`], but waits for one.
    pub async fn next(&self, methods: &[&str]) -> Result<Event, Fault> {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(event) = self.take(methods) {
                return Ok(event);
            }
            if let Some(fault) = self.lost() {
                return Err(fault);
            }
            changes.changed().await.map_err(|_| Fault::Disconnected)?;
        }
    }
}
