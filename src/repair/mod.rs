//! `repair`: finds new selectors for everything that a turn needs, and keeps them in the user's profile.

pub mod diff;
mod exercise;
mod supplied;

use std::sync::Arc;

pub use exercise::exercise;
use schemars::JsonSchema;
use serde::Serialize;
pub use supplied::Supplied;

use crate::doctor::{self, Phase, Reason, Report, State};
use crate::error::Result;
use crate::home::Home;
use crate::locate::Survey;
use crate::page::Page;
use crate::page::facts::{Detail, Probe};
use crate::part::{Candidate, Part};
use crate::profile::{self, Profile};

/// In the order in which they depend on each other.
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
    Part::StreamingIndicator,
];

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Proposal {
    pub feature: Part,
    #[serde(flatten)]
    pub candidate: Candidate,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Gap {
    pub feature: Part,
    pub why: &'static str,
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

pub struct Repair<'a> {
    home: &'a Home,
    /// The profile with every proposal so far in it.
    pub profile: Arc<Profile>,
    pub proposals: Vec<Proposal>,
    /// Broken, with no proposal.
    pub unresolved: Vec<Gap>,
    /// Not judged, because the page was never in the state that shows them.
    pub unseen: Vec<Gap>,
    /// Selectors given by hand that the page has yet to confirm.
    pub supplied: Vec<Supplied>,
    /// No layout of the profile was recognised, or next to nothing of it.
    pub is_unfamiliar: bool,
    pub has_exercised: bool,
    pub scope: Scope,
    /// How many of the proposals are in the user's file.
    saved: usize,
}

impl<'a> Repair<'a> {
    pub fn new(home: &'a Home, profile: Arc<Profile>, supplied: Vec<Supplied>, scope: Scope) -> Self {
        let why = |feature| match feature {
            Part::SendButton => "it shows only beside a draft",
            Part::StreamingIndicator => "it shows only while an answer is written",
            Part::Composer | Part::ModelPicker | Part::Upload => "none was found, and the profile expects none",
            _ => "it needs a finished answer on the page",
        };
        let unseen = REPAIRABLE.map(|feature| Gap { feature, why: why(feature) }).into();
        Self {
            home,
            profile,
            proposals: Vec::new(),
            unresolved: Vec::new(),
            unseen,
            supplied,
            is_unfamiliar: false,
            has_exercised: false,
            scope,
            saved: 0,
        }
    }

    pub fn propose(&mut self, feature: Part, candidate: Candidate) -> Result<()> {
        if !self.is_proposed(feature) {
            self.profile = Arc::new(profile::edit::with_selectors(
                self.home,
                &self.profile,
                &[(feature, candidate.selector.clone())],
            )?);
            self.proposals.push(Proposal { feature, candidate });
            self.settle(feature);
        }
        Ok(())
    }

    fn is_proposed(&self, feature: Part) -> bool {
        self.proposals.iter().any(|proposal| proposal.feature == feature)
    }

    fn settle(&mut self, part: Part) {
        self.unseen.retain(|gap| gap.feature != part);
        self.unresolved.retain(|gap| gap.feature != part);
    }

    /// Proposes what the page's present state allows, and leaves the page using the proposals.
    pub async fn scan(&mut self, page: &mut Page, options: &doctor::Options<'_>) -> Result<()> {
        let (report, probe) = doctor::grade_page(page, options).await?;
        let Some(probe) = probe.filter(|_| report.interstitial.kind.shows_the_chat()) else {
            return Err(report.interstitial.to_error());
        };
        // Any site has a file input, so that alone vouches for nothing.
        let vouches =
            |&part: &Part| part != Part::Upload && probe.sighting(part).usable && !probe.sighting(part).fallback;
        self.is_unfamiliar |= report.layout.is_none() || !Part::FEATURES.iter().any(vouches);
        self.verify_supplied(page).await?;

        let mut wanted = Vec::new();
        for part in REPAIRABLE {
            let is_absent_by_design = page.layout(probe.signals.layout).behaviour.unsupported.contains(&part)
                || (page.layout(probe.signals.layout).behaviour.read_only && !Part::FEATURES.contains(&part));
            if is_absent_by_design || is_sound(page, &probe, part).await? {
                self.settle(part);
            } else if self.scope == Scope::WholePage && !self.is_proposed(part) && can_show(report.phase, part) {
                wanted.push(part);
            }
        }
        if !wanted.is_empty() {
            let mut survey = Survey::begin(page).await?;
            for part in wanted {
                if let Some(candidate) = survey.candidates(part).await?.into_iter().next() {
                    self.propose(part, candidate)?;
                }
            }
        }
        // What is still broken with the proposals in place. They may reveal a conversation that was invisible before.
        *page = page.with_profile(&self.profile, &probe.signals.url);
        let (report, _) = doctor::grade_page(page, options).await?;
        for feature in report.features.iter().filter(|feature| feature.needs_selector()) {
            let part = match (feature.state, feature.reason) {
                (_, Some(Reason::NoUserTurn)) => Part::UserTurn,
                (_, Some(Reason::NoAnswerBody)) => Part::AnswerBody,
                (State::Fail, _) | (_, Some(Reason::Ambiguous | Reason::Hidden)) => feature.feature,
                _ => continue,
            };
            self.settle(part);
            self.unresolved.push(Gap { feature: part, why: "nothing on the page is clearly it" });
        }
        Ok(())
    }

    async fn save(&mut self) -> Result<()> {
        let unsaved = self.proposals[self.saved..].iter();
        let additions: Vec<_> =
            unsaved.map(|proposal| (proposal.feature, proposal.candidate.selector.clone())).collect();
        if !additions.is_empty() {
            profile::edit::save(self.home, &self.profile.name, &additions).await?;
        }
        self.saved = self.proposals.len();
        Ok(())
    }

    /// When applying, saves the proposals and gives `doctor`'s report on the page with them in place.
    pub async fn conclude(&mut self, page: &Page, options: &doctor::Options<'_>, mode: Mode) -> Result<Option<Report>> {
        self.require_supplied(|_| true)?;
        if mode == Mode::DryRun {
            return Ok(None);
        }
        self.save().await?;
        let (mut report, _) = doctor::examine(page, options).await?;
        doctor::fit(&mut report, Detail::Brief);
        Ok(Some(report))
    }
}

async fn is_sound(page: &Page, probe: &Probe, part: Part) -> Result<bool> {
    let seen = probe.sighting(part);
    Ok(match part {
        Part::UserTurn => probe.user_turns > 0,
        Part::AnswerBody if probe.sighting(Part::ResponseFeed).usable => probe.answer_has_body,
        Part::AnswerBody => probe.stray_answer,
        // The newest answer may still be running, so a marker on any answer will do.
        Part::Finished => {
            let selectors = page.layout(probe.signals.layout).tried(part).join(",");
            !selectors.is_empty() && page.verify_selector(&selectors).await?.is_none_or(|found| found.matched > 0)
        }
        _ => seen.usable && !seen.fallback && !seen.ambiguous,
    })
}

fn can_show(phase: Phase, part: Part) -> bool {
    match part {
        Part::StreamingIndicator => phase != Phase::Complete,
        Part::SendButton | Part::CopyFallback | Part::Finished => phase != Phase::Streaming,
        _ => true,
    }
}
