//! Starts and quits a lasting Chrome on a data folder.

use std::fs;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use chromiumoxide::cdp::browser_protocol::browser::CloseParams;
use serde::{Deserialize, Serialize};

use super::address::{read_port_file, write_port_file};
use super::everyday::{self, LAUNCH_LOCK, was_started_by_us};
use super::fault::launch_failed;
use super::process::{self, Lifetime};
use super::program::{self, Confinement};
use super::{Browser, BrowserId, Fault, Pool, discovery};
use crate::base::caller::Caller;
use crate::base::error::{Cause, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::poller::Poller;
use crate::base::remedy::Remedy;
use crate::base::timing::{EXIT_TIMEOUT, PROCESS_INTERVAL};

const LAST_START: &str = "web-ai-start.json";
/// A headless window is 800 by 600 otherwise, where sites show their layout for phones.
const HEADLESS: [&str; 2] = ["--headless", "--window-size=1280,900"];

/// Whether a browser may be started on its default data folder, where the person is signed in to everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultFolder {
    Allow,
    Refuse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Window {
    Visible,
    Headless,
}

pub struct Launch<'a> {
    pub first_url: &'a str,
    pub default_folder: DefaultFolder,
    /// `None` starts it as it was started last time.
    pub window: Option<Window>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Startup {
    WasRunning,
    Started,
}

/// Kept in the data folder, so that a later start is like the last one.
#[derive(Serialize, Deserialize)]
struct LastStart {
    program: PathBuf,
    window: Window,
}

impl LastStart {
    fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(LAST_START);
        match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| state_io(&path, cause)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(state_io(&path, cause)),
        }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string(self).map_err(|cause| state_io(folder, cause))?;
        home::write_atomically(&folder.join(LAST_START), &json).map_err(|cause| state_io(folder, cause))
    }
}

/// How web-ai last started the browser of this folder.
pub fn last_window(folder: &Path) -> Result<Option<Window>> {
    Ok(LastStart::read(folder)?.map(|start| start.window))
}

/// A snap or a Flatpak cannot use web-ai's folder, so for those `home.chrome()` becomes a link to one that it can.
pub fn prepare_own_folder(home: &Home) -> Result<()> {
    let link = home.chrome();
    if link.exists() {
        return Ok(());
    }
    let Some(Confinement { shared_folder, .. }) = Confinement::of(&program::find(None)?) else { return Ok(()) };
    let io = |cause| state_io(&link, cause);
    home::create_private_dir(home.root())?;
    // It leads nowhere, as after the snap was removed.
    if link.is_symlink() {
        fs::remove_file(&link).map_err(io)?;
    }
    let folder = shared_folder.join(format!("web-ai-{}", ulid::Ulid::generate()));
    home::create_private_dir(&folder)?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(&folder, &link).map_err(io)?;
    Ok(())
}

/// Connects to the Chrome of `folder`, starting it if it is not running.
pub async fn ensure_running(
    folder: &Path,
    launch: Launch<'_>,
    pool: &Pool,
    caller: &Caller,
) -> Result<(Browser, Startup)> {
    let id = BrowserId::DataDir(folder.to_owned());
    match pool.connect(&id, caller).await {
        Ok(browser) => return Ok((browser, Startup::WasRunning)),
        Err(error) if error.cause != Some(Cause::BrowserNotRunning) => return Err(error),
        Err(error) if launch.default_folder == DefaultFolder::Refuse && everyday::is_default_folder(folder) => {
            return Err(error);
        }
        Err(_) => {}
    }
    // `prepare_own_folder` makes an empty one.
    let is_new = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    let last = LastStart::read(folder)?;
    let program = program::find(last.as_ref().map(|last| last.program.as_path()))?;
    check_confinement(&program, folder)?;
    home::create_private_dir(folder)?;
    let lock = home::open_private_file(&folder.join(LAUNCH_LOCK))?;
    home::lock(&lock, folder).await?;
    if let Ok(browser) = pool.connect(&id, caller).await {
        return Ok((browser, Startup::WasRunning));
    }
    let window = launch.window.or(last.map(|last| last.window)).unwrap_or(Window::Visible);
    if let Err(error) = start(folder, LastStart { program, window }, launch.first_url).await {
        // The folder's presence is what makes this browser the default one. It is removed only if Chrome never used it.
        if is_new && !folder.join("Default").exists() {
            fs::remove_dir_all(folder).map_err(|cause| state_io(folder, cause))?;
        }
        return Err(error);
    }
    Ok((pool.connect(&id, caller).await?, Startup::Started))
}

fn check_confinement(program: &Path, folder: &Path) -> Result<()> {
    match Confinement::of(program).filter(|confinement| !confinement.can_use(folder)) {
        None => Ok(()),
        Some(Confinement { shared_folder, .. }) => Err(launch_failed(format!(
            "{} is a snap or a Flatpak, which cannot use {}; set WEB_AI_CHROME to another browser.",
            program.display(),
            folder.display()
        ))
        .remedy(Remedy::UseDataFolderIn(shared_folder.display().to_string()))),
    }
}

/// Port 0 would make Chrome treat the window as a test driver's, where people cannot sign in everywhere. With a
/// named port it writes no port file, so that is written here.
async fn start(folder: &Path, how: LastStart, first_url: &str) -> Result<()> {
    let io = |cause| state_io(folder, cause);
    let before = read_port_file(folder).ok();
    let address = free_address(before.as_ref().map(|(port, _)| *port)).map_err(io)?;
    // Written first, so that the browser can be found even if we are killed now.
    write_port_file(folder, address.port(), None).map_err(io)?;
    let window: &[&str] = if how.window == Window::Headless { &HEADLESS } else { &[] };
    let started = async {
        let arguments = [window, &[first_url]].concat();
        let mut child = process::spawn(&how.program, folder, address.port(), &arguments, Lifetime::Lasting)?;
        let authority = address.to_string();
        let find_socket = || async { discovery::socket_url(&authority).await.ok() };
        let socket = process::await_start(&mut child, folder, find_socket).await?;
        // A long-running front end would otherwise keep a zombie once Chrome quits.
        std::thread::spawn(move || child.wait());
        Ok(socket)
    };
    match (started.await, before) {
        (Ok(socket), _) => {
            write_port_file(folder, address.port(), Some(&socket.path)).map_err(io)?;
            how.write(folder)
        }
        // The earlier browser may still be running there, and have been too busy to answer.
        (Err(error), Some((port, path))) => write_port_file(folder, port, path.as_deref()).map_err(io).and(Err(error)),
        (Err(error), None) => Err(error),
    }
}

/// The last port if it is free: a Chrome that is just relaunching itself will take that one, and ours then yields to it.
fn free_address(last_port: Option<u16>) -> std::io::Result<SocketAddr> {
    let ports = [last_port.unwrap_or(0), 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    TcpListener::bind(&ports[..])?.local_addr()
}

/// A browser on its default folder is the person's, even if web-ai once started it there.
pub fn may_quit(folder: &Path) -> bool {
    was_started_by_us(folder) && !everyday::is_default_folder(folder)
}

/// Asks a browser to quit, and waits until it has let go of its folder.
pub async fn quit(browser: &Browser, folder: &Path) -> Result<()> {
    match browser.call(CloseParams::default()).await {
        Ok(_) | Err(Fault::Disconnected) => {}
        Err(fault) => return Err(fault.into()),
    }
    // These are Chrome's own locks, on Windows and elsewhere.
    let is_held = || ["lockfile", "SingletonLock"].iter().any(|name| folder.join(name).symlink_metadata().is_ok());
    let poller = Poller::every(PROCESS_INTERVAL).for_at_most(EXIT_TIMEOUT);
    while is_held() || !browser.connection.is_closed() {
        if !poller.wait().await {
            return Err(launch_failed(
                "Chrome did not quit; answer any question that it shows, or end it yourself.".into(),
            ));
        }
    }
    Ok(())
}
