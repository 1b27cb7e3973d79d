//! `repair`: finds new selectors for everything that a turn needs, and keeps them in the user's profile.

pub mod diff;
mod exercise;

pub use exercise::exercise;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::part::{Candidate, Part};
use crate::doctor::{self, Phase, Reason, Report, State};
use crate::locate::{Mender, ProfileDraft, Survey};
use crate::page::Page;
use crate::page::facts::Probe;
use crate::profile::{Behaviour, FinishedBy, Layout};

/// A part comes after those through which it is found.
const REPAIRABLE: [Part; 10] = [
    Part::Composer,
    Part::SendButton,
    Part::ModelPicker,
    Part::Upload,
    Part::ResponseFeed,
    Part::UserTurn,
    Part::AnswerBody,
    Part::CopyFallback,
    Part::Finished,
    Part::StopButton,
];

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Gap {
    pub feature: Part,
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Selectors given by hand are all that is proposed.
    SuppliedOnly,
    WholePage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    DryRun,
    Apply,
}

/// A marker that was guessed from one page may show before the text ends, so the quiet time makes up for it.
const QUIET_SECONDS_FOR_GUESSED_MARKER: u64 = 2;

pub struct Repair {
    pub draft: ProfileDraft,
    /// Broken, with no proposal.
    pub unresolved: Vec<Gap>,
    /// Not judged, because the page was never in the state that shows them.
    pub unseen: Vec<Gap>,
    /// No layout of the profile was recognised, or next to nothing of it.
    pub is_unfamiliar: bool,
    pub has_exercised: bool,
    pub is_saved: bool,
    pub scope: Scope,
}

impl Repair {
    pub fn new(draft: ProfileDraft, scope: Scope) -> Self {
        let why = |feature| match feature {
            Part::SendButton => "it shows only beside a draft",
            Part::StopButton => "it shows only while an answer is written",
            Part::Composer | Part::ModelPicker | Part::Upload => "none was found, and the profile expects none",
            _ => {
                "no finished answer was recognised; if the page shows one, it takes an exercise or a selector of your own"
            }
        };
        let unseen = REPAIRABLE.map(|feature| Gap { feature, why: why(feature).into() }).into();
        Self {
            draft,
            unresolved: Vec::new(),
            unseen,
            is_unfamiliar: false,
            has_exercised: false,
            is_saved: false,
            scope,
        }
    }

    fn settle(&mut self, part: Part) {
        self.unseen.retain(|gap| gap.feature != part);
        self.unresolved.retain(|gap| gap.feature != part);
    }

    /// Proposes what the page's present state allows, and leaves the page using the proposals.
    pub async fn scan(&mut self, page: &mut Page, options: &doctor::Options<'_>) -> Result<()> {
        if self.scope == Scope::WholePage && !page.probe(false).await?.facts_of(Part::Composer).usable {
            Mender { page, draft: &mut self.draft }.editor_place().await?;
        }
        let (report, probe) = doctor::grade_page(page, options).await?;
        let Some(probe) = probe.filter(|_| report.interstitial.kind.shows_the_chat()) else {
            return Err(report.interstitial.to_error());
        };
        // Any site has a file input, so that alone vouches for nothing.
        let vouches =
            |&part: &Part| part != Part::Upload && probe.facts_of(part).usable && !probe.facts_of(part).fallback;
        self.is_unfamiliar |= report.layout.is_none() || !Part::FEATURES.iter().any(vouches);
        let had_composer = self.draft.is_proposed(Part::Composer);
        self.draft.verify_supplied(page).await?;

        let mut wanted = Vec::new();
        let layout = page.layout(probe.signals.layout);
        for part in REPAIRABLE {
            if is_absent_by_design(layout, part) || is_sound(page, &probe, part).await? {
                self.settle(part);
            } else if self.may_guess(part) && can_show(report.phase, part) {
                wanted.push(part);
            }
        }
        // What was given by hand is known, and places the other parts.
        let mut guesses = Vec::new();
        let known = page.with_profile(&self.draft.profile, &probe.signals.url);
        let mut survey = Survey::begin(&known).await?;
        for &part in &wanted {
            guesses.extend(survey.candidates(part).await?.into_iter().next().map(|candidate| (part, candidate)));
        }
        // One may make things worse only until a later one is in place, as Copy does without a finished marker.
        for (part, candidate) in guesses.iter().chain(&guesses) {
            if !self.draft.is_proposed(*part) {
                self.propose_unless_worse(page, options, *part, candidate.clone()).await?;
            }
        }
        if !had_composer {
            self.draft.settle_composer(page).await?;
        }
        // What is still broken with the proposals in place. They may reveal a conversation that was invisible before.
        *page = page.with_profile(&self.draft.profile, &probe.signals.url);
        self.note_gaps(&doctor::grade_page(page, options).await?.0);
        Ok(())
    }

    /// What test turns can show is not guessed.
    fn may_guess(&self, part: Part) -> bool {
        let is_guessable = !self.has_exercised || matches!(part, Part::ModelPicker | Part::Upload);
        self.scope == Scope::WholePage && !self.draft.is_proposed(part) && is_guessable
    }

    /// A proposal must leave every feature that `doctor` found sound as it was, and its own feature not broken.
    async fn propose_unless_worse(
        &mut self,
        page: &Page,
        options: &doctor::Options<'_>,
        part: Part,
        candidate: Candidate,
    ) -> Result<()> {
        let mut with_it = self.draft.clone();
        with_it.propose(part, candidate)?;
        if part == Part::Finished && page.any_layout().behaviour.quiet.as_secs() < QUIET_SECONDS_FOR_GUESSED_MARKER {
            with_it.set("quiet", format!("{QUIET_SECONDS_FOR_GUESSED_MARKER}s"))?;
        }
        let url = page.tab.url().await?;
        let (before, _) = doctor::grade_page(&page.with_profile(&self.draft.profile, &url), options).await?;
        let (after, _) = doctor::grade_page(&page.with_profile(&with_it.profile, &url), options).await?;
        let is_worse = before.features.iter().zip(&after.features).any(|(before, after)| {
            let was_fine = before.state == State::Ok || (before.feature == part && before.state == State::Unsupported);
            let is_lacking =
                matches!(after.reason, Some(Reason::NoUserTurn | Reason::NoAnswerBody | Reason::NotInProfile));
            was_fine && after.needs_selector() && !is_lacking
        });
        if !is_worse && after.interstitial.kind.shows_the_chat() {
            self.draft = with_it;
        }
        Ok(())
    }

    fn note_gaps(&mut self, report: &Report) {
        for part in REPAIRABLE {
            if self.draft.is_proposed(part) {
                self.settle(part);
            }
        }
        for feature in report.features.iter().filter(|feature| feature.needs_selector()) {
            let part = match (feature.state, feature.reason) {
                (_, Some(Reason::NotInProfile)) => continue,
                (_, Some(Reason::NoUserTurn)) => Part::UserTurn,
                (_, Some(Reason::NoAnswerBody)) => Part::AnswerBody,
                (State::Fail, _) | (_, Some(Reason::Ambiguous | Reason::Hidden)) => feature.feature,
                _ => continue,
            };
            self.settle(part);
            self.unresolved.push(Gap { feature: part, why: "nothing on the page is clearly it".into() });
        }
        let is_of_answer = |part: Part| part.feature() == Part::ResponseFeed || part == Part::CopyFallback;
        if !matches!(report.phase, Phase::NewChat | Phase::Streaming) {
            for gap in self.unseen.iter_mut().filter(|gap| is_of_answer(gap.feature)) {
                gap.why = "the page shows a chat, but its appearance does not say which element this is".into();
            }
        }
    }

    async fn save(&mut self, page: &Page) -> Result<()> {
        if self.scope == Scope::WholePage && self.draft.is_proposed(Part::Composer) {
            self.draft.doubt_controls(page)?;
        }
        self.draft.save().await?;
        self.is_saved = self.draft.is_changed();
        Ok(())
    }

    /// When applying, saves the proposals and gives `doctor`'s report on the page with them in place.
    pub async fn conclude(&mut self, page: &Page, options: &doctor::Options<'_>, mode: Mode) -> Result<Option<Report>> {
        self.draft.require_supplied(|_| true)?;
        if mode == Mode::DryRun {
            return Ok(None);
        }
        self.save(page).await?;
        report_on(&page.with(&self.draft.profile), options).await.map(Some)
    }
}

async fn report_on(page: &Page, options: &doctor::Options<'_>) -> Result<Report> {
    Ok(doctor::examine(page, options).await?.0)
}

fn is_absent_by_design(layout: &Layout, part: Part) -> bool {
    let Behaviour { unsupported, read_only, .. } = &layout.behaviour;
    unsupported.contains(&part)
        || (*read_only && !Part::FEATURES.contains(&part))
        || (part == Part::Finished && layout.finished_by != FinishedBy::Marker)
        || (part == Part::Upload && !read_only && !layout.supports(Part::Attachment))
}

async fn is_sound(page: &Page, probe: &Probe, part: Part) -> Result<bool> {
    Ok(match part {
        Part::UserTurn => probe.user_turns > 0,
        Part::AnswerBody if probe.facts_of(Part::ResponseFeed).usable => probe.answer_has_body,
        Part::AnswerBody => probe.stray_answer,
        // The newest answer may still be running, so a marker on any answer will do.
        Part::Finished => {
            let selectors = page.layout(probe.signals.layout).tried(part).join(",");
            !selectors.is_empty() && page.verify_selector(&selectors).await?.is_none_or(|found| found.matched > 0)
        }
        _ => probe.facts_of(part).is_sound(),
    })
}

fn can_show(phase: Phase, part: Part) -> bool {
    match part {
        Part::StopButton => phase != Phase::Complete,
        Part::SendButton | Part::CopyFallback | Part::Finished => phase != Phase::Streaming,
        _ => true,
    }
}
