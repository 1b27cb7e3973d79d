//! Starts Chrome: a lasting visible one for `open`, or a throwaway one for saved pages.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::CloseParams;
use tokio::time::{Instant, sleep};

use super::address::{PORT_FILE, read_port_file};
use super::{Browser, BrowserId, discovery, everyday};
use crate::error::{Code, Error, Result};
use crate::home::{self, state_io};
use crate::redact;

const START_TIMEOUT: Duration = Duration::from_secs(40);
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const CHECK_INTERVAL: Duration = Duration::from_millis(15);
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

fn failed(message: String) -> Error {
    Code::Unreachable.because(message).stage("launch").hint("ask-user")
}

fn spawn(folder: &Path, port: u16, arguments: &[&str], outlives_us: bool) -> Result<Child> {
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
        if outlives_us {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
    }
    #[cfg(windows)]
    if outlives_us {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
    }
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().map_err(|cause| {
        failed(format!("Cannot start {} ({cause}); set WEB_AI_CHROME to Chrome's program file.", program.display()))
    })
}

/// Repeats `look` until it finds something, Chrome gives up, or time runs out.
async fn await_start<T>(child: &mut Child, folder: &Path, look: impl AsyncFn() -> Option<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await {
            return Ok(found);
        }
        let exit = child.try_wait().map_err(|cause| failed(format!("Cannot watch Chrome ({cause}); try again.")))?;
        // A wrapper script may exit at once and leave Chrome starting.
        let has_ended = exit.is_some_and(|status| !status.success() || started.elapsed() > 2 * EXIT_TIMEOUT);
        if has_ended || started.elapsed() > START_TIMEOUT {
            let log = fs::read(folder.join(LOG)).map_err(|cause| state_io(folder, cause))?;
            let log = String::from_utf8_lossy(&log);
            let telling =
                log.lines().rfind(|line| line.contains("DISPLAY")).or(log.lines().last()).unwrap_or("it said nothing");
            return Err(failed(format!(
                "Chrome did not open its debugging port ({}); check that it can show a window, that its data \
                 folder is not its default one or in use, and that WEB_AI_CHROME is right.",
                redact::shorten(telling.rsplit("] ").next().unwrap_or(telling), 160)
            )));
        }
        sleep(CHECK_INTERVAL).await;
    }
}

/// Whether a browser may be started on its default data folder, where the person is signed in to everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultFolder {
    Allow,
    Refuse,
}

/// Connects to the Chrome of `folder`, starting it at `first_url` if it is not running. True if it was started.
pub async fn ensure_running(folder: &Path, first_url: &str, default_folder: DefaultFolder) -> Result<(Browser, bool)> {
    let id = BrowserId::DataDir(folder.to_owned());
    match Browser::connect(&id).await {
        Ok(browser) => return Ok((browser, false)),
        Err(error) if !discovery::is_not_running(&error) => return Err(error),
        Err(error) if default_folder == DefaultFolder::Refuse && everyday::is_default_folder(folder) => {
            return Err(error);
        }
        Err(_) => {}
    }
    let is_new = !folder.exists();
    program()?;
    home::create_private_dir(folder)?;
    let lock = home::open_private_file(&folder.join(LOCK))?;
    while let Err(refusal) = lock.try_lock() {
        match refusal {
            TryLockError::WouldBlock => sleep(CHECK_INTERVAL).await,
            TryLockError::Error(cause) => return Err(state_io(folder, cause)),
        }
    }
    if let Ok(browser) = Browser::connect(&id).await {
        return Ok((browser, false));
    }
    if let Err(error) = start(folder, first_url).await {
        // The folder's presence is what makes this browser the default one. It is removed only if Chrome never used it.
        if is_new && !folder.join("Default").exists() {
            fs::remove_dir_all(folder).map_err(|cause| state_io(folder, cause))?;
        }
        return Err(error);
    }
    Ok((Browser::connect(&id).await?, true))
}

/// Port 0 would make Chrome treat the window as a test driver's, where people cannot sign in everywhere. With a
/// named port it writes no port file, so that is written here.
async fn start(folder: &Path, first_url: &str) -> Result<()> {
    let io = |cause| state_io(folder, cause);
    let address = std::net::TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).map_err(io)?;
    let port = address.port();
    home::write_atomically(&folder.join(PORT_FILE), &format!("{port}\n")).map_err(io)?;
    let mut child = spawn(folder, port, &[first_url], true)?;
    let socket =
        await_start(&mut child, folder, async || discovery::socket_url(&address.to_string()).await.ok()).await?;
    let path = socket.trim_start_matches(&format!("ws://{address}"));
    home::write_atomically(&folder.join(PORT_FILE), &format!("{port}\n{path}")).map_err(io)
}

/// A headless Chrome with no network, which ends with this value.
pub struct Throwaway {
    child: Child,
    folder: tempfile::TempDir,
}

impl Throwaway {
    pub async fn start() -> Result<(Self, Browser)> {
        let folder = tempfile::Builder::new()
            .prefix("web-ai-")
            .tempdir()
            .map_err(|cause| state_io(&std::env::temp_dir(), cause))?;
        let arguments = [
            "--headless",
            "--window-size=1280,900",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-extensions",
            "--disable-gpu",
            "--disable-sync",
            "--password-store=basic",
            "--use-mock-keychain",
            "about:blank",
        ];
        let mut chrome = Self { child: spawn(folder.path(), 0, &arguments, false)?, folder };
        let path = chrome.folder.path();
        await_start(&mut chrome.child, path, async || read_port_file(path).ok()?.1).await?;
        let browser = Browser::connect(&BrowserId::DataDir(path.to_owned())).await?;
        Ok((chrome, browser))
    }

    /// Asks Chrome to leave, which also ends its helpers and any wrapper script.
    pub async fn close(mut self, browser: &Browser) {
        // Chrome may drop the connection before it replies.
        browser.call(CloseParams::default()).await.ok();
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < EXIT_TIMEOUT {
            sleep(CHECK_INTERVAL).await;
        }
    }
}

impl Drop for Throwaway {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) && self.child.kill().is_ok() {
            self.child.wait().ok();
        }
    }
}
