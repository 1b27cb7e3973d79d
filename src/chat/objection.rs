//! What speaks against taking the text on the page for the answer: a notice, an offer to go on, a rival answer.

use std::time::Duration;

use serde_json::json;

use super::follow::Look;
use crate::error::{Code, Error};
use crate::interstitial::{self, Kind, Verdict};
use crate::page::facts::Notice;
use crate::vendor::{Behaviour, Profile};

/// A site may withdraw a notice and deliver the answer after all.
const NOTICE_WAIT: Duration = Duration::from_secs(4);
/// The same while it claims to be writing, which it may go on claiming for ever after a lost stream.
const WORKING_WAIT: Duration = Duration::from_secs(12);
/// For what only the person can settle.
const CHOICE_WAIT: Duration = Duration::from_secs(1);
const UNLISTED_ALERT: &str = "an alert that came with the turn";

pub struct Objection {
    pub error: Error,
    /// How long it must stand, with the text unchanged, before the wait ends.
    pub wait: Duration,
    /// No answer can come any more. Otherwise the session stays open for a later `poll`.
    pub is_final: bool,
}

pub fn site_error(verdict: &Verdict) -> Error {
    Code::TurnFailed.because("The site reports that the turn failed").evidence(json!(verdict))
}

fn for_the_person(reason: &str, message: &str) -> Error {
    Code::TurnFailed.because(message).hint("ask-user").evidence(json!({ "reason": reason }))
}

/// `standing` are the fingerprints of the page's notices that have nothing to do with this turn.
pub fn find(
    profile: &Profile,
    rules: &Behaviour,
    verdict: &Verdict,
    look: &Look,
    standing: &[String],
) -> Option<Objection> {
    let (signals, activity) = (&look.signals, &look.signals.activity);
    let is_working = look.is_working(rules);
    let looks_whole = activity.finished && look.chars > 0 && !is_working;
    let open = |error: Error, wait: Duration| Some(Objection { error, wait, is_final: false });
    let wait = if is_working { WORKING_WAIT } else { NOTICE_WAIT };
    let new: Vec<&Notice> = signals.page_notices().filter(|notice| !standing.contains(&notice.fingerprint())).collect();
    // The profile's own selectors give no text to compare, so what they match is never taken to be standing.
    let is_standing = !verdict.in_turn && new.is_empty() && signals.page_notices().next().is_some();

    match verdict.kind {
        // A limit that is announced outside the turn was reached with this answer, and does not undo it.
        Kind::RateLimited if looks_whole && !verdict.in_turn => {}
        Kind::RateLimited => {
            return Some(Objection {
                error: verdict.to_error(),
                wait: Duration::ZERO,
                is_final: verdict.in_turn && !is_working,
            });
        }
        Kind::ErrorBanner if is_standing => {}
        Kind::ErrorBanner if interstitial::is_reconnecting(profile, signals) => {
            let message = "The site lost its connection and still waits for the answer; reloading the tab may bring it";
            return open(Code::TurnFailed.because(message).evidence(json!(verdict)), rules.stall);
        }
        Kind::ErrorBanner if verdict.in_turn => {
            // An alert in unknown words, with no way to retry, may be saying that the answer is on its way.
            let is_certain = verdict.evidence != interstitial::UNLISTED_ERROR
                || signals.notices.iter().any(|notice| notice.is_in_turn() && notice.offers_retry())
                || (activity.finished
                    && signals.notices.iter().any(|notice| notice.is_alert && !notice.buttons.is_empty()));
            return Some(Objection { error: site_error(verdict), wait, is_final: is_certain && !is_working });
        }
        // It may be gone in a moment, and half an answer would then look whole.
        Kind::ErrorBanner => return open(site_error(verdict), if looks_whole { Duration::ZERO } else { wait }),
        _ => {}
    }
    if is_working {
        return None;
    }
    let unexplained = |notice: &&Notice| !interstitial::says_chat_goes_on(profile, notice);
    let alert = new.into_iter().filter(unexplained).filter(|notice| notice.is_alert || notice.offers_retry());
    if let Some(names_a_failure) = alert.map(Notice::names_a_failure).max().filter(|_| verdict.kind == Kind::None) {
        let error = site_error(&verdict.recast(Kind::ErrorBanner, UNLISTED_ALERT));
        return open(error, if looks_whole && names_a_failure { Duration::ZERO } else { wait });
    }
    if look.has_rivals {
        let message = "The site offers two rival answers: choose one in the tab, then poll again";
        return open(for_the_person("rival-answers", message), CHOICE_WAIT);
    }
    let is_offered_below =
        look.chars > 0 && look.labels_below.iter().any(|label| interstitial::offers_to_continue(label));
    if is_offered_below || signals.notices.iter().any(Notice::offers_to_continue) {
        let message = "The answer is cut short and the site offers to continue it: accept in the tab, then poll again";
        return open(for_the_person("offer-to-continue", message), CHOICE_WAIT);
    }
    // With a finished marker and no text, what looks like a notice may be an answer that the profile does not find.
    let may_be_the_answer = look.chars == 0 && (activity.finished || activity.stray_finish);
    if !may_be_the_answer && signals.notices.iter().filter(unexplained).any(Notice::is_call_to_action) {
        let message = "The turn ends in a notice that may be a limit or an error: read it in the tab";
        return open(for_the_person("unknown-ending", message), wait);
    }
    None
}
