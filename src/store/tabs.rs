//! The tabs that web-ai opened and the drafts that it typed: all that it may ever close or overwrite.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Database, digest, now};
use crate::base::error::Result;
use crate::browser::BrowserId;

const SELECT_TAB: &str = "SELECT record FROM tabs WHERE token = ?";
const DRAFT_MEMORY_MS: i64 = 30 * 86_400_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TabRecord {
    /// Stored before the tab exists and carried in its first URL, so that a kill in between orphans nothing.
    pub token: String,
    pub target_id: Option<String>,
    pub browser: BrowserId,
    pub vendor: String,
    /// Where web-ai left it. Found anywhere else, it has become the person's.
    pub url: String,
    /// The leases that have used it; it is busy while one of them is held.
    pub users: Vec<String>,
    /// How often it did not answer when it was due to be closed.
    #[serde(default, rename = "silences")]
    pub unanswered_checks: u8,
}

impl Database {
    /// Newest first.
    pub fn own_tabs(&self) -> Result<Vec<TabRecord>> {
        self.records("SELECT record FROM tabs ORDER BY rowid DESC", [])
    }

    /// `None` once the tab has been forgotten.
    pub fn tab(&self, token: &str) -> Result<Option<TabRecord>> {
        Ok(self.records(SELECT_TAB, [token])?.pop())
    }

    pub fn save_tab(&self, tab: &TabRecord) -> Result<()> {
        let record = serde_json::json!(tab).to_string();
        let row = params![tab.token, tab.target_id, tab.vendor, record];
        self.run("INSERT OR REPLACE INTO tabs VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub fn set_tab_url(&self, token: &str, url: &str) -> Result<()> {
        match self.tab(token)? {
            Some(tab) if tab.url != url => self.save_tab(&TabRecord { url: url.to_owned(), ..tab }),
            _ => Ok(()),
        }
    }

    pub fn forget_tab(&self, token: &str) -> Result<()> {
        self.run("DELETE FROM tabs WHERE token = ?", [token]).map(drop)
    }

    /// Whether the turn of another lease is using the tab.
    pub fn is_busy(&self, tab: &TabRecord, lease_id: &str) -> Result<bool> {
        let mut others = tab.users.iter().filter(|user| *user != lease_id);
        others.try_fold(false, |is_busy, user| Ok(is_busy || self.is_held(user)?))
    }

    /// Sites restore drafts in other tabs, so one that a killed run left must be recognisable as ours.
    /// Its row holds the time until which it counts as ours.
    pub fn remember_draft(&self, text: &str) -> Result<()> {
        let at = now().as_millisecond();
        self.run("DELETE FROM drafts WHERE at_ms < ?", [at - DRAFT_MEMORY_MS])?;
        self.run("INSERT OR REPLACE INTO drafts VALUES (?, ?)", params![draft_digest(text), at + DRAFT_MEMORY_MS])
            .map(drop)
    }

    /// Forgets a draft that was sent or taken back. Whoever types the same words from now on has a draft of their own.
    pub fn end_draft(&self, text: &str) -> Result<()> {
        self.run("UPDATE drafts SET at_ms = ? WHERE digest = ?", params![now().as_millisecond(), draft_digest(text)])
            .map(drop)
    }

    /// Whether it was ours at `since`, when a tab may have loaded a copy of it.
    pub fn is_our_draft(&self, text: &str, since: Timestamp) -> Result<bool> {
        let sql = "SELECT 1 FROM drafts WHERE digest = ? AND at_ms > ?";
        Ok(!self.column::<i64>(sql, params![draft_digest(text), since.as_millisecond()])?.is_empty())
    }

    /// Whether a turn is reading the tab with this id.
    pub fn is_tab_in_use(&self, target_id: &str) -> Result<bool> {
        let tab = self.own_tabs()?.into_iter().find(|tab| tab.target_id.as_deref() == Some(target_id));
        tab.map_or(Ok(false), |tab| self.is_busy(&tab, ""))
    }
}

fn draft_digest(text: &str) -> String {
    digest(text.split_whitespace())
}
