//! Puts selectors that were given by hand into a draft, once the page confirms them.

use std::sync::Arc;

use url::Url;

use super::draft::ProfileDraft;
use super::supplied::Supplied;
use super::survey::Survey;
use crate::base::error::{Code, Result};
use crate::base::part::{Candidate, Part};
use crate::page::Page;
use crate::profile::edit::{self, Edit};

/// For a part of the turns, the part that its matches must stay clear of.
fn other_side(part: Part) -> Option<Part> {
    match part {
        Part::ResponseFeed | Part::AnswerBody => Some(Part::UserTurn),
        Part::UserTurn => Some(Part::ResponseFeed),
        _ => None,
    }
}

impl ProfileDraft {
    pub async fn verify_supplied(&mut self, page: &Page) -> Result<()> {
        let all = std::mem::take(&mut self.supplied);
        for supplied in &all {
            let objection = match supplied.objection_to(page.verify_selector(&supplied.selector).await?) {
                None if self.overlaps_other_side(page, supplied, &all).await? => {
                    Some("matches more than one side of the chat (if that is right, give both sides)")
                }
                objection => objection,
            };
            if let Some(objection) = objection {
                self.supplied.push(Supplied { objection, ..supplied.clone() });
                continue;
            }
            self.remove_contradicted(page, supplied).await?;
            let why = Some("given by hand".into());
            self.add(supplied.part, Candidate { selector: supplied.selector.clone(), confidence: 1.0, why })?;
        }
        Ok(())
    }

    /// The other side is what was given for it. Else the profile and the page's appearance may each be wrong about it,
    /// so a selector is refused only if neither speaks for it.
    async fn overlaps_other_side(&self, page: &Page, supplied: &Supplied, all: &[Supplied]) -> Result<bool> {
        let Some(other) = other_side(supplied.part).filter(|_| !has_user_label(page)) else { return Ok(false) };
        let mut witnesses: Vec<String> =
            all.iter().filter(|given| given.part == other).map(|given| given.selector.clone()).collect();
        if witnesses.is_empty() {
            witnesses.push(page.any_layout().tried(other).join(","));
            let url = page.tab.url().await?;
            let address = Url::parse(&url).map_err(|error| Code::InputInvalid.because(format!("`{url}`: {error}.")))?;
            let unknown = page.with_profile(&Arc::new(edit::blank(&self.home, "unknown", &address)?), &url);
            let by_appearance = Survey::begin(&unknown).await?.candidates(other).await?;
            witnesses.extend(by_appearance.into_iter().next().map(|candidate| candidate.selector));
        }
        let mut relations = page.compare_selectors(&supplied.selector, &witnesses).await?;
        relations.retain(|relation| relation.is_matched);
        Ok(!relations.is_empty() && relations.iter().all(|relation| relation.overlaps))
    }

    /// All of a part's selectors for turns count at once, so one that is wrong on this page would spoil the new one.
    async fn remove_contradicted(&mut self, page: &Page, supplied: &Supplied) -> Result<()> {
        let Some(other) = other_side(supplied.part).filter(|_| !has_user_label(page)) else { return Ok(()) };
        for part in [supplied.part, other] {
            let mut selectors =
                self.profile.layouts_at(&page.tab.url().await?).pop().map_or_else(Vec::new, |any| any.tried(part));
            selectors.retain(|known| !self.proposals.iter().any(|proposal| proposal.candidate.selector == *known));
            for (selector, relation) in
                selectors.iter().zip(page.compare_selectors(&supplied.selector, &selectors).await?)
            {
                let is_wrong = if part == other { relation.overlaps } else { !relation.is_within };
                if is_wrong {
                    self.edit(Edit::Remove(part, selector.clone()))?;
                }
            }
        }
        Ok(())
    }

    /// Fails on a selector that the page has not confirmed, among those for the parts that `is_due`.
    pub fn require_supplied(&self, is_due: impl Fn(Part) -> bool) -> Result<()> {
        self.supplied.iter().find(|supplied| is_due(supplied.part)).map_or(
            Ok(()),
            |Supplied { part, selector, objection }| {
                Err(Code::InputInvalid
                    .because(format!("The selector `{selector}` for {part} {objection}; give another.")))
            },
        )
    }

    /// The parts whose selectors the page has never confirmed, each with the reason.
    pub fn give_up_supplied(&mut self) -> Vec<(Part, &'static str)> {
        self.supplied.drain(..).map(|supplied| (supplied.part, supplied.objection)).collect()
    }
}

/// Such a site has one selector for the turns of both sides.
fn has_user_label(page: &Page) -> bool {
    page.any_layout().user_label.is_some()
}
