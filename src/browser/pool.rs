//! One connection per browser, for all the requests of a process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Browser, BrowserId, discovery};
use crate::base::caller::{Caller, lock};
use crate::base::error::Result;

/// Locked while connecting, so that Chrome asks for approval once however many requests wait.
type Slot = Arc<tokio::sync::Mutex<Option<Browser>>>;

#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<HashMap<BrowserId, Slot>>>);

impl Pool {
    #[cfg(test)]
    pub fn holding(id: BrowserId, browser: Browser) -> Self {
        Self(Arc::new(Mutex::new(HashMap::from([(id, Slot::new(Some(browser).into()))]))))
    }

    /// Gives the open connection, or makes one if there is none or the browser has closed it.
    pub async fn connect(&self, id: &BrowserId, caller: &Caller) -> Result<Browser> {
        let slot = lock(&self.0).entry(id.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        match slot.as_ref().filter(|browser| !browser.connection.is_closed()) {
            Some(browser) => Ok(browser.clone()),
            None => Ok(slot.insert(discovery::connect(id, caller).await?).clone()),
        }
    }
}
