//! A lease marks what one turn is using: its session, its tab and its place in a queue. Rows name it by its id.
//!
//! It is a lock on a file of its own, so it ends when it is dropped or its process dies, and two turns in one process
//! exclude each other just as two processes do.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ulid::Ulid;

use crate::base::error::Result;
use crate::base::home::{self, Home, state_io};
use crate::base::timing::ABANDONED_LEASE_AGE;

pub struct Lease {
    id: String,
    path: PathBuf,
    uploads: PathBuf,
    _lock: File,
}

impl Lease {
    /// Takes a new lease, and removes what killed processes have left behind.
    pub fn acquire(home: &Home) -> Result<Self> {
        let folder = &home.locks();
        home::create_private_dir(folder)?;
        // There is no such folder until a turn has made a file.
        for entry in fs::read_dir(home.uploads()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            // The person may have chosen a home that has an `uploads` of its own.
            if Ulid::from_string(&name).is_ok() && !is_held(folder, &name)? {
                // Another process may be removing it too.
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        for entry in fs::read_dir(folder).map_err(|cause| state_io(folder, cause))?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_old = Ulid::from_string(&name)
                .is_ok_and(|id| id.datetime().elapsed().is_ok_and(|age| age > ABANDONED_LEASE_AGE));
            if is_old && !is_held(folder, &name)? {
                // Another process may be removing it too.
                fs::remove_file(entry.path()).ok();
            }
        }
        let id = Ulid::generate().to_string();
        let path = folder.join(&id);
        let lock = home::open_private_file(&path)?;
        lock.lock().map_err(|cause| state_io(&path, cause))?;
        Ok(Self { uploads: home.uploads().join(&id), id, path, _lock: lock })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// A place for files that Chrome is to upload. The holder creates it, and it goes with the lease.
    pub fn upload_folder(&self) -> &Path {
        &self.uploads
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // If they stay, a later run removes them.
        fs::remove_dir_all(&self.uploads).ok();
        fs::remove_file(&self.path).ok();
    }
}

pub(super) fn is_held(folder: &Path, id: &str) -> Result<bool> {
    let path = folder.join(id);
    match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(cause)) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(TryLockError::Error(cause)) => Err(state_io(&path, cause)),
    }
}
