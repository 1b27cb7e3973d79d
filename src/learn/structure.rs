//! Puts the selectors for the turns and their text into the profile.

use super::Experiment;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::locate::{Mender, ProfileDraft, Survey};
use crate::turn::answer::reading;

impl Experiment {
    /// Gives the attribute that seems to hold a turn's id, which only a reloaded chat can confirm.
    pub(super) async fn learn_structure(&mut self, draft: &mut ProfileDraft) -> Result<Option<String>> {
        let ids = self.prompt_ids();
        self.tab.page.reveal_first_answer(&ids).await?;
        for kind in reading::readings(self.tab.page.answer_kinds(&ids).await?).into_iter().flatten() {
            let (mut page, mut trial) = (self.tab.page.clone(), draft.clone());
            let mut mender = Mender { page: &mut page, draft: &mut trial };
            let id_attribute = match mender.turns_and_text(&ids, Some(kind)).await {
                Err(error) if error.broken.is_some() => continue,
                found => found?,
            };
            if self.consult_witnesses(&mut mender).await?.is_some_and(|(_, evidence)| evidence.is_confirmed) {
                *draft = trial;
                self.adopt(draft);
                return Ok(id_attribute);
            }
        }
        let id_attribute = self.mender(draft).turns_and_text(&ids, None).await?;
        self.adopt(draft);
        Ok(id_attribute)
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
