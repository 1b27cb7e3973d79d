//! `sessions search`. It reads the stored texts themselves, so there is no index to go stale or to outlive `prune`.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::sessions::{Listing, SessionView};
use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::base::remedy::{Argument, Remedy};
use crate::base::warning::WarningCode;
use crate::prompt::replay::question_in;
use crate::prompt::words::{Found, Words};
use crate::store::{Database, Filter, Store, Text};

const MOST_THREADS: u8 = 8;

impl Service {
    /// The sessions that have every word in their prompt or their answer, newest first.
    pub async fn search_sessions(
        &self,
        caller: &Caller,
        selection: &Selection,
        query: &str,
        filter: Filter,
        limit: usize,
    ) -> Result<Listing> {
        let (words, filter) =
            (Words::new(query)?, Filter { vendor: self.vendor_filter(selection)?, hides_temporary: true, ..filter });
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Listing::default()) };
        let ids = caller.bounded(self.candidates(caller, &words)).await?;
        let listed = store.read(move |database| {
            let each = ids.iter().filter_map(|id| listed_if_found(database, id, &words, &filter).transpose());
            each.take(limit.saturating_add(1)).collect()
        });
        let mut sessions: Vec<SessionView> = listed.await?;
        if sessions.len() > limit {
            sessions.pop();
            caller.warn(
                WarningCode::MoreFound.because("Older sessions match too.").remedy(Remedy::Change(Argument::Limit)),
            );
        }
        Ok(Listing { sessions })
    }

    /// The ids of the sessions whose texts have every word, newest first. Each core reads a share of the store.
    async fn candidates(&self, caller: &Caller, words: &Words) -> Result<Vec<String>> {
        let shares = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS.into()) as u8);
        let scan = async |share| {
            let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Vec::new()) };
            let words = words.clone();
            store
                .read(move |database| {
                    let mut hits = Vec::new();
                    database.scan_texts(share, shares, |id, text| match words.found_in(text) {
                        0 => {}
                        found => hits.push((id.to_owned(), found)),
                    })?;
                    Ok(hits)
                })
                .await
        };
        let mut by_id = BTreeMap::<String, Found>::new();
        for (id, found) in try_join_all((0..shares).map(scan)).await?.into_iter().flatten() {
            *by_id.entry(id).or_default() |= found;
        }
        // Ids sort by time.
        Ok(by_id.into_iter().rev().filter(|(_, found)| words.is_all(*found)).map(|(id, _)| id).collect())
    }
}

/// A transcript that was typed again holds the words of the sessions before it, and those do not count.
fn listed_if_found(database: &Database, id: &str, words: &Words, filter: &Filter) -> Result<Option<SessionView>> {
    let (typed, answer) = (database.prompt(id)?, database.text(id, Text::Answer)?.unwrap_or_default());
    let prompt = question_in(&typed);
    if !words.is_all(words.found_in(prompt.as_bytes()) | words.found_in(answer.as_bytes())) {
        return Ok(None);
    }
    let (session, excerpt) = (database.session(id)?, words.excerpt(&answer).or_else(|| words.excerpt(prompt)));
    Ok(filter.matches(&session).then(|| SessionView { excerpt, ..SessionView::listed(&session, &typed) }))
}
