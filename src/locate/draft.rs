//! A profile with changes that are not saved yet.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::supplied::Supplied;
use crate::base::error::Result;
use crate::base::home::Home;
use crate::base::part::{Candidate, Part};
use crate::page::Page;
use crate::profile::edit::{self, Edit, Value};
use crate::profile::{Insert, Profile};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Proposal {
    pub feature: Part,
    #[serde(flatten)]
    pub candidate: Candidate,
}

#[derive(Clone)]
pub struct ProfileDraft {
    pub(super) home: Home,
    /// The profile with every change so far in it.
    pub profile: Arc<Profile>,
    pub proposals: Vec<Proposal>,
    /// Selectors given by hand that the page has yet to confirm.
    pub supplied: Vec<Supplied>,
    /// The parts that were given by hand. No other selector is proposed for them.
    given: Vec<Part>,
    pub edits: Vec<Edit>,
}

impl ProfileDraft {
    pub fn new(home: &Home, profile: Arc<Profile>, supplied: Vec<Supplied>) -> Self {
        let given = supplied.iter().map(|supplied| supplied.part).collect();
        Self { home: home.clone(), profile, proposals: Vec::new(), supplied, given, edits: Vec::new() }
    }

    pub fn is_changed(&self) -> bool {
        !self.edits.is_empty()
    }

    pub fn is_proposed(&self, part: Part) -> bool {
        self.proposals.iter().any(|proposal| proposal.feature == part)
    }

    pub fn edit(&mut self, change: Edit) -> Result<()> {
        self.profile = Arc::new(edit::apply(&self.home, &self.profile, std::slice::from_ref(&change))?);
        self.edits.push(change);
        Ok(())
    }

    pub fn set(&mut self, setting: &str, value: impl Into<Value>) -> Result<()> {
        self.edit(Edit::Set(setting.into(), value.into().to_string()))
    }

    /// Adds a selector, unless one for this part was given by hand.
    pub fn propose(&mut self, part: Part, candidate: Candidate) -> Result<()> {
        if self.given.contains(&part) { Ok(()) } else { self.add(part, candidate) }
    }

    pub(super) fn add(&mut self, feature: Part, candidate: Candidate) -> Result<()> {
        self.edit(Edit::Add(feature, candidate.selector.clone()))?;
        self.proposals.push(Proposal { feature, candidate });
        Ok(())
    }

    /// Proposes a selector that an experiment has confirmed.
    pub fn propose_seen(&mut self, part: Part, selector: String, why: &str) -> Result<()> {
        self.propose(part, Candidate { selector, confidence: 1.0, why: Some(why.into()) })
    }

    /// Adds the settings that the newest composer on `page` needs.
    pub async fn settle_composer(&mut self, page: &Page) -> Result<()> {
        let Some(found) = self.proposals.iter().rfind(|found| found.feature == Part::Composer) else { return Ok(()) };
        let kind = page.describe_composer(&found.candidate.selector).await?;
        if kind.is_one_line != page.any_layout().behaviour.one_line {
            self.set("one-line", kind.is_one_line)?;
        }
        // Such a site reads its composer as it is drawn, where each paragraph would add a blank line.
        if kind.is_plain {
            self.set(
                "insert",
                [Insert::LineBreaks, Insert::Native].iter().map(crate::base::wire_name).collect::<Value>(),
            )?;
        }
        if kind.is_in_shadow_root { self.set("shadow-roots", true) } else { Ok(()) }
    }

    /// Notes that a redesign may have reached the controls that no look at the page can judge.
    pub fn doubt_controls(&mut self, page: &Page) -> Result<()> {
        let used = Part::ON_REQUEST.into_iter().filter(|&part| page.any_layout().supports(part));
        used.into_iter().try_for_each(|part| self.edit(Edit::Unproven(part, true)))
    }

    /// Makes the changes in the user's file.
    pub async fn save(&self) -> Result<()> {
        if self.is_changed() { edit::save(&self.home, &self.profile.name, &self.edits).await } else { Ok(()) }
    }
}
