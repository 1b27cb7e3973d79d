//! The notices that came and went since the click, timed against the answer's growth.

use schemars::JsonSchema;
use serde::Deserialize;

use super::activity::Activity;
use super::facts::Notice;

/// An alert that comes this long after the page has come to rest with a finished answer is about something else.
const AT_REST_MS: f64 = 5000.0;

/// All times are in milliseconds on the page's clock.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertLog {
    pub arrivals: Vec<AlertArrival>,
    /// An answer's text last changed at this time.
    pub grew_at: f64,
    /// We pressed Copy at this time, which a page may confirm with a notice.
    pub copied_at: Option<f64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertArrival {
    pub notice: Notice,
    pub at: f64,
    /// It is `None` while the notice shows.
    pub gone_at: Option<f64>,
    /// The newest exchange showed this as the notice came.
    pub activity: Activity,
    /// By then, nothing but notices had changed for this long.
    pub still_ms: f64,
}

/// A notice that may be about the turn.
pub struct TimedNotice<'a> {
    pub notice: &'a Notice,
    /// It is `None` while the notice shows.
    pub shown_ms: Option<f64>,
    /// The answer went on growing for this long after it came.
    pub grown_since_ms: f64,
    /// The answer still grew after it had gone.
    pub is_outlasted: bool,
}

impl AlertLog {
    pub fn of_turn(&self) -> impl Iterator<Item = TimedNotice<'_>> {
        let came_at_rest = |AlertArrival { activity, still_ms, .. }: &AlertArrival| {
            activity.finished && !activity.stop && !activity.busy && *still_ms > AT_REST_MS
        };
        let confirms_copy =
            |arrival: &AlertArrival| self.copied_at.is_some_and(|at| at >= self.grew_at && arrival.at >= at);
        self.arrivals.iter().filter(move |arrival| !came_at_rest(arrival) && !confirms_copy(arrival)).map(
            |AlertArrival { notice, at, gone_at, .. }| TimedNotice {
                notice,
                shown_ms: gone_at.map(|gone_at| gone_at - at),
                grown_since_ms: (self.grew_at - at).max(0.0),
                is_outlasted: gone_at.is_some_and(|gone_at| self.grew_at > gone_at),
            },
        )
    }
}
