//! A test turn of `learn` or `repair`. It is stored and sent like any other, but the profile may not be able to follow
//! it, so whoever sent it watches the page.

use super::answer::collect;
use super::answer::documents::Documents;
use super::answer::witness::Witnesses;
use super::context::TurnContext;
use super::controls::composer::{self, Draft};
use super::follow::doubt;
use super::send::prepare;
use super::send::submit::{Composed, Recorded};
use super::tabs::{self, ChatLocation, OwnTab, Purpose};
use super::{FollowOptions, Following, StoredSession};
use crate::base::error::{Code, Error, Result};
use crate::base::timing::TEST_TURN_LIFETIME;
use crate::base::warning::Warning;
use crate::page::composer::{PageDraft, Typed};
use crate::page::facts::Notice;
use crate::page::turn::TurnKey;
use crate::prompt::replay::Plan;
use crate::store::{Asked, Event, Session, Source, Status, StoredFailure};

pub struct TestTurn {
    following: Following,
    /// The turn holds this until Send is clicked.
    unsent: Option<Recorded>,
    typed: Typed,
}

impl TestTurn {
    /// Stores a session for `draft`, which is `text` typed into `tab`.
    pub async fn record(tab: &OwnTab, draft: Draft, text: &str) -> Result<Self> {
        let context = &tab.context;
        let chrome_profile = tab.chrome_profile(None).await?.clone();
        context.caller.warn_all(tabs::several_profiles_warning(context, &chrome_profile).await?);
        prepare::keep_pace(context).await?;
        let state = composer::await_send_button(&tab.page).await?;
        let asked = Asked { source: Source::Learn, ..Asked::default() };
        let (id, vendor) = (crate::store::new_session_id(), &context.profile.name);
        let mut session = Session::new(id, vendor, &context.browser_id, context.lease_id(), asked, TEST_TURN_LIFETIME);
        let preceding_turns = tab.page.user_turns().await?.into_iter().map(|turn| turn.id).collect();
        session.apply(Event::Composed { preceding_turns, chrome_profile, model: None, effort: None });
        let typed = Typed { url: state.signals.url.clone(), text: Some(state.text().to_owned()) };
        let plan = Plan { text: text.into(), ..Plan::default() };
        let composed = Composed { draft, state, picker: None, plan, conversation_before: None };
        let (following, recorded) = composed.record(tab.clone(), session, FollowOptions::default()).await?;
        Ok(Self { following, unsent: Some(recorded), typed })
    }

    pub fn session_id(&self) -> String {
        self.following.session.id.clone()
    }

    pub async fn click(&mut self) -> Result<()> {
        let (Some(recorded), Some(tab)) = (self.unsent.take(), &self.following.tab) else { return Ok(()) };
        let Err(error) = recorded.click(&self.following.context, &tab.page, &self.following.session.id).await else {
            return Ok(());
        };
        self.following.session.apply([Event::NotSent]).await.and(Err(error))
    }

    /// Stores that the prompt is on the page at `url`, although the profile may not find it there yet.
    pub async fn record_accepted(&mut self, tab: &OwnTab, url: &str) -> Result<()> {
        let session = &mut self.following.session;
        if session.status == Status::Sending {
            session.apply([Event::Seen { answer_id: None, is_end_seen: false, composer: None }]).await?;
        }
        match tab.page.profile.lasting_url(url) {
            Some(url) if session.chat.url.is_none() => session.apply_seen(&tab.token, vec![Event::Address(url)]).await,
            _ => Ok(()),
        }
    }

    /// Gives the key of the prompt that holds `marker`, if the profile of `tab` finds it.
    pub async fn find(&mut self, tab: &OwnTab, marker: &str) -> Result<Option<TurnKey<'_>>> {
        let ours = tab.page.user_turns().await?.into_iter().rfind(|turn| turn.lines.concat().contains(marker));
        let Some(ours) = ours else { return Ok(None) };
        self.following.session.apply_seen(&tab.token, vec![Event::TurnId(ours.id)]).await?;
        Ok(Some(TurnKey::of(&self.following.session)))
    }

    /// Stores the answer to the prompt that holds `marker`, and gives the notices that it ended with.
    /// `None` if the profile of `tab` finds no answer at rest.
    pub async fn collect(&mut self, tab: &OwnTab, marker: &str) -> Result<Option<Vec<Notice>>> {
        if self.find(tab, marker).await?.is_none() {
            return Ok(None);
        }
        let (session, page) = (&mut self.following.session, &tab.page);
        let state = page.turn_state(&TurnKey::of(session)).await?;
        let composer = state.draft.as_ref().map(PageDraft::summary);
        let seen = Event::Seen { answer_id: state.answer_id.clone(), is_end_seen: true, composer };
        session.apply_seen(&tab.token, vec![seen]).await?;
        collect::collect(session, tab, &state, Documents::default(), Witnesses::None).await?;
        let rules = &page.layout(state.signals.layout).behaviour;
        let outside = doubt::alerts(&page.profile, rules, &state).map(|(timed, _)| timed.notice);
        let notices = doubt::signs_in_turn(&state).chain(outside).cloned().collect();
        session.mark_delivered().await.map(|()| (session.status == Status::Complete).then_some(notices))
    }

    /// Ends the session, if it is still open: nothing will be able to read its answer.
    pub async fn give_up(&mut self, cause: &Error) {
        give_up(&mut self.following.session, cause).await;
    }

    /// Removes a prompt that the page has left in its composer.
    pub async fn take_back(&mut self, cause: &Error) {
        if let Some(tab) = &self.following.tab {
            Draft::new(&tab.context, &tab.page, self.typed.clone()).take_back().await;
        }
        self.give_up(cause).await;
    }

    /// Completes the error as for any turn that was cut short.
    pub async fn leave_for_poll(self, error: Error) -> Error {
        self.following.fail(error).await
    }

    /// Leaves nothing behind of a test turn that went through [`super::take`]: no open session, and no tab but one that
    /// the person must look at.
    pub async fn close_taken(context: &TurnContext, id: String, failure: Option<&Error>) -> Result<()> {
        let session = context.store.read(move |database| database.session(&id)).await?;
        let mut session = StoredSession::new(&context.store, &context.caller, session);
        match failure {
            Some(cause) => give_up(&mut session, cause).await,
            None => session.mark_delivered().await?,
        }
        if failure.is_none_or(|cause| cause.code != Code::Interstitial && !cause.code.is_cut_short())
            && let Some(tab) = OwnTab::resume(context, &ChatLocation::of(&session), Purpose::Read).await?
        {
            tab.close_briefly().await;
        }
        Ok(())
    }
}

async fn give_up(session: &mut StoredSession, cause: &Error) {
    let failure =
        StoredFailure::of(&Code::FeatureMissing.because(format!("The test turn was given up. {}", cause.message)));
    if let Err(unstored) = session.apply([Event::Failed(failure)]).await {
        session.caller.warn(Warning::from(&unstored));
    }
}
