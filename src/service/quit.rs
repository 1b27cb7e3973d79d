//! `quit`: ends a browser that web-ai started. A headless one has no window to close.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Cause, Code, Result};
use crate::browser::{BrowserId, launch};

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
        let id = selection.browser.as_ref().unwrap_or(&own);
        let folder = match id {
            BrowserId::DataDir(folder) if *id == own || launch::may_quit(folder) => folder,
            _ => return Err(Code::Usage.because(format!("The browser at {id} is not web-ai's own; quit it yourself."))),
        };
        let was_running = caller.bounded(async {
            match self.pool.connect(id, caller).await {
                Ok(browser) => launch::quit(&browser, folder).await.map(|()| true),
                Err(error) if error.cause == Some(Cause::BrowserNotRunning) => Ok(false),
                Err(error) => Err(error),
            }
        });
        Ok(Quit { was_running: was_running.await?, browser: id.to_string() })
    }
}
