//! `--include-console` and `--include-network`: past errors, reduced to what cannot be private.

use super::report::{DebugEntry, DebugLog};
use crate::base::redact;
use crate::browser::debug_log::{self, Entry};
use crate::page::{Page, PageResult};
use crate::profile::web_url;

const KEPT: usize = 10;

pub async fn gather(page: &Page, log: &mut DebugLog) -> PageResult<()> {
    if let Some(errors) = &mut log.console_errors {
        *errors = newest_distinct(debug_log::console_errors(&page.tab).await?.iter().map(masked));
    }
    if let Some(failures) = &mut log.network_failures {
        let entries = debug_log::failed_requests(&page.tab).await?;
        let urls: Vec<&str> = entries.iter().map(|entry| entry.url.as_str()).collect();
        let kinds = page.resource_types(&urls).await?;
        *failures = newest_distinct(entries.iter().zip(kinds).map(|(entry, kind)| {
            let status = entry.text.split_once("status of ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
            let text = status.map_or_else(|| redact::error_text(&entry.text), |status: u16| format!("HTTP {status}"));
            DebugEntry { status, resource_type: Some(redact::shorten(&kind, 20)), text, ..masked(entry) }
        }));
    }
    Ok(())
}

fn masked(entry: &Entry) -> DebugEntry {
    let host = web_url(&entry.url).and_then(|url| {
        // Sandboxes for a user's content carry its id in the host name.
        let labels = url.host_str()?.split('.').map(|label| if label.len() > 20 { "…" } else { label });
        Some(redact::shorten(&labels.collect::<Vec<_>>().join("."), 60))
    });
    DebugEntry { host, status: None, resource_type: None, text: redact::error_text(&entry.text) }
}

fn newest_distinct(entries: impl DoubleEndedIterator<Item = DebugEntry>) -> Vec<DebugEntry> {
    let mut kept = Vec::new();
    for entry in entries.rev() {
        if kept.len() < KEPT && !kept.contains(&entry) {
            kept.insert(0, entry);
        }
    }
    kept
}
