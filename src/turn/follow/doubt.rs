//! Compares an ending with this site's healthy ones. What they lack puts the answer in doubt.

use crate::base::error::Error;
use crate::interstitial;
use crate::page::alerts::TimedNotice;
use crate::page::facts::{Notice, NoticePlace};
use crate::page::turn::TurnState;
use crate::profile::{Behaviour, FinishedBy, Profile};
use crate::turn::reason::Reason;

/// A notice is about something else if the answer still grew this long after it came.
const OUTGROWN_MS: f64 = 500.0;
/// A page goes on drawing what it had received when the stream failed.
const FAILURE_OUTGROWN_MS: f64 = 5000.0;
/// A message to the person stays at least this long, or nobody could read it.
const READABLE_MS: f64 = 1500.0;

/// An app may cover the chat with a spinner or a timer while it saves the turn, and then take that away again.
fn was_progress(timed: &TimedNotice) -> bool {
    timed.shown_ms.is_some_and(|shown_ms| shown_ms < READABLE_MS || timed.notice.lists_facts())
}

fn is_failure(profile: &Profile, notice: &Notice) -> bool {
    interstitial::has_error_wording(profile, notice) || notice.names_a_failure() || notice.has_failure_words()
}

/// The notices outside the conversation that speak against this turn, with whether they name a failure.
pub fn alerts<'a>(
    profile: &'a Profile,
    rules: &'a Behaviour,
    state: &'a TurnState,
) -> impl Iterator<Item = (TimedNotice<'a>, bool)> {
    state.alerts.of_turn().filter(|timed| !timed.notice.is_in_turn()).filter_map(|timed| {
        let (notice, is_failure) = (timed.notice, is_failure(profile, timed.notice));
        let outgrown_ms = if is_failure && !timed.is_outlasted { FAILURE_OUTGROWN_MS } else { OUTGROWN_MS };
        let is_outgrown = timed.grown_since_ms >= outgrown_ms;
        // A limit that is announced outside the turn was reached with this answer, and does not undo it.
        let is_mere_limit = interstitial::is_limit(profile, notice) && !notice.has_error_words();
        let is_excused = interstitial::is_harmless(profile, notice) || is_mere_limit;
        let is_trouble = is_failure
            || notice.looks_like_error()
            || ((rules.finished_by != FinishedBy::Marker || rules.is_marker_new) && !was_progress(&timed));
        (is_trouble && !is_outgrown && !is_excused).then_some((timed, is_failure))
    })
}

/// What the turn itself shows that a healthy ending may lack. `learn` notes these as usual.
pub fn signs_in_turn(state: &TurnState) -> impl Iterator<Item = &Notice> {
    let first_speaker = state.ending_signs.iter().find(|sign| sign.place == NoticePlace::Speaker).map(Notice::wording);
    let signs = state.ending_signs.iter().filter(move |sign| match sign.place {
        NoticePlace::Speaker => sign.has_failure_words() || Some(sign.wording()) != first_speaker,
        NoticePlace::Loose => sign.has_failure_words(),
        NoticePlace::Button => sign.says_cut_short(),
        _ => true,
    });
    state.signals.notices.iter().filter(|notice| notice.is_remark()).chain(signs)
}

/// `is_text` is false for research and for pictures, whose plans and captions look like remarks.
pub fn find(profile: &Profile, rules: &Behaviour, state: &TurnState, is_text: bool) -> Option<Error> {
    let was_there_while_writing = |notice: &Notice| {
        let is_outgrown = |timed: TimedNotice| timed.notice.text == notice.text && timed.grown_since_ms >= OUTGROWN_MS;
        state.alerts.of_turn().any(is_outgrown) && !is_failure(profile, notice)
    };
    let standing = signs_in_turn(state).filter(|sign| !was_there_while_writing(sign) && (is_text || !sign.is_remark()));
    // A site may take an error away again without having mended anything.
    let withdrawn = state.alerts.of_turn().filter(|timed| timed.notice.is_in_turn() && timed.grown_since_ms == 0.0);
    let withdrawn = withdrawn
        .map(|timed| timed.notice)
        .filter(|notice| is_text && notice.is_remark() && is_failure(profile, notice));
    let in_turn = standing.chain(withdrawn).find(|notice| !interstitial::is_harmless(profile, notice));
    in_turn.or_else(|| alerts(profile, rules, state).map(|(timed, _)| timed.notice).next()).map(notice_at_end)
}

fn notice_at_end(notice: &Notice) -> Error {
    let (what, words) = match notice.place {
        NoticePlace::Cursor => ("The cursor stayed in the answer", ""),
        NoticePlace::State => ("The page marks the turn as failed", ""),
        NoticePlace::Speaker => ("Another speaker wrote the last message", notice.text.as_str()),
        _ => ("A notice came with the end of the answer", notice.text.as_str()),
    };
    Reason::NoticeAtEnd.doubt(what).quoting(words)
}

pub fn end_not_seen() -> Error {
    Reason::EndNotSeen.doubt("The answer has not grown since it was last seen being written")
}

pub fn stream_cut() -> Error {
    Reason::StreamCut.doubt("The answer's stream broke off, or did not end as a whole one does")
}
