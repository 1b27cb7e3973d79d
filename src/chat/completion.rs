//! Decides when an answer is whole. Time is an argument, so this is tested without waiting.

use std::time::Duration;

use crate::page::facts::Activity;
use crate::vendor::{Behaviour, Part};

/// An ending with no text may only be the moment before the text is drawn.
const EMPTY_QUIET: Duration = Duration::from_secs(3);

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    Streaming,
    /// Complete if nothing changes for this long.
    Settling(Duration),
    /// Neither streaming nor finished.
    Unmarked,
    Complete,
    Cancelled,
    /// This part cannot be found, and waiting will not help.
    Lost(Part),
}

/// `unchanged` is how long the text and the markers have been as they are. `stray_text` follows our prompt without
/// being a recognised answer.
pub fn judge(activity: &Activity, chars: usize, stray_text: bool, unchanged: Duration, rules: &Behaviour) -> Progress {
    let after =
        |quiet: Duration, then: Progress| if unchanged >= quiet { then } else { Progress::Settling(quiet - unchanged) };
    let empty_quiet = rules.quiet.max(EMPTY_QUIET);
    match activity {
        _ if activity.is_streaming(rules.stop_lingers) => Progress::Streaming,
        Activity { cancelled: true, .. } => after(rules.quiet, Progress::Cancelled),
        // Either may outlast an answer, but a wait that is too long is better than a preamble taken for the whole.
        Activity { stop: true, typing: true, .. } => Progress::Streaming,
        Activity { finished: true, typing: true, .. } => after(rules.quiet.max(rules.typing_quiet), Progress::Complete),
        Activity { typing: true, .. } => Progress::Streaming,
        Activity { finished: true, .. } => {
            after(if chars == 0 { empty_quiet } else { rules.quiet }, Progress::Complete)
        }
        Activity { stray_finish: true, .. } if stray_text => after(empty_quiet, Progress::Lost(Part::ResponseFeed)),
        Activity { stray_finish: true, .. } => after(empty_quiet, Progress::Complete),
        _ if unchanged < rules.stall => Progress::Unmarked,
        Activity { answers: 0, .. } => Progress::Lost(Part::ResponseFeed),
        _ => Progress::Lost(Part::Finished),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(vendor: &str, activity: Activity, seconds: f64) -> Progress {
        let rules = crate::vendor::for_test(vendor, None).layouts_at("").remove(0).behaviour;
        judge(&Activity { answers: 1, ..activity }, 5, false, Duration::from_secs_f64(seconds), &rules)
    }

    #[test]
    fn silence_alone_never_completes() {
        assert_eq!(after("grok", Activity::default(), 59.0), Progress::Unmarked);
        assert_eq!(after("grok", Activity::default(), 60.0), Progress::Lost(Part::Finished));
    }

    #[test]
    fn a_marker_needs_quiet_and_no_sign_of_streaming() {
        let finished = Activity { finished: true, ..Activity::default() };
        assert_eq!(after("grok", finished.clone(), 0.5), Progress::Settling(Duration::from_millis(200)));
        assert_eq!(after("grok", finished.clone(), 0.7), Progress::Complete);
        assert_eq!(after("grok", Activity { stop: true, ..finished.clone() }, 999.0), Progress::Streaming);
        assert_eq!(after("muse", Activity { stop: true, ..finished.clone() }, 4.0), Progress::Complete);
        assert_eq!(
            after("muse", Activity { stop: true, typing: true, ..finished.clone() }, 999.0),
            Progress::Streaming
        );
        assert_eq!(after("muse", Activity { busy: true, ..finished.clone() }, 999.0), Progress::Streaming);
        assert_eq!(
            after("muse", Activity { typing: true, ..finished }, 5.0),
            Progress::Settling(Duration::from_secs(10))
        );
    }
}
