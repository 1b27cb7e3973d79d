//! Finds a part by its appearance: the page offers contenders, and the ranking picks one or none.

use serde_json::json;

use super::rank::{self, Winner};
use crate::base::error::{Code, Error};
use crate::base::part::{Broken, Candidate, Part, PartKind};
use crate::page::{Page, PageResult};

/// The error for a part that should be on the page.
pub fn not_found(part: Part, message: &str) -> Error {
    let code = if part == Part::Composer { Code::ComposerNotVisible } else { Code::FeatureMissing };
    code.because(message).stage(part.feature().to_string()).evidence(json!({ "feature": part.feature(), "part": part }))
}

/// The error for a part that an experiment could not establish.
pub fn unlearned(page: &Page, part: Part, why: &str) -> Error {
    let mut error = not_found(part, &format!("Could not learn {part}: {why}"));
    error.evidence["reason"] = json!(why);
    error.broken = Some(Broken { part, tried: page.any_layout().tried(part), candidates: Vec::new() });
    error.ask_user()
}

/// Adds what `part` may be at this very moment, since the page may show something else by the time `doctor` runs.
pub async fn with_candidates(page: &Page, part: Part, mut error: Error) -> Error {
    // The failure stands whether or not the search for candidates succeeds.
    let candidates = async { Survey::begin(page).await?.candidates(part).await }.await.unwrap_or_default();
    error.broken = Some(Broken { part, tried: page.any_layout().tried(part), candidates });
    error
}

pub struct Survey<'a> {
    page: &'a Page,
    /// The outer `None` means not yet searched for.
    turns: Option<Option<Winner>>,
}

impl<'a> Survey<'a> {
    /// Finds the composer first, since everything else is placed in relation to it.
    pub async fn begin(page: &'a Page) -> PageResult<Self> {
        let survey = Self { page, turns: None };
        if !page.begin_survey().await?.composer {
            survey.adopt_best(Part::Composer).await?;
        }
        Ok(survey)
    }

    async fn best(&self, part: Part) -> PageResult<Option<Winner>> {
        Ok(rank::winner(part, &self.page.contenders(part).await?))
    }

    async fn adopt_best(&self, part: Part) -> PageResult<Option<Winner>> {
        let Some(winner) = self.best(part).await? else { return Ok(None) };
        self.page.adopt(part, Some(winner.index), false).await.map(|_| Some(winner))
    }

    async fn selectors_of_best(&self, part: Part) -> PageResult<Option<(Winner, Vec<String>)>> {
        let Some(winner) = self.best(part).await? else { return Ok(None) };
        self.page.adopt(part, Some(winner.index), true).await.map(|selectors| Some((winner, selectors)))
    }

    /// Up to three verified selectors, best first. All of them match the same element or set.
    pub async fn candidates(&mut self, part: Part) -> PageResult<Vec<Candidate>> {
        let is_turn_part = part.kind() == PartKind::Turn;
        if self.turns.is_none()
            && (is_turn_part || matches!(part, Part::CopyFallback | Part::ModelPicker | Part::Finished))
        {
            self.turns = Some(self.adopt_best(Part::ResponseFeed).await?);
        }
        let found = match (part, self.turns.clone().flatten()) {
            (_, Some(winner)) if is_turn_part => Some((winner, self.page.adopt(part, None, true).await?)),
            // Sites show the action bar when an answer ends.
            (Part::Finished, _) => self.selectors_of_best(Part::CopyFallback).await?,
            (Part::ToolMenu | Part::NewChatButton, _) => self.selectors_of_best(part).await?,
            _ if Part::FEATURES.contains(&part) && !is_turn_part => self.selectors_of_best(part).await?,
            _ => None,
        };
        Ok(found.map(|(winner, selectors)| to_candidates(&winner, selectors)).unwrap_or_default())
    }

    /// Whether something speaks for the best editor being a chat's, beyond that it is the only one.
    pub async fn has_certain_composer(&self) -> PageResult<bool> {
        Ok(self.best(Part::Composer).await?.is_some_and(|winner| winner.has_any(&["chat"])))
    }

    /// Whether the page clearly shows a prompt. A greeting under a heading can look like one with its answer.
    pub async fn shows_prompt(&self) -> PageResult<bool> {
        let turns = self.best(Part::ResponseFeed).await?;
        Ok(turns.is_some_and(|winner| winner.has_any(&["asked", "right", "repeats", "editable"])))
    }

    /// For a button that a press is about to prove, a selector by its looks or its place is better than none.
    pub async fn button_to_try(&self, part: Part) -> PageResult<Option<Candidate>> {
        let Some((winner, mut selectors)) = self.selectors_of_best(part).await? else { return Ok(None) };
        selectors.extend(self.page.any_selectors(winner.index).await?);
        Ok(to_candidates(&winner, selectors).into_iter().next())
    }
}

fn to_candidates(winner: &Winner, selectors: Vec<String>) -> Vec<Candidate> {
    let candidate = |(place, selector): (usize, String)| Candidate {
        selector,
        confidence: (winner.confidence * 100.0 - 10.0 * place as f64).round() / 100.0,
        why: Some(winner.why.clone()),
    };
    selectors.into_iter().take(3).enumerate().map(candidate).collect()
}
