//! The last stage: polls a session's turn on the page. `watch.rs` decides each step, and this loop carries it out.

use tokio::time::{Instant, sleep};

use super::heal::{Healer, Look};
use super::step::{Next, OldTab, Step, Transition};
use super::watch::{Poll, Watch};
use super::{doubt, find_prompt};
use crate::base::caller::Progress;
use crate::base::error::{Cause, Code, Error, Result, Sent};
use crate::base::part::Part;
use crate::base::remedy::Remedy;
use crate::base::timing::{POLL_INTERVAL, REFRESH_INTERVAL};
use crate::base::warning::{Warning, WarningCode};
use crate::page::turn::TurnKey;
use crate::profile::{Behaviour, edit};
use crate::store::{self, Conversation, Event, Session, Status};
use crate::stream::StreamEnding;
use crate::turn::answer::witness::{self, Witnesses};
use crate::turn::answer::{collect, documents};
use crate::turn::context::TurnContext;
use crate::turn::controls::composer::Draft;
use crate::turn::controls::tools;
use crate::turn::tabs::{ChatLocation, LoadState, OwnTab, Purpose};
use crate::turn::{FollowOptions, StoredSession, Until, conversation, failure, stored};
use crate::{interstitial, locate};

const MOST_REOPENINGS: usize = 3;

/// A stored session, whether this turn sent it or another did.
pub struct Following {
    pub context: TurnContext,
    pub session: StoredSession,
    /// A session outlives its tab, so one is found or opened whenever the page has to be read.
    pub tab: Option<OwnTab>,
    pub options: FollowOptions,
    /// For a session that this turn recorded: its conversation until then, if it had one.
    pub conversation_before: Option<Conversation>,
    /// The session is complete, and its answer is to be collected once more for the files that it lacks.
    pub is_fetching_again: bool,
    healer: Healer,
}

impl Following {
    pub fn new(context: &TurnContext, session: Session, options: FollowOptions) -> Self {
        let session = StoredSession::new(&context.store, &context.caller, session);
        Self {
            context: context.clone(),
            session,
            tab: None,
            options,
            conversation_before: None,
            is_fetching_again: false,
            healer: Healer::default(),
        }
    }

    pub async fn follow(&mut self, until: Until) -> Result<()> {
        let (mut watch, mut reopenings) = (Watch::new(until, self.options.grace, Instant::now()), 0);
        let mut refresh_at = Instant::now();
        loop {
            // Another turn may be sending, stopping or collecting this session.
            if self.session.status != Status::Polling || Instant::now() >= refresh_at {
                self.session.refresh().await?;
                refresh_at = Instant::now() + REFRESH_INTERVAL;
            }
            if let Some(outcome) = self.session.outcome().filter(|_| !self.is_fetching_again) {
                return outcome;
            }
            let next = match self.session.status {
                Status::Sending if !self.is_sender() => Next::Wait(POLL_INTERVAL),
                Status::Polling if until == Until::OnPage && self.tab.is_none() => Next::Done,
                _ => match self.poll_page(&mut watch).await {
                    Err(cause) if self.is_cured_by_new_tab(&cause) => Next::Reopen(OldTab::Close, cause),
                    next => next?,
                },
            };
            match next {
                Next::Wait(wait) => sleep(wait.min(POLL_INTERVAL)).await,
                Next::Done => return Ok(()),
                Next::Reopen(_, cause) if reopenings == MOST_REOPENINGS => return Err(cause),
                Next::Reopen(old_tab, cause) => {
                    self.context.caller.note(format!("takes a new tab: {}", cause.summary()));
                    reopenings += 1;
                    match (self.tab.take(), old_tab) {
                        (Some(tab), OldTab::Close) => tab.close().await?,
                        (Some(tab), OldTab::LeaveToPerson) => tab.leave_to_person().await?,
                        (None, _) => {}
                    }
                }
            }
        }
    }

    /// Reads the page once, and does what the watch makes of it.
    async fn poll_page(&mut self, watch: &mut Watch) -> Result<Next> {
        let Self { context, session, tab, options, conversation_before, is_fetching_again, healer } = self;
        let tab = match tab {
            Some(tab) => tab,
            None => {
                let tab = attach(context, session, tab).await?;
                watch.restart(Instant::now());
                *healer = Healer::default();
                tab
            }
        };
        let page = &tab.page.clone();
        let observed = interstitial::observe(page, page.turn_state(&TurnKey::of(session))).await?;
        let layout = observed.facts.as_ref().map_or(page.any_layout(), |state| page.layout(state.signals.layout));
        let is_marker_new = session.patch.as_ref().is_some_and(|patch| patch.mends(Part::Finished));
        let rules = Behaviour { is_marker_new, ..layout.behaviour.clone() };
        let poll = Poll {
            session,
            profile: &context.profile,
            rules: &rules,
            verdict: &observed.verdict,
            url: &observed.url,
            is_tab_new: tab.state == LoadState::Loaded,
            stream: witness::stream_ending(tab),
            now: Instant::now(),
            wall_clock: store::now(),
        };
        if let Some(news) = watch.news(&poll, layout, observed.facts.as_ref()) {
            context.caller.note(news);
        }
        let Some(state) = &observed.facts else { return watch.without_facts(&poll) };
        let Transition { events, step } = match watch.transition(&poll, state) {
            Some(transition) => transition,
            None => find_prompt::run(&context.store, page, watch, &poll, state).await?,
        };
        session.apply_seen(&tab.token, events).await?;
        if state.found && !matches!(step, Step::Collect) {
            context.caller.report(if state.chars == 0 {
                Progress::Thinking
            } else {
                Progress::Writing { chars: state.chars, newest_text: state.newest_text.clone() }
            });
        }
        let look = Look { session, tab, state, verdict: &observed.verdict, until: watch.until };
        match healer.review(step, look).await? {
            Step::Next(next) => Ok(next),
            Step::Collect => {
                context.caller.note("takes the answer as ended".into());
                if let Some(documents) = documents::gather(session, page, state, &observed.verdict, watch.until).await?
                {
                    collect::collect(session, tab, state, documents, Witnesses::of(*options)).await?;
                    *is_fetching_again = false;
                }
                Ok(Next::AT_ONCE)
            }
            Step::CheckStream => match witness::check_stream(tab, &page.drawn_answer(&TurnKey::of(session)).await?) {
                StreamEnding::Open | StreamEnding::Broken => Err(session.end_failed(doubt::stream_cut()).await?),
                StreamEnding::Ended | StreamEnding::Unknown => Ok(Next::AT_ONCE),
            },
            Step::Fail(error) => Err(error),
            Step::PartMissing(part, error) => Err(locate::with_candidates(page, part, error).await),
            Step::EndFailed(error) => Err(session.end_failed(error).await?),
            Step::EndStopped => session.end_stopped().await.and(Err(stored::stopped())),
            Step::Refused(typed, error) => {
                drop(Draft::new(context, page, typed));
                record_unsent(session, conversation_before.take()).await.and(Err(error))
            }
        }
    }

    /// A tab can close or crash during any call. A crashed one is kept if its chat has no other known address.
    fn is_cured_by_new_tab(&self, error: &Error) -> bool {
        error.code == Code::NoTab || (error.cause == Some(Cause::Crashed) && self.session.chat.url.is_some())
    }

    fn is_sender(&self) -> bool {
        self.session.owner == self.context.lease_id()
    }

    /// Gives the session as `result` has left it, or the completed error.
    pub async fn finish(mut self, result: Result<()>) -> Result<Session> {
        if let Err(error) = result {
            return Err(self.fail(error).await);
        }
        if let Err(unstored) = self.remove_tool_if_due().await.and(self.keep_patch().await) {
            self.context.caller.warn(Warning::from(&unstored));
        }
        self.context.caller.warn_all(self.session.warnings.clone());
        Ok(self.session.clone())
    }

    /// Puts what a complete turn has mended into the user's profile, and says so.
    async fn keep_patch(&mut self) -> Result<()> {
        let Some(patch) = self.session.patch.clone().filter(|_| self.session.status == Status::Complete) else {
            return Ok(());
        };
        let (context, mended) = (&self.context, patch.mended());
        if !mended.is_empty() {
            let healed = edit::apply(&context.home, &context.profile, &patch.edits)?;
            let rest = healed.unproven_notice().map(|notice| format!(" {notice}")).unwrap_or_default();
            let message = format!("The page has changed, and this turn mended {}.{rest}", mended.join(", "));
            self.session.warn(WarningCode::Healed.because(message)).await?;
        }
        patch.save(&context.home, &context.profile.name).await?;
        self.session.apply([Event::Patched(None)]).await
    }

    pub async fn fail(mut self, error: Error) -> Error {
        if let Some(tab) = &self.tab {
            failure::record_gate(tab, &error).await;
        }
        if let Err(unstored) = self.stop_following().await.and(self.remove_tool_if_due().await) {
            self.context.caller.warn(Warning::from(&unstored));
        }
        // After a timeout, the next poll deals with it.
        if self.session.seen.tool_left_on.is_some() && error.code != Code::Timeout {
            self.context.caller.warn_all(self.session.asked.tool.map(tools::left_on));
        }
        failure::with_session(&mut self.session, self.tab.as_ref().map(|tab| &tab.page), error).await
    }

    async fn stop_following(&mut self) -> Result<()> {
        // A write that the deadline cut short may have gone through all the same.
        self.session.refresh().await?;
        if !self.is_sender() || self.session.status != Status::Sending {
            return Ok(());
        }

        self.session.apply([Event::SenderLeft]).await
    }

    /// Like [`Self::fail`], when it is certain that Send was not clicked.
    pub async fn fail_unsent(mut self, error: Error) -> Error {
        let recorded = record_unsent(&mut self.session, self.conversation_before.take()).await;
        self.fail(recorded.err().unwrap_or(error)).await
    }
}

/// Fills `slot` with the session's tab, or with a new one on its chat.
async fn attach<'a>(
    context: &TurnContext,
    session: &mut StoredSession,
    slot: &'a mut Option<OwnTab>,
) -> Result<&'a mut OwnTab> {
    let tab = match (OwnTab::resume(context, &ChatLocation::of(session), Purpose::Read).await?, &session.chat.url) {
        (Some(tab), _) => slot.insert(tab),
        (None, Some(url)) => slot.insert(OwnTab::open(context, url, session.chat.chrome_profile.as_ref()).await?),
        (None, None) => {
            let why = "The session's tab is gone and its chat has no known address";
            // The session stays open, so that running the command again joins it and sends nothing.
            return Err(if session.sent == Sent::Yes { Code::ChatMissing } else { Code::Uncertain }
                .because(why)
                .remedy(Remedy::LookBeforeSendingAnew));
        }
    };
    tab.use_patch(session.patch.as_ref())?;
    tab.load_if_blank(session.chat.url.as_deref()).await?;
    if session.chat.tab_id != Some(tab.id()) {
        session.apply([Event::InTab(tab.id())]).await?;
    }
    Ok(tab)
}

async fn record_unsent(session: &mut StoredSession, conversation_before: Option<Conversation>) -> Result<()> {
    session
        .transaction(move |database, session| {
            session.apply(Event::NotSent);
            conversation::take_back_question(database, session, conversation_before.as_ref())
        })
        .await
}
