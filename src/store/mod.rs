//! Everything that outlives a command, in one SQLite file.

mod conversations;
mod owner;
mod queue;
mod sessions;
mod tabs;

use std::path::PathBuf;
use std::time::Duration;

pub use conversations::{Conversation, Message};
use jiff::Timestamp;
use owner::Owner;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
pub use sessions::{Draft, Failure, Filter, Session, Status};
use sha2::{Digest, Sha256};
pub use tabs::OwnTab;

use crate::error::{Code, Error, Result};
use crate::home::{self, Home, state_io};
use crate::text_file::MIB;

/// Entry `n` takes the schema from version `n` to `n + 1`. Released entries never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];
const APPLICATION_ID: i64 = 0x7765_6261;
/// Above this, checking every page would slow each send; damage is then found where it is met.
const CHECKED_SIZE: u64 = 16 * MIB;
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
const READ_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Store {
    db: Connection,
    path: PathBuf,
    locks: PathBuf,
    owner: Option<Owner>,
}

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

impl Store {
    /// Opens the store to read it. No file is created or changed, which is why the store does not use WAL.
    pub fn read_only(home: &Home) -> Result<Option<Self>> {
        Self::existing(home, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    /// Like [`Self::read_only`], but able to roll back the write of a process that was killed.
    pub fn if_present(home: &Home) -> Result<Option<Self>> {
        Self::existing(home, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    fn existing(home: &Home, flags: OpenFlags) -> Result<Option<Self>> {
        if !home.store().try_exists().map_err(|cause| state_io(&home.store(), cause))? {
            return Ok(None);
        }
        let store = Self::connect(home, flags, READ_TIMEOUT)?;
        Ok((store.version()? > 0).then_some(store))
    }

    /// Opens the store to write to it, creating or migrating it as needed. A damaged one is left as it is.
    pub fn open(home: &Home) -> Result<Self> {
        home::create_private_dir(home.root())?;
        let file = home::open_private_file(&home.store())?;
        let size = file.metadata().map_err(|cause| state_io(&home.store(), cause))?.len();
        drop(file);
        let mut store = Self::connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE, WRITE_TIMEOUT)?;
        if store.version()? < MIGRATIONS.len() {
            store.atomically(|| {
                let script = MIGRATIONS[store.version()?..].concat();
                let stamp =
                    format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {};", MIGRATIONS.len());
                store.checked(store.db.execute_batch(&(script + &stamp)))
            })?;
        } else if size <= CHECKED_SIZE && store.column::<String>("PRAGMA quick_check(1)", [])? != ["ok"] {
            return Err(store.corrupt("its pages do not add up"));
        }
        // A pruned prompt should not linger in a free page.
        store.column::<i64>("PRAGMA secure_delete = ON", [])?;
        store.owner = Some(Owner::register(&store.locks)?);
        Ok(store)
    }

    fn connect(home: &Home, flags: OpenFlags, patience: Duration) -> Result<Self> {
        let path = home.store();
        let db = Connection::open_with_flags(&path, flags).map_err(|cause| state_io(&path, cause))?;
        db.busy_timeout(patience).map_err(|cause| state_io(&path, cause))?;
        Ok(Self { db, path, locks: home.locks(), owner: None })
    }

    fn version(&self) -> Result<usize> {
        let sql = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) \
                   FROM pragma_user_version, pragma_application_id";
        let header: (i64, i64, i64) = self.checked(self.db.query_row(sql, [], |row| row.try_into()))?;
        match header {
            (0, 0, 0) => Ok(0),
            (version, ..) if version > MIGRATIONS.len() as i64 => Err(Code::StateTooNew.because(format!(
                "{} was written by a newer web-ai (format {version}); update web-ai, or set WEB_AI_HOME.",
                self.path.display()
            ))),
            (version @ 1.., APPLICATION_ID, _) => Ok(version as usize),
            _ => Err(self.corrupt("it is another program's database")),
        }
    }

    /// Runs `work` as one transaction that no other process can interleave with.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = self.checked(Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate))?;
        let value = work()?;
        self.checked(transaction.commit()).map(|()| value)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.checked(self.db.execute(sql, params))
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.checked(
            self.db.prepare_cached(sql).and_then(|mut query| query.query_map(params, |row| row.get(0))?.collect()),
        )
    }

    /// Rows whose first column is a JSON record.
    fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let parse = |json: &String| serde_json::from_str(json).map_err(|_| self.corrupt("a record is unreadable"));
        self.column(sql, params)?.iter().map(parse).collect()
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                self.corrupt(&error.to_string())
            }
            _ => state_io(&self.path, error),
        })
    }

    fn corrupt(&self, why: &str) -> Error {
        let path = self.path.display();
        Code::StateCorrupt
            .because(format!("{path} is damaged ({why}) and was left as it is; move it aside to start afresh."))
    }

    /// This process, as rows name it. A store that was opened only to read has no name.
    pub fn owner_id(&self) -> &str {
        self.owner.as_ref().map_or("", Owner::id)
    }

    pub fn is_alive(&self, owner: &str) -> Result<bool> {
        owner::is_alive(&self.locks, owner)
    }
}
