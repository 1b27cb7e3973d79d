//! Starts a browser or a background process of our own, and waits until it has come up.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use tokio::time::Instant;

use super::fault::launch_failed;
use super::link::{BrowserEnds, Link};
use crate::base::caller::Interrupt;
use crate::base::error::{Error, Result};
use crate::base::home::state_io;
use crate::base::poller::Poller;
use crate::base::redact;
use crate::base::timing::{PROCESS_INTERVAL, START_TIMEOUT, WRAPPER_EXIT_GRACE};

#[cfg(unix)]
pub use std::process::Child;

#[cfg(windows)]
pub use windows_spawn::Child;

const LOG: &str = "web-ai-chrome.log";
/// A headless window is 800 by 600 otherwise, where sites show their layout for phones.
pub const HEADLESS: [&str; 2] = ["--headless", "--window-size=1280,900"];

pub enum Lifetime {
    /// It outlives us, and a Ctrl-C in our terminal.
    Lasting,
    /// The same for a process of our own, which calls [`leave_terminal`].
    Background,
    /// It ends with the process group that the process with this id leads.
    #[cfg(unix)]
    OfGroup(u32),
    /// It ends when its [`Child`] is dropped, or we are killed.
    #[cfg(windows)]
    OfHandle,
}

pub fn spawn_browser(program: &Path, folder: &Path, more: &[&str], lifetime: Lifetime) -> Result<Child> {
    spawn_with(program, folder, more, None, lifetime)
}

/// Nobody but us can reach this browser, and it quits when the link closes.
pub fn spawn_piped_browser(program: &Path, folder: &Path, more: &[&str], lifetime: Lifetime) -> Result<(Child, Link)> {
    let (link, ends) =
        Link::over_pipe().map_err(|cause| launch_failed(format!("Cannot make a pipe ({cause}); try again.")))?;
    let arguments = [&["--remote-debugging-pipe"], more].concat();
    Ok((spawn_with(program, folder, &arguments, Some(ends), lifetime)?, link))
}

fn spawn_with(
    program: &Path,
    folder: &Path,
    more: &[&str],
    pipe: Option<BrowserEnds>,
    lifetime: Lifetime,
) -> Result<Child> {
    let log = File::create(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
    let data_folder = format!("--user-data-dir={}", folder.display());
    let mut arguments = vec![data_folder.as_str(), "--no-first-run", "--no-default-browser-check"];
    // Chrome refuses to start its sandbox as root.
    #[cfg(unix)]
    arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    arguments.extend(more);
    spawn(program, &arguments, log, pipe, lifetime).map_err(|cause| {
        launch_failed(format!(
            "Cannot start {} ({cause}); set WEB_AI_CHROME to Chrome's program file.",
            program.display()
        ))
    })
}

#[cfg(unix)]
pub fn spawn(
    program: &Path,
    arguments: &[impl AsRef<OsStr>],
    log: File,
    pipe: Option<BrowserEnds>,
    lifetime: Lifetime,
) -> io::Result<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use command_fds::{CommandFdExt, FdMapping};

    // A lock or a pipe that a script has handed to us would stay open for as long as the child runs.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let mut command = Command::new(program);
    match lifetime {
        Lifetime::Lasting => drop(command.process_group(0)),
        Lifetime::OfGroup(leader) => drop(command.process_group(leader.cast_signed())),
        // The leader of a group could not begin a session.
        Lifetime::Background => {}
    }
    if let Some(BrowserEnds { commands, replies }) = pipe {
        let ends =
            [(commands.into(), 3), (replies.into(), 4)].map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
        command.fd_mappings(ends.into()).map_err(io::Error::other)?;
    }
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()
}

/// The standard library would hand the child our output pipes as well, and whoever reads those would wait until it quits.
#[cfg(windows)]
pub fn spawn(
    program: &Path,
    arguments: &[impl AsRef<OsStr>],
    log: File,
    pipe: Option<BrowserEnds>,
    lifetime: Lifetime,
) -> io::Result<Child> {
    use windows_spawn::{Command, CreationFlags, DropPolicy, SpawnOptions, Stdio};

    let (flags, drop_policy) = match lifetime {
        Lifetime::Lasting => (CreationFlags::NEW_PROCESS_GROUP, DropPolicy::Detach),
        Lifetime::Background => {
            (CreationFlags::NEW_PROCESS_GROUP | CreationFlags::DETACHED_PROCESS, DropPolicy::Detach)
        }
        Lifetime::OfHandle => (CreationFlags::NEW_PROCESS_GROUP, DropPolicy::KillTree),
    };
    let mut command = Command::new(program);
    if let Some(BrowserEnds { commands, replies }) = &pipe {
        // Each piece gets a space before it. The quotes make one argument of them, and Chrome trims the spaces.
        command.raw_arg("\"--remote-debugging-io-pipes=").arg_handle(commands)?.raw_arg(",");
        command.arg_handle(replies)?.raw_arg("\"");
    }
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.spawn_with(SpawnOptions::new().creation_flags(flags).drop_policy(drop_policy))
}

/// Runs this command line anew with `variable` set, and gives that process with its standard output.
///
/// As a shell's `&` would, it passes on piped input and open files, which the arguments may name.
pub fn spawn_self(variable: &str) -> io::Result<(Child, impl io::Read + Send + use<>)> {
    #[cfg(unix)]
    use std::process::{Command, Stdio};

    #[cfg(windows)]
    use windows_spawn::{Command, CreationFlags, DropPolicy, SpawnOptions, Stdio};

    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(variable, "1").stdout(Stdio::piped()).stderr(Stdio::null());
    command.stdin(if io::IsTerminal::is_terminal(&io::stdin()) { Stdio::null() } else { Stdio::inherit() });
    #[cfg(unix)]
    let mut child = command.spawn()?;
    #[cfg(windows)]
    let mut child = {
        let flags = CreationFlags::NEW_PROCESS_GROUP | CreationFlags::DETACHED_PROCESS;
        command.spawn_with(SpawnOptions::new().creation_flags(flags).drop_policy(DropPolicy::Detach))?
    };
    let output = child.stdout.take().ok_or_else(|| io::Error::other("it has no output"))?;
    Ok((child, output))
}

/// Passes a signal on to a process that has left the terminal.
#[cfg(unix)]
pub fn interrupt(child: &mut Child, interrupt: Interrupt) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};

    let signal = if interrupt == Interrupt::Terminate { Signal::TERM } else { Signal::INT };
    Ok(kill_process(Pid::from_child(child), signal)?)
}

/// A process without a console can only be killed.
#[cfg(windows)]
pub fn interrupt(child: &mut Child, _: Interrupt) -> io::Result<()> {
    child.kill()
}

/// Keeps the closing of the terminal, and any signal to its jobs, away from this process.
pub fn leave_terminal() {
    // It fails only for a process that a person has started by hand, which may as well stay theirs.
    #[cfg(unix)]
    rustix::process::setsid().ok();
}

/// A long-running front end would otherwise keep a zombie once the child quits.
pub fn reap_later(mut child: Child) {
    std::thread::spawn(move || child.wait());
}

/// Repeats `find` until it finds something. Gives `None` if the child gives up or time runs out.
pub async fn await_start<T, F: Future<Output = Option<T>>>(
    child: &mut Child,
    find: impl Fn() -> F,
) -> Result<Option<T>> {
    let started = Instant::now();
    let poller = Poller::every(PROCESS_INTERVAL).for_at_most(START_TIMEOUT);
    loop {
        if let Some(found) = find().await {
            return Ok(Some(found));
        }
        let exit =
            child.try_wait().map_err(|cause| launch_failed(format!("Cannot watch a process ({cause}); try again.")))?;
        let has_ended = exit.is_some_and(|status| !status.success() || started.elapsed() > WRAPPER_EXIT_GRACE);
        if has_ended || !poller.wait().await {
            return Ok(None);
        }
    }
}

/// The error for a browser that was started on this folder, and never answered.
pub fn never_answered(folder: &Path) -> Error {
    launch_failed(format!(
        "Chrome did not open its debugging connection ({}); check that WEB_AI_CHROME is right, that no policy \
         forbids debugging, and that its data folder is not its default one or in use.",
        last_words(&folder.join(LOG))
    ))
}

/// The line of a log that best tells why its process has ended.
pub fn last_words(log: &Path) -> String {
    let log =
        fs::read(log).map_or_else(|cause| format!("its log: {cause}"), |log| String::from_utf8_lossy(&log).into());
    let line = log.lines().rfind(|line| line.contains("DISPLAY")).or(log.lines().last()).unwrap_or("it said nothing");
    redact::shorten(line.rsplit("] ").next().unwrap_or(line), 160)
}
