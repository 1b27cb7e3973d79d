//! What one look at a session's turn reports.

use serde::Deserialize;

use super::typing::PageDraft;
use crate::page::facts::{Notice, Signals};
use crate::profile::Behaviour;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Look {
    pub signals: Signals,
    pub found: bool,
    pub answer_id: Option<String>,
    pub signature: String,
    pub chars: usize,
    pub stray_text: bool,
    pub draft: Option<PageDraft>,
    /// This document took the session's click.
    pub was_clicked_here: bool,
    /// Since the click, it has shown another chat.
    pub has_left_chat: bool,
    pub notices_of_turn: Vec<TimedNotice>,
    pub was_seen_writing: bool,
    pub stop_press: Option<StopPress>,
    /// A frame, since the last look. It is asked for only once the answer may have ended.
    pub has_drawn: bool,
    pub has_rivals: bool,
    /// It has no text, but an image, a frame or a card.
    pub has_content_elsewhere: bool,
    /// Of the buttons between the conversation and the end of the page.
    pub labels_below: Vec<String>,
}

/// A notice outside the conversation that came after the click.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimedNotice {
    pub notice: Notice,
    pub is_showing: bool,
    /// For how long the answer went on growing after it came.
    pub grown_since_ms: f64,
}

/// What the turn showed when somebody pressed Stop in its tab.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopPress {
    Writing,
    Ended,
}

impl Look {
    pub fn is_working(&self, rules: &Behaviour) -> bool {
        let activity = &self.signals.activity;
        activity.is_streaming(rules.stop_lingers) || (activity.typing && !activity.finished)
    }

    /// A Stop button that outlasts its answer may be pressed to no effect.
    pub fn was_stopped(&self, rules: &Behaviour) -> bool {
        self.stop_press.is_some_and(|press| press == StopPress::Writing || !rules.stop_lingers)
    }
}
