//! Starts a lasting Chrome on a data folder.

use std::fs;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::address::{PORT_FILE, read_port_file, write_port_file};
use super::discovery::{self, Access};
use super::everyday::{self, LAUNCH_LOCK};
use super::fault::launch_failed;
use super::holder::Headless;
use super::process::{self, Child, HEADLESS, Lifetime};
use super::program::{self, Confinement};
use super::{Browser, BrowserId, Pool, default, singleton, switch};
use crate::base::caller::Caller;
use crate::base::error::{Cause, Code, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::poller::Poller;
use crate::base::remedy::{Command, Remedy};
use crate::base::timing::{EXIT_TIMEOUT, PROCESS_INTERVAL, VERSION_WRITTEN_AFTER};

const LAST_START: &str = "web-ai-start.json";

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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Debugging {
    /// By Chrome's switch if there is a window to ask in, and else by a pipe.
    #[default]
    Private,
    /// Every user and program on the machine can use it.
    OpenPort,
}

pub struct Launch<'a> {
    pub first_url: &'a str,
    pub default_folder: DefaultFolder,
    /// For this and the next, `None` starts it as it was started last time.
    pub window: Option<Window>,
    pub debugging: Option<Debugging>,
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
    #[serde(default)]
    debugging: Debugging,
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
    if let Some(wanted) = launch.debugging {
        keep_choice(folder, wanted, pool).await?;
    }
    let not_running = match pool.connect(&id, caller).await {
        Ok(browser) => return Ok((browser, Startup::WasRunning)),
        Err(error) if error.cause != Some(Cause::BrowserNotRunning) => return Err(error),
        Err(error) => error,
    };
    let is_everyday = everyday::is_default_folder(folder);
    let launch = match launch.default_folder {
        DefaultFolder::Refuse if is_everyday => return Err(not_running),
        // Its settings are not ours to change.
        DefaultFolder::Allow if is_everyday => Launch { debugging: Some(Debugging::OpenPort), ..launch },
        _ if is_in_persons_use(folder, pool).await? => return Err(not_running),
        _ => launch,
    };
    // `prepare_own_folder` makes an empty one.
    let is_new = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    let connected = async {
        let startup = start_once(folder, &launch, pool, caller).await?;
        Ok((pool.connect(&id, caller).await?, startup))
    };
    let connected = connected.await;
    // The folder's presence is what makes this browser the default one. It is removed only if Chrome never used it.
    if connected.is_err() && is_new && folder.exists() && !folder.join("Default").exists() {
        fs::remove_dir_all(folder).map_err(|cause| state_io(folder, cause))?;
    }
    connected
}

/// Trying to start it would mark the folder as ours, and `quit` would then end the person's browser.
async fn is_in_persons_use(folder: &Path, pool: &Pool) -> Result<bool> {
    let is_connected = default::connected(&pool.home)?.as_deref() == Some(folder);
    // Another command of ours marks the folder before it starts the browser, so the mark is looked for last.
    Ok((is_connected || singleton::is_running(folder).await) && !everyday::was_started_by_us(folder))
}

/// How the browser of this folder can be reached now, if at all. Nobody is asked for approval.
pub(super) async fn present_debugging(folder: &Path, pool: &Pool) -> Result<Option<Debugging>> {
    Ok(match discovery::find_port(folder).await.map(|port| port.access) {
        Ok(Access::Open) => Some(Debugging::OpenPort),
        Ok(Access::OpenAnew) if !singleton::has_quit(folder).await => Some(Debugging::OpenPort),
        Ok(Access::ByApproval) => Some(Debugging::Private),
        _ => pool.holder(folder).route()?.map(|_| Debugging::Private),
    })
}

/// A running browser cannot change its port. If it is as wanted already, its next start is too.
async fn keep_choice(folder: &Path, wanted: Debugging, pool: &Pool) -> Result<()> {
    match (present_debugging(folder, pool).await?, LastStart::read(folder)?) {
        (Some(present), _) if present != wanted => {
            let with = if present == Debugging::OpenPort { "with" } else { "without" };
            let error = Code::Usage
                .because(format!("That browser is running {with} an open port, and must quit to change that"));
            Err(if everyday::is_ours(folder) { error.then_run(Command::Quit) } else { error })
        }
        (Some(_), Some(last)) => LastStart { debugging: wanted, ..last }.write(folder),
        _ => Ok(()),
    }
}

/// Of several commands that find no browser, one starts it. The lock is not kept while the person is asked.
async fn start_once(folder: &Path, launch: &Launch<'_>, pool: &Pool, caller: &Caller) -> Result<Startup> {
    let last = LastStart::read(folder)?;
    let how = LastStart {
        program: program::find(last.as_ref().map(|last| last.program.as_path()))?,
        window: launch.window.or(last.as_ref().map(|last| last.window)).unwrap_or(Window::Visible),
        debugging: launch.debugging.or(last.map(|last| last.debugging)).unwrap_or_default(),
    };
    check_confinement(&how.program, folder)?;
    home::create_private_dir(folder)?;
    let lock = home::open_private_file(&folder.join(LAUNCH_LOCK))?;
    home::lock(&lock, folder).await?;
    if await_earlier_browser(folder, pool).await? {
        return Ok(Startup::WasRunning);
    }
    if !everyday::is_default_folder(folder) {
        let is_on = (how.debugging, how.window) == (Debugging::Private, Window::Visible);
        switch::set(folder, is_on).map_err(|cause| state_io(&folder.join(switch::SETTINGS), cause))?;
    }
    if (how.debugging, how.window) == (Debugging::Private, Window::Headless) {
        home::remove_if_present(&folder.join(PORT_FILE))?;
        let headless = Headless { program: how.program.clone(), first_url: launch.first_url.to_owned() };
        pool.start_holder(folder, Some(headless)).await?;
        pool.connect(&BrowserId::DataDir(folder.to_owned()), caller).await?;
    } else {
        start_with_port(folder, &how, launch.first_url).await?;
    }
    how.write(folder).map(|()| Startup::Started)
}

/// A browser that is relaunching or quitting would take a new one's place. True if it has come up.
async fn await_earlier_browser(folder: &Path, pool: &Pool) -> Result<bool> {
    let poller = Poller::every(PROCESS_INTERVAL).for_at_most(EXIT_TIMEOUT);
    while present_debugging(folder, pool).await?.is_none() {
        if !singleton::is_running(folder).await {
            return Ok(false);
        }
        if !poller.wait().await {
            let message = format!("The Chrome of {} is running with debugging off", folder.display());
            return Err(launch_failed(message).then_run(Command::Quit));
        }
    }
    Ok(true)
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
/// named port it writes no port file, so that is written here. Its switch takes the port from that file.
async fn start_with_port(folder: &Path, how: &LastStart, first_url: &str) -> Result<()> {
    let io = |cause| state_io(folder, cause);
    let before = read_port_file(folder).ok();
    let port = free_port(before.as_ref().map(|(port, _)| *port)).map_err(io)?;
    // Written first, so that the browser can be found even if we are killed now.
    write_port_file(folder, port, None).map_err(io)?;
    let open_port = format!("--remote-debugging-port={port}");
    let mut arguments = if how.window == Window::Headless { HEADLESS.to_vec() } else { Vec::new() };
    arguments.extend((how.debugging == Debugging::OpenPort).then_some(open_port.as_str()));
    arguments.push(first_url);
    let started = async {
        let mut child = process::spawn_browser(&how.program, folder, &arguments, Lifetime::Lasting)?;
        let found = await_port(&mut child, folder, how).await;
        process::reap_later(child);
        found
    };
    match (started.await, before) {
        (Ok(found), _) if found.access == Access::ByApproval => Ok(()),
        (Ok(found), _) => write_port_file(folder, port, Some(&found.socket.path)).map_err(io),
        // The earlier browser may still be running there, and have been too busy to answer.
        (Err(error), Some((port, path))) => write_port_file(folder, port, path.as_deref()).map_err(io).and(Err(error)),
        (Err(error), None) => Err(error),
    }
}

async fn await_port(child: &mut Child, folder: &Path, how: &LastStart) -> Result<discovery::Port> {
    let started = Instant::now();
    let find = || async {
        match discovery::find_port(folder).await {
            // A browser with an open port is silent for a moment as it starts.
            Ok(port) if port.access == Access::ByApproval && how.debugging == Debugging::OpenPort => None,
            Ok(port) => Some(Ok(port)),
            Err(_) if how.debugging == Debugging::OpenPort || started.elapsed() < VERSION_WRITTEN_AFTER => None,
            Err(_) => switch::too_old(folder).map(Err),
        }
    };
    match process::await_start(child, find).await? {
        Some(Ok(port)) => Ok(port),
        Some(Err(version)) => {
            // It is of no use, and would be in the way of the next start.
            if singleton::interrupt(folder).await || child.kill().is_ok() {
                singleton::await_exit(folder).await;
            }
            let message = format!(
                "This browser is version {version}, and only {} and later can ask before a program connects",
                switch::FIRST_VERSION
            );
            Err(launch_failed(message).remedy(Remedy::UpdateOrOpenPort))
        }
        None if how.window == Window::Visible => Err(process::never_answered(folder).remedy(Remedy::StartHeadless)),
        None => Err(process::never_answered(folder)),
    }
}

/// The last port if it is free: a Chrome that is just relaunching itself will take that one, and ours then yields to it.
fn free_port(last: Option<u16>) -> std::io::Result<u16> {
    let addresses = [last.unwrap_or(0), 0].map(|port| (Ipv4Addr::LOCALHOST, port).into());
    Ok(TcpListener::bind::<&[std::net::SocketAddr]>(&addresses)?.local_addr()?.port())
}
