//! Judges whether an exchange has ended, from the signs that it shows.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::profile::{Behaviour, FinishedBy};

/// What one prompt and its answers show.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    /// This is the rule of the layout that the page has.
    finished_by: FinishedBy,
    answers: usize,
    has_prompt: bool,
    /// A later prompt is in the chat.
    is_followed: bool,
    /// It is looked for only where nothing else can say that an answer has ended.
    has_text: bool,
    stop: bool,
    typing: bool,
    busy: bool,
    cancelled: bool,
    /// A finished marker shows with the last answer, or after the prompt if no answer is found.
    marker: bool,
    /// Since our click, the page has not yet shown that it is writing.
    awaits_sign: bool,
}

/// The state of one prompt and its answers.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "Shown")]
#[schemars(with = "Shown")]
pub struct Activity {
    pub answers: usize,
    pub stop: bool,
    pub typing: bool,
    pub busy: bool,
    pub cancelled: bool,
    pub finished: bool,
    /// A finished marker with no answer that it could belong to.
    pub stray_finish: bool,
}

impl From<Shown> for Activity {
    fn from(shown: Shown) -> Self {
        let Shown { answers, stop, typing, busy, cancelled, .. } = shown;
        let has_ended = match shown.finished_by {
            FinishedBy::Marker => shown.marker,
            FinishedBy::SignEnd => shown.is_followed || !(stop || busy || shown.awaits_sign),
            FinishedBy::Stream | FinishedBy::Quiet => shown.has_text && !stop && !busy,
        };
        let stray_finish = has_ended && answers == 0 && (shown.has_prompt || shown.marker);
        Self { answers, stop, typing, busy, cancelled, finished: has_ended && answers > 0, stray_finish }
    }
}

impl Activity {
    /// A Stop button that is known to linger does not outweigh a finished marker.
    pub fn is_streaming(&self, rules: &Behaviour) -> bool {
        self.busy || (self.stop && !(rules.stop_lingers && (self.finished || self.cancelled)))
    }
}
