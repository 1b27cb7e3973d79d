//! Finds a part again after a redesign: the page offers contenders, and the ranking picks one or none.

mod rank;

use rank::Winner;
use serde::Deserialize;
use serde_json::json;

use crate::chrome::Fault;
use crate::page::Page;
use crate::part::{Candidate, Part};

pub struct Survey<'a> {
    page: &'a mut Page,
    /// The outer `None` means not yet searched for.
    turns: Option<Option<Winner>>,
}

impl<'a> Survey<'a> {
    /// Finds the composer first, since everything else is placed in relation to it.
    pub async fn begin(page: &'a mut Page) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Known {
            composer: bool,
        }
        let known: Known = page.read("beginSurvey", ()).await?;
        let mut survey = Self { page, turns: None };
        if !known.composer {
            survey.choose(Part::Composer, false).await?;
        }
        Ok(survey)
    }

    async fn choose(&mut self, part: Part, write: bool) -> Result<Option<(Winner, Vec<String>)>, Fault> {
        let contenders: Vec<Vec<String>> = self.page.read("contenders", part).await?;
        let Some(winner) = rank::winner(part, &contenders) else { return Ok(None) };
        let selectors = self.page.read("adopt", json!({ "part": part, "index": winner.index, "write": write })).await?;
        Ok(Some((winner, selectors)))
    }

    /// Up to three verified selectors, best first. All of them match the same element or set.
    pub async fn candidates(&mut self, part: Part) -> Result<Vec<Candidate>, Fault> {
        let is_turn_part = matches!(part, Part::ResponseFeed | Part::UserTurn | Part::AnswerBody);
        if self.turns.is_none()
            && (is_turn_part || matches!(part, Part::CopyFallback | Part::ModelPicker | Part::Finished))
        {
            self.turns = Some(self.choose(Part::ResponseFeed, false).await?.map(|(winner, _)| winner));
        }
        let found = match (part, self.turns.clone().flatten()) {
            (_, Some(winner)) if is_turn_part => {
                Some((winner, self.page.read("adopt", json!({ "part": part, "index": null, "write": true })).await?))
            }
            // Sites show the action bar when an answer ends.
            (Part::Finished, _) => self.choose(Part::CopyFallback, true).await?,
            _ if Part::FEATURES.contains(&part) && !is_turn_part => self.choose(part, true).await?,
            _ => None,
        };
        let Some((winner, selectors)) = found else { return Ok(Vec::new()) };
        let candidate = |(place, selector): (usize, String)| Candidate {
            selector,
            confidence: (winner.confidence * 100.0 - 10.0 * place as f64).round() / 100.0,
            why: Some(winner.why.clone()),
        };
        Ok(selectors.into_iter().take(3).enumerate().map(candidate).collect())
    }
}
