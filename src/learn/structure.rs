//! Puts the selectors for the turns and their text into the profile.

use super::{Experiment, ProfileDraft, unlearned};
use crate::base::error::Result;
use crate::base::part::Part;
use crate::locate::Survey;
use crate::page::experiment::{Label, TurnSearch};
use crate::profile::edit::{Edit, inline_table};

impl Experiment {
    /// Gives the attribute that seems to hold a turn's id, which only a reloaded chat can confirm.
    pub(super) async fn learn_structure(&mut self, draft: &mut ProfileDraft) -> Result<Option<String>> {
        self.learn_turns(draft).await?;
        let page = self.tab.page.clone();
        let not_found = || unlearned(&page, Part::ResponseFeed, "the selectors do not find both test turns");
        let text = page.text_selectors(&self.prompts()).await?.ok_or_else(not_found)?;
        if !text.has_body && text.answer_body.is_none() {
            return Err(unlearned(
                &page,
                Part::AnswerBody,
                "no selector tells an answer's text from the rest of its turn",
            ));
        }
        let found = [
            (Part::AnswerBody, text.answer_body, "holds the text of both answers and nothing else"),
            (Part::UserText, text.user_text, "holds the text of both prompts and nothing else"),
            (Part::CodeBlock, text.code_block, "holds a block of code and its label"),
        ];
        let asides = text.not_text.into_iter().map(|aside| (Part::NotText, Some(aside), "a label or thinking"));
        for (part, selector, why) in found.into_iter().chain(asides) {
            selector.map_or(Ok(()), |selector| draft.propose_seen(part, selector, why))?;
        }
        if text.is_in_shadow_root && !page.any_layout().shadow_roots {
            draft.set("shadow-roots", true)?;
        }
        self.adopt(draft);
        Ok(text.id_attribute)
    }

    async fn learn_turns(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let page = self.tab.page.clone();
        page.reveal_first_answer(&self.prompts()).await?;
        let turns = match page.turn_selectors(&self.prompts()).await? {
            TurnSearch::Found(turns) => turns,
            TurnSearch::Missing { missing } => {
                return Err(unlearned(&page, missing, "no selector tells the test prompts from their answers"));
            }
        };
        for (part, selector) in turns.wrong {
            draft.edit(Edit::Remove(part, selector))?;
        }
        if let Some(selector) = turns.response_feed {
            draft.propose_seen(Part::ResponseFeed, selector, "holds each answer and no prompt")?;
        }
        if let Some(selector) = turns.user_turn {
            draft.propose_seen(Part::UserTurn, selector, "holds each prompt and no answer")?;
        }
        if let Some(Label { selector, text }) = &turns.user_label {
            draft.set("user-label", inline_table([("selector", selector), ("text", text)]))?;
        }
        if turns.has_greeting {
            draft.set("greeting", true)?;
        }
        self.adopt(draft);
        Ok(())
    }

    /// What appearance suggests, on a page that already shows a chat.
    pub async fn guess_turns(&self, draft: &mut ProfileDraft) -> Result<()> {
        let mut survey = Survey::begin(&self.tab.page).await?;
        for part in [Part::ResponseFeed, Part::UserTurn, Part::AnswerBody, Part::CopyFallback] {
            let best = survey.candidates(part).await?.into_iter().next();
            best.map_or(Ok(()), |candidate| draft.propose(part, candidate))?;
        }
        Ok(())
    }
}
