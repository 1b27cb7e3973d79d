//! Decides when an answer is whole. Time is an argument, so this is tested without waiting.

use std::time::Duration;

use crate::base::part::Part;
use crate::base::timing::{EMPTY_QUIET, IMAGE_LOAD_TIMEOUT, NOTICE_WAIT, UNSTARTED_QUIET, WORKING_WAIT};
use crate::page::activity::Activity;
use crate::page::turn::TurnState;
use crate::profile::Behaviour;
use crate::stream::StreamEnding;

/// An image has been seen to take 99 seconds.
const PREVIEW_STALLS: u32 = 3;

/// How long the text and the markers have been as they are, and for how much of that the page was drawing.
#[derive(Clone, Copy)]
pub struct Quiet {
    pub unchanged: Duration,
    pub drawn: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub enum AnswerState {
    Streaming,
    /// Complete if nothing changes for this long.
    Settling(Duration),
    /// Neither streaming nor finished.
    Unmarked,
    Complete,
    Cancelled,
    /// It is marked as ended, but text may be waiting for a frame that never comes.
    NotDrawing,
    /// The page has come to rest, and its stream has not ended as a whole answer does.
    StreamCut,
    /// This part cannot be found, and waiting will not help.
    Lost(Part),
}

/// Something on the page that says whether the answer is being written or has ended.
struct Sign {
    says: AnswerState,
    strength: Strength,
    /// An ending counts once the page has been quiet for this long. A sign of writing that it outweighs asks the same.
    quiet: Duration,
}

/// The strongest sign decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// It is a guess from content alone.
    Faint,
    /// It is a marker that belongs to no answer.
    Stray,
    /// It can stay on show after an answer.
    Lingering,
    Marker,
    /// It is Stop with typing dots. Both linger, but waiting too long is better than taking a preamble for the whole.
    Paired,
    Loading,
    Preview,
    Cancelled,
    Certain,
}

fn signs(state: &TurnState, activity: &Activity, unchanged: Duration, rules: &Behaviour) -> Vec<Sign> {
    use AnswerState::{Cancelled, Complete, Lost, Settling, Streaming, Unmarked};
    let has_started = state.was_seen_writing() || state.stray_text || state.has_content_elsewhere;
    let empty_quiet = rules.quiet.max(if has_started { EMPTY_QUIET } else { UNSTARTED_QUIET });
    let media = state.media.clone().unwrap_or_default();
    let stop_strength = if rules.stop_lingers { Strength::Lingering } else { Strength::Certain };
    let typing_strength = if activity.stop { Strength::Paired } else { Strength::Lingering };
    let by_stray_marker = if state.stray_text { Lost(Part::ResponseFeed) } else { Complete };
    let at_once = Duration::ZERO;
    let all = [
        (activity.busy, Streaming, Strength::Certain, at_once),
        (activity.stop, Streaming, stop_strength, at_once),
        (activity.typing, Streaming, typing_strength, rules.typing_quiet),
        (activity.cancelled, Cancelled, Strength::Cancelled, rules.quiet),
        // A half-drawn image can stand still for a long time. One that never ends is named as missing.
        (media.has_preview && unchanged < PREVIEW_STALLS * rules.stall, Unmarked, Strength::Preview, at_once),
        (media.is_loading && unchanged < IMAGE_LOAD_TIMEOUT, Settling(rules.quiet), Strength::Loading, at_once),
        (activity.finished, Complete, Strength::Marker, if state.chars == 0 { empty_quiet } else { rules.quiet }),
        (activity.stray_finish, by_stray_marker, Strength::Stray, empty_quiet),
        // An image may never get the action bar that marks a text as finished.
        (state.has_content_elsewhere && !state.stray_text, Complete, Strength::Faint, UNSTARTED_QUIET),
    ];
    let shown = all.into_iter().filter(|(is_shown, ..)| *is_shown);
    shown.map(|(_, says, strength, quiet)| Sign { says, strength, quiet }).collect()
}

/// `activity` is the page's, with what the session remembers of a press on Stop.
pub fn judge(
    state: &TurnState,
    activity: &Activity,
    Quiet { unchanged, drawn }: Quiet,
    rules: &Behaviour,
) -> AnswerState {
    let mut signs = signs(state, activity, unchanged, rules);
    signs.sort_by_key(|sign| sign.strength);
    let Some(Sign { says, quiet, .. }) = signs.pop() else {
        let lost = if activity.answers == 0 { Part::ResponseFeed } else { Part::Finished };
        return if unchanged < rules.stall { AnswerState::Unmarked } else { AnswerState::Lost(lost) };
    };
    let outweighed = signs.iter().filter(|sign| sign.says == AnswerState::Streaming && says == AnswerState::Complete);
    let quiet = outweighed.map(|sign| sign.quiet).fold(quiet, Duration::max);
    match says {
        AnswerState::Streaming | AnswerState::Unmarked | AnswerState::Settling(_) => says,
        _ if drawn >= quiet => says,
        _ if drawn.is_zero() && unchanged >= rules.stall.max(UNSTARTED_QUIET) => AnswerState::NotDrawing,
        _ => AnswerState::Settling(quiet - drawn),
    }
}

/// Weighs what the page says against the stream, which has been as it is for `unchanged`.
pub fn with_stream(on_page: AnswerState, stream: StreamEnding, unchanged: Duration, rules: &Behaviour) -> AnswerState {
    let wait = match (stream, &on_page) {
        (StreamEnding::Broken, AnswerState::Complete) => NOTICE_WAIT,
        (StreamEnding::Open, AnswerState::Complete) if rules.finished_by.is_drawn() => WORKING_WAIT,
        // The model may be pausing, or getting over a tool that failed.
        (StreamEnding::Open, AnswerState::Complete) | (StreamEnding::Broken, AnswerState::Streaming) => rules.stall,
        _ => return on_page,
    };
    if unchanged >= wait { AnswerState::StreamCut } else { AnswerState::Streaming }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(vendor: &str, activity: Activity, seconds: f64) -> AnswerState {
        let rules = crate::profile::for_test(vendor, None).layouts_at("").remove(0).behaviour;
        let (state, activity) = (TurnState { chars: 5, ..TurnState::default() }, Activity { answers: 1, ..activity });
        let time = Duration::from_secs_f64(seconds);
        judge(&state, &activity, Quiet { unchanged: time, drawn: time }, &rules)
    }

    #[test]
    fn quiet_counts_only_while_the_page_draws() {
        let rules = crate::profile::for_test("grok", None).layouts_at("").remove(0).behaviour;
        let (state, activity) =
            (TurnState { chars: 5, ..TurnState::default() }, Activity { finished: true, ..Activity::default() });
        let undrawn = |seconds| {
            judge(&state, &activity, Quiet { unchanged: Duration::from_secs(seconds), drawn: Duration::ZERO }, &rules)
        };
        assert_eq!((undrawn(59), undrawn(60)), (AnswerState::Settling(rules.quiet), AnswerState::NotDrawing));
    }

    #[test]
    fn silence_alone_never_completes() {
        assert_eq!(after("grok", Activity::default(), 59.0), AnswerState::Unmarked);
        assert_eq!(after("grok", Activity::default(), 60.0), AnswerState::Lost(Part::Finished));
    }

    #[test]
    fn a_marker_needs_quiet_and_no_sign_of_streaming() {
        let finished = Activity { finished: true, ..Activity::default() };
        assert_eq!(after("grok", finished.clone(), 0.5), AnswerState::Settling(Duration::from_millis(200)));
        assert_eq!(after("grok", finished.clone(), 0.7), AnswerState::Complete);
        assert_eq!(after("grok", Activity { stop: true, ..finished.clone() }, 999.0), AnswerState::Streaming);
        assert_eq!(after("muse", Activity { stop: true, ..finished.clone() }, 4.0), AnswerState::Complete);
        assert_eq!(
            after("muse", Activity { stop: true, typing: true, ..finished.clone() }, 999.0),
            AnswerState::Streaming
        );
        assert_eq!(after("muse", Activity { busy: true, ..finished.clone() }, 999.0), AnswerState::Streaming);
        assert_eq!(
            after("muse", Activity { typing: true, ..finished }, 5.0),
            AnswerState::Settling(Duration::from_secs(10))
        );
    }
}
