//! Finds the second witnesses of a site: the place of the answer in its stream, and its Copy button.

use super::{Experiment, ProfileDraft};
use crate::base::error::Result;
use crate::base::part::Part;
use crate::locate::Survey;
use crate::markdown::agreement::{self, Agreement};
use crate::page::Page;
use crate::page::copy::{Copied, Diversion};
use crate::page::turn::TurnKey;
use crate::profile::StreamRule;
use crate::profile::edit::Edit;
use crate::stream::{self, TestStream};
use crate::turn::answer::witness;

impl Experiment {
    /// Gives the rule that fits all the test turns so far.
    pub(super) async fn stream_rule(&mut self) -> Result<Option<StreamRule>> {
        let mut answers = Vec::new();
        for (prompt, turn) in self.turns.iter_mut().filter(|_| self.tab.listener.is_some()) {
            let Some(key) = turn.find(&self.tab, &prompt.marker).await? else { return Ok(None) };
            answers.push(self.tab.page.drawn_answer(&key).await?);
        }
        let turns =
            self.frames.iter().zip(&answers).map(|(frames, answer)| TestStream { frames, drawing: answer.drawing() });
        Ok(stream::find_rule(&turns.collect::<Vec<_>>(), |text| witness::cleaned(&self.tab.page, text)))
    }

    pub(super) async fn learn_stream(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let rule = self.stream_rule().await?;
        if self.tab.listener.is_some() && rule.as_ref() != draft.profile.stream() {
            draft.edit(Edit::Stream(rule))?;
            self.adopt(draft);
        }
        Ok(())
    }

    /// A turn does not need Copy, so it is kept only if `doctor` would find it sound and a press copies something.
    pub(super) async fn learn_copy(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let page = self.tab.page.clone();
        let Some((prompt, turn)) = self.turns.last_mut() else { return Ok(()) };
        let Some(key) = turn.find(&self.tab, &prompt.marker).await? else { return Ok(()) };
        if page.probe(false).await?.facts_of(Part::CopyFallback).is_sound() {
            return Ok(());
        }
        let mut with_copy = with_copy_button(&page, &key, draft).await?;
        if with_copy.is_none() {
            let mut hovering = draft.clone();
            hovering.set("copy-on-hover", true)?;
            page.hover_message(&key, 0).await?;
            let is_known = page.probe(false).await?.facts_of(Part::CopyFallback).is_sound();
            with_copy = if is_known {
                Some(hovering).filter(|_| !page.any_layout().behaviour.copy_on_hover)
            } else {
                with_copy_button(&page, &key, &hovering).await?
            };
        }
        if let Some(with_copy) = with_copy {
            *draft = with_copy;
            self.adopt(draft);
        }
        Ok(())
    }
}

/// Only the button that looks most like Copy is pressed, since another could rate the answer or have it written anew.
async fn with_copy_button(page: &Page, key: &TurnKey<'_>, draft: &ProfileDraft) -> Result<Option<ProfileDraft>> {
    let Some(candidate) = Survey::begin(page).await?.candidates(Part::CopyFallback).await?.into_iter().next() else {
        return Ok(None);
    };
    let mut with_copy = draft.clone();
    with_copy.propose(Part::CopyFallback, candidate)?;
    let page = page.with_profile(&with_copy.profile, &page.tab.url().await?);
    let probe = page.probe(false).await?;
    if !probe.facts_of(Part::CopyFallback).is_sound() {
        return Ok(None);
    }
    let copied = page.copy_answer(key, probe.signals.activity.answers, Diversion::Early).await?;
    let Copied::Text(text) = copied else { return Ok(None) };
    // A line that the site adds to every copy would put every answer in doubt.
    let agreement = agreement::compare(&witness::cleaned(&page, &text), &page.drawn_answer(key).await?.drawing());
    Ok((agreement != Agreement::Longer).then_some(with_copy))
}
