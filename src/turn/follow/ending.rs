//! Decides when an answer is whole. Time is an argument, so this is tested without waiting.

use std::time::Duration;

use crate::base::part::Part;
use crate::page::facts::Activity;
use crate::page::turn::Media;
use crate::profile::Behaviour;

/// An ending with no text may only be the moment before the text is drawn.
const EMPTY_QUIET: Duration = Duration::from_secs(3);
/// A new turn can be marked as finished for five seconds before it is marked as streaming.
const UNSTARTED_QUIET: Duration = Duration::from_secs(8);
const IMAGE_LOAD_TIMEOUT: Duration = Duration::from_secs(10);
/// An image has been seen to take 99 seconds.
const PREVIEW_STALLS: u32 = 3;

/// What one poll shows of the turn.
#[derive(Default)]
pub struct Reading {
    pub activity: Activity,
    pub chars: usize,
    /// Text follows our prompt without being a recognised answer.
    pub stray_text: bool,
    pub has_content_elsewhere: bool,
    pub was_seen_writing: bool,
    pub media: Media,
}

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
    /// This part cannot be found, and waiting will not help.
    Lost(Part),
}

pub fn judge(reading: &Reading, Quiet { unchanged, drawn }: Quiet, rules: &Behaviour) -> AnswerState {
    let Reading { ref activity, chars, stray_text, has_content_elsewhere, was_seen_writing, ref media } = *reading;
    let after = |quiet: Duration, then: AnswerState| match () {
        () if drawn >= quiet => then,
        () if drawn.is_zero() && unchanged >= rules.stall.max(UNSTARTED_QUIET) => AnswerState::NotDrawing,
        () => AnswerState::Settling(quiet - drawn),
    };
    let has_started = was_seen_writing || stray_text || has_content_elsewhere;
    let empty_quiet = rules.quiet.max(if has_started { EMPTY_QUIET } else { UNSTARTED_QUIET });
    match activity {
        _ if activity.is_streaming(rules) => AnswerState::Streaming,
        Activity { cancelled: true, .. } => after(rules.quiet, AnswerState::Cancelled),
        // A half-drawn image can stand still for a long time. One that never ends is named as missing.
        _ if media.has_preview && unchanged < PREVIEW_STALLS * rules.stall => AnswerState::Unmarked,
        _ if media.is_loading && unchanged < IMAGE_LOAD_TIMEOUT => AnswerState::Settling(rules.quiet),
        // Both can stay on show after an answer, but waiting too long is better than taking a preamble for the whole.
        Activity { stop: true, typing: true, .. } => AnswerState::Streaming,
        Activity { finished: true, typing: true, .. } => {
            after(rules.quiet.max(rules.typing_quiet), AnswerState::Complete)
        }
        Activity { typing: true, .. } => AnswerState::Streaming,
        Activity { finished: true, .. } => {
            after(if chars == 0 { empty_quiet } else { rules.quiet }, AnswerState::Complete)
        }
        Activity { stray_finish: true, .. } if stray_text => after(empty_quiet, AnswerState::Lost(Part::ResponseFeed)),
        Activity { stray_finish: true, .. } => after(empty_quiet, AnswerState::Complete),
        // An image may never get the action bar that marks a text as finished.
        _ if has_content_elsewhere && !stray_text => after(UNSTARTED_QUIET, AnswerState::Complete),
        _ if unchanged < rules.stall => AnswerState::Unmarked,
        Activity { answers: 0, .. } => AnswerState::Lost(Part::ResponseFeed),
        _ => AnswerState::Lost(Part::Finished),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(vendor: &str, activity: Activity, seconds: f64) -> AnswerState {
        let rules = crate::profile::for_test(vendor, None).layouts_at("").remove(0).behaviour;
        let reading = Reading { activity: Activity { answers: 1, ..activity }, chars: 5, ..Reading::default() };
        let time = Duration::from_secs_f64(seconds);
        judge(&reading, Quiet { unchanged: time, drawn: time }, &rules)
    }

    #[test]
    fn quiet_counts_only_while_the_page_draws() {
        let rules = crate::profile::for_test("grok", None).layouts_at("").remove(0).behaviour;
        let reading =
            Reading { activity: Activity { finished: true, ..Activity::default() }, chars: 5, ..Reading::default() };
        let undrawn =
            |seconds| judge(&reading, Quiet { unchanged: Duration::from_secs(seconds), drawn: Duration::ZERO }, &rules);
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
