//! `doctor`: which part of the page broke, and what to do about it. It only ever reads.

mod cap;
pub mod capture;
mod compose;
mod debug;
mod grade;
mod hash;
mod report;
pub mod target;

use std::time::Duration;

use self::compose::Findings;
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::base::home::Home;
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::remedy::{Command, PageChoice};
use crate::base::timing::{COPY_CONFIRMATION, POLL_INTERVAL};
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial::{self, Observation};
use crate::locate::Survey;
use crate::page::facts::Probe;
use crate::page::{Page, PageResult};
use crate::store::{Session, Store};

pub use grade::{Origin, Phase, Reason, State};
pub use report::{DebugLog, Detail, Feature, Report};

/// More running text than the greeting, suggestions and small print of any new chat.
const CONVERSATION_CHARS: usize = 1500;

#[derive(Clone)]
pub struct Options<'a> {
    pub caller: &'a Caller,
    pub grace: Duration,
    pub detail: Detail,
    pub origin: Origin,
    pub only: Option<Part>,
    /// The logs to fill, if any.
    pub debug: Option<DebugLog>,
    /// The session that was asked about.
    pub session: Option<&'a Session>,
    /// Where to look for the tab's last session; not set for a saved page.
    pub home: Option<&'a Home>,
    pub page: PageChoice,
}

/// The states of the features, and the facts behind them.
pub async fn grade_page(page: &Page, options: &Options<'_>) -> Result<(Report, Option<Probe>)> {
    let shows_our_press = |probe: &Probe| {
        probe.ms_since_copy.is_some_and(|ms| Duration::from_millis(ms) < COPY_CONFIRMATION)
            && !probe.facts_of(Part::CopyFallback).is_sound()
    };
    let probe = || {
        Poller::every(POLL_INTERVAL)
            .until(|| page.probe(options.detail == Detail::WithSnippets), |probe| !shows_our_press(probe))
    };
    let observe = || interstitial::observe(page, probe());
    let Observation { verdict, facts: probe, url } = interstitial::observe_with_grace(options.grace, observe).await?;
    let is_in_doubt = verdict.kind.shows_the_chat() && !page.profile.place(&url).is_chat();
    let has_unmatched_turns = match probe.as_ref().map(|probe| &probe.prose).filter(|_| is_in_doubt) {
        Some(prose) if prose.has_code_or_table || prose.chars >= CONVERSATION_CHARS => true,
        Some(prose) if prose.blocks > 1 => !Survey::begin(page).await?.candidates(Part::ResponseFeed).await?.is_empty(),
        _ => false,
    };
    let layout = page.layout(probe.as_ref().map_or(usize::MAX, |probe| probe.signals.layout));
    let findings = Findings {
        profile: &page.profile,
        layout,
        probe: probe.as_ref(),
        verdict: &verdict,
        url: &url,
        tab_id: &page.tab.id,
        origin: options.origin,
        has_unmatched_turns,
    };
    Ok((compose::compose(&findings), probe))
}

/// The whole report, before it is fitted to its size limit, and the page's unredacted URL if it gave one.
pub async fn examine(page: &Page, options: &Options<'_>) -> Result<(Report, Option<String>)> {
    let (mut report, probe) = grade_page(page, options).await?;
    let url = probe.map(|probe| probe.signals.url);
    let chat_url = url.as_ref().and_then(|url| page.profile.lasting_url(url));
    match last_session(page, chat_url, options).await {
        Ok(session) => session.iter().for_each(|session| compose::add_last_session(&mut report, session, options)),
        // The error's own message has a path in it.
        Err(error) => report.warnings.push(Warning::from(
            &error.code.because("The session store cannot be read.").then_run(Command::ListSessions),
        )),
    }
    if let Some(session) = options.session.filter(|_| report.interstitial.kind.shows_the_chat()) {
        compose::add_session_failure(&mut report, session, page.any_layout());
    }
    report.features.retain(|feature| options.only.is_none_or(|only| feature.feature == only));

    if add_candidates(page, &mut report.features).await.is_err() {
        report
            .warnings
            .push(WarningCode::CandidatesUnavailable.because("The page could not be searched for new selectors."));
    }
    report.debug = options.debug.clone();
    if let Some(log) = &mut report.debug
        && (url.is_none() || debug::gather(page, log).await.is_err())
    {
        report.warnings.push(WarningCode::DebugUnavailable.because("The tab did not give up its logs."));
    }
    compose::conclude(&mut report, options);
    Ok((report, url))
}

/// The session that was asked about, or else the newest of this tab or chat.
async fn last_session(page: &Page, chat_url: Option<String>, options: &Options<'_>) -> Result<Option<Session>> {
    let (None, Some(home)) = (options.session, options.home) else { return Ok(options.session.cloned()) };
    let Some(store) = Store::read_only(home, options.caller).await? else { return Ok(None) };
    let tab_id = page.tab.id.clone();
    store.read(move |database| database.newest_of(&tab_id, chat_url.as_deref())).await
}

async fn add_candidates(page: &Page, features: &mut [Feature]) -> PageResult<()> {
    // These reasons are about another part than the one whose selector a candidate would replace.
    let is_wanted = |feature: &&mut Feature| {
        let is_matched = !feature.selector_matches.is_empty()
            && !matches!(feature.reason, Some(Reason::Fallback | Reason::Hidden | Reason::Ambiguous));
        feature.needs_selector() && feature.candidates.is_empty() && !is_matched
    };
    let mut wanted = features.iter_mut().filter(is_wanted).peekable();
    if wanted.peek().is_some() {
        let mut survey = Survey::begin(page).await?;
        for feature in wanted {
            feature.candidates = survey.candidates(feature.feature).await?;
        }
    }
    Ok(())
}
