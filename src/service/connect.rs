//! `connect` and `disconnect`: make the person's everyday browser the default one, and give it up again.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::browser::holder::{self, Ending};
use crate::browser::{BrowserId, Route, default, search};

#[derive(Serialize, JsonSchema)]
pub struct Connected {
    /// Its data folder.
    pub browser: String,
    connection: Route,
    /// Those that have a tab there.
    pub vendors: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Disconnected {
    /// The data folders of those that were connected.
    pub browsers: Vec<String>,
}

impl Service {
    pub async fn connect(&self, caller: &Caller, selection: &Selection) -> Result<Connected> {
        let named = named_folder(selection)?;
        caller
            .bounded(async {
                let earlier = default::connected(&self.home)?;
                let folder = search::await_switch(named, earlier.as_deref(), &self.pool, caller).await?;
                let browser = self.pool.hold(&folder, caller).await?;
                default::remember(&self.home, &folder)?;
                if let Some(earlier) = earlier.filter(|earlier| *earlier != folder) {
                    self.release(&earlier).await?;
                }
                let vendors = self.vendors_with_tabs(caller, &browser).await?;
                Ok(Connected { browser: folder.display().to_string(), connection: browser.route, vendors })
            })
            .await
    }

    /// Without a folder, every connection to a browser of the person's ends, also one that a named folder began.
    pub async fn disconnect(&self, caller: &Caller, selection: &Selection) -> Result<Disconnected> {
        let named = named_folder(selection)?;
        // This is the way out of a choice that cannot be read.
        let connected = default::connected(&self.home).or_else(|_| default::forget(&self.home).map(|()| None))?;
        let forgotten = connected.filter(|connected| named.is_none_or(|named| named == connected));
        if forgotten.is_some() {
            default::forget(&self.home)?;
        }
        let mut browsers = BTreeSet::from_iter(forgotten.clone());
        let others = named.map_or_else(|| holder::held_folders(&self.home), |named| Ok(vec![named.to_owned()]))?;
        for folder in forgotten.into_iter().chain(others) {
            if caller.bounded(self.release(&folder)).await? {
                browsers.insert(folder);
            }
        }
        Ok(Disconnected { browsers: browsers.iter().map(|folder| folder.display().to_string()).collect() })
    }

    /// A headless browser would quit with its holder, so that one stays.
    async fn release(&self, folder: &Path) -> Result<bool> {
        let holder = self.pool.holder(folder);
        Ok(holder.route()? == Some(Route::Held) && holder.stop().await? == Ending::Stopped)
    }
}

fn named_folder(selection: &Selection) -> Result<Option<&Path>> {
    match &selection.browser {
        Some(BrowserId::DataDir(folder)) => Ok(Some(folder)),
        Some(address) => Err(Code::Usage.because(format!(
            "The address {address} is always reached directly; leave it out, unset WEB_AI_CDP, or name a data folder."
        ))),
        None => Ok(None),
    }
}
