//! Decides the phase of the page and the state of each feature.
//!
//! Whether a feature is expected always rests on other evidence than the feature itself.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::part::Part;
use crate::page::activity::Activity;
use crate::page::facts::Probe;
use crate::profile::Layout;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    NewChat,
    Streaming,
    Complete,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Fail,
    Warn,
    Unknown,
    Ok,
    Idle,
    Unsupported,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoMatch,
    Hidden,
    Covered,
    Disabled,
    Ambiguous,
    Fallback,
    Undetermined,
    NoUserTurn,
    NoAnswerBody,
    Language,
    LastSend,
    SignedOut,
    NotSaved,
    // The profile has no selector for something that every turn needs.
    NotInProfile,
}

pub type Grade = (State, Option<Reason>);

const IDLE: Grade = (State::Idle, None);
const MISSING: Grade = (State::Fail, Some(Reason::NoMatch));
const UNDETERMINED: Grade = (State::Warn, Some(Reason::Undetermined));

/// How a page came to be looked at. A saved one may lack what the live one has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Live,
    Html,
    /// Chrome leaves hidden elements out of it.
    Mhtml,
}

/// What is known about a page apart from its features.
pub struct Circumstances {
    pub origin: Origin,
    /// Its address or its text says that it shows a conversation.
    pub is_chat: bool,
    /// The newest turn shows the vendor's notice instead of an ending.
    pub turn_failed: bool,
}

pub struct Grader<'a> {
    origin: Origin,
    probe: &'a Probe,
    layout: &'a Layout,
    pub phase: Phase,
    turn_failed: bool,
}

impl<'a> Grader<'a> {
    pub fn new(probe: &'a Probe, layout: &'a Layout, circumstances: Circumstances) -> Self {
        let Circumstances { origin, is_chat, turn_failed } = circumstances;
        let activity = &probe.signals.activity;
        let has_conversation = is_chat
            || probe.user_turns > 0
            || probe.stray_answer
            || probe.facts_of(Part::ResponseFeed).usable
            || probe.facts_of(Part::CopyFallback).usable;
        let has_ended = activity.finished || activity.stray_finish || activity.cancelled;
        let phase = match () {
            () if activity.is_streaming(&layout.behaviour) || (activity.typing && !has_ended) => Phase::Streaming,
            () if has_ended => Phase::Complete,
            () if has_conversation || probe.signals.mark(Part::HistoryLoading).is_some() => Phase::Unknown,
            () => Phase::NewChat,
        };
        Self { origin, probe, layout, phase, turn_failed }
    }

    fn activity(&self) -> &Activity {
        &self.probe.signals.activity
    }

    /// A turn with neither a Stop button nor a finished marker: one of the two is broken, and one look cannot say which.
    fn is_undetermined(&self) -> bool {
        self.phase == Phase::Unknown && !self.turn_failed && (self.probe.user_turns > 0 || self.activity().answers > 0)
    }

    pub fn grade(&self, feature: Part) -> Grade {
        let grade = self.grade_on_page(feature);
        let is_lacking = self.layout.lacking().iter().any(|part| part.feature() == feature);
        if is_lacking && grade.0 != State::Fail { (State::Fail, Some(Reason::NotInProfile)) } else { grade }
    }

    fn grade_on_page(&self, feature: Part) -> Grade {
        let seen = self.probe.facts_of(feature);
        let warn = |reason| (State::Warn, Some(reason));
        if !self.layout.supports(feature) {
            return (State::Unsupported, None);
        }
        if !seen.usable {
            return match self.absence(feature) {
                (State::Fail, _) if seen.count > 0 => warn(Reason::Hidden),
                (State::Fail, _) if feature == Part::Upload && self.probe.signals.mark(Part::SignedOut).is_some() => {
                    (State::Unsupported, Some(Reason::SignedOut))
                }
                (State::Fail, _) if feature == Part::Upload && self.origin == Origin::Mhtml => {
                    (State::Unknown, Some(Reason::NotSaved))
                }
                (State::Fail, _) if feature != Part::Composer && self.is_foreign_language() => {
                    (State::Unknown, Some(Reason::Language))
                }
                grade => grade,
            };
        }
        match feature {
            _ if seen.covered => warn(Reason::Covered),
            Part::SendButton if seen.disabled && self.absence(feature) == IDLE => IDLE,
            Part::ModelPicker | Part::Upload | Part::CopyFallback
                if seen.disabled && self.phase == Phase::Streaming =>
            {
                IDLE
            }
            _ if seen.disabled => warn(Reason::Disabled),
            _ if seen.ambiguous && !self.lacks_styles() => warn(Reason::Ambiguous),
            _ if seen.fallback => warn(Reason::Fallback),
            Part::ResponseFeed => self.feed_flaw().map_or((State::Ok, None), warn),
            _ => (State::Ok, None),
        }
    }

    pub fn lacks_styles(&self) -> bool {
        self.probe.lacks_styles && self.origin != Origin::Live
    }

    /// What `poll` needs besides the answer's turn.
    fn feed_flaw(&self) -> Option<Reason> {
        let needs = |part| !self.layout.behaviour.read_only && (part == Part::UserTurn || self.layout.supports(part));
        match () {
            () if needs(Part::UserTurn) && self.probe.user_turns == 0 => Some(Reason::NoUserTurn),
            () if needs(Part::AnswerBody)
                && self.activity().finished
                && !self.probe.answer_has_body
                && !self.probe.is_answer_an_image
                && !self.turn_failed =>
            {
                Some(Reason::NoAnswerBody)
            }
            () if self.is_undetermined() && self.probe.facts_of(Part::CopyFallback).usable => {
                Some(Reason::Undetermined)
            }
            () => None,
        }
    }

    /// What it means that a feature cannot be used now.
    fn absence(&self, feature: Part) -> Grade {
        let is_loading = self.probe.signals.mark(Part::HistoryLoading).is_some();
        let is_unanswered = self.turn_failed || self.activity().cancelled;
        match (feature, self.phase) {
            (Part::SendButton, _) if !self.probe.has_draft || self.activity().stop => IDLE,
            (Part::SendButton, Phase::Streaming) => IDLE,
            (Part::SendButton, _) if self.is_undetermined() => UNDETERMINED,

            (Part::ResponseFeed | Part::CopyFallback, Phase::NewChat | Phase::Streaming) => IDLE,
            (Part::ResponseFeed | Part::CopyFallback, _) if is_loading || is_unanswered => IDLE,
            (Part::CopyFallback, _) if self.probe.is_answer_an_image || self.layout.behaviour.copy_on_hover => IDLE,
            (Part::ResponseFeed, Phase::Unknown)
                if !self.layout.supports(Part::StopButton) && self.layout.behaviour.read_only =>
            {
                UNDETERMINED
            }
            (Part::CopyFallback, Phase::Unknown) if self.is_undetermined() => UNDETERMINED,
            // With no answer in sight, the feed carries the failure.
            (Part::CopyFallback, Phase::Unknown) => IDLE,

            (Part::StopButton, Phase::Streaming) if self.layout.behaviour.stop_vanishes => UNDETERMINED,
            (Part::StopButton, Phase::Streaming) => MISSING,
            (Part::StopButton, _) if self.is_undetermined() => UNDETERMINED,
            (Part::StopButton, _) => IDLE,
            _ => MISSING,
        }
    }

    fn is_foreign_language(&self) -> bool {
        let spoken = self.probe.language.to_lowercase();
        self.layout
            .behaviour
            .language
            .as_ref()
            .is_some_and(|known| !spoken.is_empty() && !spoken.starts_with(known.as_str()))
    }
}

/// The `next` hint of a feature that warns or fails.
pub fn hint(feature: Part, (state, reason): Grade) -> Option<&'static str> {
    let hint = match (feature, reason?) {
        (_, Reason::Covered) => "dismiss-overlay",
        (_, Reason::Disabled | Reason::Undetermined) => "wait-and-retry",
        (_, Reason::Hidden) | (Part::Composer, Reason::NoMatch) => "re-snapshot",
        (Part::ModelPicker, Reason::NoMatch) => "model-fallback",
        (Part::Upload, Reason::NoMatch) => "inline-context",
        _ => "repair",
    };
    matches!(state, State::Fail | State::Warn).then_some(hint)
}
