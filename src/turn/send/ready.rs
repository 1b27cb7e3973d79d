//! Waits until a tab of ours can take a prompt, or says why it cannot.

use std::time::Duration;

use tokio::time::Instant;

use super::heal;
use crate::base::caller::Progress;
use crate::base::error::{Code, Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{
    DEFAULT_GRACE, GRACE_AFTER_RELOAD, HEAL_INTERVAL, HISTORY_QUIET, LOAD_INTERVAL, MISMATCH_TIMEOUT,
};
use crate::interstitial::{self, Kind, Observation, Settled, Verdict};
use crate::page::Page;
use crate::page::composer::{ComposerState, Control};
use crate::page::facts::Signals;
use crate::page::turn::UserTurn;
use crate::turn::controls::missing;
use crate::turn::failure::page_changed;
use crate::turn::reason::chat_is_gone;
use crate::turn::tabs::{LoadState, OwnTab};

const RELOADS: usize = 2;

/// Loads a new chat, and gives the index of its layout; `None` if its composer cannot be used.
pub async fn load_new_chat(tab: &mut OwnTab) -> Result<Option<usize>> {
    let context = tab.context.clone();
    tab.load(&context.profile.new_chat).await?;
    match await_composer(tab, None, DEFAULT_GRACE).await {
        Ok(state) => {
            context.caller.warn_all(interstitial::warnings(&context.profile, &state.signals));
            Ok(Some(state.signals.layout))
        }
        Err(error) if error.code == Code::ComposerNotVisible => Ok(None),
        Err(error) => Err(error),
    }
}

/// `chat_url` is the chat that must be on show; `None` takes the tab as it is.
pub async fn await_composer(tab: &mut OwnTab, chat_url: Option<&str>, grace: Duration) -> Result<ComposerState> {
    let (caller, is_new) = (tab.context.caller.clone(), tab.state == LoadState::Loaded);
    let (poller, obstacle) = (Poller::slowing_to(LOAD_INTERVAL), caller.obstacle());
    let first_grace = if grace.is_zero() { grace } else { grace.max(tab.page.any_layout().behaviour.load_wait) };
    let (mut grace_ends, mut reloads, mut mismatch_since) = (Instant::now() + first_grace, 0, None);
    let mut heal_at = Instant::now() + MISMATCH_TIMEOUT;
    caller.report(Progress::Loading);
    loop {
        let page = tab.page.clone();
        let profile = &page.profile;
        let Observation { verdict, facts, url } = interstitial::observe(&page, page.composer_state()).await?;
        // A page whose chat has moved into a frame or a shadow root looks empty, and so does one that is still loading.
        let may_be_chat = verdict.allows_sending() || matches!(verdict.kind, Kind::Loading | Kind::EmptyShell);
        let is_here = profile.owns(&url) && chat_url.is_none_or(|chat| profile.is_same_chat(chat, &url));
        if let Some(state) = facts.as_ref().filter(|state| state.composer.is_some() || !state.signals.editor)
            && may_be_chat
            && is_here
            && Instant::now() > heal_at
        {
            heal_at = Instant::now() + HEAL_INTERVAL;
            if heal::loaded_page(tab, state, chat_url.is_some()).await? {
                continue;
            }
        }
        let is_in_grace = Instant::now() < grace_ends;
        let may_pass = verdict.settled == Settled::No || (is_new && verdict.settled == Settled::UnlessNew);
        match facts {
            Some(state) if verdict.is_chat_missing => return Err(chat_is_gone(&state.signals, &verdict)),
            Some(state) if verdict.allows_sending() => {
                obstacle.set(None);
                let has_left = chat_url.is_some_and(|chat| !profile.is_same_chat(chat, &url));
                let is_streaming = page.is_streaming(&state.signals);
                let lacks_history = chat_url.is_some() && !state.signals.turns;
                if state.composer.as_ref().is_some_and(Control::is_usable)
                    && !has_left
                    && !is_streaming
                    && !lacks_history
                {
                    return Ok(state);
                }
                let is_mismatch = state.signals.editor && (has_left || state.composer.is_none());
                mismatch_since = is_mismatch.then(|| mismatch_since.unwrap_or_else(Instant::now));
                let has_lasted = mismatch_since.is_some_and(|since: Instant| since.elapsed() > MISMATCH_TIMEOUT);
                if (has_lasted || !is_in_grace) && is_here && heal::loaded_page(tab, &state, chat_url.is_some()).await?
                {
                    mismatch_since = None;
                    continue;
                }
                if has_left && (has_lasted || !is_in_grace) {
                    return Err(left_chat(&page, &state.signals, &verdict));
                }
                let is_answering = is_streaming && state.signals.turns;
                if has_lasted || !(is_in_grace || is_answering) {
                    return Err(unusable(&page, &state).await);
                }
            }
            _ if is_in_grace && may_pass => obstacle.set(Some(verdict.to_error())),
            _ if verdict.kind == Kind::Loading && reloads < RELOADS && !grace.is_zero() => {
                reloads += 1;
                let url = chat_url.or(tab.loaded_url.as_deref()).unwrap_or(&profile.new_chat).to_owned();
                tab.load(&url).await?;
                grace_ends = Instant::now() + GRACE_AFTER_RELOAD.min(grace);
            }
            _ => return Err(verdict.to_error()),
        }
        poller.wait().await;
    }
}

/// A site that no longer has a chat sends the tab to its start page.
fn left_chat(page: &Page, signals: &Signals, verdict: &Verdict) -> Error {
    if page.profile.owns(&signals.url) && !page.profile.place(&signals.url).is_chat() {
        chat_is_gone(signals, verdict)
    } else {
        page_changed("The tab went to another page")
    }
}

async fn unusable(page: &Page, state: &ComposerState) -> Error {
    let not_visible = |why: &str| Code::ComposerNotVisible.because(format!("The composer is {why}"));
    match &state.composer {
        None => missing(page, Part::Composer, "The composer was not found").await,
        Some(composer) if composer.covered => not_visible("covered by a dialog or an overlay"),
        Some(composer) if composer.disabled => not_visible("disabled"),
        Some(_) if page.is_streaming(&state.signals) => {
            missing(page, Part::StopButton, "The page seems to be writing an answer, but shows no turn").await
        }
        Some(_) => missing(page, Part::UserTurn, "The chat's turns were not found").await,
    }
}

/// The user turns on the page, once they have stopped arriving.
pub async fn settled_turns(tab: &mut OwnTab) -> Result<Vec<UserTurn>> {
    let is_arriving = std::mem::take(&mut tab.is_history_arriving);
    let mut earlier_last = None;
    let is_settled = |turns: &Vec<UserTurn>| {
        let last = turns.last().map(|turn| turn.id.clone());
        !is_arriving || last.is_none() || std::mem::replace(&mut earlier_last, last.clone()) == last
    };
    Ok(Poller::every(HISTORY_QUIET).until(|| tab.page.user_turns(), is_settled).await?)
}
