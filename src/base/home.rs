//! The folder that holds all state and user profiles.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;

use super::error::{Code, Error, Result};
use super::poller::Poller;

const LOCK_INTERVAL: Duration = Duration::from_millis(15);

#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
    former: Option<PathBuf>,
}

impl Home {
    pub fn locate() -> Result<Self> {
        if let Some(path) = std::env::var_os("WEB_AI_HOME").filter(|path| !path.is_empty()) {
            return Self::at(Path::new(&path));
        }
        let system = etcetera::base_strategy::choose_native_strategy()
            .map_err(|_| Code::StateIo.because("This account has no home folder; set WEB_AI_HOME."))?;
        let [data, local] = [system.data_dir(), system.cache_dir()].map(|folder| folder.join("web-ai"));
        // Windows copies its roaming data folder to a server at sign-out, which is no place for a browser's cookies.
        if cfg!(windows) { Ok(Self::at(&local)?.formerly(data)) } else { Self::at(&data) }
    }

    pub fn at(path: &Path) -> Result<Self> {
        std::path::absolute(path).map(|root| Self { root, former: None }).map_err(|cause| state_io(path, cause))
    }

    pub fn formerly(self, path: PathBuf) -> Self {
        Self { former: Some(path), ..self }
    }

    /// The store's migration moves a home that is still here.
    pub fn former(&self) -> Option<&Path> {
        self.former.as_deref()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("sessions.db")
    }

    pub fn locks(&self) -> PathBuf {
        self.root.join("locks")
    }

    /// Where a session's images and files go by default.
    pub fn files_of(&self, session_id: &str) -> PathBuf {
        self.root.join("files").join(session_id)
    }

    /// The files that turns make to upload, in a folder for each lease.
    pub fn uploads(&self) -> PathBuf {
        self.root.join("uploads")
    }

    pub fn vendors(&self) -> PathBuf {
        self.root.join("vendors")
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn templates(&self) -> PathBuf {
        self.root.join("templates")
    }

    /// Its ending is that of a secret file, so `--context` skips it.
    pub fn token(&self) -> PathBuf {
        self.root.join("token.key")
    }

    pub fn chrome(&self) -> PathBuf {
        self.root.join("chrome")
    }

    /// It names the person's own browser, while that is the default one.
    pub fn connected(&self) -> PathBuf {
        self.root.join("connected.json")
    }

    /// The files of the holders whose browsers' folders are not ours to write to.
    pub fn holders(&self) -> PathBuf {
        self.root.join("holders")
    }
}

/// For a path that no shell has expanded.
pub fn expand_tilde(path: &Path) -> Result<PathBuf> {
    let Ok(rest) = path.strip_prefix("~") else { return Ok(path.to_owned()) };
    let no_home = || Code::Usage.because("This account has no home folder; give a full path.");
    std::env::home_dir().map(|home| home.join(rest)).ok_or_else(no_home)
}

pub fn state_io(path: &Path, cause: impl std::fmt::Display) -> Error {
    let advice = match super::sandbox::is_cut_off() {
        true => "this command is in a sandbox, which also keeps it from Chrome, so run it outside",
        false => "free some space, fix its permissions or set WEB_AI_HOME",
    };
    Code::StateIo.because(format!("Cannot use {} ({cause}); {advice}.", path.display()))
}

/// Fails on a pipe or a device, since opening one can wait for ever, past any deadline.
pub fn refuse_special_file(path: &Path) -> io::Result<()> {
    let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
    if is_special { Err(io::Error::other("it is not a regular file")) } else { Ok(()) }
}

/// Creates a folder that only its owner can enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|cause| state_io(path, cause))
}

/// Opens a file for writing without emptying it; a new one is readable by its owner only.
pub fn open_private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path).map_err(|cause| state_io(path, cause))
}

/// Waits until no other holder has locked `file`, which is at or in `path`. Closing the file releases the lock.
pub async fn lock(file: &File, path: &Path) -> Result<()> {
    let try_lock = || match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(state_io(path, cause)),
    };
    Poller::every(LOCK_INTERVAL).until(|| std::future::ready(try_lock()), |&is_locked| is_locked).await.map(drop)
}

/// Replaces a file in one step, so that no reader and no crash sees half of it.
pub fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    // Dotfile managers link such files, and the link must survive.
    let path = if path.is_symlink() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failed| failed.error)
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(state_io(path, cause)),
        _ => Ok(()),
    }
}
