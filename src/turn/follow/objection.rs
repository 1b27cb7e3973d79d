//! What speaks against taking the text on the page for the answer: a notice, an offer to go on, a rival answer.

use std::time::Duration;

use serde_json::json;

use super::doubt;
use crate::base::error::{Cause, Code, Error};
use crate::base::part::Part;
use crate::base::timing::{CHOICE_WAIT, NOTICE_WAIT, WORKING_WAIT};
use crate::interstitial::{self, Kind, Verdict};
use crate::page::facts::Notice;
use crate::page::turn::TurnState;
use crate::profile::{Behaviour, Profile};
use crate::turn::reason::Reason;

const UNLISTED_ALERT: &str = "an alert that came with the turn";

pub struct Objection {
    pub error: Error,
    /// How long it must stand, with the text unchanged, before the wait ends.
    pub wait: Duration,
    /// No answer can come any more. Otherwise the session stays open for a later `poll`.
    pub is_final: bool,
}

pub fn site_error(verdict: &Verdict) -> Error {
    failed_with(verdict, "The site reports that the turn failed")
}

fn failed_with(verdict: &Verdict, message: &str) -> Error {
    let mut error = verdict.as_evidence_for(Code::TurnFailed.because(message));
    if error.code == Code::TurnFailed {
        error.evidence["reason"] = json!(Reason::NoticeAtEnd);
    }
    error
}

pub fn find(profile: &Profile, rules: &Behaviour, verdict: &Verdict, state: &TurnState) -> Option<Objection> {
    let (signals, activity) = (&state.signals, &state.signals.activity);
    let is_working = state.is_working(rules);
    let looks_whole = activity.finished && state.chars > 0 && !is_working;
    let open = |error: Error, wait: Duration| Some(Objection { error, wait, is_final: false });
    let wait = if is_working { WORKING_WAIT } else { NOTICE_WAIT };
    // An app whose model has died may show a toast for a moment, and then go on claiming to write.
    let alert = doubt::alerts(profile, rules, state)
        .filter(|(timed, is_failure)| if is_working { *is_failure } else { timed.shown_ms.is_none() })
        .max_by_key(|(_, is_failure)| *is_failure);
    // A banner from before the click is unrelated. That of a profile's selector has no known time, so it counts.
    let is_unrelated_banner =
        !verdict.in_turn && alert.is_none() && signals.mark(Part::Error).is_none() && !verdict.is_too_long;

    match verdict.kind {
        // A limit that is announced outside the turn was reached with this answer, and does not undo it.
        Kind::RateLimited if looks_whole && !verdict.in_turn => {}
        // The answer may go on behind it.
        Kind::RateLimited if !verdict.in_turn && (is_working || state.chars > 0) => {
            return open(verdict.to_error(), if state.chars > 0 && is_working { rules.stall } else { wait });
        }
        Kind::RateLimited => {
            return Some(Objection {
                error: verdict.to_error(),
                wait: Duration::ZERO,
                is_final: verdict.in_turn && !is_working,
            });
        }
        Kind::ErrorBanner if is_unrelated_banner => {}
        Kind::ErrorBanner if interstitial::is_reconnecting(profile, signals) => {
            let message = "The site lost its connection and still waits for the answer; reloading the tab may bring it";
            let mut error = Code::TurnFailed.because(message).evidence(json!(verdict)).caused_by(Cause::Reconnecting);
            error.evidence["reason"] = json!(Reason::Reconnecting);
            return open(error.quoting(&verdict.site_text), rules.stall);
        }
        Kind::ErrorBanner if verdict.in_turn => {
            // An alert in unknown words, with no way to retry, may be saying that the answer is on its way.
            let is_certain = !verdict.is_unlisted
                || signals.notices.iter().any(|notice| notice.is_in_turn() && notice.offers_retry())
                || (activity.finished
                    && signals
                        .notices
                        .iter()
                        .any(|notice| notice.is_in_turn() && notice.is_alert && !notice.buttons.is_empty()));
            return Some(Objection { error: site_error(verdict), wait, is_final: is_certain && !is_working });
        }
        // It may be gone in a moment, and half an answer would then look whole.
        Kind::ErrorBanner => return open(site_error(verdict), if looks_whole { Duration::ZERO } else { wait }),
        _ => {}
    }
    if let Some((timed, is_failure)) = alert.filter(|_| verdict.kind == Kind::None) {
        let error = failed_with(&verdict.recast(Kind::ErrorBanner, UNLISTED_ALERT), "A notice came as the turn ended");
        let wait = if is_working && state.chars == 0 { rules.stall } else { wait };
        return open(error.quoting(&timed.notice.text), if looks_whole && is_failure { Duration::ZERO } else { wait });
    }
    if is_working {
        return None;
    }
    if state.has_rivals {
        let message = "The site offers two rival answers: choose one in the tab";
        return open(Reason::RivalAnswers.awaits_person(message), CHOICE_WAIT);
    }
    let is_offered_below =
        state.chars > 0 && state.labels_below.iter().any(|label| interstitial::offers_to_continue(label));
    if is_offered_below || signals.notices.iter().any(Notice::offers_to_continue) {
        let message = "The answer is cut short and the site offers to continue it: accept in the tab";
        return open(Reason::OfferToContinue.awaits_person(message), CHOICE_WAIT);
    }
    None
}

/// The weakest objection: the turn ends in something that asks the person to act.
pub fn unknown_ending(profile: &Profile, rules: &Behaviour, state: &TurnState) -> Option<Objection> {
    let activity = &state.signals.activity;
    // With a finished marker and no text, what looks like a notice may be an answer that the profile does not find.
    let may_be_the_answer = state.chars == 0 && (activity.finished || activity.stray_finish);
    let is_unexplained = |notice: &&Notice| notice.is_call_to_action() && !interstitial::is_harmless(profile, notice);
    let notice =
        state.signals.notices.iter().find(is_unexplained).filter(|_| !state.is_working(rules) && !may_be_the_answer)?;
    let message = "The turn ends in a notice that may be a limit or an error: read it in the tab";
    let error = Reason::UnknownEnding.because(message).ask_user().quoting(&notice.text);
    Some(Objection { error, wait: NOTICE_WAIT, is_final: false })
}
