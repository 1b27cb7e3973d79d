//! The browser that is meant where none is named, and the person's choice of their own for that.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{BrowserId, switch};
use crate::base::error::{Code, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::remedy::Command;

#[derive(Serialize, Deserialize)]
struct Choice {
    folder: PathBuf,
}

/// The connected browser, else web-ai's own once `open` has set it up, else the customary port.
pub fn browser(home: &Home) -> Result<BrowserId> {
    match connected(home)? {
        Some(folder) => Ok(BrowserId::DataDir(folder)),
        None if home.chrome().is_dir() => BrowserId::own(home),
        None => BrowserId::from_address(&switch::USUAL_PORT.to_string()),
    }
}

/// The data folder that `connect` has chosen.
pub fn connected(home: &Home) -> Result<Option<PathBuf>> {
    let path = home.connected();
    let choice = match home::refuse_special_file(&path).and_then(|()| fs::read(&path)) {
        // A home that is no folder has no choice in it either, and whatever needs the home says so.
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        read => serde_json::from_slice::<Choice>(&read.map_err(|cause| state_io(&path, cause))?),
    };
    choice.map(|choice| Some(choice.folder)).map_err(|cause| {
        Code::StateIo.because(format!("{} is damaged ({cause})", path.display())).then_run(Command::Disconnect)
    })
}

pub fn remember(home: &Home, folder: &Path) -> Result<()> {
    let (path, choice) = (home.connected(), Choice { folder: folder.to_owned() });
    home::create_private_dir(home.root())?;
    let json = serde_json::to_string(&choice).map_err(|cause| state_io(&path, cause))?;
    home::write_atomically(&path, &json).map_err(|cause| state_io(&path, cause))
}

pub fn forget(home: &Home) -> Result<()> {
    home::remove_if_present(&home.connected())
}
