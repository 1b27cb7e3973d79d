//! Finds the composer and Send. Nothing is sent here.

use tokio::time::Instant;

use super::{Experiment, Site, trial};
use crate::base::caller::Progress;
use crate::base::error::{Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{
    COMPOSER_SEARCH_INTERVAL, DEFAULT_GRACE, KNOWN_COMPOSER_TIMEOUT, LATE_TURNS_TIMEOUT, LONGEST_SPLASH,
    RELOAD_TIMEOUT, SEND_TIMEOUT,
};
use crate::interstitial::{self, Observation, Settled};
use crate::locate::{ProfileDraft, Survey, unlearned};
use crate::page::composer::ComposerState;
use crate::profile::edit::{self, Edit};
use crate::profile::{Submit, web_url};
use crate::turn::controls::await_state;
use crate::turn::controls::composer::{self, Draft, OtherDraft};
use crate::turn::send::ready;

impl Experiment {
    /// Loads a new chat, and finds what can be found without sending: the composer and Send.
    pub async fn find_controls(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        self.tab.load(&draft.profile.new_chat).await?;
        let state = self.find_lasting_composer(draft).await?;
        self.tab.context.caller.warn_all(interstitial::warnings(&draft.profile, &state.signals));
        self.tab.record_url(&state.signals.url).await?;
        self.addresses = vec![state.signals.url];
        let prompt = trial::test_prompt(self.tab.page.any_layout(), 0);
        self.type_prompt(draft, &prompt.text).await?.take_back().await;
        Ok(())
    }

    /// A page that is still loading may show another text box first. Earlier turns come in this time too.
    async fn find_lasting_composer(&mut self, draft: &mut ProfileDraft) -> Result<ComposerState> {
        let (original, began) = (draft.clone(), Instant::now());
        let mut passing: Vec<String> = Vec::new();
        loop {
            let state = self.find_composer(draft).await?;
            if draft.profile.is_built_in_new_chat(&draft.profile.new_chat) {
                return Ok(state);
            }
            let (page, shown_after) = (self.tab.page.clone(), began.elapsed());
            let is_settled = !page.is_loading().await? && Survey::begin(&page).await?.has_certain_composer().await?;
            let wait = if is_settled { LATE_TURNS_TIMEOUT } else { RELOAD_TIMEOUT };
            let state = await_state(&page, wait, |state| state.composer.is_none()).await?;
            if state.composer.is_some() || began.elapsed() > LONGEST_SPLASH {
                for selector in passing {
                    if page.verify_selector(&selector).await?.is_some_and(|found| found.matched == 0) {
                        draft.propose_seen(Part::StandIn, selector, "a text box that went as the page loaded")?;
                    }
                }
                if shown_after > DEFAULT_GRACE / 2 {
                    draft.set("load-wait", format!("{}s", 3 * shown_after.as_secs()))?;
                }
                self.adopt(draft);
                return ready::await_composer(&mut self.tab, None, DEFAULT_GRACE).await;
            }
            let guessed = draft.proposals.iter().filter(|found| found.feature == Part::Composer);
            passing.extend(guessed.map(|found| found.candidate.selector.clone()));
            *draft = original.clone();
            self.adopt(draft);
        }
    }

    /// Waits for the profile's composer, or for one that looks like it, and gives its state once it takes text.
    pub(super) async fn find_composer(&mut self, draft: &mut ProfileDraft) -> Result<ComposerState> {
        let (caller, poller) = (self.tab.context.caller.clone(), Poller::every(COMPOSER_SEARCH_INTERVAL));
        let (began, obstacle, mut editor_since) = (Instant::now(), caller.obstacle(), None);
        caller.report(Progress::Loading);
        loop {
            let page = self.tab.page.clone();
            let Observation { verdict, facts, url } = interstitial::observe(&page, page.composer_state()).await?;
            let blocker = (!verdict.allows_sending()).then(|| verdict.to_error());
            obstacle.set(blocker.clone());
            let state = facts.as_ref().filter(|_| blocker.is_none());
            if state.is_some_and(|state| state.composer.as_ref().is_some_and(|composer| !composer.fallback)) {
                break;
            }
            if facts.is_some() && self.mender(draft).editor_place().await? {
                self.adopt(draft);
                continue;
            }
            if state.is_some_and(|state| state.signals.editor) {
                if !draft.profile.owns(&url) && self.site == Site::New {
                    self.follow_redirect(draft, &url)?;
                    continue;
                }
                let has_waited = editor_since.get_or_insert_with(Instant::now).elapsed() > KNOWN_COMPOSER_TIMEOUT;
                if (has_waited || page.any_layout().tried(Part::Composer).is_empty())
                    && self.propose_composer(draft).await?
                {
                    break;
                }
            }
            let is_late = began.elapsed() > DEFAULT_GRACE;
            let is_splash = is_late && facts.is_some() && page.is_loading().await?;
            if is_splash && began.elapsed() > LONGEST_SPLASH {
                let why = "the page still seemed to be loading after a minute";
                return Err(blocker.unwrap_or_else(|| unlearned(&page, Part::Composer, why)));
            }
            if (is_late && !is_splash) || (blocker.is_some() && verdict.settled == Settled::Yes) {
                return Err(blocker.unwrap_or_else(|| self.no_composer(&url)));
            }
            poller.wait().await;
        }
        drop(obstacle);
        ready::await_composer(&mut self.tab, None, DEFAULT_GRACE).await
    }

    fn no_composer(&self, url: &str) -> Error {
        let why = match self.tab.page.profile.owns(url) {
            true => {
                "nothing on the page is clearly a box for a prompt; sign in first, and give the address of a new chat"
            }
            false => "the address leads to another site, which may want you to sign in first",
        };
        unlearned(&self.tab.page, Part::Composer, why)
    }

    fn follow_redirect(&mut self, draft: &mut ProfileDraft, url: &str) -> Result<()> {
        let url = web_url(url).ok_or_else(|| self.no_composer(url))?;
        draft.edit(Edit::Host(edit::host_of(&url)))?;
        self.adopt(draft);
        Ok(())
    }

    /// Gives false if nothing is clearly the composer.
    async fn propose_composer(&mut self, draft: &mut ProfileDraft) -> Result<bool> {
        let before = draft.proposals.len();
        draft.verify_supplied(&self.tab.page).await?;
        draft.require_supplied(|part| part == Part::Composer)?;
        self.mender(draft).composer().await?;
        self.adopt(draft);
        Ok(draft.proposals[before..].iter().any(|found| found.feature == Part::Composer))
    }

    /// Types `text`, and makes sure that the profile has a way to send it.
    pub(super) async fn type_prompt(&mut self, draft: &mut ProfileDraft, text: &str) -> Result<Draft> {
        let (context, page) = (self.tab.context.clone(), self.tab.page.clone());
        context.caller.warn_all(composer::claim(&context, &page, text, OtherDraft::Refuse).await?);
        page.remember_buttons().await?;
        let before = page.composer_state().await?;
        let typed = composer::type_text(&context, &page, &before, text).await?;
        // The ways that fail take time, and may leave an editor in a bad state.
        let methods = &page.layout(before.signals.layout).behaviour.insert;
        if let Some(method) = typed.method.filter(|method| methods.first() != Some(method)) {
            let others = methods.iter().filter(|other| **other != method);
            draft.set(
                "insert",
                [&method].into_iter().chain(others).map(crate::base::wire_name).collect::<edit::Value>(),
            )?;
        }
        let state = await_state(&page, SEND_TIMEOUT, ComposerState::can_send).await?;
        draft.verify_supplied(&page).await?;
        draft.require_supplied(|part| matches!(part, Part::Composer | Part::SendButton))?;
        if state.send.is_none_or(|send| send.fallback) {
            self.propose_send(draft).await?;
        }
        self.adopt(draft);
        Ok(typed)
    }

    async fn propose_send(&self, draft: &mut ProfileDraft) -> Result<()> {
        let page = &self.tab.page;
        let is_first = page.any_layout().tried(Part::SendButton).is_empty();
        match Survey::begin(page).await?.button_to_try(Part::SendButton).await? {
            Some(candidate) => {
                draft.propose(Part::SendButton, candidate)?;
                // Every button takes a real click, and some take no other.
                if is_first { draft.set("submit", crate::base::wire_name(&Submit::Mouse)) } else { Ok(()) }
            }
            None if draft.is_proposed(Part::SendButton) && self.turns.is_empty() => Ok(()),
            None => draft.set("submit", crate::base::wire_name(&Submit::Enter)),
        }
    }
}
