//! Finds the second witnesses of a site: the place of the answer in its stream, and its Copy button.

use super::Experiment;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::locate::{Mender, ProfileDraft, unlearned};
use crate::page::turn::{Answer, TurnKey};
use crate::profile::StreamRule;
use crate::profile::edit::Edit;
use crate::stream::{self, TestStream};
use crate::turn::answer::reading::{self, Evidence};
use crate::turn::answer::witness;

impl Experiment {
    /// Gives the rule that fits all the test turns so far.
    pub(super) async fn stream_rule(&mut self) -> Result<Option<StreamRule>> {
        let mut answers = Vec::new();
        for (prompt, turn) in self.turns.iter_mut().filter(|_| self.tab.listener.is_some()) {
            let Some(key) = turn.find(&self.tab, &prompt.id).await? else { return Ok(None) };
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

    /// Gives the last test answer as `mender` reads it, and what the witnesses make of that.
    pub(super) async fn consult_witnesses(&self, mender: &mut Mender<'_>) -> Result<Option<(Answer, Evidence)>> {
        let Some((prompt, test)) = self.turns.last() else { return Ok(None) };
        let Some(turn) = mender.page.recorded_turn(&prompt.id).await? else { return Ok(None) };
        let session_id = test.session_id();
        let key = TurnKey::new(&session_id, &turn.id);
        let answer = mender.page.drawn_answer(&key).await?;
        // A rule that the draft has gained has given every test answer already.
        let learned = mender
            .draft
            .edits
            .iter()
            .rev()
            .find_map(|edit| if let Edit::Stream(rule) = edit { Some(rule.clone()) } else { None });
        let search = || self.frames.last().and_then(|frames| reading::rule_for(mender.page, frames, &answer));
        let rule = learned.flatten().or_else(search);
        reading::consult(mender, &key, &answer, rule).await.map(|evidence| Some((answer, evidence)))
    }

    /// Finds Copy, and fails unless the profile reads the text that was seen to arrive.
    pub(super) async fn check_by_witnesses(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let mut page = self.tab.page.clone();
        let recording = page.recording(&self.prompt_ids().pop().unwrap_or_default()).await?;
        let consulted = self.consult_witnesses(&mut Mender { page: &mut page, draft }).await?;
        self.adopt(draft);
        let no_text = || unlearned(&page, Part::AnswerBody, "a test turn has no answer with text in it");
        let (recording, (answer, evidence)) = recording.zip(consulted).ok_or_else(no_text)?;
        reading::check(&page, &recording, &answer, &evidence)
    }
}
