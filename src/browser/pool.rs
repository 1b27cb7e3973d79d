//! One connection per browser for all the requests of a process, and the choice of its route.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::discovery::{self, Access};
use super::holder::{Headless, Holder};
use super::{Browser, BrowserId, default};
use crate::base::caller::{Caller, lock};
use crate::base::error::{Code, Result};
use crate::base::home::Home;

/// A holder may end just as it is joined, as when its browser quits.
const JOIN_ATTEMPTS: usize = 3;

type Slot = Arc<tokio::sync::Mutex<Option<Browser>>>;

#[derive(Clone)]
pub struct Pool {
    slots: Arc<Mutex<HashMap<BrowserId, Slot>>>,
    pub(super) home: Home,
    /// It is noted at the start, since Linux no longer gives the path of a program that an upgrade has replaced.
    own_program: Result<PathBuf, String>,
}

/// Whether a browser whose port is open is reached through a holder all the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    Always,
    IfNeeded,
}

fn still_open(slot: &Option<Browser>) -> Option<Browser> {
    slot.clone().filter(|browser| !browser.connection.is_closed())
}

impl Pool {
    pub fn new(home: Home) -> Self {
        Self { slots: Arc::default(), home, own_program: std::env::current_exe().map_err(|cause| cause.to_string()) }
    }

    #[cfg(test)]
    pub fn holding(home: Home, id: BrowserId, browser: Browser) -> Self {
        Self { slots: Arc::new(Mutex::new(HashMap::from([(id, Slot::new(Some(browser).into()))]))), ..Self::new(home) }
    }

    /// Gives the open connection, or makes one if there is none or the browser has closed it.
    pub async fn connect(&self, id: &BrowserId, caller: &Caller) -> Result<Browser> {
        let slot = lock(&self.slots).entry(id.clone()).or_default().clone();
        let mut kept = slot.lock().await;
        let connected = match (still_open(&kept), id) {
            (Some(browser), _) => return Ok(browser),
            // The slot stays locked, so that Chrome asks for approval once however many requests wait.
            (_, BrowserId::Address { socket_path: Some(path), .. }) => {
                discovery::at_path(&id.to_string(), path, caller).await
            }
            (_, BrowserId::Address { .. }) => discovery::at_port(&id.to_string(), caller).await,
            (_, BrowserId::DataDir(folder)) => {
                // Here the holder sees to that. Each request waits there itself, and so hears of the dialog and its answer.
                drop(kept);
                let browser = self.in_folder(folder, Hold::IfNeeded, caller).await?;
                kept = slot.lock().await;
                Ok(still_open(&kept).unwrap_or(browser))
            }
        };
        Ok(kept.insert(connected.map_err(|miss| miss.into_error(id))?).clone())
    }

    /// Connects through a holder, as every command does once this browser is the connected one.
    pub async fn hold(&self, folder: &Path, caller: &Caller) -> Result<Browser> {
        self.in_folder(folder, Hold::Always, caller).await
    }

    async fn in_folder(&self, folder: &Path, hold: Hold, caller: &Caller) -> Result<Browser> {
        let (holder, id) = (self.holder(folder), BrowserId::DataDir(folder.to_owned()));
        for _ in 0..JOIN_ATTEMPTS {
            if let Some(browser) = holder.join(caller).await? {
                return Ok(browser);
            }
            let port = discovery::find_port(folder).await.map_err(|miss| miss.into_error(&id))?;
            let is_held = port.access == Access::ByApproval
                || hold == Hold::Always
                || default::connected(&self.home)?.as_deref() == Some(folder);
            if !is_held {
                return port.connect(folder, caller).await.map_err(|miss| miss.into_error(&id));
            }
            self.start_holder(folder, None).await?;
        }
        holder.join(caller).await?.ok_or_else(|| holder.out_of_reach())
    }

    pub fn holder<'a>(&self, folder: &'a Path) -> Holder<'a> {
        Holder::of(folder, &self.home)
    }

    pub(super) async fn start_holder(&self, folder: &Path, headless: Option<Headless>) -> Result<()> {
        let unknown =
            |cause| Code::Unreachable.because(format!("Cannot find web-ai's own program ({cause}).")).ask_user();
        self.holder(folder).start(self.own_program.as_ref().map_err(unknown)?, headless).await
    }
}
