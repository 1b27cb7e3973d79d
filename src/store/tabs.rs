//! The tabs that web-ai opened and the drafts that it typed: all that it may ever close or overwrite.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Store, digest, now};
use crate::chrome::BrowserId;
use crate::error::Result;

const DRAFT_MEMORY_MS: i64 = 30 * 86_400_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnTab {
    /// Stored before the tab exists and carried in its first URL, so that a kill in between orphans nothing.
    pub token: String,
    pub target_id: Option<String>,
    pub browser: BrowserId,
    pub vendor: String,
    /// Where web-ai left it. Found anywhere else, it has become the person's.
    pub url: String,
    /// The processes that have used it; it is busy while one of them lives.
    pub users: Vec<String>,
    /// How often it did not answer when it was due to be closed.
    #[serde(default)]
    pub silences: u8,
}

impl Store {
    /// Newest first.
    pub fn own_tabs(&self) -> Result<Vec<OwnTab>> {
        self.records("SELECT record FROM tabs ORDER BY rowid DESC", [])
    }

    pub fn has_tab(&self, target_id: &str, vendor: &str) -> Result<bool> {
        Ok(!self
            .column::<i64>("SELECT 1 FROM tabs WHERE target_id = ? AND vendor = ?", [target_id, vendor])?
            .is_empty())
    }

    pub fn save_tab(&self, tab: &OwnTab) -> Result<()> {
        let row = params![tab.token, tab.target_id, tab.vendor, json!(tab).to_string()];
        self.run("INSERT OR REPLACE INTO tabs VALUES (?, ?, ?, ?)", row).map(drop)
    }

    /// Changes a tab's record, unless it has been forgotten. `change` may decline by returning false.
    pub fn update_tab(&self, token: &str, change: impl FnOnce(&mut OwnTab) -> Result<bool>) -> Result<bool> {
        self.atomically(|| {
            let Some(mut tab) = self.records::<OwnTab>("SELECT record FROM tabs WHERE token = ?", [token])?.pop()
            else {
                return Ok(false);
            };
            Ok(change(&mut tab)? && self.save_tab(&tab).map(|()| true)?)
        })
    }

    pub fn forget_tab(&self, token: &str) -> Result<()> {
        self.run("DELETE FROM tabs WHERE token = ?", [token]).map(drop)
    }

    /// Another living process is using the tab.
    pub fn is_busy(&self, tab: &OwnTab) -> Result<bool> {
        tab.users
            .iter()
            .filter(|user| *user != self.owner_id())
            .try_fold(false, |busy, user| Ok(busy || self.is_alive(user)?))
    }

    /// Sites restore drafts in other tabs, so one that a killed run left must be recognisable as ours.
    pub fn remember_draft(&self, text: &str) -> Result<()> {
        let at = now().as_millisecond();
        self.atomically(|| {
            self.run("DELETE FROM drafts WHERE at_ms < ?", [at - DRAFT_MEMORY_MS])?;
            self.run("INSERT OR REPLACE INTO drafts VALUES (?, ?)", params![draft_digest(text), at]).map(drop)
        })
    }

    pub fn is_our_draft(&self, text: &str) -> Result<bool> {
        Ok(!self.column::<i64>("SELECT 1 FROM drafts WHERE digest = ?", [draft_digest(text)])?.is_empty())
    }
}

fn draft_digest(text: &str) -> String {
    digest(text.split_whitespace())
}
