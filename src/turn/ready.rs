//! Waits until a tab of ours can take a prompt, or says why it cannot.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::identity::UserTurn;
use super::typing::ComposerState;
use super::{CHECK_INTERVAL, CONTROL_TIMEOUT, Driver, page_changed};
use crate::error::{Code, Error, Result};
use crate::interstitial::{self, Judged, Kind, Settled, Verdict};
use crate::page::facts::Signals;
use crate::part::Part;
use crate::profile::{Profile, Wording};

const RELOADS: usize = 2;
const RELOAD_INTERVAL: Duration = Duration::from_secs(5);
/// History arrives in pieces, and a turn that came late would look like a new one.
const HISTORY_QUIET: Duration = Duration::from_millis(400);

pub fn says_chat_is_missing(profile: &Profile, verdict: &Verdict) -> bool {
    verdict.kind == Kind::ErrorBanner && profile.wording(Wording::MissingChat).any(|phrase| phrase == verdict.evidence)
}

/// A guest is turned away from every chat, so for them this proves nothing about the chat.
pub fn chat_is_gone(signals: &Signals, verdict: &Verdict) -> Error {
    match signals.mark(Part::SignedOut) {
        Some(mark) => verdict.recast(Kind::LoginRequired, &mark.selector).to_error(),
        None => Code::ChatMissing.because("The site no longer has this chat"),
    }
}

impl Driver {
    /// Opens a new chat and waits for it to load. The layout is `None` if its composer cannot be used.
    pub async fn open_new_chat(&mut self) -> Result<Option<usize>> {
        self.open_seat(&self.profile.new_chat.clone()).await?;
        match self.await_composer(None).await {
            Err(error) if error.code == Code::ComposerNotVisible => Ok(None),
            state => state.map(|state| Some(state.signals.layout)),
        }
    }

    /// `chat_url` is the chat that must be on show; `None` takes the tab as it is.
    pub async fn await_composer(&mut self, chat_url: Option<&str>) -> Result<ComposerState> {
        let is_new = self.seat.as_ref().is_some_and(|seat| seat.is_new);
        let mut patient_until = Instant::now() + self.grace;
        let (mut reloads, mut odd_since) = (0, None);
        self.progress.set_message("loading");
        loop {
            self.progress.tick();
            let judged =
                interstitial::observe(self.page()?, "composerState", (), |state: &ComposerState| &state.signals);
            let Judged { verdict, facts, url } = judged.await?;
            let is_patient = Instant::now() < patient_until;
            match facts {
                Some(state) if says_chat_is_missing(&self.profile, &verdict) => {
                    return Err(chat_is_gone(&state.signals, &verdict));
                }
                Some(state) if verdict.allows_sending() => {
                    self.obstacle = None;
                    let has_left =
                        chat_url.is_some_and(|chat| self.profile.chat_id(chat) != self.profile.chat_id(&url));
                    let is_usable =
                        state.composer.as_ref().is_some_and(|composer| !composer.covered && !composer.disabled);
                    let is_streaming = state
                        .signals
                        .activity
                        .is_streaming(self.page()?.layout(state.signals.layout).behaviour.stop_lingers);
                    let lacks_history = chat_url.is_some() && !state.signals.turns;
                    if is_usable && !has_left && !is_streaming && !lacks_history {
                        self.note_page_warnings(&state.signals)?;
                        return Ok(state);
                    }
                    // With another editor on show, the page has loaded and only our selector is behind.
                    let is_odd = state.signals.editor && (has_left || state.composer.is_none());
                    odd_since = is_odd.then(|| odd_since.unwrap_or_else(Instant::now));
                    let has_lasted = odd_since.is_some_and(|since: Instant| since.elapsed() > CONTROL_TIMEOUT / 2);
                    if has_lasted || (!is_patient && (has_left || !is_streaming)) {
                        return Err(self.unusable(&state, &verdict, has_left).await);
                    }
                }
                _ if is_patient
                    && (verdict.settled == Settled::No || (is_new && verdict.settled == Settled::UnlessNew)) =>
                {
                    self.obstacle = Some(verdict.to_error());
                }
                _ if verdict.kind == Kind::Loading && reloads < RELOADS && !self.grace.is_zero() => {
                    reloads += 1;
                    let url = chat_url.map_or_else(|| self.profile.new_chat.clone(), str::to_owned);
                    self.open_seat(&url).await?;
                    patient_until = Instant::now() + RELOAD_INTERVAL.min(self.grace);
                }
                _ => return Err(verdict.to_error()),
            }
            sleep(2 * CHECK_INTERVAL).await;
        }
    }

    pub(super) fn note_page_warnings(&mut self, signals: &Signals) -> Result<()> {
        interstitial::warnings(&self.profile, signals).into_iter().try_for_each(|warning| self.warn_about_turn(warning))
    }

    async fn unusable(&mut self, state: &ComposerState, verdict: &Verdict, has_left: bool) -> Error {
        let not_visible = |why: &str| Code::ComposerNotVisible.because(format!("The composer is {why}"));
        match &state.composer {
            _ if has_left
                && self.profile.owns(&state.signals.url)
                && !self.profile.place(&state.signals.url).is_chat() =>
            {
                chat_is_gone(&state.signals, verdict)
            }
            _ if has_left => page_changed("The tab went to another page"),
            None => self.missing(Part::Composer, "The composer was not found").await,
            Some(composer) if composer.covered => not_visible("covered by a dialog or an overlay"),
            Some(composer) if composer.disabled => not_visible("disabled"),
            Some(_) => self.missing(Part::UserTurn, "The chat's turns were not found").await,
        }
    }

    /// The user turns on the page, once they have stopped arriving.
    pub(super) async fn settled_turns(&mut self) -> Result<Vec<UserTurn>> {
        let mut turns: Vec<UserTurn> = self.read("userTurns", ()).await?;
        while self.seat.as_ref().is_some_and(|seat| seat.is_new) && !turns.is_empty() {
            sleep(HISTORY_QUIET).await;
            let earlier = std::mem::replace(&mut turns, self.read("userTurns", ()).await?);
            if earlier.last().map(|turn| &turn.id) == turns.last().map(|turn| &turn.id) {
                break;
            }
        }
        Ok(turns)
    }
}
