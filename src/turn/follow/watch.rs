//! The transition function of a followed turn: from one poll of the page to the next step.
//!
//! It touches no browser, store or clock, so it is tested without any.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::doubt;
use super::ending::{self, AnswerState, Quiet};
use super::objection::{self, Objection};
use super::step::{Next, OldTab, Step, Transition};
use crate::base::error::{Cause, Code, Result};
use crate::base::part::{Part, Tool};
use crate::base::timing::{
    ADDRESS_TIMEOUT, LENGTH_INTERVAL, NOTICE_WAIT, OTHER_CHAT_DELAY, POLL_INTERVAL, QUIET_AFTER_STREAM,
    QUIET_PER_FRAME, SHORTEST_WAIT,
};
use crate::base::warning::WarningCode;
use crate::interstitial::{self, Kind, Settled, TabState, Verdict};
use crate::locate;
use crate::page::activity::Activity;
use crate::page::composer::PageDraft;
use crate::page::turn::TurnState;
use crate::profile::{Behaviour, Layout, Profile};
use crate::store::{Event, Session, Status, StoredFailure};
use crate::stream::StreamEnding;
use crate::turn::reason::{Reason, chat_is_gone};
use crate::turn::{Until, identity};

/// The circumstances of one poll.
#[derive(Clone, Copy)]
pub struct Poll<'a> {
    pub session: &'a Session,
    pub profile: &'a Profile,
    pub rules: &'a Behaviour,
    pub verdict: &'a Verdict,
    pub url: &'a str,
    /// We loaded this tab's page ourselves.
    pub is_tab_new: bool,
    pub stream: StreamEnding,
    pub now: Instant,
    pub wall_clock: Timestamp,
}

/// What one wait remembers between polls.
pub struct Watch {
    pub until: Until,
    grace: Duration,
    /// Whether the last poll found our turn.
    pub is_found: bool,
    /// Since when the turn has been on the page, or has been missing from a page that is ready.
    pub since: Instant,
    pub blocked_since: Option<Instant>,
    /// The tab has been somewhere other than our chat since then.
    moved_since: Option<Instant>,
    /// The ids of the user turns on the page, and since when they have been these.
    pub user_turns: (Vec<String>, Instant),
    unchanged: Option<Unchanged>,
    /// The session has already been told of this address of its chat.
    address: Option<String>,
    /// The signature of the text that an objection stands against, and since when.
    objected: Option<(String, Instant)>,
    /// The length of the answer at the last poll that saw it unfinished, and when one was last stored.
    unfinished: Option<(usize, Instant)>,
    /// The timeline already has this line.
    last_news: String,
}

/// A text and markers that have stayed the same.
struct Unchanged {
    signature: String,
    activity: Activity,
    since: Instant,
    polled_at: Instant,
    /// The page was drawing for this much of that time.
    drawn: Duration,
}

impl Watch {
    pub fn new(until: Until, grace: Duration, now: Instant) -> Self {
        Self {
            until,
            grace,
            is_found: false,
            since: now,
            blocked_since: None,
            moved_since: None,
            user_turns: (Vec::new(), now),
            unchanged: None,
            address: None,
            objected: None,
            unfinished: None,
            last_news: String::new(),
        }
    }

    /// Says what a poll shows, for the timeline, unless the last one showed the same.
    pub fn news(&mut self, poll: &Poll, layout: &Layout, state: Option<&TurnState>) -> Option<String> {
        let line = super::sight::describe(poll.verdict, layout, state, poll.stream);
        (std::mem::replace(&mut self.last_news, line.clone()) != line).then_some(line)
    }

    /// For a new tab, or a turn that has left the page: nothing seen so far counts towards a wait.
    pub fn restart(&mut self, now: Instant) {
        (self.since, self.unchanged, self.moved_since) = (now, None, None);
    }

    /// For a tab that is dead, unresponsive or navigating.
    pub fn without_facts(&mut self, poll: &Poll) -> Result<Next> {
        let is_dead = matches!(poll.verdict.kind, Kind::Crashed | Kind::NetworkError | Kind::Unresponsive);
        let Some(chat_url) = poll.session.chat.url.as_ref().filter(|_| is_dead) else {
            return self.wait_out(poll);
        };
        // If the person has taken the tab to another page, it is theirs even when that page is dead.
        let is_ours = !poll.url.starts_with("http") || poll.profile.is_same_chat(poll.url, chat_url);
        // One that does not answer may be showing the person a dialog, or hold their draft.
        let is_ours = is_ours && poll.verdict.kind != Kind::Unresponsive;
        Ok(Next::Reopen(if is_ours { OldTab::Close } else { OldTab::LeaveToPerson }, poll.verdict.to_error()))
    }

    /// `None` if the page may be the right one but does not show our turn, which `find_prompt.rs` then looks for.
    pub fn transition(&mut self, poll: &Poll, state: &TurnState) -> Option<Transition> {
        let Poll { session, profile, verdict, url, .. } = *poll;
        if verdict.kind == Kind::NetworkError {
            return Some(Step::from(self.without_facts(poll)).into());
        }
        if verdict.is_chat_missing {
            return Some(Step::Fail(chat_is_gone(&state.signals, verdict)).into());
        }
        let chat = session.chat.url.as_deref().and_then(|url| profile.chat_at(url));
        let is_in_chat = if chat.is_some() { profile.chat_at(url) == chat } else { state.was_clicked_here() };
        if state.found && (is_in_chat || !session.chat.turn_id.as_deref().is_some_and(identity::is_made_from_text)) {
            return Some(self.on_found(poll, state));
        }
        let has_moved = chat.is_some() && !is_in_chat && url.starts_with("http") && !profile.place(url).is_gate();
        has_moved.then(|| self.on_moved(poll, state).into())
    }

    /// Tells a site that lacks our chat from a person who has taken the tab elsewhere.
    fn on_moved(&mut self, poll: &Poll, state: &TurnState) -> Step {
        let gone = chat_is_gone(&state.signals, poll.verdict);
        // A site that lacks the chat takes a tab that we have just opened to an empty one.
        let is_at_a_chat = poll.profile.chat_at(poll.url).is_some();
        if !poll.is_tab_new || self.is_found || (is_at_a_chat && state.signals.turns) {
            return Step::Next(Next::Reopen(OldTab::LeaveToPerson, gone));
        }
        let moved_for = poll.now - *self.moved_since.get_or_insert(poll.now);
        if is_at_a_chat && moved_for < OTHER_CHAT_DELAY {
            Step::Next(Next::Wait(POLL_INTERVAL))
        } else {
            Step::Fail(gone)
        }
    }

    fn on_found(&mut self, poll: &Poll, state: &TurnState) -> Transition {
        if !std::mem::replace(&mut self.is_found, true) {
            self.since = poll.now;
        }
        let mut events = sighting(poll, state);
        // The address of a temporary chat is never stored in its session, and would be news at each poll.
        events.retain(
            |event| !matches!(event, Event::Address(url) if self.address.replace(url.clone()).as_ref() == Some(url)),
        );
        events.extend(interstitial::account_warnings(poll.profile, &state.signals).into_iter().map(Event::Warning));
        let mut session = poll.session.clone();
        events.iter().for_each(|event| session.apply(event.clone()));
        let step = self.judge_turn(&Poll { session: &session, ..*poll }, state, &mut events);
        events.extend(self.note_length(poll, state, &step));
        events.retain(|event| !matches!(event, Event::Warning(warning) if poll.session.warnings.contains(warning)));
        Transition { events, step }
    }

    /// Keeps the length of an unfinished answer, by which a later page shows whether it has gone on.
    fn note_length(&mut self, poll: &Poll, state: &TurnState, step: &Step) -> Option<Event> {
        let stored = poll.session.seen.unfinished_letters;
        if !state.was_watched() {
            return None;
        }
        // The one of two rival answers that the person keeps is shorter than both.
        if state.has_rivals || (state.shows_an_end(poll.rules) && self.objected.is_none()) {
            self.unfinished = None;
            return stored.map(|_| Event::Unfinished(None));
        }
        let is_growing = |&(letters, stored_at): &(usize, Instant)| {
            letters != state.letters
                && poll.now - stored_at < LENGTH_INTERVAL
                && matches!(step, Step::Next(Next::Wait(_)))
        };
        let stored_at = self.unfinished.filter(is_growing).map(|(_, stored_at)| stored_at);
        self.unfinished = Some((state.letters, stored_at.unwrap_or(poll.now)));
        (stored_at.is_none() && stored != Some(state.letters)).then_some(Event::Unfinished(Some(state.letters)))
    }

    /// Whether an ending that nobody watched has no more text than was last seen unfinished.
    fn has_not_grown(&self, session: &Session, state: &TurnState) -> bool {
        let unfinished = session.seen.unfinished_letters.max(self.unfinished.map(|(letters, _)| letters));
        !state.was_watched() && state.letters > 0 && unfinished.is_some_and(|letters| state.letters <= letters)
    }

    fn judge_turn(&mut self, poll: &Poll, state: &TurnState, events: &mut Vec<Event>) -> Step {
        let Poll { session, profile, rules, verdict, .. } = *poll;
        let (activity, is_working) = (&state.signals.activity, state.is_working(rules));
        if !verdict.kind.shows_the_chat() {
            self.unchanged = None;
            return match self.on_interstitial(poll) {
                Err(error) if verdict.kind == Kind::LoginRequired && verdict.in_turn && !is_working => {
                    Step::EndFailed(error)
                }
                result => result.into(),
            };
        }
        self.blocked_since = None;
        if self.until == Until::Streaming && activity.stop && (is_working || activity.typing) {
            return Step::Next(Next::Done);
        }
        // What the turn itself says comes first: a banner with the same words must not hide it.
        let of_turn = interstitial::classify(
            profile,
            rules,
            &state.signals.url,
            TabState::Responded(&state.signals.of_turn_only()),
        );
        let verdict = if of_turn.in_turn { &of_turn } else { verdict };
        let objection = objection::find(profile, rules, verdict, state)
            .or_else(|| objection::unknown_ending(profile, rules, state).filter(|_| !is_research(session, state)))
            .filter(|_| !session.seen.is_stop_pressed);
        if verdict.kind == Kind::RateLimited && !verdict.in_turn && state.chars > 0 {
            events.push(Event::Warning(WarningCode::LimitNotice.because("The account has reached a limit.")));
        }
        let is_objected = objection.is_some();
        let answer_state =
            (!is_objected && self.until != Until::OnPage).then(|| self.answer_state(poll, state, events));
        let objection = objection.or_else(|| {
            self.doubt(poll, state)
                .filter(|_| matches!(answer_state, Some(AnswerState::Complete | AnswerState::StreamCut)))
        });
        if let Some(step) = self.fail_if_objection_persists(objection, &state.signature, poll.now) {
            return step;
        }
        if self.until == Until::OnPage {
            let awaits_address =
                session.chat.url.is_none() && profile.has_chat_addresses() && !session.asked.is_temporary;
            let is_done = !awaits_address || poll.now - self.since > ADDRESS_TIMEOUT;
            return Step::Next(if is_done { Next::Done } else { Next::Wait(POLL_INTERVAL / 2) });
        }
        match answer_state.filter(|_| self.objected.is_none()) {
            Some(answer_state) => step_for(answer_state, poll, state, events),
            None => {
                self.unchanged.take_if(|_| is_objected);
                Step::Next(Next::Wait(POLL_INTERVAL))
            }
        }
    }

    /// What speaks against an answer that would otherwise be whole.
    fn doubt(&self, &Poll { session, profile, rules, .. }: &Poll, state: &TurnState) -> Option<Objection> {
        let is_research = is_research(session, state);
        let unseen = || (self.has_not_grown(session, state) && !is_research).then(doubt::end_not_seen);
        let error = doubt::find(profile, rules, state, !is_research && state.chars > 0).or_else(unseen)?;
        Some(Objection { error, wait: NOTICE_WAIT, is_final: true })
    }

    /// Fails on an interstitial, unless it may pass.
    pub fn on_interstitial(&mut self, poll: &Poll) -> Result<Next> {
        match poll.verdict.kind {
            Kind::ErrorBanner => Err(objection::site_error(poll.verdict)),
            Kind::RateLimited | Kind::LoginRequired => Err(poll.verdict.to_error()),
            _ => self.wait_out(poll),
        }
    }

    /// Waits for as long as the grace if the verdict may pass.
    fn wait_out(&mut self, poll: &Poll) -> Result<Next> {
        let blocked_for = poll.now - *self.blocked_since.get_or_insert(poll.now);
        self.since = poll.now;
        if poll.verdict.settled == Settled::Yes || blocked_for > self.grace {
            Err(poll.verdict.to_error())
        } else {
            Ok(Next::Wait(POLL_INTERVAL))
        }
    }

    /// The failure, once an objection has stood for its time against the same text.
    fn fail_if_objection_persists(
        &mut self,
        objection: Option<Objection>,
        signature: &str,
        now: Instant,
    ) -> Option<Step> {
        let earlier = self.objected.take().filter(|(objected, _)| objected == signature);
        let Objection { error, wait, is_final } = objection?;
        if earlier.is_none() {
            tracing::debug!(objection = error.summary(), ?wait, "waiting for it to pass");
        }
        let (_, since) = self.objected.insert(earlier.unwrap_or_else(|| (signature.to_owned(), now)));
        (now - *since >= wait).then(|| if is_final { Step::EndFailed(error) } else { Step::Fail(error) })
    }

    fn quiet_time(&mut self, state: &TurnState, activity: &Activity, now: Instant) -> Quiet {
        let signature = format!("{} {}", state.signature, state.media.as_ref().map_or("", |media| &media.signature));
        let same = self.unchanged.take().filter(|last| last.signature == signature && last.activity == *activity);
        let unchanged = self.unchanged.insert(match same {
            Some(last) if state.has_drawn => {
                Unchanged { drawn: last.drawn + (now - last.polled_at).min(QUIET_PER_FRAME), polled_at: now, ..last }
            }
            Some(last) => Unchanged { polled_at: now, ..last },
            None => {
                Unchanged { signature, activity: activity.clone(), since: now, polled_at: now, drawn: Duration::ZERO }
            }
        });
        Quiet { unchanged: now - unchanged.since, drawn: unchanged.drawn }
    }

    fn answer_state(&mut self, poll: &Poll, state: &TurnState, events: &mut Vec<Event>) -> AnswerState {
        let cancelled = state.signals.activity.cancelled || poll.session.seen.is_stop_pressed;
        let activity = Activity { cancelled, ..state.signals.activity.clone() };
        let quiet = self.quiet_time(state, &activity, poll.now);
        // Where the page shows no ending, its long quiet time stands in for one, unless the stream has given it.
        let is_proved =
            !poll.rules.finished_by.is_drawn() && matches!(poll.stream, StreamEnding::Ended | StreamEnding::Broken);
        let rules = &Behaviour {
            quiet: if is_proved { poll.rules.quiet.min(QUIET_AFTER_STREAM) } else { poll.rules.quiet },
            ..poll.rules.clone()
        };
        let answer_state = ending::judge(state, &activity, quiet, rules);
        // Short polls must add up to the stall limit too, so its start is stored.
        match (&answer_state, &poll.session.seen.stalled) {
            (AnswerState::Unmarked, Some((signature, since))) if *signature == state.signature => {
                let unchanged = poll.wall_clock.duration_since(*since).unsigned_abs();
                return ending::judge(state, &activity, Quiet { unchanged, ..quiet }, poll.rules);
            }
            (AnswerState::Unmarked, _) if quiet.unchanged > 5 * POLL_INTERVAL => {
                events.push(Event::Stalled(Some((state.signature.clone(), poll.wall_clock))));
            }
            (AnswerState::Streaming, Some(_)) => events.push(Event::Stalled(None)),
            _ => {}
        }
        ending::with_stream(answer_state, poll.stream, quiet.unchanged, rules)
    }
}

/// Plans and progress cards look like notices, and `research.rs` judges them instead.
fn is_research(session: &Session, state: &TurnState) -> bool {
    state.is_research || session.asked.tool == Some(Tool::Research)
}

/// What the session does not say yet about a turn that is on the page.
fn sighting(&Poll { session, profile, rules, url, .. }: &Poll, state: &TurnState) -> Vec<Event> {
    let address = profile.lasting_url(url).filter(|_| session.chat.url.is_none());
    let is_end_seen = state.shows_an_end(rules) && (session.seen.is_end_seen || state.was_watched());
    let is_news = session.status != Status::Polling
        || session.seen.is_end_seen != is_end_seen
        || (address.is_some() && !session.asked.is_temporary)
        || (session.chat.answer_id.is_none() && state.answer_id.is_some());
    let seen = || Event::Seen {
        answer_id: state.answer_id.clone(),
        is_end_seen,
        composer: state.draft.as_ref().map(PageDraft::summary),
    };
    let is_newly_stopped = !session.seen.is_stop_pressed && state.was_stopped(rules);
    [is_newly_stopped.then_some(Event::StopPressed), is_news.then(seen), address.map(Event::Address)]
        .into_iter()
        .flatten()
        .collect()
}

fn step_for(answer_state: AnswerState, poll: &Poll, state: &TurnState, events: &mut Vec<Event>) -> Step {
    let missing = |part, message| Step::PartMissing(part, locate::not_found(part, message));
    match answer_state {
        AnswerState::Streaming | AnswerState::Unmarked => Step::Next(Next::Wait(POLL_INTERVAL)),
        AnswerState::Settling(left) => Step::Next(Next::Wait(left.max(SHORTEST_WAIT))),
        AnswerState::NotDrawing => {
            let message = "Chrome does not draw the tab, so the answer may be unfinished: show its window";
            Step::Fail(Reason::NotDrawing.awaits_person(message))
        }
        AnswerState::StreamCut => Step::CheckStream,
        AnswerState::Cancelled if poll.session.seen.is_stop_pressed => Step::EndStopped,
        AnswerState::Cancelled => Step::EndFailed(Code::TurnFailed.because("The answer was cut off on the page")),
        AnswerState::Lost(Part::Finished) => {
            missing(Part::Finished, "The answer is neither marked as streaming nor as finished")
        }
        // With no answer coming, the notice that an earlier wait failed on was about this turn after all.
        AnswerState::Lost(part) => match poll.session.failure.as_ref().map(StoredFailure::to_error) {
            Some(notice) if notice.cause == Some(Cause::Reconnecting) => Step::Fail(notice),
            Some(notice) if notice.cause.is_some_and(Cause::is_notice) && !state.stray_text => {
                Step::EndFailed(if notice.code == Code::TurnFailed { notice.hint("send-again") } else { notice })
            }
            _ => missing(part, "No answer to the prompt was found"),
        },
        AnswerState::Complete => {
            if state.at_stop_press().is_some() {
                let message = "Stop was pressed after the last message had ended, so a further one may be missing.";
                events.push(Event::Warning(WarningCode::StopPressed.because(message)));
            }
            Step::Collect
        }
    }
}

#[cfg(test)]
mod tests;
