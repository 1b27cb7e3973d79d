//! Finds the person's own browser, and waits until they have switched its debugging on.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::address::{PORT_FILE, resolve_links};
use super::miss::{self, Miss};
use super::{BrowserId, Pool, discovery, everyday, program, singleton, switch};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Code, Error, Result};
use crate::base::poller::Poller;
use crate::base::remedy::Command;
use crate::base::timing::READY_INTERVAL;

const UNKNOWN: &str = "your browser";

/// Without a `named` folder, the person chooses among their browsers by switching debugging on in one.
pub async fn await_switch(
    named: Option<&Path>,
    earlier: Option<&Path>,
    pool: &Pool,
    caller: &Caller,
) -> Result<PathBuf> {
    let candidates = match named {
        Some(folder) => check_named(folder).map(|()| vec![(UNKNOWN, folder.to_owned())])?,
        None => installed(earlier).await?,
    };
    let (obstacle, poller) = (caller.obstacle(), Poller::every(READY_INTERVAL));
    loop {
        let mut switched_on = Vec::new();
        for (_, folder) in &candidates {
            match discovery::find_port(folder).await {
                Err(miss @ (Miss::Forbidden | Miss::PortFileProtected)) => return Err(miss.into_error(&id_of(folder))),
                Err(_) if pool.holder(folder).route()?.is_none() => {}
                _ => switched_on.push(folder),
            }
        }
        // Several port files can name one port, and the browser that has it wrote its file last.
        let written = |folder: &Path| folder.join(PORT_FILE).metadata().and_then(|file| file.modified()).ok();
        let rank = |folder: &&PathBuf| Reverse((earlier == Some(folder), written(folder)));
        if let Some(folder) = switched_on.into_iter().min_by_key(rank) {
            return Ok(folder.clone());
        }
        let Some((browser, folder)) = candidates.iter().find(|(_, folder)| switch::too_old(folder).is_none()) else {
            return Err(too_old(&candidates[0].1));
        };
        let message =
            format!("Debugging was not switched on in time; switch on {} in {browser}, and try again.", switch::PAGE);
        obstacle.set(Some(miss::unreachable(&id_of(folder), "switch-off", message).ask_user()));
        caller.report(Progress::AwaitingSwitch { browser, page: switch::PAGE });
        poller.wait().await;
    }
}

fn id_of(folder: &Path) -> BrowserId {
    BrowserId::DataDir(folder.to_owned())
}

fn check_named(folder: &Path) -> Result<()> {
    if let Some(error) = miss::profile_subfolder(folder) {
        return Err(error);
    }
    // A browser that is just starting has written nothing yet, and one that macOS protects cannot be looked into.
    let has_other_files = folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    if !folder.is_dir() || (has_other_files && !everyday::holds_data(folder) && !folder.join("Default").is_dir()) {
        return Err(Code::Usage.because(format!(
            "{} is no browser's data folder; give the one around the \"Profile Path\" that chrome://version shows.",
            folder.display()
        )));
    }
    Ok(())
}

/// The one that was connected `earlier` comes first, and then those that are running.
async fn installed(earlier: Option<&Path>) -> Result<Vec<(&'static str, PathBuf)>> {
    let (mut running, mut others) = (Vec::new(), Vec::new());
    for (name, folder) in program::default_folders() {
        // Installers make such folders for browsers that were never there.
        if !matches!(folder.join(switch::SETTINGS).try_exists(), Ok(false)) || everyday::holds_data(&folder) {
            let group = if singleton::is_running(&folder).await { &mut running } else { &mut others };
            group.push((name, resolve_links(&folder)));
        }
    }
    running.append(&mut others);
    if let Some(earlier) = earlier.filter(|earlier| earlier.is_dir()) {
        let name = running.iter().find(|(_, folder)| folder == earlier).map_or(UNKNOWN, |(name, _)| name);
        running.insert(0, (name, earlier.to_owned()));
    }
    if running.is_empty() {
        let message = "No Chrome, Chromium, Edge or Brave has been used on this account; start yours once, or name its \
                       data folder, or let web-ai start its own";
        let error = Code::Unreachable.because(message).evidence(serde_json::json!({ "reason": "no-browser" }));
        return Err(error.then_run(Command::StartBrowser(None)));
    }
    Ok(running)
}

fn too_old(folder: &Path) -> Error {
    let message = format!(
        "The browser of {} is older than version {}, and has no switch for debugging; update and restart it.",
        folder.display(),
        switch::FIRST_VERSION
    );
    miss::unreachable(&id_of(folder), "too-old", message).ask_user()
}
