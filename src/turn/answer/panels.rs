//! Reads the documents that an answer's cards open: an artifact, a canvas or a report.

use tokio::time::Instant;

use crate::base::error::Result;
use crate::base::poller::Poller;
use crate::base::timing::{
    PANEL_INTERVAL, PANEL_OPEN_TIMEOUT, PANEL_QUIET, PANEL_SWITCH_TIMEOUT, PANEL_WRITING_TIMEOUT,
};
use crate::page::Page;
use crate::page::document::{Card, Document, DocumentFacts, Place};
use crate::page::turn::TurnKey;

const MOST_CARDS: usize = 10;

/// One entry for each card, in order. `None` if its document could not be read.
pub async fn read_all(page: &Page, key: &TurnKey<'_>, cards: &[Card]) -> Result<Vec<Option<Document>>> {
    let mut documents: Vec<Option<Document>> = Vec::new();
    for (index, &card) in cards.iter().enumerate() {
        let document = if index < MOST_CARDS { read(page, key, index, card).await? } else { None };
        let is_new = |new: &Document| documents.iter().flatten().all(|earlier| earlier.signature != new.signature);
        // The panel may have gone on showing an earlier card's document.
        documents.push(document.filter(is_new));
    }
    Ok(documents)
}

async fn read(page: &Page, key: &TurnKey<'_>, index: usize, card: Card) -> Result<Option<Document>> {
    let Some(before) = page.document_signs(key).await? else { return Ok(None) };
    let is_open = |signs: &DocumentFacts| signs.cards.get(index).is_some_and(|card| card.is_open);
    let was_open = is_open(&before) && before.panel.is_some();
    if !was_open {
        page.press_card(key, index).await?;
    }
    let (poller, pressed_at) = (Poller::every(PANEL_INTERVAL).for_at_most(PANEL_WRITING_TIMEOUT), Instant::now());
    let (mut was_closed, mut unchanged) = (false, (None, Instant::now()));
    while poller.wait().await {
        let Some(signs) = page.document_signs(key).await? else { break };
        // The card of an open panel may close it.
        if before.panel.is_some() && signs.panel.is_none() && !was_closed && pressed_at.elapsed() > PANEL_QUIET {
            was_closed = true;
            page.press_card(key, index).await?;
        }
        let has_switched = signs.panel != before.panel || was_closed;
        let was_showing = (card.is_newest || is_open(&signs)) && pressed_at.elapsed() > PANEL_SWITCH_TIMEOUT;
        let is_its_panel = !signs.is_panel_old && (was_open || has_switched || was_showing);
        let document = if is_its_panel { page.document(Place::Panel).await? } else { None };
        let signature = document.as_ref().map(|document| document.signature.clone());
        if signature != unchanged.0 {
            unchanged = (signature, Instant::now());
        }
        let quiet = unchanged.1.elapsed();
        match document {
            Some(document)
                if !document.is_busy
                    && quiet > if document.awaits_sources { PANEL_OPEN_TIMEOUT } else { PANEL_QUIET } =>
            {
                return Ok(Some(document));
            }
            None if quiet > PANEL_OPEN_TIMEOUT => break,
            _ => {}
        }
    }
    Ok(None)
}
