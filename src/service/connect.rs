//! `connect` and `disconnect`: make the person's everyday browser the default one, and give it up again.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::browser::holder::Ending;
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
#[serde(rename_all = "camelCase")]
pub struct Disconnected {
    /// Its data folder, if one was named or connected.
    browser: Option<String>,
    pub was_connected: bool,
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

    /// With a folder that is not the connected one, only that browser's connection ends.
    pub async fn disconnect(&self, caller: &Caller, selection: &Selection) -> Result<Disconnected> {
        let named = named_folder(selection)?;
        // This is the way out of a choice that cannot be read.
        let connected = default::connected(&self.home).or_else(|_| default::forget(&self.home).map(|()| None))?;
        let Some(folder) = named.or(connected.as_deref()) else {
            return Ok(Disconnected { browser: None, was_connected: false });
        };
        let was_default = connected.as_deref() == Some(folder);
        if was_default {
            default::forget(&self.home)?;
        }
        let was_held = caller.bounded(self.release(folder)).await?;
        Ok(Disconnected { browser: Some(folder.display().to_string()), was_connected: was_default || was_held })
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
