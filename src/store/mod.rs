//! Everything that outlives a request, in one SQLite file.
//!
//! [`Store`] is the async handle. It runs a closure on a [`Database`], in one transaction, on a thread of its own.

mod conversations;
mod database;
mod event;
mod failure;
mod lease;
mod migration;
mod queue;
mod served;
mod session;
mod sessions;
mod tabs;
mod temporary;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, oneshot};

use self::database::{Access, KeepWaiting};
use crate::base::caller::Caller;
use crate::base::error::{Cause, Code, Result};
use crate::base::home::Home;
use crate::base::timing::{LOCK_TIMEOUT, LOCK_TIMEOUT_PAST_DEADLINE, OPTIONAL_LOCK_TIMEOUT};

pub use conversations::{Conversation, Message, Upload};
pub use database::Database;
pub use event::Event;
pub use failure::StoredFailure;
pub use lease::Lease;
pub use migration::move_former_home;
pub use served::{Served, Standing, Told, ToldMessage};
pub use session::{
    AnswerSource, Asked, DraftSummary, FileKind, SavedFile, Session, Source, Status, ToolSign, new_session_id,
};
pub use sessions::{Filter, Neighbours, Text, is_last, no_session};
pub use tabs::TabRecord;

/// The present moment, to the millisecond.
pub fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("the present is in range")
}

/// A SHA-256 over several texts, which no other split of the same characters shares.
pub fn digest<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for text in texts {
        hasher.update((text.as_ref().len() as u64).to_le_bytes());
        hasher.update(text);
    }
    hex::encode(hasher.finalize())
}

/// One caller's use of the store. Its transactions run in the order in which they were asked for.
#[derive(Clone)]
pub struct Store {
    database: Arc<Mutex<Database>>,
    waiter: Waiter,
}

impl Store {
    /// Opens the store for a turn, creating or migrating it as needed. A damaged one is left as it is.
    pub async fn open(home: &Home, caller: &Caller) -> Result<(Self, Lease)> {
        let (home, waiter) = (home.clone(), Waiter { caller: caller.clone(), lock_timeout: LOCK_TIMEOUT });
        let open =
            move |keep_waiting: KeepWaiting| Ok((Database::create(&home, keep_waiting)?, Lease::acquire(&home)?));
        let (database, lease) = waiter.run(open).await?;
        let store = Self { database: Arc::new(Mutex::new(database)), waiter };
        store.erase_temporary_chats().await;
        Ok((store, lease))
    }

    /// Opens the store if there is one. Where it cannot be written to, it can still be read.
    pub async fn if_present(home: &Home, caller: &Caller) -> Result<Option<Self>> {
        let waiter = Waiter { caller: caller.clone(), lock_timeout: LOCK_TIMEOUT };
        let Some(store) = Self::existing(home, Access::ReadWrite, waiter).await? else { return Ok(None) };
        store.erase_temporary_chats().await;
        Ok(Some(store))
    }

    /// Like [`Self::if_present`], but no file in `home` is created or changed, which is why WAL is not used.
    pub async fn read_only(home: &Home, caller: &Caller) -> Result<Option<Self>> {
        let lock_timeout = OPTIONAL_LOCK_TIMEOUT.min(caller.time_left() / 4);
        Self::existing(home, Access::ReadOnly, Waiter { caller: caller.clone(), lock_timeout }).await
    }

    async fn existing(home: &Home, access: Access, waiter: Waiter) -> Result<Option<Self>> {
        if !database::exists(home)? {
            return Ok(None);
        }
        let home = home.clone();
        let database = waiter.run(move |keep_waiting| Database::open(&home, access, keep_waiting)).await?;
        Ok(database.map(|database| Self { database: Arc::new(Mutex::new(database)), waiter }))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(move |database, keep_waiting| database.transaction(Access::ReadOnly, keep_waiting, work)).await
    }

    /// All of `work` is stored or none of it. If the future is dropped, either may be the case.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(move |database, keep_waiting| database.transaction(Access::ReadWrite, keep_waiting, work)).await
    }

    /// Gives the room of deleted rows back to the disk.
    pub async fn compact(&self) -> Result<()> {
        self.run(Database::compact).await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database, KeepWaiting) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.database.clone().lock_owned().await;
        self.waiter.run(move |keep_waiting| work(&database, keep_waiting)).await
    }
}

/// Runs blocking work off the async thread, and decides how long it may wait for another process's lock.
#[derive(Clone)]
struct Waiter {
    caller: Caller,
    lock_timeout: Duration,
}

impl Waiter {
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(KeepWaiting) -> Result<T> + Send + 'static) -> Result<T> {
        let (Self { caller, lock_timeout }, started) = (self.clone(), Instant::now());
        let (sender, receiver) = oneshot::channel();
        let span = tracing::Span::current();
        tokio::task::spawn_blocking(move || {
            let _request = span.enter();
            let keep_waiting = || {
                let timeout = if caller.check().is_ok() { lock_timeout } else { LOCK_TIMEOUT_PAST_DEADLINE };
                started.elapsed() < timeout && !sender.is_closed()
            };
            let result = work(&keep_waiting);
            // The future may have been dropped.
            sender.send(result).ok();
        });
        let result = receiver.await.map_err(|_| Code::StateIo.because("The store's thread failed; try again."))?;
        if result.as_ref().is_err_and(|error| error.cause == Some(Cause::StoreLocked)) {
            self.caller.check_not_interrupted()?;
        }
        result
    }
}
