//! Puts one poll of a turn into a line for its timeline, with none of the page's words.

use crate::base::wire_name;
use crate::interstitial::{Kind, Verdict};
use crate::page::turn::TurnState;
use crate::profile::Layout;
use crate::stream::StreamEnding;

pub fn describe(verdict: &Verdict, layout: &Layout, state: Option<&TurnState>, stream: StreamEnding) -> String {
    let mut seen = Vec::from_iter((verdict.kind != Kind::None).then(|| wire_name(&verdict.kind)));
    let Some(state) = state else { return format!("sees no page: {}", seen.concat()) };
    let activity = &state.signals.activity;
    let facts = [
        (layout.name.is_none(), "unknown layout"),
        (!state.found, "no prompt"),
        (state.found && activity.answers == 0, "no answer"),
        (state.found && activity.answers > 0 && state.chars == 0, "no text"),
        (state.chars > 0, "text"),
        (state.stray_text, "stray text"),
        (activity.stop, "stop"),
        (activity.busy, "busy"),
        (activity.typing, "typing"),
        (activity.finished, "finished"),
        (activity.stray_finish, "stray marker"),
        (activity.cancelled, "cancelled"),
        (state.has_rivals, "rivals"),
    ];
    seen.extend(facts.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_owned()));
    seen.extend((stream != StreamEnding::Unknown).then(|| format!("stream {stream}")));
    for notice in state.signals.notices.iter().chain(state.alerts.of_turn().map(|timed| timed.notice)) {
        let word = format!("notice at {}", wire_name(&notice.place));
        if !notice.text.is_empty() && !seen.contains(&word) {
            seen.push(word);
        }
    }
    format!("sees {}", seen.join(", "))
}
