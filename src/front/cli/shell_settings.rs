//! Gives `mcp` the store, the browser and the display of the person's shell, which its client may not pass on.
//!
//! The note is at a place that only `HOME` decides, since that is all that such a client leaves.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::error::{Code, Result};
use crate::base::home::{create_private_dir, state_io, write_atomically};

/// These choose the store and the browser.
const CHOICES: [&str; 4] = ["WEB_AI_HOME", "XDG_DATA_HOME", "WEB_AI_USER_DATA_DIR", "WEB_AI_CDP"];
const OTHERS: [&str; 6] =
    ["WEB_AI_CHROME", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];
const FOLDERS: [&str; 3] = ["WEB_AI_HOME", "XDG_DATA_HOME", "WEB_AI_USER_DATA_DIR"];

fn note_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state/web-ai/shell.json"))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A shell sets `SHLVL`. Without it and without a choice, the environment says nothing of what the person uses.
fn is_stripped() -> bool {
    CHOICES.iter().chain(&["SHLVL"]).all(|name| variable(name).is_none())
}

fn read(path: &Path) -> Result<BTreeMap<String, String>> {
    let unusable =
        |cause: String| Code::StateIo.because(format!("Cannot use {} ({cause}); delete it.", path.display()));
    match std::fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
        read => serde_json::from_slice(&read.map_err(|cause| unusable(cause.to_string()))?)
            .map_err(|cause| unusable(cause.to_string())),
    }
}

/// Notes the variables of a command that has just used the browser for the person.
pub fn note() -> Result<()> {
    let Some(path) = note_path().filter(|_| !is_stripped()) else { return Ok(()) };
    // A command over SSH has no display, and says nothing of the desktop's. A note that cannot be read is replaced.
    let noted = read(&path).unwrap_or_default();
    let mut settings = noted.clone();
    settings.retain(|name, _| OTHERS.contains(&name.as_str()));
    for (name, value) in CHOICES.iter().chain(&OTHERS).filter_map(|name| Some((name, variable(name)?))) {
        let folder = FOLDERS.contains(name).then(|| std::path::absolute(&value)).transpose();
        let folder = folder.map_err(|cause| state_io(&path, cause))?;
        settings.insert((*name).to_owned(), folder.map_or(value, |folder| folder.to_string_lossy().into_owned()));
    }
    if settings == noted {
        return Ok(());
    }
    path.parent().into_iter().try_for_each(create_private_dir)?;
    write_atomically(&path, &serde_json::json!(settings).to_string()).map_err(|cause| state_io(&path, cause))
}

/// Starts this command anew with the noted variables, if its own were stripped. It returns only if it need not, or cannot.
pub fn restore() -> Result<()> {
    let Some(path) = note_path().filter(|_| is_stripped()) else { return Ok(()) };
    let mut settings = read(&path)?;
    settings.retain(|name, _| CHOICES.iter().chain(&OTHERS).any(|known| known == name) && variable(name).is_none());
    // A folder that is gone was one for a trial.
    if settings.is_empty() || settings.get("WEB_AI_HOME").is_some_and(|home| !PathBuf::from(home).is_dir()) {
        return Ok(());
    }
    let program = std::env::current_exe().map_err(super::cannot_start)?;
    Err(super::cannot_start(
        Command::new(program).args(std::env::args_os().skip(1)).envs(settings).env("SHLVL", "1").exec(),
    ))
}
