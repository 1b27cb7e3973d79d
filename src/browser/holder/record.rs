//! The files by which callers find a holder.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::protocol::Secret;
use crate::base::error::Result;
use crate::base::home::{self, Home, state_io};
use crate::browser::{Route, everyday};

/// Only its owner can read it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub revision: u32,
    /// The data folder of its browser.
    pub folder: PathBuf,
    pub pid: u32,
    pub port: u16,
    pub secret: Secret,
    pub route: Route,
    /// False while the browser starts, or asks the person.
    pub is_connected: bool,
}

pub struct Files(pub PathBuf);

impl Files {
    /// A browser that web-ai started is found by its folder from any home. Nothing is written to another's folder.
    pub fn of(folder: &Path, home: &Home) -> Self {
        if everyday::is_ours(folder) {
            return Self(folder.to_owned());
        }
        // Windows has many spellings for one folder. One that does not exist has no browser, so any will do.
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        Self(home.holders().join(hex::encode(&Sha256::digest(real.as_os_str().as_encoded_bytes())[..8])))
    }

    /// Its ending is that of a secret file, so a prompt's context never takes it.
    pub fn record(&self) -> PathBuf {
        self.0.join("web-ai-holder.key")
    }

    /// The holder keeps it locked for as long as it takes callers.
    pub fn lock(&self) -> PathBuf {
        self.0.join("web-ai-holder.lock")
    }

    /// A caller keeps it locked while it starts a holder.
    pub fn start_lock(&self) -> PathBuf {
        self.0.join("web-ai-holder-start.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("web-ai-holder.log")
    }

    /// A killed holder leaves its record, so the lock decides whether there is one.
    pub fn read(&self) -> Result<Option<Record>> {
        let read = || -> io::Result<Option<Record>> {
            match File::open(self.lock())?.try_lock_shared() {
                Ok(()) => Ok(None),
                Err(TryLockError::WouldBlock) => Ok(serde_json::from_slice(&fs::read(self.record())?)?),
                Err(TryLockError::Error(cause)) => Err(cause),
            }
        };
        match read() {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            read => read.map_err(|cause| state_io(&self.record(), cause)),
        }
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        let json = serde_json::to_string(record).map_err(io::Error::from);
        json.and_then(|json| home::write_atomically(&self.record(), &json)).map_err(|cause| state_io(&self.0, cause))
    }
}

/// The data folders of the person's own browsers that have a holder now.
pub fn held_folders(home: &Home) -> Result<Vec<PathBuf>> {
    let io = |cause| state_io(&home.holders(), cause);
    let entries = match fs::read_dir(home.holders()) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(io)?,
    };
    let mut folders = Vec::new();
    for entry in entries {
        folders.extend(Files(entry.map_err(io)?.path()).read()?.map(|record| record.folder));
    }
    Ok(folders)
}
