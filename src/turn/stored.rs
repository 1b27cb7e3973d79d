//! A session that is in the store. Other turns may change it too, so every change is made to the stored record.

use std::ops::Deref;

use super::reason::Reason;
use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::warning::Warning;
use crate::store::{Database, Event, Session, Status, Store, StoredFailure};

/// It derefs to the session as it was last read or written.
pub struct StoredSession {
    pub(super) store: Store,
    pub(super) caller: Caller,
    latest: Session,
}

impl Deref for StoredSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.latest
    }
}

impl StoredSession {
    pub fn new(store: &Store, caller: &Caller, session: Session) -> Self {
        Self { store: store.clone(), caller: caller.clone(), latest: session }
    }

    pub(super) async fn refresh(&mut self) -> Result<()> {
        self.latest = self.store.session(&self.id).await?;
        Ok(())
    }

    pub async fn apply(&mut self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let events = Vec::from_iter(events);
        self.transaction(move |_, session| {
            events.into_iter().for_each(|event| session.apply(event));
            Ok(())
        })
        .await
    }

    /// Applies what was seen in the tab with this token. A new address is also where that tab now belongs.
    pub(super) async fn apply_seen(&mut self, tab_token: &str, events: Vec<Event>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let token = tab_token.to_owned();
        self.transaction(move |database, session| {
            for event in events {
                match &event {
                    Event::Address(url) => database.set_tab_url(&token, url)?,
                    Event::Seen { .. } if session.sent != Sent::Yes => {
                        database.end_draft(&database.prompt(&session.id)?)?
                    }
                    _ => {}
                }
                session.apply(event);
            }
            Ok(())
        })
        .await
    }

    /// Changes the session together with other records.
    pub(super) async fn transaction(
        &mut self,
        work: impl FnOnce(&Database, &mut Session) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let notes = self.caller.take_notes();
        let with_notes = |database: &Database, session: &mut Session| {
            session.apply(Event::Noted(notes));
            work(database, session)
        };
        let stored = self.store.update_session(&self.id, with_notes).await?;
        if stored.status != self.status {
            tracing::info!("status {}", crate::base::wire_name(&stored.status));
        }
        self.latest = stored;
        Ok(())
    }

    /// The warning is stored too, so that `poll` and `sessions show` give it later.
    pub(super) async fn warn(&mut self, warning: Warning) -> Result<()> {
        self.caller.warn(warning.clone());
        if self.warnings.contains(&warning) { Ok(()) } else { self.apply([Event::Warning(warning)]).await }
    }

    pub async fn mark_delivered(&mut self) -> Result<()> {
        if self.delivered {
            return Ok(());
        }
        self.apply([Event::Delivered]).await?;
        if self.asked.is_temporary { self.store.write(Database::erase_temporary_chats).await } else { Ok(()) }
    }

    /// Ends the session as failed, unless another turn has ended it first. Gives the error to report.
    pub(super) async fn end_failed(&mut self, error: Error) -> Result<Error> {
        self.caller.note(format!("failed: {}", error.summary()));
        self.apply([Event::Failed(StoredFailure::of(&error))]).await?;
        Ok(if self.status == Status::Stopped { stopped() } else { error })
    }

    /// Ends the session as stopped, unless another turn has ended it first.
    pub(super) async fn end_stopped(&mut self) -> Result<()> {
        self.apply([Event::Stopped]).await
    }

    /// `None` while it is open. Otherwise `Ok` if it has an answer, or why it has none.
    pub fn outcome(&self) -> Option<Result<()>> {
        Some(match (&self.status, &self.failure) {
            (Status::Sending | Status::Polling | Status::Uncertain, _) => return None,
            (Status::Complete, _) => Ok(()),
            (Status::Stopped, _) => Err(stopped()),
            (Status::Failed, Some(failure)) => Err(failure.to_error()),
            (Status::Failed, None) => Err(Code::TurnFailed.because("The turn failed")),
        })
    }
}

pub(super) fn stopped() -> Error {
    Reason::Stopped.because("The answer was stopped before its end")
}
