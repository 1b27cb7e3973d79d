//! Gathers the documents of a turn that is marked as finished, and holds a research turn back until its report is there.

use std::time::Duration;

use tokio::time::sleep;

use super::panels;
use super::research::{ResearchFacts, Stage};
use crate::base::caller::Progress;
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::timing::RESEARCH_INTERVAL;
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial::Verdict;
use crate::page::Page;
use crate::page::document::{Document, Place};
use crate::page::turn::{TurnKey, TurnState};
use crate::store::{self, Event};
use crate::turn::reason::Reason;
use crate::turn::{StoredSession, Until};

#[derive(Default)]
pub struct Documents {
    /// `None` for one that could not be read.
    pub each: Vec<Option<Document>>,
    /// They are a report, and the turn's own text is only its stub or its plan.
    pub replace_text: bool,
    pub is_report: bool,
    pub warning: Option<Warning>,
}

/// `None`, after a pause, if the answer is still to come.
pub async fn gather(
    session: &mut StoredSession,
    page: &Page,
    state: &TurnState,
    verdict: &Verdict,
    until: Until,
) -> Result<Option<Documents>> {
    let (layout, before) = (page.layout(state.signals.layout), session.clone());
    let key = TurnKey::of(&before);
    let Some(signs) = page.document_signs(&key).await? else { return Ok(None) };
    let frame = if signs.has_research_frame { page.document(Place::Research { key: &key }).await? } else { None };
    let look = ResearchFacts {
        profile: &page.profile,
        tool: session.asked.tool,
        signs: &signs,
        frame: frame.as_ref(),
        chars: state.chars,
    };
    let mark = store::digest([
        &state.signature,
        &signs.status.concat(),
        &frame.as_ref().map(|frame| frame.signature.clone()).unwrap_or_default(),
    ]);
    // Short polls must add up, so the start of the quiet is stored.
    let since = session.seen.stalled.as_ref().filter(|(stored, _)| *stored == mark).map(|(_, since)| *since);
    let unchanged = since.map_or(Duration::ZERO, |since| store::now().duration_since(since).unsigned_abs());
    let (stage, replace_text) = (look.stage(unchanged, &layout.behaviour), look.is_stub());
    let report = |each, is_proven: bool| {
        let message = "The research did not say that it was done, so its text was taken once it had stopped changing.";
        let warning = (!is_proven).then(|| WarningCode::CompletionUnproven.because(message));
        Some(Documents { each, replace_text, is_report: true, warning })
    };
    let alert = signs.alert.as_ref().or(frame.as_ref().and_then(|frame| frame.alert.as_ref()));
    let failed = |alert: &String| Reason::NoticeAtEnd.doubt("The research shows an alert").quoting(alert);
    if let Some(alert) = alert.filter(|_| !matches!(stage, Stage::Plain | Stage::Running)) {
        return Err(failed(alert));
    }
    match stage {
        Stage::Plain if layout.supports(Part::Panel) => {
            return Ok(Some(Documents {
                each: panels::read_all(page, &key, &signs.cards).await?,
                ..Documents::default()
            }));
        }
        Stage::Plain => return Ok(Some(Documents::default())),
        Stage::InFrame | Stage::InFrameUnproven => return Ok(report(vec![frame], stage == Stage::InFrame)),
        _ if until == Until::Streaming => {
            session.caller.warn(
                WarningCode::StillStreaming.because("Research goes on at the site until you stop it in the tab."),
            );
            return Err(Code::TurnFailed.because("The page has no Stop button for research"));
        }
        Stage::InPanel { is_proven, .. } => {
            let each = panels::read_all(page, &key, &signs.cards).await?;
            if let Some(alert) = each.iter().flatten().find_map(|document| document.alert.as_ref()) {
                return Err(failed(alert));
            }
            if each.iter().any(Option::is_some) {
                return Ok(report(each, is_proven));
            }
        }
        _ => {}
    }
    if let Some(error) = stage.failure(verdict) {
        return Err(error);
    }
    let stalled = (stage != Stage::Running).then(|| (mark, since.unwrap_or_else(store::now)));
    if stalled != session.seen.stalled {
        session.apply([Event::Stalled(stalled)]).await?;
    }
    session.caller.report(Progress::Researching);
    sleep(RESEARCH_INTERVAL).await;
    Ok(None)
}
