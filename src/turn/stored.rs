//! A session that is in the store. Other turns may change it too, so every change is made to the stored record.

use std::ops::Deref;

use serde_json::json;

use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result, Warning};
use crate::store::{Database, Session, Status, Store, StoredFailure};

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

    pub(super) async fn update(&mut self, change: impl FnOnce(&mut Session) + Send + 'static) -> Result<()> {
        self.transaction(move |_, session| {
            change(session);
            Ok(())
        })
        .await
    }

    /// Changes the session together with other records.
    pub(super) async fn transaction(
        &mut self,
        work: impl FnOnce(&Database, &mut Session) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.latest = self.store.update_session(&self.id, work).await?;
        Ok(())
    }

    /// The warning is stored too, so that `poll` and `sessions show` give it later.
    pub(super) async fn warn(&mut self, warning: Warning) -> Result<()> {
        self.caller.warn(warning.clone());
        if self.warnings.contains(&warning) {
            Ok(())
        } else {
            self.update(|session| session.add_warning(warning)).await
        }
    }

    pub async fn mark_delivered(&mut self) -> Result<()> {
        if self.delivered {
            return Ok(());
        }
        self.update(|session| session.delivered = true).await?;
        if self.is_temporary { self.store.write(Database::erase_temporary_chats).await } else { Ok(()) }
    }

    /// Ends the session as failed, unless another turn has ended it first. Gives the error to report.
    pub(super) async fn end_failed(&mut self, error: Error) -> Result<Error> {
        self.end(Status::Failed, Some(StoredFailure::of(&error))).await?;
        Ok(if self.status == Status::Stopped { stopped() } else { error })
    }

    /// Ends the session as stopped, unless another turn has ended it first.
    pub(super) async fn end_stopped(&mut self) -> Result<()> {
        self.end(Status::Stopped, None).await
    }

    async fn end(&mut self, status: Status, failure: Option<StoredFailure>) -> Result<()> {
        self.update(|session| {
            if session.status.is_open() {
                (session.status, session.failure) = (status, failure);
            }
        })
        .await
    }

    /// `None` while it is open. Otherwise `Ok` if it has an answer, or why it has none.
    pub fn outcome(&self) -> Option<Result<()>> {
        Some(match (&self.status, &self.failure) {
            (Status::Sending | Status::Polling | Status::Uncertain, _) => return None,
            (Status::Complete, _) => Ok(()),
            (Status::Stopped, _) => Err(stopped()),
            (Status::Failed, Some(failure)) => Err(failure.to_error()),
            (Status::Failed, None) => Err(Code::TurnFailed.because("The turn failed")),
            (Status::Other(status), _) => Err(Code::StateTooNew.because(format!(
                "Session {} has the status `{}`, which a newer web-ai wrote; update web-ai.",
                self.id,
                crate::base::redact::shorten(status, 40)
            ))),
        })
    }
}

pub(super) fn stopped() -> Error {
    Code::TurnFailed.because("The answer was stopped before its end").evidence(json!({ "reason": "stopped" }))
}
