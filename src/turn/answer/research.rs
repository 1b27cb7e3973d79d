//! A research turn ends minutes before its report. This decides whether a finished turn is one, and how far it is.

use std::time::Duration;

use crate::base::error::Error;
use crate::base::part::Tool;
use crate::base::remedy::Remedy;
use crate::base::timing::{LONGEST_RESEARCH, REPORT_QUIET};
use crate::interstitial::{self, Kind, Verdict};
use crate::page::document::{Document, DocumentFacts};
use crate::profile::{Behaviour, Profile, Wording};
use crate::turn::reason::Reason;

/// A longer message is an answer, which may quote any words.
const STUB_CHARS: usize = 600;
/// A shorter text is a plan or a status.
const REPORT_CHARS: usize = 2000;
/// The line that says that research is done may come before the report.
const TITLE_CHARS: usize = 200;

/// One look at a turn that is marked as finished.
pub struct ResearchFacts<'a> {
    pub profile: &'a Profile,
    pub tool: Option<Tool>,
    pub signs: &'a DocumentFacts,
    /// What its research frame shows.
    pub frame: Option<&'a Document>,
    /// The answer has this many characters, without its documents.
    pub chars: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stage {
    /// Its own text is the answer.
    Plain,
    AwaitsApproval,
    /// The site shows that it is at work.
    Running,
    /// Nothing shows progress, or an end. What follows depends on how long that lasts.
    Quiet,
    /// The report may be behind one of the turn's cards.
    InPanel {
        /// The site says that it is done, or has carried out a plan. Otherwise the card may be any document.
        is_proven: bool,
        is_last_try: bool,
    },
    InFrame,
    /// The frame has long held a long text, but does not say in known words that it is done.
    InFrameUnproven,
    NotStarted,
    Stuck,
}

impl ResearchFacts<'_> {
    fn says(&self, wording: Wording) -> bool {
        let has_phrase = |text: &String| interstitial::phrase_in(text, self.profile.wording(wording)).is_some();
        let DocumentFacts { opening, status, .. } = self.signs;
        let is_stub = opening.chars().count() < STUB_CHARS;
        // Any answer may use these words, so prose counts only as far as it must.
        let is_in_prose = match wording {
            Wording::ResearchStarted => {
                is_stub && self.profile.wording(wording).any(|phrase| opening.starts_with(phrase))
            }
            Wording::ResearchDone => {
                (is_stub && has_phrase(opening)) || self.frame.is_some_and(|frame| has_phrase(&frame.opening))
            }
            _ => false,
        };
        is_in_prose || status.iter().chain(self.frame.into_iter().flat_map(|frame| &frame.labels)).any(has_phrase)
    }

    /// Whether the site has said that it does research, whoever chose that.
    fn is_announced(&self) -> bool {
        self.signs.is_research_marked || self.signs.has_plan || self.says(Wording::ResearchStarted)
    }

    /// Its own text only announces the report, or is the plan for it.
    pub fn is_stub(&self) -> bool {
        self.signs.has_plan || (self.signs.has_research_frame && self.chars < STUB_CHARS)
    }

    /// `unchanged` is for how long the turn and its frame have been as they are.
    pub fn stage(&self, unchanged: Duration, rules: &Behaviour) -> Stage {
        let signs = self.signs;
        if self.tool != Some(Tool::Research) && !self.is_announced() {
            return Stage::Plain;
        }
        let is_done = self.says(Wording::ResearchDone);
        let is_busy = signs.is_research_busy || self.frame.is_some_and(|frame| frame.is_busy);
        let frame_chars = self.frame.map_or(0, |frame| frame.chars);
        match () {
            () if is_busy || (self.says(Wording::ResearchRunning) && (signs.has_research_frame || !is_done)) => {
                Stage::Running
            }
            () if signs.has_research_frame => match () {
                () if is_done && frame_chars > TITLE_CHARS && unchanged >= REPORT_QUIET => Stage::InFrame,
                // A plan starts by itself after a minute.
                () if frame_chars >= REPORT_CHARS && unchanged >= 2 * rules.stall => Stage::InFrameUnproven,
                () if unchanged >= 5 * rules.stall => Stage::Stuck,
                () => Stage::Quiet,
            },
            () if !signs.cards.is_empty() => match is_done || signs.is_plan_accepted {
                false if unchanged < rules.stall / 3 => Stage::Quiet,
                is_proven => Stage::InPanel {
                    is_proven,
                    is_last_try: unchanged >= if is_done { rules.stall } else { 5 * rules.stall },
                },
            },
            () if signs.has_plan && !signs.is_plan_accepted && !signs.is_followed && !is_done => Stage::AwaitsApproval,
            () if is_done && !signs.has_plan && self.chars >= REPORT_CHARS => Stage::Plain,
            () if is_done && unchanged >= rules.stall => Stage::Stuck,
            () if (!self.is_announced() || signs.is_followed) && unchanged >= rules.stall / 3 => Stage::NotStarted,
            () if unchanged >= LONGEST_RESEARCH => Stage::Stuck,
            () => Stage::Quiet,
        }
    }
}

impl Stage {
    /// The failure of a stage that only the person can end. The session stays open.
    pub fn failure(&self, verdict: &Verdict) -> Option<Error> {
        match self {
            Self::AwaitsApproval => {
                let mut error = verdict.recast(Kind::ApprovalRequired, "a research plan").to_error();
                error.message = "The research plan waits for you: start it in the tab (approval-required)".into();
                Some(error.remedy(Remedy::PollAgain))
            }
            Self::NotStarted => Some(
                Reason::ResearchNotStarted
                    .because("The site answered without starting research, and may have a question")
                    .ask_user()
                    .remedy(Remedy::ReplyWithTool),
            ),
            Self::Stuck | Self::InPanel { is_last_try: true, .. } => Some(
                Reason::ReportNotFound
                    .because("The research shows neither progress nor a report that can be read: look at it in the tab")
                    .ask_user(),
            ),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::document::Card;

    fn stage(vendor: &str, tool: Option<Tool>, signs: &DocumentFacts, frame: Option<&Document>, seconds: u64) -> Stage {
        let profile = crate::profile::for_test(vendor, None);
        let rules = profile.layouts_at("").remove(0).behaviour;
        ResearchFacts { profile: &profile, tool, signs, frame, chars: signs.opening.len() }
            .stage(Duration::from_secs(seconds), &rules)
    }

    fn saying(opening: &str) -> DocumentFacts {
        DocumentFacts { opening: opening.into(), ..DocumentFacts::default() }
    }

    #[test]
    fn a_stub_is_never_the_answer_and_an_answer_may_quote_one() {
        let stub = saying("Deep Research has started working on it.");
        assert_eq!(
            [2000, 3000].map(|seconds| stage("chatgpt", None, &stub, None, seconds)),
            [Stage::Quiet, Stage::Stuck]
        );
        for (vendor, answer) in [
            ("chatgpt", "It says Deep Research has started."),
            ("claude", "Research complete: 9 sources and counting."),
        ] {
            assert_eq!(stage(vendor, None, &saying(answer), None, 0), Stage::Plain);
        }
        assert_eq!(stage("chatgpt", None, &saying(&stub.opening.repeat(20)), None, 0), Stage::Plain);
        let question = saying("Which decade do you mean?");
        let asked = |seconds| stage("chatgpt", Some(Tool::Research), &question, None, seconds);
        assert_eq!((asked(19), asked(20)), (Stage::Quiet, Stage::NotStarted));
    }

    #[test]
    fn a_frame_is_a_report_by_its_words_or_after_a_long_quiet() {
        let signs = DocumentFacts { is_research_marked: true, has_research_frame: true, ..DocumentFacts::default() };
        let framed = |opening: &str, chars, is_busy, seconds| {
            let frame = Document { opening: opening.into(), chars, is_busy, ..Document::default() };
            stage("chatgpt", None, &signs, Some(&frame), seconds)
        };
        assert_eq!(framed("Research completed in 9m", 900, false, 3), Stage::InFrame);
        assert_eq!(framed("Research completed in 9m", 24, false, 3), Stage::Quiet);
        assert_eq!(framed("Recherche", 9000, true, 9999), Stage::Running);
        assert_eq!(
            (framed("Recherche", 9000, false, 119), framed("Recherche", 9000, false, 120)),
            (Stage::Quiet, Stage::InFrameUnproven)
        );
        assert_eq!((framed("Plan", 500, false, 299), framed("Plan", 500, false, 300)), (Stage::Quiet, Stage::Stuck));
    }

    #[test]
    fn a_plan_waits_for_the_person_only_until_it_is_started() {
        let plan = || DocumentFacts { has_plan: true, ..DocumentFacts::default() };
        assert_eq!(stage("gemini", None, &plan(), None, 0), Stage::AwaitsApproval);
        assert_eq!(stage("gemini", None, &DocumentFacts { is_plan_accepted: true, ..plan() }, None, 999), Stage::Quiet);
        let running =
            DocumentFacts { cards: vec![Card::default()], status: vec!["Researching 9 websites".into()], ..plan() };
        assert_eq!(stage("gemini", None, &running, None, 999), Stage::Running);
        assert_eq!(
            stage(
                "gemini",
                None,
                &DocumentFacts { opening: "I’ve completed your research.".into(), ..running },
                None,
                0
            ),
            Stage::InPanel { is_proven: true, is_last_try: false }
        );
    }

    #[test]
    fn a_card_alone_is_no_proof_of_a_report() {
        let signs = DocumentFacts { cards: vec![Card::default()], ..DocumentFacts::default() };
        let unproven = |is_last_try| Stage::InPanel { is_proven: false, is_last_try };
        assert_eq!(
            [0, 20, 300].map(|seconds| stage("claude", Some(Tool::Research), &signs, None, seconds)),
            [Stage::Quiet, unproven(false), unproven(true)]
        );
    }
}
