//! Puts a part that the page shows into a draft, and makes the page use it. `learn`, `repair` and healing share this.

use super::draft::ProfileDraft;
use super::survey::{Survey, unlearned};
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::wire_name;
use crate::page::Page;
use crate::page::experiment::{Label, RecordedPrompt, TurnSearch};
use crate::profile::edit::{Edit, inline_table};
use crate::profile::{FeedOrder, Submit};

/// A method that gives a `bool` says whether it has found its part.
pub struct Mender<'a> {
    pub page: &'a mut Page,
    pub draft: &'a mut ProfileDraft,
}

impl Mender<'_> {
    pub fn change(&mut self, change: impl FnOnce(&mut ProfileDraft) -> Result<()>) -> Result<()> {
        change(self.draft)?;
        *self.page = self.page.with(&self.draft.profile);
        Ok(())
    }

    /// Takes a selector that an experiment has confirmed.
    pub fn add(&mut self, part: Part, selector: Option<String>, why: &str) -> Result<bool> {
        let Some(selector) = selector else { return Ok(false) };
        self.change(|draft| draft.propose_seen(part, selector, why)).map(|()| true)
    }

    /// Takes what looks most like `part`. Using it is what proves it.
    pub async fn guess(&mut self, part: Part) -> Result<bool> {
        let mut survey = Survey::begin(self.page).await?;
        let best = match part {
            Part::SendButton | Part::NewChatButton => survey.button_to_try(part).await?,
            _ => survey.candidates(part).await?.into_iter().next(),
        };
        let Some(candidate) = best else { return Ok(false) };
        self.change(|draft| draft.propose(part, candidate)).map(|()| true)
    }

    /// Follows the page's text box into a frame or into shadow roots, or out of a frame that is gone.
    pub async fn editor_place(&mut self) -> Result<bool> {
        let (place, layout) = (self.page.editor_place().await?, self.page.any_layout().clone());
        match place.frame {
            Some(frame) if layout.behaviour.frame.as_ref() != Some(&frame) => {
                self.change(|draft| draft.set("frame", frame))?;
            }
            None if place.is_outside_frames && layout.behaviour.frame.is_some() => {
                self.change(|draft| draft.edit(Edit::Unset("frame".into())))?;
            }
            None if place.is_in_shadow_root && !layout.shadow_roots => {
                self.change(|draft| draft.set("shadow-roots", true))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub async fn composer(&mut self) -> Result<bool> {
        let is_found = self.guess(Part::Composer).await?;
        self.draft.settle_composer(self.page).await?;
        self.change(|_| Ok(())).map(|()| is_found)
    }

    pub fn submit_by(&mut self, way: Submit) -> Result<()> {
        if self.page.any_layout().submit == way {
            Ok(())
        } else {
            self.change(|draft| draft.set("submit", wire_name(&way)))
        }
    }

    pub fn feed_order(&mut self, FeedOrder { feed, answer }: &FeedOrder) -> Result<()> {
        self.change(|draft| draft.set("feed-order", inline_table([("feed", &feed.0), ("answer", &wire_name(answer))])))
    }

    /// Notes that a control has just been used with success.
    pub fn proved(&mut self, control: Part) -> Result<()> {
        let is_doubted = self.page.any_layout().behaviour.unproven.contains(&control);
        if is_doubted { self.change(|draft| draft.edit(Edit::Unproven(control, false))) } else { Ok(()) }
    }

    /// Finds the prompts of a chat from one that it is known to show.
    pub async fn prompts_like(&mut self, prompt: &RecordedPrompt) -> Result<bool> {
        self.page.recall_turn(prompt).await?;
        let TurnSearch::Found(turns) = self.page.turn_selectors(std::slice::from_ref(&prompt.id), Some(0)).await?
        else {
            return Ok(false);
        };
        let selector = turns.user_turn.filter(|_| turns.user_label.is_none());
        self.add(Part::UserTurn, selector, "holds the chat's last prompt and not its answer")
    }

    /// Finds the prompts and the answers from the recordings `ids`. Only the text of `kind` counts as the answer.
    async fn turns(&mut self, ids: &[String], kind: Option<usize>) -> Result<()> {
        let turns = match self.page.turn_selectors(ids, kind).await? {
            TurnSearch::Found(turns) => turns,
            TurnSearch::Missing { missing } => {
                return Err(unlearned(self.page, missing, "no selector tells the prompts from their answers"));
            }
        };
        let had_label = self.page.any_layout().user_label.is_some();
        self.change(|draft| {
            turns.wrong.into_iter().try_for_each(|(part, selector)| draft.edit(Edit::Remove(part, selector)))?;
            match &turns.user_label {
                Some(Label { selector, text }) => {
                    draft.set("user-label", inline_table([("selector", selector), ("text", text)]))?;
                }
                None if had_label && turns.user_turn.is_some() => draft.edit(Edit::Unset("user-label".into()))?,
                None => {}
            }
            if turns.has_greeting { draft.set("greeting", true) } else { Ok(()) }
        })?;
        self.add(Part::ResponseFeed, turns.response_feed, "holds each answer and no prompt")?;
        self.add(Part::UserTurn, turns.user_turn, "holds each prompt and no answer").map(drop)
    }

    /// Also finds the text in them. Gives the attribute that seems to hold a turn's id, which only a reload confirms.
    pub async fn turns_and_text(&mut self, ids: &[String], kind: Option<usize>) -> Result<Option<String>> {
        self.turns(ids, kind).await?;
        let not_found =
            || unlearned(self.page, Part::ResponseFeed, "the selectors do not find the turns that were sent");
        let text = self.page.text_selectors(ids, kind).await?.ok_or_else(not_found)?;
        if !text.has_body && text.answer_body.is_none() {
            let why = "no selector tells an answer's text from the rest of its turn";
            return Err(unlearned(self.page, Part::AnswerBody, why));
        }
        self.add(Part::AnswerBody, text.answer_body, "holds the text of each answer and nothing else")?;
        self.add(Part::UserText, text.user_text, "holds the text of each prompt and nothing else")?;
        self.add(Part::CodeBlock, text.code_block, "holds a block of code and its label")?;
        for aside in text.not_text {
            self.add(Part::NotText, Some(aside), "a label or thinking")?;
        }
        if text.is_in_shadow_root && !self.page.any_layout().shadow_roots {
            self.change(|draft| draft.set("shadow-roots", true))?;
        }
        Ok(text.id_attribute)
    }
}
