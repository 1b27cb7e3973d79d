//! Which of a browser's profiles a tab is in. Each has its own cookies, and so its own accounts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chromiumoxide::cdp::browser_protocol::target::{CreateTargetParams, GetTargetInfoParams};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::{Deserialize, Serialize};

use super::connection::text_of;
use super::{Browser, Fault, Tab};
use crate::base::poller::Poller;
use crate::base::timing::{CALL_TIMEOUT, VERSION_PAGE_INTERVAL, VERSION_PAGE_TIMEOUT};

const READ_FOLDER: &str = "document.getElementById('profile_path')?.textContent";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChromeProfile {
    /// Its browser context, which gets a new id with each start of the browser.
    pub context: String,
    /// What outlasts a restart. `None` if the browser would not say.
    pub folder: Option<String>,
}

impl ChromeProfile {
    /// `open` are the contexts that have a tab now.
    pub fn is_same(&self, now: &Self, open: &BTreeSet<String>) -> bool {
        match (&self.folder, &now.folder) {
            _ if self.context == now.context => true,
            (Some(before), Some(folder)) => before == folder,
            _ => open.len() == 1,
        }
    }

    pub fn is_in(&self, data_folder: &Path) -> bool {
        self.folder.as_ref().is_some_and(|folder| Path::new(folder).parent() == Some(data_folder))
    }

    /// Such as `Default` or `Profile 2`.
    pub fn name(&self) -> &str {
        self.folder.as_deref().and_then(|folder| folder.rsplit(['/', '\\']).next()).unwrap_or("unnamed")
    }
}

impl Browser {
    pub async fn open_contexts(&self) -> Result<BTreeSet<String>, Fault> {
        Ok(self.tabs().await?.into_iter().filter_map(|tab| tab.browser_context_id).collect())
    }

    pub async fn context_of(&self, target_id: &str) -> Result<String, Fault> {
        let reply = self.call(GetTargetInfoParams { target_id: Some(target_id.to_owned().into()) }).await?;
        text_of(&reply["targetInfo"], "browserContextId")
    }

    /// Only `chrome://version` tells a profile's folder, and a new page can be opened only in the profile used last.
    pub async fn profile_folder(&self, context: &str) -> Result<Option<String>, Fault> {
        self.folder_of_last_profile(Some(context.to_owned())).await
    }

    /// `None` if the browser would not say.
    pub(super) async fn data_folder(&self) -> Result<Option<PathBuf>, Fault> {
        let folder = self.folder_of_last_profile(None).await?;
        Ok(folder.and_then(|folder| Some(Path::new(&folder).parent()?.to_owned())))
    }

    /// `None` if that profile's context is not the `expected` one.
    async fn folder_of_last_profile(&self, expected: Option<String>) -> Result<Option<String>, Fault> {
        // A task of its own closes the hidden page even if this future is dropped.
        let task = tokio::spawn(self.clone().read_version_page(expected));
        task.await.map_err(|cause| Fault::Refused(cause.to_string()))?
    }

    async fn read_version_page(self, expected: Option<String>) -> Result<Option<String>, Fault> {
        let hidden = CreateTargetParams {
            hidden: Some(true),
            background: Some(true),
            ..CreateTargetParams::new("chrome://version")
        };
        let page = match self.call(hidden).await {
            Ok(reply) => text_of(&reply, "targetId")?,
            // A policy may forbid the page.
            Err(Fault::Refused(_)) => return Ok(None),
            Err(fault) => return Err(fault),
        };
        let context = self.context_of(&page).await?;
        let folder =
            if expected.is_none_or(|expected| expected == context) { self.await_folder(&page).await } else { Ok(None) };
        self.close_tab(&page).await.and(folder)
    }

    async fn await_folder(&self, page: &str) -> Result<Option<String>, Fault> {
        let tab = self.attach(page).await?;
        let poller = Poller::every(VERSION_PAGE_INTERVAL).for_at_most(VERSION_PAGE_TIMEOUT);
        match poller.until(|| read_folder(&tab), Option::is_some).await {
            Err(Fault::Crashed | Fault::Closed | Fault::Refused(_)) => Ok(None),
            folder => folder,
        }
    }
}

async fn read_folder(tab: &Tab) -> Result<Option<String>, Fault> {
    let reply = match tab.call(EvaluateParams::new(READ_FOLDER), CALL_TIMEOUT).await {
        Err(Fault::Navigated | Fault::TimedOut) => return Ok(None),
        reply => reply?,
    };
    // The page says "Loading..." in the browser's language until it knows.
    let folder = reply["result"]["value"].as_str().filter(|text| text.contains(['/', '\\']));
    Ok(folder.map(|folder| folder.trim().to_owned()))
}
