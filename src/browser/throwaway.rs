//! A headless Chrome with no network, for saved pages. It does not outlive web-ai.

use std::future::ready;
use std::path::Path;

use chromiumoxide::cdp::browser_protocol::browser::CloseParams;
use chromiumoxide::cdp::browser_protocol::target::GetTargetsParams;

use super::link::Link;
use super::process::{self, Child, HEADLESS, Lifetime};
use super::program::{self, Confinement};
use super::{Browser, Route};
use crate::base::error::Result;
use crate::base::home::{self, state_io};
use crate::base::poller::Poller;
use crate::base::timing::{PROCESS_INTERVAL, START_TIMEOUT, THROWAWAY_EXIT_TIMEOUT};

const ARGUMENTS: [&str; 12] = [
    HEADLESS[0],
    HEADLESS[1],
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

/// Dropping it ends Chrome, and then removes its folder.
pub struct Throwaway {
    pub browser: Browser,
    process: Process,
    _folder: tempfile::TempDir,
}

impl Throwaway {
    pub async fn start() -> Result<Self> {
        let program = program::find(None)?;
        let parent = match Confinement::of(&program) {
            Some(Confinement { shared_folder, .. }) => {
                home::create_private_dir(&shared_folder).map(|()| shared_folder)?
            }
            None => std::env::temp_dir(),
        };
        let folder = tempfile::Builder::new().prefix("web-ai-").tempdir_in(&parent);
        let folder = folder.map_err(|cause| state_io(&parent, cause))?;
        let (process, link) = Process::spawn(&program, folder.path())?;
        let browser = Browser::over(link.into_transport(), Route::Pipe);
        let first_reply = browser.connection.call(None, GetTargetsParams::default(), START_TIMEOUT).await;
        first_reply.map_err(|_| process::never_answered(folder.path()))?;
        Ok(Self { browser, process, _folder: folder })
    }

    /// Asks Chrome to quit, so that it also removes the files that it keeps outside its folder.
    pub async fn close(mut self) {
        // Chrome may drop the connection before it replies. If it does not quit, dropping `self` kills it.
        self.browser.call(CloseParams::default()).await.ok();
        let poller = Poller::every(PROCESS_INTERVAL).for_at_most(THROWAWAY_EXIT_TIMEOUT);
        poller.until(|| ready(self.process.chrome.try_wait()), Option::is_some).await.ok();
    }
}

struct Process {
    chrome: Child,
    #[cfg(unix)]
    _watchdog: Watchdog,
}

impl Process {
    #[cfg(unix)]
    fn spawn(program: &Path, folder: &Path) -> Result<(Self, Link)> {
        let watchdog = Watchdog::spawn(folder)?;
        let (chrome, link) =
            process::spawn_piped_browser(program, folder, &ARGUMENTS, Lifetime::OfGroup(watchdog.0.id()))?;
        Ok((Self { chrome, _watchdog: watchdog }, link))
    }

    #[cfg(windows)]
    fn spawn(program: &Path, folder: &Path) -> Result<(Self, Link)> {
        let (chrome, link) = process::spawn_piped_browser(program, folder, &ARGUMENTS, Lifetime::OfHandle)?;
        Ok((Self { chrome }, link))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.chrome.try_wait(), Ok(None)) && self.chrome.kill().is_ok() {
            self.chrome.wait().ok();
        }
    }
}

/// A shell that leads Chrome's process group, and cleans up if web-ai is killed and can do nothing itself.
#[cfg(unix)]
struct Watchdog(Child);

#[cfg(unix)]
impl Watchdog {
    /// `read` returns when web-ai's end of the pipe closes, however web-ai has ended. `kill 0` signals the group.
    const SCRIPT: &str = r#"trap '' TERM HUP; read -r line; kill -TERM 0; sleep 2; rm -rf -- "$1"; kill -KILL 0"#;

    fn spawn(folder: &Path) -> Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::{Command, Stdio};

        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", Self::SCRIPT, "web-ai-watchdog"]).arg(folder).process_group(0);
        let child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        child
            .map(Self)
            .map_err(|cause| super::fault::launch_failed(format!("Cannot start /bin/sh ({cause}); try again.")))
    }
}

#[cfg(unix)]
impl Drop for Watchdog {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // The group also holds Chrome's helpers, and Chrome itself if a wrapper script started it.
        if kill_process_group(Pid::from_child(&self.0), Signal::KILL).is_ok() {
            self.0.wait().ok();
        }
    }
}
