//! Hands the events of one tab to those who have subscribed to them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::{self, error::TrySendError};

use super::Fault;
use super::transport::Event;
use crate::base::caller::lock;

/// There is room for the thousand entries that Chrome replays per log, and for what a busy page adds meanwhile.
const KEPT_EVENTS: usize = 4096;

/// The connection's task fills it, and never waits for a reader.
#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    readers: Vec<Reader>,
    /// This says why the tab cannot answer.
    lost: Option<Fault>,
}

struct Reader {
    methods: &'static [&'static str],
    events: mpsc::Sender<Event>,
    has_gap: Arc<AtomicBool>,
}

/// One reader's events, from the moment that it subscribed. If some had to be dropped, it says so.
pub struct Subscription {
    inbox: Inbox,
    events: mpsc::Receiver<Event>,
    has_gap: Arc<AtomicBool>,
}

impl Inbox {
    pub fn subscribe(&self, methods: &'static [&'static str]) -> Subscription {
        let ((sender, events), has_gap) = (mpsc::channel(KEPT_EVENTS), Arc::<AtomicBool>::default());
        let mut contents = lock(&self.0);
        if contents.lost.is_none() {
            contents.readers.push(Reader { methods, events: sender, has_gap: has_gap.clone() });
        }
        Subscription { inbox: self.clone(), events, has_gap }
    }

    pub fn push(&self, event: &Event) {
        let readers = &mut lock(&self.0).readers;
        readers.retain(|reader| !reader.events.is_closed());
        for reader in readers.iter().filter(|reader| reader.methods.contains(&event.method.as_str())) {
            if let Err(TrySendError::Full(_)) = reader.events.try_send(event.clone()) {
                reader.has_gap.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Ends every subscription.
    pub fn mark_lost(&self, fault: Fault) {
        *lock(&self.0) = Contents { readers: Vec::new(), lost: Some(fault) };
    }

    /// A crashed tab answers again once it has been reloaded.
    pub fn mark_reloaded(&self) {
        lock(&self.0).lost.take_if(|fault| *fault == Fault::Crashed);
    }

    pub fn lost(&self) -> Option<Fault> {
        lock(&self.0).lost.clone()
    }
}

impl Subscription {
    pub async fn next(&mut self, timeout: Duration) -> Result<Event, Fault> {
        self.check_no_gap()?;
        let event = tokio::time::timeout(timeout, self.events.recv()).await.map_err(|_| Fault::TimedOut)?;
        // A tab that has been reloaded since is lost no longer.
        event.ok_or_else(|| self.inbox.lost().unwrap_or(Fault::Crashed))
    }

    /// Gives the events that have already arrived.
    pub fn arrived(&mut self) -> Result<Vec<Event>, Fault> {
        self.check_no_gap()?;
        Ok(std::iter::from_fn(|| self.events.try_recv().ok()).collect())
    }

    fn check_no_gap(&self) -> Result<(), Fault> {
        if self.has_gap.load(Ordering::Relaxed) { Err(Fault::EventsMissed) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reader_gets_its_own_events_and_one_that_falls_behind_is_told() {
        let inbox = Inbox::default();
        let event = |method: &str| Event { method: method.into(), session_id: None, params: ().into() };
        let [mut slow, mut quick, mut other] = [&["a"], &["a"], &["b"]].map(|methods| inbox.subscribe(methods));
        for _ in 0..=KEPT_EVENTS {
            inbox.push(&event("a"));
            assert_eq!(quick.arrived().unwrap().len(), 1);
        }
        assert_eq!(slow.arrived().unwrap_err(), Fault::EventsMissed);
        assert!(other.arrived().unwrap().is_empty());
    }
}
