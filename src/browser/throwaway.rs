//! A headless Chrome with no network, for saved pages. It does not outlive web-ai.

use std::future::ready;
use std::path::Path;

use chromiumoxide::cdp::browser_protocol::browser::CloseParams;

use super::address::read_port_file;
use super::process::{self, Child, Lifetime};
use super::program::{self, Confinement};
use super::{Browser, BrowserId, discovery};
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::base::home::{self, state_io};
use crate::base::poller::Poller;
use crate::base::timing::{PROCESS_INTERVAL, THROWAWAY_EXIT_TIMEOUT};

const ARGUMENTS: [&str; 12] = [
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

/// Dropping it ends Chrome, and then removes its folder.
pub struct Throwaway {
    pub browser: Browser,
    process: Process,
    _folder: tempfile::TempDir,
}

impl Throwaway {
    pub async fn start(caller: &Caller) -> Result<Self> {
        let program = program::find(None)?;
        let parent = match Confinement::of(&program) {
            Some(Confinement { shared_folder, .. }) => {
                home::create_private_dir(&shared_folder).map(|()| shared_folder)?
            }
            None => std::env::temp_dir(),
        };
        let folder = tempfile::Builder::new().prefix("web-ai-").tempdir_in(&parent);
        let folder = folder.map_err(|cause| state_io(&parent, cause))?;
        let path = folder.path();
        let mut process = Process::spawn(&program, path)?;
        let socket_path = || ready(read_port_file(path).ok().and_then(|(_, socket_path)| socket_path));
        process::await_start(&mut process.chrome, path, socket_path).await?;
        let browser = discovery::connect(&BrowserId::DataDir(path.to_owned()), caller).await?;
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
    fn spawn(program: &Path, folder: &Path) -> Result<Self> {
        let watchdog = Watchdog::spawn(folder)?;
        let chrome = process::spawn(program, folder, 0, &ARGUMENTS, Lifetime::OfGroup(watchdog.0.id()))?;
        Ok(Self { chrome, _watchdog: watchdog })
    }

    #[cfg(windows)]
    fn spawn(program: &Path, folder: &Path) -> Result<Self> {
        Ok(Self { chrome: process::spawn(program, folder, 0, &ARGUMENTS, Lifetime::OfHandle)? })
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
