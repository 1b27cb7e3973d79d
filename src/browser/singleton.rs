//! Chrome's own marks in a data folder, which tell whether it is running there without connecting to it.

use std::io;
use std::path::Path;

use crate::base::poller::Poller;
use crate::base::timing::{EXIT_TIMEOUT, PROCESS_INTERVAL};

/// These are its locks on Windows and elsewhere. Only the first goes with a crash.
const LOCKS: [&str; 2] = ["lockfile", "SingletonLock"];
pub const LAST_VERSION: &str = "Last Version";

fn is_locked(folder: &Path) -> bool {
    LOCKS.iter().any(|name| folder.join(name).symlink_metadata().is_ok())
}

/// False also where that cannot be told, as of a snap, whose socket is in a `/tmp` of its own.
pub async fn is_running(folder: &Path) -> bool {
    folder.join(LOCKS[0]).exists() || (is_locked(folder) && process_id(folder).await.is_ok())
}

/// Whether a browser has used the folder, and certainly does so no longer.
pub async fn has_quit(folder: &Path) -> bool {
    let has_crashed = |cause: io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
    folder.join(LAST_VERSION).exists() && (!is_locked(folder) || process_id(folder).await.is_err_and(has_crashed))
}

/// False if the browser still has its folder when time is up.
pub async fn await_exit(folder: &Path) -> bool {
    let poller = Poller::every(PROCESS_INTERVAL).for_at_most(EXIT_TIMEOUT);
    while is_locked(folder) && !has_quit(folder).await {
        if !poller.wait().await {
            return false;
        }
    }
    true
}

/// The lock also names a process, but that number may be stale, or belong to a container. The system's answer is neither.
#[cfg(unix)]
async fn process_id(folder: &Path) -> io::Result<i32> {
    // The link's own path may be too long for a socket's address.
    let socket = tokio::net::UnixStream::connect(folder.join("SingletonSocket").read_link()?).await?;
    socket.peer_cred()?.pid().filter(|id| *id > 0).ok_or_else(|| io::ErrorKind::Unsupported.into())
}

#[cfg(windows)]
async fn process_id(_: &Path) -> io::Result<i32> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Asks the browser to quit as its menu would, with no connection. False if it could not be asked.
#[cfg(unix)]
pub async fn interrupt(folder: &Path) -> bool {
    use rustix::process::{Pid, Signal, kill_process};

    process_id(folder).await.ok().and_then(Pid::from_raw).is_some_and(|id| kill_process(id, Signal::INT).is_ok())
}

#[cfg(windows)]
pub async fn interrupt(_: &Path) -> bool {
    false
}
