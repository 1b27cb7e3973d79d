//! Notices that the profile has lost a part of the turn, and holds the wait until `proof.rs` has mended it or given up.
//!
//! | The profile misses | Until the page is at rest | Then |
//! |---|---|---|
//! | The prompt | It is found by its text, and read with a provisional selector | The whole turn is proved |
//! | The answer or its ending | The wait goes on as usual | The same |
//! | Stop, Copy or the stream | The same | They are mended if they can be, and the turn does without otherwise |

use std::time::Duration;

use tokio::time::Instant;

use super::proof::{self, Proof, Turn};
use super::step::{Next, Step};
use crate::base::error::{Error, Result, Sent};
use crate::base::part::Part;
use crate::base::timing::{ADDRESS_TIMEOUT, HEAL_INTERVAL, HEAL_QUIET, LOSS_DELAY, POLL_INTERVAL, REFUSAL_QUIET};
use crate::interstitial::{Kind, Verdict};
use crate::locate;
use crate::page::experiment::{Appearance, Recorded};
use crate::page::turn::{TurnKey, TurnState};
use crate::profile::FinishedBy;
use crate::store::{Event, Text};
use crate::turn::context::Healing;
use crate::turn::controls::composer::reads_as;
use crate::turn::identity::echoes;
use crate::turn::tabs::OwnTab;
use crate::turn::{StoredSession, Until};

const WAIT: Step = Step::Next(Next::Wait(POLL_INTERVAL));
const LOOK_AGAIN: Step = Step::Next(Next::AT_ONCE);

/// What one tab's healing remembers between polls.
#[derive(Default)]
pub struct Healer {
    lost_since: Option<Instant>,
    /// The tab finds the prompt by selectors that were written before the answer was whole.
    is_provisional: bool,
    next_prompt_search: Option<Instant>,
    /// The page has been studied as it was at this time of its recording.
    studied_at: Option<u64>,
    /// Why that gave no proof, although the turn has ended.
    unclear: Option<Error>,
    is_proved: bool,
    has_seen_unknown_stop: bool,
    has_checked_witnesses: bool,
}

/// The circumstances of one poll.
pub struct Look<'a> {
    pub session: &'a mut StoredSession,
    pub tab: &'a mut OwnTab,
    pub state: &'a TurnState,
    pub verdict: &'a Verdict,
    pub until: Until,
}

impl Healer {
    /// Gives the step to take in place of `step`, which the watch has decided on.
    pub async fn review(&mut self, step: Step, mut look: Look<'_>) -> Result<Step> {
        let Look { state, tab, session, .. } = &look;
        let is_collecting = matches!(step, Step::Collect);
        if tab.context.healing != Healing::On || !session.status.is_open() || matches!(step, Step::Refused(..)) {
            return Ok(step);
        }
        self.has_seen_unknown_stop |= state.has_unknown_stop;
        let (activity, rules) = (&state.signals.activity, &tab.page.layout(state.signals.layout).behaviour);
        self.is_proved |= session.patch.as_ref().is_some_and(|patch| patch.is_proved);
        // A redesign may leave an old sign of writing in place that no longer lasts as long as the answer.
        let has_unproved_sign = tab.draft.is_changed() && rules.finished_by == FinishedBy::SignEnd && !self.is_proved;
        let needs_proof = self.is_provisional || has_unproved_sign;
        let is_lost = !state.found || (!state.is_working(rules) && (!activity.finished || state.chars == 0));
        let is_worth_study = tab.draft.is_changed() || (is_collecting && self.has_seen_unknown_stop);
        self.lost_since = is_lost.then(|| self.lost_since.unwrap_or_else(Instant::now));
        let has_lasted = self.lost_since.is_some_and(|since| since.elapsed() > LOSS_DELAY);
        // The recording knows our prompt by its text alone, so it cannot tell a later one from it.
        let is_at_our_click =
            state.click.as_ref().is_some_and(|click| click.is_ours && !click.has_left && click.arrivals.len() <= 1);

        let is_due = !self.is_proved && (has_lasted || is_worth_study) && is_at_our_click;
        let recorded = if is_due { tab.page.turn_progress(&session.id).await?.recorded } else { None };
        let Some(recorded) = recorded.filter(|recorded| recorded.has_prompt) else {
            return match step {
                Step::Collect if self.is_provisional => Ok(self.failure(Part::ResponseFeed)),
                Step::Collect if has_unproved_sign && !is_at_our_click => Ok(self.failure(Part::Finished)),
                Step::Collect => self.mend_witnesses(look).await,
                step => Ok(step),
            };
        };
        let prompt = tab.context.store.text(&session.id, Text::Prompt).await?.unwrap_or_default();
        if state.draft.as_ref().is_some_and(|draft| reads_as(&draft.text, &prompt)) && !state.found {
            return Ok(step);
        }
        if let Some(order) = recorded.feed_order.as_ref().filter(|_| !self.is_provisional && !state.found) {
            look.tab.mender().map_or(Ok(()), |mut mender| mender.feed_order(order))?;
            return look.session.apply([Event::Patched(look.tab.patch())]).await.map(|()| LOOK_AGAIN);
        }
        let is_prompt_lost = !look.state.found && (!recorded.is_prompt_known || self.is_provisional);
        if is_prompt_lost && let Some(step) = self.find_prompt(&mut look, &recorded, &prompt).await? {
            return Ok(step);
        }
        if look.until == Until::OnPage || (look.verdict.kind != Kind::None && !is_collecting) {
            return Ok(step);
        }

        let quiet = Duration::from_millis(recorded.quiet_ms);
        let is_writing = recorded.state == Appearance::ShowsStop || (recorded.state == Appearance::Busy && needs_proof);
        let is_at_rest = !is_writing && (quiet >= HEAL_QUIET || is_collecting);
        if is_at_rest && self.studied_at != Some(recorded.changed_at) {
            let is_redesigned = is_prompt_lost || look.tab.draft.is_changed();
            let turn = Turn { session: look.session, prompt: &prompt, quiet, is_redesigned };
            if let Some((healed, turn_id)) = self.study(&turn, look.tab, &recorded).await? {
                return self.take(look, healed, turn_id).await.map(|()| LOOK_AGAIN);
            }
        }
        let stall = look.tab.page.any_layout().behaviour.stall;
        let is_unclear = self.unclear.is_some() && self.studied_at == Some(recorded.changed_at);
        let has_ended = is_unclear && recorded.state == Appearance::Ended && quiet >= REFUSAL_QUIET;
        let has_stalled = quiet >= stall && recorded.state != Appearance::ShowsStop;
        Ok(match step {
            Step::Collect if !needs_proof => return self.mend_witnesses(look).await,
            _ if (is_prompt_lost || needs_proof) && has_ended => self.failure(Part::AnswerBody),
            Step::Collect if has_stalled => self.failure(Part::Finished),
            Step::Collect => WAIT,
            _ if is_prompt_lost && has_stalled => self.failure(Part::ResponseFeed),
            _ if is_prompt_lost => WAIT,
            step => step,
        })
    }

    /// Gives the mended tab and the turn's id, or else remembers why the page as it is now proves nothing.
    async fn study(&mut self, turn: &Turn<'_>, tab: &OwnTab, recorded: &Recorded) -> Result<Option<(OwnTab, String)>> {
        let (note, unclear) = match turn.prove(tab).await? {
            Proof::Found(healed, turn_id) => return Ok(Some((*healed, turn_id))),
            Proof::TooEarly => return Ok(None),
            Proof::NotEnded(why) => (format!("does not heal yet: {why}"), None),
            Proof::Unclear(error) => (format!("does not heal: {}", error.evidence["reason"]), Some(error)),
        };
        turn.session.caller.note(note);
        (self.studied_at, self.unclear) = (Some(recorded.changed_at), unclear);
        Ok(None)
    }

    /// The step for a turn that could not be proved. `part` is what it lacks if the study has named none.
    fn failure(&mut self, part: Part) -> Step {
        let unclear = self.unclear.take();
        let part = unclear.as_ref().and_then(|error| error.broken.as_ref()).map_or(part, |broken| broken.part);
        let why = match unclear.as_ref().and_then(|error| error.evidence["reason"].as_str()) {
            Some(why) => why,
            None if part == Part::Finished => "nothing proves that the answer has ended",
            None => "no answer to the prompt was found",
        };
        Step::PartMissing(
            part,
            locate::not_found(part, &format!("The page has changed, and could not be healed: {why}")),
        )
    }

    /// Stores that the prompt is on the page, and lets the watch find it as soon as something follows it.
    async fn find_prompt(&mut self, look: &mut Look<'_>, recorded: &Recorded, prompt: &str) -> Result<Option<Step>> {
        let Look { session, tab, state, until, .. } = look;
        let profile = tab.page.profile.clone();
        let seen =
            (session.sent != Sent::Yes).then_some(Event::Seen { answer_id: None, is_end_seen: false, composer: None });
        let is_unplaced = session.chat.url.is_none() && !session.asked.is_temporary;
        let address = profile.lasting_url(&state.signals.url).filter(|_| is_unplaced).map(Event::Address);
        session.apply_seen(&tab.token, seen.into_iter().chain(address).collect()).await?;
        if *until == Until::OnPage {
            let has_waited = self.lost_since.is_some_and(|since| since.elapsed() > ADDRESS_TIMEOUT);
            let awaits_address = is_unplaced && profile.has_chat_addresses() && !has_waited;
            return Ok(Some(if awaits_address { WAIT } else { Step::Next(Next::Done) }));
        }
        if recorded.letters == 0 || self.next_prompt_search.is_some_and(|next| Instant::now() < next) {
            return Ok(None);
        }
        self.next_prompt_search = Some(Instant::now() + HEAL_INTERVAL);
        let mut trial = tab.clone();
        trial.use_patch(session.patch.as_ref())?;
        let Some(mut mender) = trial.mender() else { return Ok(None) };
        // The prompt may be found although the text after it is not clear yet.
        match mender.turns_and_text(std::slice::from_ref(&session.id), Some(0)).await {
            Err(error) if error.broken.is_none() => return Err(error),
            _ => {}
        }
        let turn = trial.page.recorded_turn(&session.id).await?;
        let Some(turn) = turn.filter(|turn| echoes(&turn.lines, prompt)) else { return Ok(None) };
        (**tab, self.is_provisional) = (trial, true);
        session.caller.note("finds the prompt by its text".into());
        session.apply([Event::TurnId(turn.id)]).await.map(|()| Some(LOOK_AGAIN))
    }

    async fn take(&mut self, look: Look<'_>, healed: OwnTab, turn_id: String) -> Result<()> {
        (self.is_proved, self.is_provisional, self.has_checked_witnesses) = (true, false, true);
        healed.page.end_recording().await?;
        let renamed = (look.session.chat.turn_id.as_ref() != Some(&turn_id)).then_some(Event::TurnId(turn_id));
        adopt(look, healed, renamed).await
    }

    /// Finds Copy or the stream anew if the turn lacks them, and thinking that no earlier turn has shown.
    async fn mend_witnesses(&mut self, look: Look<'_>) -> Result<Step> {
        if std::mem::replace(&mut self.has_checked_witnesses, true) {
            return Ok(Step::Collect);
        }
        let (page, key) = (&look.tab.page, TurnKey::of(look.session));
        let layout = page.layout(look.state.signals.layout);
        let lacks_copy =
            look.state.lacks_copy && layout.supports(Part::CopyFallback) && !layout.behaviour.copy_on_hover;
        let heard =
            look.tab.listener.as_ref().and_then(|listener| listener.with_tracks(|tracks| tracks.text().is_some()));
        let has_own_body = !page.profile.own_selectors(Part::AnswerBody).is_empty();
        let lead = if has_own_body { page.lead_selectors(&key).await? } else { Vec::new() };
        if look.state.chars == 0 || (!lacks_copy && heard != Some(false) && lead.is_empty()) {
            return Ok(Step::Collect);
        }
        let mut trial = look.tab.clone();
        if let Some(mut mender) = trial.mender() {
            for selector in lead {
                mender.add(Part::NotText, Some(selector), "stands before the answer, and its witness lacks it")?;
            }
        }
        let answer = trial.page.drawn_answer(&key).await?;
        let is_confirmed = proof::consult(&mut trial, &key, &answer).await?.is_confirmed;
        if !is_confirmed || trial.draft.edits.len() == look.tab.draft.edits.len() {
            return Ok(Step::Collect);
        }
        adopt(look, trial, None).await.map(|()| LOOK_AGAIN)
    }
}

async fn adopt(look: Look<'_>, healed: OwnTab, event: Option<Event>) -> Result<()> {
    let (old_rule, new_rule) = (look.tab.page.profile.stream(), healed.page.profile.stream());
    if let (Some(listener), Some(rule)) = (&healed.listener, new_rule.filter(|_| new_rule != old_rule)) {
        listener.hear_again(rule.clone());
    }
    *look.tab = healed;
    let mut patch = look.tab.patch();
    // The watch had taken the answer as ended, or the recording has shown that.
    patch.iter_mut().for_each(|patch| patch.is_proved = true);
    look.session
        .caller
        .note(format!("heals {}", patch.iter().flat_map(|patch| patch.mended()).collect::<Vec<_>>().join(", ")));
    look.session.apply(event.into_iter().chain([Event::Patched(patch)])).await
}
