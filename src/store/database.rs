//! The SQLite file: opening and migrating it, transactions, and the names of its faults. Everything here blocks.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;

use super::lease;
use super::migration::{self, FORMAT};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::text::MIB;
use crate::base::timing::LOCK_ATTEMPT;

const APPLICATION_ID: i64 = 0x7765_6261;
/// Above this, checking every page would slow each send; damage is then found where it is met.
const CHECKED_SIZE: u64 = 16 * MIB;
/// Compacting rewrites all that is in use, and locks every other command out meanwhile.
const LARGEST_COMPACTED: i64 = 256 << 20;
const CACHE_KIB: i64 = 64;
const MAPPED_BYTES: i64 = 1 << 30;

/// Closing any descriptor of a file drops all of a process's POSIX locks on it. So transactions share this lock, and
/// whoever opens the file outside SQLite takes it alone.
static FILE_ACCESS: RwLock<()> = RwLock::new(());

/// Asked each time that another process still holds the lock.
pub(super) type KeepWaiting<'a> = &'a dyn Fn() -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Database {
    connection: Connection,
    path: PathBuf,
    locks: PathBuf,
    /// Holds the copy that is open instead of the file at `path`, if one is.
    _copy: Option<tempfile::TempDir>,
}

pub(super) fn exists(home: &Home) -> Result<bool> {
    home.store().try_exists().map_err(|cause| state_io(&home.store(), cause))
}

fn journal_of(path: &Path) -> PathBuf {
    path.with_extension("db-journal")
}

impl Database {
    pub(super) fn create(home: &Home, keep_waiting: KeepWaiting) -> Result<Self> {
        let path = home.store();
        home::create_private_dir(home.root())?;
        let size = {
            let _alone = FILE_ACCESS.write().unwrap_or_else(PoisonError::into_inner);
            home::open_private_file(&path)?.metadata().map_err(|cause| state_io(&path, cause))?.len()
        };
        let database = Self::connect(home, &path, Access::ReadWrite)?;
        let is_current = database.transaction(Access::ReadOnly, keep_waiting, |database| {
            let is_current = database.version()? == FORMAT;
            // The check would otherwise fill a cache of 2 MiB.
            database.checked(database.connection.pragma_update(None, "cache_size", -CACHE_KIB))?;
            if is_current && size <= CHECKED_SIZE && database.column::<String>("PRAGMA quick_check(1)", [])? != ["ok"] {
                return Err(database.corrupt("its pages do not add up"));
            }
            Ok(is_current)
        })?;
        if !is_current {
            database.migrate(home, keep_waiting)?;
        }
        Ok(database)
    }

    /// `None` if the file holds nothing yet.
    pub(super) fn open(home: &Home, access: Access, keep_waiting: KeepWaiting) -> Result<Option<Self>> {
        let database = Self::connect(home, &home.store(), access)?;
        let is_unwritable = |error: &Error| error.code == Code::StateIo && error.cause != Some(Cause::StoreLocked);
        match database.transaction(Access::ReadOnly, keep_waiting, Self::version) {
            Ok(1..FORMAT) if access == Access::ReadWrite => match database.migrate(home, keep_waiting) {
                // Its records can be read as they are. Only what is written needs the new format, and that will fail too.
                Err(error) if !is_unwritable(&error) => Err(error),
                _ => Ok(Some(database)),
            },
            Err(error) if is_unwritable(&error) && journal_of(&home.store()).exists() => {
                Self::open_copy(home, keep_waiting)
            }
            version => Ok((version? > 0).then_some(database)),
        }
    }

    /// A killed writer leaves a journal that must be rolled back before reading. Whoever may not write uses a copy.
    fn open_copy(home: &Home, keep_waiting: KeepWaiting) -> Result<Option<Self>> {
        let folder = tempfile::tempdir().map_err(|cause| state_io(&std::env::temp_dir(), cause))?;
        let (original, copy) = (home.store(), folder.path().join("sessions.db"));
        for (from, to) in [(journal_of(&original), journal_of(&copy)), (original, copy.clone())] {
            let _alone = FILE_ACCESS.write().unwrap_or_else(PoisonError::into_inner);
            let mut target = home::open_private_file(&to)?;
            let copied = std::fs::File::open(&from).and_then(|mut source| std::io::copy(&mut source, &mut target));
            copied.map_err(|cause| state_io(&from, cause))?;
        }
        let database = Self { _copy: Some(folder), ..Self::connect(home, &copy, Access::ReadWrite)? };
        let version = database.transaction(Access::ReadOnly, keep_waiting, Self::version)?;
        // A write to the copy would be lost, so it has to fail.
        database.checked(database.connection.pragma_update(None, "query_only", true))?;
        Ok((version > 0).then_some(database))
    }

    fn connect(home: &Home, file: &Path, access: Access) -> Result<Self> {
        let flags = match access {
            Access::ReadOnly => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Access::ReadWrite => OpenFlags::SQLITE_OPEN_READ_WRITE,
        };
        let failed = |cause| state_io(file, cause);
        home::refuse_special_file(file).map_err(|cause| state_io(file, cause))?;
        let connection = Connection::open_with_flags(file, flags).map_err(failed)?;
        connection.busy_timeout(LOCK_ATTEMPT).map_err(failed)?;
        // A pruned prompt should not linger in a free page.
        connection.pragma_update(None, "secure_delete", true).map_err(failed)?;
        Ok(Self { connection, path: home.store(), locks: home.locks(), _copy: None })
    }

    fn version(&self) -> Result<usize> {
        let sql = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) \
                   FROM pragma_user_version, pragma_application_id";
        let header: (i64, i64, i64) = self.checked(self.connection.query_row(sql, [], |row| row.try_into()))?;
        match header {
            (0, 0, 0) => Ok(0),
            (version, ..) if version > FORMAT as i64 => Err(Code::StateTooNew.because(format!(
                "{} was written by a newer web-ai (format {version}); update web-ai, or set WEB_AI_HOME.",
                self.path.display()
            ))),
            (version @ 1.., APPLICATION_ID, _) => Ok(version as usize),
            _ => Err(self.corrupt("it is another program's database")),
        }
    }

    /// Brings the store to the present format, unless it has that.
    pub(super) fn migrate(&self, home: &Home, keep_waiting: KeepWaiting) -> Result<()> {
        if self.transaction(Access::ReadOnly, keep_waiting, Self::version)? == FORMAT {
            return Ok(());
        }
        self.transaction(Access::ReadWrite, keep_waiting, |database| {
            database.checked(migration::run(&database.connection, database.version()?, home))?;
            database.checked(database.connection.pragma_update(None, "application_id", APPLICATION_ID))
        })
    }

    /// Takes every lock that it needs first, so that `work` never waits for one.
    pub(super) fn transaction<T>(
        &self,
        access: Access,
        keep_waiting: KeepWaiting,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let behavior = match access {
            Access::ReadOnly => TransactionBehavior::Deferred,
            Access::ReadWrite => TransactionBehavior::Exclusive,
        };
        let (transaction, _shared) = self.retry_while_locked(keep_waiting, || {
            let shared = FILE_ACCESS.read().unwrap_or_else(PoisonError::into_inner);
            let transaction = Transaction::new_unchecked(&self.connection, behavior)?;
            // A deferred transaction takes its lock with its first read.
            transaction.prepare_cached("SELECT count(*) FROM sqlite_schema")?.exists([])?;
            Ok((transaction, shared))
        })?;
        let result = work(self);
        if result.is_ok() {
            self.checked(transaction.commit())?
        } else {
            drop(transaction)
        }
        // Each turn has a connection, which mostly waits. The system caches the file anyway.
        self.checked(self.connection.release_memory())?;
        result
    }

    pub(super) fn compact(&self, keep_waiting: KeepWaiting) -> Result<()> {
        let sql = "SELECT freelist_count, (page_count - freelist_count) * page_size \
                   FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
        let (free_pages, used_bytes): (i64, i64) = self.transaction(Access::ReadOnly, keep_waiting, |database| {
            database.checked(database.connection.query_row(sql, [], |row| row.try_into()))
        })?;
        if free_pages == 0 {
            return Ok(());
        }
        if used_bytes > LARGEST_COMPACTED {
            return Err(Code::StateIo.because(
                "It is too large to rewrite without holding up other commands, so new sessions will reuse the room.",
            ));
        }
        self.retry_while_locked(keep_waiting, || {
            let _shared = FILE_ACCESS.read().unwrap_or_else(PoisonError::into_inner);
            self.connection.execute_batch("VACUUM")
        })
    }

    fn retry_while_locked<T>(&self, keep_waiting: KeepWaiting, attempt: impl Fn() -> rusqlite::Result<T>) -> Result<T> {
        loop {
            match self.checked(attempt()) {
                Err(error) if error.cause == Some(Cause::StoreLocked) && keep_waiting() => {}
                result => return result,
            }
        }
    }

    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.checked(self.connection.execute(sql, params))
    }

    pub(super) fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let query = self.connection.prepare_cached(sql);
        self.checked(query.and_then(|mut query| query.query_map(params, |row| row.get(0))?.collect()))
    }

    /// Reads many rows of a key and a text, without copying them.
    pub(super) fn scan(&self, sql: &str, params: impl Params, mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        // This saves a system call for each page.
        self.checked(self.connection.pragma_update(None, "mmap_size", MAPPED_BYTES))?;
        let mut query = self.checked(self.connection.prepare(sql))?;
        let rows = query.query_map(params, |row| {
            visit(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_bytes()?);
            Ok(())
        });
        self.checked(rows.and_then(Iterator::collect))
    }

    /// Rows whose first column is a JSON record.
    pub(super) fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let parse = |json: &String| serde_json::from_str(json).map_err(|_| self.corrupt("a record is unreadable"));
        self.column(sql, params)?.iter().map(parse).collect()
    }

    /// Whether the turn that took this lease is still running.
    pub(super) fn is_held(&self, lease_id: &str) -> Result<bool> {
        lease::is_held(&self.locks, lease_id)
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                self.corrupt(&error.to_string())
            }
            Some(ErrorCode::DatabaseBusy) => {
                let path = self.path.display();
                let message = format!("{path} is locked by another process; wait for it or end it, then try again.");
                Code::StateIo.because(message).hint("wait-and-retry").caused_by(Cause::StoreLocked)
            }
            _ => state_io(&self.path, error),
        })
    }

    pub(super) fn corrupt(&self, why: &str) -> Error {
        let path = self.path.display();
        Code::StateCorrupt
            .because(format!("{path} is damaged ({why}) and was left as it is; move it aside to start afresh."))
    }
}
