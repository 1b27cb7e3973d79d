//! `sessions search`. It reads the stored texts themselves, so there is no index to go stale or to outlive `prune`.

use std::ops::ControlFlow;

use super::sessions::{Listing, View};
use super::{Selection, Service};
use crate::caller::Caller;
use crate::error::{Result, Warning};
use crate::store::{Database, Filter, Status, Store};
use crate::transcript::replay::question_in;
use crate::transcript::words::Words;

impl Service {
    /// The sessions that have every word in their prompt or their answer, newest first.
    pub async fn search_sessions(
        &self,
        caller: &Caller,
        selection: &Selection,
        query: &str,
        status: Option<Status>,
        limit: usize,
    ) -> Result<Listing> {
        let (words, filter) = (Words::new(query)?, Filter { vendor: self.vendor_filter(selection)?, status });
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Listing::default()) };
        let found = store.read(move |database| search(database, &words, &filter, limit.saturating_add(1)));
        let mut sessions = caller.bounded(found).await?;
        if sessions.len() > limit {
            sessions.pop();
            caller.warn(Warning::new("more-found", "Older sessions match too; add a word, or raise --limit."));
        }
        Ok(Listing { sessions })
    }
}

fn search(database: &Database, words: &Words, filter: &Filter, limit: usize) -> Result<Vec<View>> {
    let mut found = Vec::new();
    database.scan_texts(|id, typed, answer| {
        if words.are_in([typed, answer]) {
            let (typed, answer) = (String::from_utf8_lossy(typed), String::from_utf8_lossy(answer));
            // A transcript that was typed again holds the words of the sessions before it.
            let (session, prompt) = (database.session(id)?, question_in(&typed));
            if filter.matches(&session) && words.are_in([prompt.as_bytes(), answer.as_bytes()]) {
                let excerpt = words.excerpt(&answer).or_else(|| words.excerpt(prompt));
                found.push(View { excerpt, ..View::listed(&session, &typed) });
            }
        }
        Ok(if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok(found)
}
