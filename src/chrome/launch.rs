//! Finds the Chrome program, and starts a lasting, visible one on a data folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tokio::time::Instant;

use super::address::PORT_FILE;
use super::{Browser, BrowserId, Pool, discovery, everyday};
use crate::caller::Caller;
use crate::error::{Cause, Code, Error, Result};
use crate::home::{self, state_io};
use crate::poller::Poller;
use crate::redact;

const START_TIMEOUT: Duration = Duration::from_secs(40);
/// A wrapper script may exit at once and leave Chrome starting.
const WRAPPER_EXIT_GRACE: Duration = Duration::from_secs(6);
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(15);
const LOG: &str = "web-ai-chrome.log";
pub(super) const LOCK: &str = "web-ai-launch.lock";
const PROGRAM_NAMES: [&str; 4] = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser"];

fn program() -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("WEB_AI_CHROME").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let on_path = PROGRAM_NAMES.iter().filter_map(|name| which::which(name).ok());
    let on_macos = ["Google Chrome", "Chromium"].iter().flat_map(|name| {
        let roots = std::env::home_dir().into_iter().chain([PathBuf::from("/")]);
        roots.map(move |root| root.join(format!("Applications/{name}.app/Contents/MacOS/{name}")))
    });
    let on_windows = ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(std::env::var_os)
        .flat_map(|root| {
            [r"Google\Chrome", "Chromium"].map(|folder| Path::new(&root).join(folder).join(r"Application\chrome.exe"))
        });
    on_path.chain(on_macos).chain(on_windows).find(|path| path.is_file()).ok_or_else(|| {
        failed("No Chrome or Chromium was found; install one, or set WEB_AI_CHROME to its program file.".into())
    })
}

pub(super) fn failed(message: String) -> Error {
    Code::Unreachable.because(message).stage("launch").ask_user()
}

/// The process group that a new Chrome runs in.
pub(super) enum ProcessGroup {
    /// One of its own, so that it outlives us and a Ctrl-C in our terminal.
    New,
    /// That of the process with this id.
    #[cfg(unix)]
    LedBy(u32),
}

pub(super) fn spawn(folder: &Path, port: u16, arguments: &[&str], group: ProcessGroup) -> Result<Child> {
    let program = program()?;
    let log = File::create(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
    let mut command = Command::new(&program);
    command.arg(format!("--user-data-dir={}", folder.display())).arg(format!("--remote-debugging-port={port}"));
    command.args(["--no-first-run", "--no-default-browser-check"]);
    #[cfg(unix)]
    {
        // Chrome refuses to start its sandbox as root.
        if rustix::process::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        let leader = match group {
            ProcessGroup::New => 0,
            ProcessGroup::LedBy(leader) => leader.cast_signed(),
        };
        std::os::unix::process::CommandExt::process_group(&mut command, leader);
    }
    #[cfg(windows)]
    {
        let ProcessGroup::New = group;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
    }
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().map_err(|cause| {
        failed(format!("Cannot start {} ({cause}); set WEB_AI_CHROME to Chrome's program file.", program.display()))
    })
}

/// Repeats `find` until it finds something, Chrome gives up, or time runs out.
pub(super) async fn await_start<T, F: Future<Output = Option<T>>>(
    child: &mut Child,
    folder: &Path,
    find: impl Fn() -> F,
) -> Result<T> {
    let started = Instant::now();
    let poller = Poller::every(CHECK_INTERVAL).for_at_most(START_TIMEOUT);
    loop {
        if let Some(found) = find().await {
            return Ok(found);
        }
        let exit = child.try_wait().map_err(|cause| failed(format!("Cannot watch Chrome ({cause}); try again.")))?;
        let has_ended = exit.is_some_and(|status| !status.success() || started.elapsed() > WRAPPER_EXIT_GRACE);
        if has_ended || !poller.wait().await {
            let log = fs::read(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
            let log = String::from_utf8_lossy(&log);
            let last_words =
                log.lines().rfind(|line| line.contains("DISPLAY")).or(log.lines().last()).unwrap_or("it said nothing");
            return Err(failed(format!(
                "Chrome did not open its debugging port ({}); check that it can show a window, that its data \
                 folder is not its default one or in use, and that WEB_AI_CHROME is right.",
                redact::shorten(last_words.rsplit("] ").next().unwrap_or(last_words), 160)
            )));
        }
    }
}

/// Whether a browser may be started on its default data folder, where the person is signed in to everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultFolder {
    Allow,
    Refuse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Startup {
    WasRunning,
    Started,
}

/// Connects to the Chrome of `folder`, starting it at `first_url` if it is not running.
pub async fn ensure_running(
    folder: &Path,
    first_url: &str,
    default_folder: DefaultFolder,
    pool: &Pool,
    caller: &Caller,
) -> Result<(Browser, Startup)> {
    let id = BrowserId::DataDir(folder.to_owned());
    match pool.connect(&id, caller).await {
        Ok(browser) => return Ok((browser, Startup::WasRunning)),
        Err(error) if error.cause != Some(Cause::BrowserNotRunning) => return Err(error),
        Err(error) if default_folder == DefaultFolder::Refuse && everyday::is_default_folder(folder) => {
            return Err(error);
        }
        Err(_) => {}
    }
    let is_new = !folder.exists();
    program()?;
    home::create_private_dir(folder)?;
    let lock = home::open_private_file(&folder.join(LOCK))?;
    home::lock(&lock, folder).await?;
    if let Ok(browser) = pool.connect(&id, caller).await {
        return Ok((browser, Startup::WasRunning));
    }
    if let Err(error) = start(folder, first_url).await {
        // The folder's presence is what makes this browser the default one. It is removed only if Chrome never used it.
        if is_new && !folder.join("Default").exists() {
            fs::remove_dir_all(folder).map_err(|cause| state_io(folder, cause))?;
        }
        return Err(error);
    }
    Ok((pool.connect(&id, caller).await?, Startup::Started))
}

/// Port 0 would make Chrome treat the window as a test driver's, where people cannot sign in everywhere. With a
/// named port it writes no port file, so that is written here.
async fn start(folder: &Path, first_url: &str) -> Result<()> {
    let io = |cause| state_io(folder, cause);
    let address = std::net::TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).map_err(io)?;
    let port = address.port();
    home::write_atomically(&folder.join(PORT_FILE), &format!("{port}\n")).map_err(io)?;
    let mut child = spawn(folder, port, &[first_url], ProcessGroup::New)?;
    let authority = address.to_string();
    let socket = await_start(&mut child, folder, || async { discovery::socket_url(&authority).await.ok() }).await?;
    // A long-running front end would otherwise keep a zombie once Chrome quits.
    std::thread::spawn(move || child.wait());
    let path = socket.trim_start_matches(&format!("ws://{address}"));
    home::write_atomically(&folder.join(PORT_FILE), &format!("{port}\n{path}")).map_err(io)
}
