//! Finds the composer and Send. Nothing is sent here.

use tokio::time::Instant;

use super::{Experiment, ProfileDraft, Site, trial, unlearned};
use crate::base::caller::Progress;
use crate::base::error::{Code, Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{
    COMPOSER_SEARCH_INTERVAL, DEFAULT_GRACE, KNOWN_COMPOSER_TIMEOUT, LATE_TURNS_TIMEOUT, SEND_TIMEOUT,
};
use crate::interstitial::{self, Observation, Settled};
use crate::locate::Survey;
use crate::page::composer::ComposerState;
use crate::profile::edit::{self, Edit};
use crate::profile::{Submit, web_url};
use crate::turn::controls::await_state;
use crate::turn::controls::composer::{self, Draft, OtherDraft};
use crate::turn::send::ready;

/// Whether an address holds a long word of letters and digits, as the id of a chat is.
fn has_id(address: &str) -> bool {
    let rest = web_url(address).map(|url| url[url::Position::BeforePath..].to_owned()).unwrap_or_default();
    rest.split(['/', '?', '#', '&', '=']).any(|word| word.len() >= 12 && word.contains(|c: char| c.is_ascii_digit()))
}

impl Experiment {
    /// Loads a new chat, and finds what can be found without sending: the composer and Send.
    pub async fn find_controls(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        self.tab.load(&draft.profile.new_chat).await?;
        let state = self.find_composer(draft).await?;
        self.tab.context.caller.warn_all(interstitial::warnings(&draft.profile, &state.signals));
        self.tab.record_url(&state.signals.url).await?;
        self.addresses = vec![state.signals.url];
        let prompt = trial::test_prompt(self.tab.page.any_layout(), 0);
        self.type_prompt(draft, &prompt.text).await?.take_back().await;
        Ok(())
    }

    /// Fails if the page shows a chat that has begun, into which no test prompt may go.
    pub async fn check_chat_is_new(&self, draft: &ProfileDraft) -> Result<()> {
        let (page, profile) = (&self.tab.page, &draft.profile);
        let is_known_page = profile.is_built_in_new_chat(&profile.new_chat);
        if !is_known_page {
            tokio::time::sleep(LATE_TURNS_TIMEOUT).await;
        }
        let mut has_turns = !page.user_turns().await?.is_empty();
        if !has_turns && !is_known_page {
            let mut survey = Survey::begin(page).await?;
            let has_answer = !survey.candidates(Part::ResponseFeed).await?.is_empty();
            // A lone answer is a greeting, unless the address names a chat.
            has_turns =
                !survey.candidates(Part::UserTurn).await?.is_empty() || (has_answer && has_id(&profile.new_chat));
        }
        let message = "The page shows an existing chat, so nothing was sent; give the address of a new, empty one.";
        if has_turns { Err(Code::PageChanged.because(message).hint("fix-input").before_sending()) } else { Ok(()) }
    }

    /// Waits for the profile's composer, or for one that looks like it, and gives its state once it takes text.
    pub(super) async fn find_composer(&mut self, draft: &mut ProfileDraft) -> Result<ComposerState> {
        let (caller, poller) = (self.tab.context.caller.clone(), Poller::every(COMPOSER_SEARCH_INTERVAL));
        let (grace_ends, obstacle, mut editor_since) = (Instant::now() + DEFAULT_GRACE, caller.obstacle(), None);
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
            } else if facts.is_some()
                && page.any_layout().behaviour.frame.is_none()
                && let Some(frame) = page.chat_frame().await?
            {
                draft.set("frame", frame)?;
                self.adopt(draft);
                continue;
            }
            if Instant::now() > grace_ends || (blocker.is_some() && verdict.settled == Settled::Yes) {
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
        let (page, before) = (self.tab.page.clone(), draft.proposals.len());
        draft.verify_supplied(&page).await?;
        draft.require_supplied(|part| part == Part::Composer)?;
        if let Some(candidate) = Survey::begin(&page).await?.candidates(Part::Composer).await?.into_iter().next() {
            draft.propose(Part::Composer, candidate)?;
        }
        draft.settle_composer(&page).await?;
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
        match Survey::begin(page).await?.send_button_to_try().await? {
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
