//! Starts the browser's process, and waits until it has opened its debugging port.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tokio::time::Instant;

use super::fault::launch_failed;
use crate::base::error::Result;
use crate::base::home::state_io;
use crate::base::poller::Poller;
use crate::base::redact;
use crate::base::remedy::Remedy;
use crate::base::timing::{PROCESS_INTERVAL, START_TIMEOUT, WRAPPER_EXIT_GRACE};

#[cfg(unix)]
pub use std::process::Child;

#[cfg(windows)]
pub use windows_spawn::Child;

const LOG: &str = "web-ai-chrome.log";

pub enum Lifetime {
    /// It outlives us, and a Ctrl-C in our terminal.
    Lasting,
    /// It ends with the process group that the process with this id leads.
    #[cfg(unix)]
    OfGroup(u32),
    /// It ends when its [`Child`] is dropped, or we are killed.
    #[cfg(windows)]
    OfHandle,
}

pub fn spawn(program: &Path, folder: &Path, port: u16, more: &[&str], lifetime: Lifetime) -> Result<Child> {
    let log = File::create(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
    let (data_folder, port) =
        (format!("--user-data-dir={}", folder.display()), format!("--remote-debugging-port={port}"));
    let arguments = [&[&data_folder, &port, "--no-first-run", "--no-default-browser-check"], more].concat();
    start(program, &arguments, log, lifetime).map_err(|cause| {
        launch_failed(format!(
            "Cannot start {} ({cause}); set WEB_AI_CHROME to Chrome's program file.",
            program.display()
        ))
    })
}

#[cfg(unix)]
fn start(program: &Path, arguments: &[&str], log: File, lifetime: Lifetime) -> io::Result<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let mut command = Command::new(program);
    // Chrome refuses to start its sandbox as root.
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    command.process_group(match lifetime {
        Lifetime::Lasting => 0,
        Lifetime::OfGroup(leader) => leader.cast_signed(),
    });
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()
}

/// The standard library would hand Chrome our output pipes as well, and whoever reads those would wait until it quits.
#[cfg(windows)]
fn start(program: &Path, arguments: &[&str], log: File, lifetime: Lifetime) -> io::Result<Child> {
    use windows_spawn::{Command, CreationFlags, DropPolicy, SpawnOptions, Stdio};

    let options = SpawnOptions::new().creation_flags(CreationFlags::NEW_PROCESS_GROUP).drop_policy(match lifetime {
        Lifetime::Lasting => DropPolicy::Detach,
        Lifetime::OfHandle => DropPolicy::KillTree,
    });
    Command::new(program).args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn_with(options)
}

/// Repeats `find` until it finds something, Chrome gives up, or time runs out.
pub async fn await_start<T, F: Future<Output = Option<T>>>(
    child: &mut Child,
    folder: &Path,
    find: impl Fn() -> F,
) -> Result<T> {
    let started = Instant::now();
    let poller = Poller::every(PROCESS_INTERVAL).for_at_most(START_TIMEOUT);
    loop {
        if let Some(found) = find().await {
            return Ok(found);
        }
        let exit =
            child.try_wait().map_err(|cause| launch_failed(format!("Cannot watch Chrome ({cause}); try again.")))?;
        let has_ended = exit.is_some_and(|status| !status.success() || started.elapsed() > WRAPPER_EXIT_GRACE);
        if has_ended || !poller.wait().await {
            let log = fs::read(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
            let log = String::from_utf8_lossy(&log);
            let last_words =
                log.lines().rfind(|line| line.contains("DISPLAY")).or(log.lines().last()).unwrap_or("it said nothing");
            return Err(launch_failed(format!(
                "Chrome did not open its debugging port ({}); check that it can show a window, \
                 that its data folder is not its default one or in use, and that WEB_AI_CHROME is right.",
                redact::shorten(last_words.rsplit("] ").next().unwrap_or(last_words), 160)
            ))
            .remedy(Remedy::StartHeadless));
        }
    }
}
