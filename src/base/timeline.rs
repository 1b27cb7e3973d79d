//! What a turn saw and decided, in order. A line holds fixed words, codes and counts, and never a page's or a person's text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A long turn keeps its beginning, and as much of its end as fits.
const FIRST_KEPT: usize = 8;
const MOST_KEPT: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timeline(Vec<(i64, String)>);

impl Timeline {
    pub fn note(&mut self, what: String) {
        self.add(Self(vec![(Timestamp::now().as_millisecond(), what)]));
    }

    pub fn add(&mut self, Self(moments): Self) {
        self.0.extend(moments);
        self.0.sort_by_key(|(at, _)| *at);
        self.0.dedup_by(|(_, later), (_, earlier)| later == earlier);
        if self.0.len() > MOST_KEPT {
            self.0.drain(FIRST_KEPT..FIRST_KEPT + self.0.len() - MOST_KEPT);
        }
    }

    /// Each line begins with the seconds since `start`.
    pub fn lines(&self, start: Timestamp) -> Vec<String> {
        let seconds = |at: i64| at.saturating_sub(start.as_millisecond()).max(0) as f64 / 1e3;
        self.0.iter().map(|(at, what)| format!("{:.1}s {what}", seconds(*at))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_timeline_keeps_both_ends_and_folds_repeats() {
        let mut timeline = Timeline::default();
        timeline.add(Timeline((0..200).map(|step| (step * 50, format!("step {}", step / 2))).collect()));
        let lines = timeline.lines(Timestamp::UNIX_EPOCH);
        assert_eq!(
            (lines.len(), &*lines[1], &*lines[8], &*lines[31]),
            (32, "0.1s step 1", "7.6s step 76", "9.9s step 99")
        );
    }
}
