//! Follows a session's turn on the page until it is there, or until its answer is whole.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep;

use super::Driver;
use super::completion::{self, Progress, Quiet, Reading};
use super::identity;
use super::look::{Look, StopPress};
use super::objection::{self, Objection};
use super::ready::{chat_is_gone, says_chat_is_missing};
use super::typing::PageDraft;
use crate::error::{Code, Error, Result, Sent, Warning};
use crate::interstitial::{self, Judged, Kind, Settled, Verdict};
use crate::page::facts::Activity;
use crate::part::Part;
use crate::profile::Behaviour;
use crate::store::{self, Failure, Session, Status};

pub(super) const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const URL_TIMEOUT: Duration = Duration::from_secs(5);
const REOPENINGS: usize = 3;
/// The most quiet time that one drawn frame is good for.
const FRAME_WORTH: Duration = Duration::from_millis(200);
/// Long enough for a frame to be drawn.
const SHORTEST_WAIT: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// The turn is on the page and its lasting URL is known, or has been waited for.
    OnPage,
    /// The answer is being written, or has ended.
    Streaming,
    Answered,
}

/// What one wait remembers between looks.
pub(super) struct Watch {
    /// Since when the turn has been on the page, or has been missing from a page that is ready.
    pub since: Instant,
    pub found: bool,
    pub blocked_since: Option<Instant>,
    pub last: Option<(String, Activity)>,
    changed_at: Instant,
    /// How much of the time since then the page was drawing.
    drawn: Duration,
    looked_at: Instant,
    /// The ids of the user turns on the page, and since when they have been these.
    pub user_turns: (Vec<String>, Instant),
    /// The text that an objection was raised against, and since when.
    objected: Option<(String, Instant)>,
    reopenings: usize,
}

pub(super) enum Step {
    Again(Duration),
    Done,
    /// The tab is of no more use. It is closed if it is dead, and left alone if the person has taken it.
    Reopen {
        close: bool,
        cause: Error,
    },
}

impl Driver {
    pub async fn follow(&mut self, until: Until) -> Result<()> {
        let now = Instant::now();
        let mut watch = Watch {
            since: now,
            found: false,
            blocked_since: None,
            last: None,
            changed_at: now,
            drawn: Duration::ZERO,
            looked_at: now,
            user_turns: (Vec::new(), now),
            objected: None,
            reopenings: 0,
        };
        loop {
            self.progress.tick();
            // Another process may be sending, stopping or collecting this session.
            let session = self.store.session(&self.current()?.id)?;
            self.session = Some(session.clone());
            let is_theirs = session.status == Status::Sending && session.owner != self.store.owner_id();
            let step = match session.status {
                Status::Complete => return Ok(()),
                Status::Stopped | Status::Failed => return Err(ending_of(&session)),
                _ if is_theirs => Step::Again(LOOK_INTERVAL),
                Status::Polling if until == Until::OnPage && self.seat.is_none() => return Ok(()),
                _ => match self.step(&session, until, &mut watch).await {
                    Err(cause) if cause.code == Code::NoTab => Step::Reopen { close: true, cause },
                    step => step?,
                },
            };
            match step {
                Step::Again(wait) => sleep(wait.min(LOOK_INTERVAL)).await,
                Step::Done => return Ok(()),
                Step::Reopen { cause, .. } if watch.reopenings == REOPENINGS => return Err(cause),
                Step::Reopen { close, .. } => {
                    self.leave_seat(close).await?;
                    (watch.reopenings, watch.since, watch.last) = (watch.reopenings + 1, Instant::now(), None);
                }
            }
        }
    }

    async fn take_seat(&mut self, session: &Session) -> Result<()> {
        if !self.resume_seat(session.tab_id.as_deref(), session.conversation_url.as_deref(), false).await? {
            let Some(url) = &session.conversation_url else {
                let why = "The session's tab is gone and its chat has no known address; look for it on the site before sending it anew with --again.";
                // The session stays open, so that running the command again joins it and sends nothing.
                return Err(if session.sent == Sent::Yes { Code::ChatMissing } else { Code::Uncertain }.because(why));
            };
            self.open_seat(url).await?;
        }
        let tab_id = Some(self.page()?.tab.id.clone());
        if tab_id != session.tab_id { self.update(|session| session.tab_id = tab_id) } else { Ok(()) }
    }

    pub(super) fn key(&self) -> Result<Value> {
        self.current()
            .map(|session| json!({ "sessionId": session.id, "turnId": session.turn_id, "answerId": session.answer_id }))
    }

    async fn step(&mut self, session: &Session, until: Until, watch: &mut Watch) -> Result<Step> {
        if self.seat.is_none() {
            self.take_seat(session).await?;
            watch.since = Instant::now();
        }
        let key = self.key()?;
        let Judged { verdict, facts, url } =
            interstitial::observe(self.page()?, "look", key, |look: &Look| &look.signals).await?;
        let chat = session.conversation_url.as_deref().and_then(|url| self.profile.chat_id(url));
        let can_reopen = session.conversation_url.is_some();
        let Some(mut look) = facts.filter(|_| verdict.kind != Kind::NetworkError) else {
            let is_dead = matches!(verdict.kind, Kind::Crashed | Kind::NetworkError | Kind::Unresponsive);
            return if is_dead && can_reopen {
                // What is dead in it may be a page of the person's.
                let close = !url.starts_with("http") || self.profile.chat_id(&url) == chat;
                Ok(Step::Reopen { close, cause: verdict.to_error() })
            } else {
                self.bear(&verdict, watch)
            };
        };
        if says_chat_is_missing(&self.profile, &verdict) {
            return Err(chat_is_gone(&look.signals, &verdict));
        }
        if session.turn_id.as_deref().is_some_and(identity::is_made_from_text) {
            look.found &= if chat.is_some() { self.profile.chat_id(&url) == chat } else { look.was_clicked_here };
        }
        let is_gate = self.profile.place(&url).is_gate();
        if chat.is_some() && !look.found && !is_gate && url.starts_with("http") && self.profile.chat_id(&url) != chat {
            // A tab that we have just opened was moved by the site; any other, by the person.
            let is_new = self.seat.as_ref().is_some_and(|seat| seat.is_new) && !watch.found;
            let cause = chat_is_gone(&look.signals, &verdict);
            return if is_new { Err(cause) } else { Ok(Step::Reopen { close: false, cause }) };
        }
        let rules = self.page()?.layout(look.signals.layout).behaviour.clone();
        if !look.found {
            return self.search(session, &look, &verdict, &rules, watch).await;
        }
        if !std::mem::replace(&mut watch.found, true) {
            watch.since = Instant::now();
        }
        if session.is_stop_pressed {
            look.stop_press = Some(StopPress::Writing);
        } else if look.was_stopped(&rules) {
            self.update(|session| session.is_stop_pressed = true)?;
        }
        self.note_sighting(&look, &url, &rules)?;
        self.note_page_warnings(&look.signals)?;
        let is_working = look.is_working(&rules);
        if !verdict.kind.shows_the_chat() {
            watch.last = None;
            return self.meet(&verdict, verdict.in_turn && !is_working, watch);
        }
        watch.blocked_since = None;
        if until == Until::Streaming && look.signals.activity.stop && (is_working || look.signals.activity.typing) {
            return Ok(Step::Done);
        }
        // What the turn itself says comes first: a banner with the same words must not hide it.
        let of_turn = self.verdict_on(&look.signals.of_turn_only())?;
        let verdict = if of_turn.in_turn { of_turn } else { verdict };
        let objection = objection::find(&self.profile, &rules, &verdict, &look);
        let is_objected_to = self.hear(objection.filter(|_| !look.was_stopped(&rules)), &look, watch)?;
        match until {
            Until::OnPage if self.current()?.conversation_url.is_some() || watch.since.elapsed() > URL_TIMEOUT => {
                Ok(Step::Done)
            }
            Until::OnPage => Ok(Step::Again(LOOK_INTERVAL / 2)),
            _ if is_objected_to => {
                watch.last = None;
                Ok(Step::Again(LOOK_INTERVAL))
            }
            _ => {
                if verdict.kind == Kind::RateLimited {
                    self.warn_about_turn(Warning::new("limit-notice", "The account has reached a limit."))?;
                }
                self.weigh(&look, &rules, watch).await
            }
        }
    }

    /// Fails once an objection has stood for its time. Until then, says whether there is one.
    fn hear(&mut self, objection: Option<Objection>, look: &Look, watch: &mut Watch) -> Result<bool> {
        let earlier = watch.objected.take().filter(|(signature, _)| *signature == look.signature);
        let Some(Objection { error, wait, is_final }) = objection else { return Ok(false) };
        let (_, since) = watch.objected.insert(earlier.unwrap_or_else(|| (look.signature.clone(), Instant::now())));
        if since.elapsed() < wait {
            return Ok(true);
        }
        Err(if is_final { self.end(Status::Failed, error)? } else { error })
    }

    /// Waits out a verdict that may pass.
    fn bear(&mut self, verdict: &Verdict, watch: &mut Watch) -> Result<Step> {
        let since = *watch.blocked_since.get_or_insert_with(Instant::now);
        watch.since = Instant::now();
        if verdict.settled == Settled::Yes || since.elapsed() > self.grace {
            Err(verdict.to_error())
        } else {
            Ok(Step::Again(LOOK_INTERVAL))
        }
    }

    /// `is_final` when no answer can come any more. Otherwise the session stays open for a later `poll`.
    pub(super) fn meet(&mut self, verdict: &Verdict, is_final: bool, watch: &mut Watch) -> Result<Step> {
        let error = match verdict.kind {
            Kind::ErrorBanner => objection::site_error(verdict),
            Kind::RateLimited | Kind::LoginRequired => verdict.to_error(),
            _ => return self.bear(verdict, watch),
        };
        Err(if is_final { self.end(Status::Failed, error)? } else { error })
    }

    /// Closes the session, unless another process has done so first.
    pub(super) fn end(&mut self, status: Status, error: Error) -> Result<Error> {
        self.update(|session| {
            if session.status.is_open() {
                let failure = (status == Status::Failed).then(|| Failure::of(&error, None));
                (session.status, session.failure) = (status, failure);
            }
        })?;
        Ok(if self.current()?.status == Status::Stopped { ending_of(self.current()?) } else { error })
    }

    fn note_sighting(&mut self, look: &Look, url: &str, rules: &Behaviour) -> Result<()> {
        let session = self.current()?;
        let lasting = self.profile.lasting_url(url).filter(|_| session.conversation_url.is_none());
        let shows_an_end = look.signals.activity.finished && !look.is_working(rules);
        let is_end_seen = shows_an_end
            && (session.is_end_seen || (look.was_clicked_here && !look.has_left_chat) || look.was_seen_writing);
        let is_news = session.status != Status::Polling
            || session.is_end_seen != is_end_seen
            || lasting.is_some()
            || (session.answer_id.is_none() && look.answer_id.is_some());
        if !is_news {
            return Ok(());
        }
        self.session = Some(self.store.atomically(|| {
            lasting.as_ref().map_or(Ok(()), |url| self.note_tab_url(url))?;
            self.store.update(&session.id, |session| {
                if session.status.is_open() {
                    (session.status, session.failure) = (Status::Polling, None);
                }
                (session.sent, session.is_end_seen) = (Sent::Yes, is_end_seen);
                session.conversation_url = session.conversation_url.take().or(lasting);
                session.answer_id = session.answer_id.take().or(look.answer_id.clone());
                session.composer_after = look.draft.as_ref().map(PageDraft::summary);
            })
        })?);
        Ok(())
    }

    async fn weigh(&mut self, look: &Look, rules: &Behaviour, watch: &mut Watch) -> Result<Step> {
        let cancelled = look.signals.activity.cancelled || look.was_stopped(rules);
        let state = (look.signature.clone(), Activity { cancelled, ..look.signals.activity.clone() });
        let since_last_look = std::mem::replace(&mut watch.looked_at, Instant::now()).elapsed();
        if watch.last.as_ref() == Some(&state) {
            watch.drawn += if look.has_drawn { since_last_look.min(FRAME_WORTH) } else { Duration::ZERO };
        } else {
            (watch.last, watch.changed_at, watch.drawn) = (Some(state.clone()), Instant::now(), Duration::ZERO);
        }
        let reading = Reading {
            activity: state.1,
            chars: look.chars,
            stray_text: look.stray_text,
            has_content_elsewhere: look.has_content_elsewhere,
            was_seen_writing: look.was_seen_writing,
        };
        let judge = |unchanged| completion::judge(&reading, Quiet { unchanged, drawn: watch.drawn }, rules);
        let mut progress = judge(watch.changed_at.elapsed());
        // Short polls must add up to the stall limit too, so its start is stored.
        match &self.current()?.stalled {
            Some((signature, since)) if progress == Progress::Unmarked && *signature == look.signature => {
                progress = judge(store::now().duration_since(*since).unsigned_abs());
            }
            _ if progress == Progress::Unmarked && watch.changed_at.elapsed() > 5 * LOOK_INTERVAL => {
                self.update(|session| session.stalled = Some((look.signature.clone(), store::now())))?;
            }
            Some(_) if progress == Progress::Streaming => self.update(|session| session.stalled = None)?,
            _ => {}
        }
        self.progress.set_message(if look.chars == 0 {
            "thinking".into()
        } else {
            format!("writing, {} characters", look.chars)
        });
        match progress {
            Progress::Streaming | Progress::Unmarked => Ok(Step::Again(LOOK_INTERVAL)),
            Progress::Settling(left) => Ok(Step::Again(left.max(SHORTEST_WAIT))),
            Progress::NotDrawing => Err(Code::TurnFailed
                .because(
                    "Chrome does not draw the tab, so the answer may be unfinished: show its window, then poll again",
                )
                .hint("ask-user")
                .evidence(json!({ "reason": "not-drawing" }))),
            Progress::Cancelled if look.was_stopped(rules) => Err(self.end(Status::Stopped, stopped())?),
            Progress::Cancelled => {
                Err(self.end(Status::Failed, Code::TurnFailed.because("The answer was cut off on the page"))?)
            }
            Progress::Lost(Part::Finished) => {
                Err(self.missing(Part::Finished, "The answer is neither marked as streaming nor as finished").await)
            }
            Progress::Lost(part) => match self.current()?.failure.clone() {
                // The notice that an earlier wait met was about this turn after all.
                Some(notice) if notice.evidence["reason"] == objection::RECONNECTING => Err(notice.to_error()),
                Some(notice) if notice.evidence["kind"].is_string() && !look.stray_text => {
                    let error = notice.to_error();
                    Err(self.end(
                        Status::Failed,
                        if notice.code == Code::TurnFailed { error.hint("send-again") } else { error },
                    )?)
                }
                _ => Err(self.missing(part, "No answer to the prompt was found").await),
            },
            Progress::Complete => {
                objection::doubt(&self.profile, look).map_or(Ok(()), |warning| self.warn_about_turn(warning))?;
                if look.stop_press.is_some() {
                    let message = "Stop was pressed after the last message had ended, so a further one may be missing.";
                    self.warn_about_turn(Warning::new("stop-pressed", message))?;
                }
                self.collect(look).await.map(|()| Step::Again(Duration::ZERO))
            }
        }
    }
}

fn stopped() -> Error {
    Code::TurnFailed.because("The answer was stopped before its end").evidence(json!({ "reason": "stopped" }))
}

/// Why a session that has ended has no answer.
fn ending_of(session: &Session) -> Error {
    match (&session.failure, session.status) {
        (_, Status::Stopped) => stopped(),
        (Some(failure), _) => failure.to_error(),
        (None, _) => Code::TurnFailed.because("The turn failed"),
    }
}
