//! `quit`: ends a browser that web-ai started. A headless one has no window to close.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::browser::{self, BrowserId, default, everyday};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quit {
    /// Its data folder.
    browser: String,
    pub was_running: bool,
}

impl Service {
    pub async fn quit(&self, caller: &Caller, selection: &Selection) -> Result<Quit> {
        let own = BrowserId::own(&self.home)?;
        let connected =
            default::connected(&self.home)?.filter(|folder| everyday::is_ours(folder)).map(BrowserId::DataDir);
        let id = selection.chosen_browser().or(connected.as_ref()).unwrap_or(&own);
        let folder = match id {
            BrowserId::DataDir(folder) if *id == own || everyday::is_ours(folder) => folder,
            _ => return Err(Code::Usage.because(format!("The browser at {id} is not web-ai's own; quit it yourself."))),
        };
        let was_running = caller.bounded(browser::quit(folder, &self.pool, caller));
        Ok(Quit { was_running: was_running.await?, browser: id.to_string() })
    }
}
