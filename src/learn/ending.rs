//! Puts what ends an answer into the profile, from the recordings of the test turns.

use super::Experiment;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::remedy::Remedy;
use crate::locate::ending::{Ending, apply, cursor, decide};
use crate::locate::{ProfileDraft, unlearned};
use crate::page::experiment::Recording;
use crate::profile::FinishedBy;

/// If only the stream ends an answer and is not heard, a text that is unchanged for this long is given as partial.
const QUIET_SECONDS_WITHOUT_STREAM: u64 = 10;

impl Experiment {
    /// `None` if the profile does not find every test turn and its text.
    async fn recordings(&self) -> Result<Option<Vec<Recording>>> {
        let mut recordings = Vec::new();
        for (prompt, _) in &self.turns {
            recordings.push(self.tab.page.recording(&prompt.id).await?);
        }
        Ok(recordings.into_iter().collect())
    }

    pub(super) async fn reads_turns_rightly(&self) -> Result<bool> {
        let finished_by = self.tab.page.any_layout().finished_by;
        Ok(self.recordings().await?.is_some_and(|turns| match decide(&turns, finished_by) {
            Some(ending) => ending == Ending::default(),
            None => !finished_by.is_drawn(),
        }))
    }

    pub(super) async fn learn_ending(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let page = self.tab.page.clone();
        let layout = page.any_layout();
        let no_text = || unlearned(&page, Part::AnswerBody, "a test turn has no answer with text in it");
        let turns = self.recordings().await?.ok_or_else(no_text)?;
        if turns.iter().any(|turn| turn.growth.is_empty()) {
            let why = "an answer went on after the page had seemed to end it";
            return Err(unlearned(&page, Part::Finished, why));
        }
        match (decide(&turns, layout.finished_by), self.accept_quiet) {
            (Some(ending), _) => {
                if let Some(cursor) = cursor(&turns).filter(|cursor| Some(&cursor.selector) != ending.working.as_ref())
                {
                    draft.propose_seen(
                        Part::Cursor,
                        cursor.selector.clone(),
                        "showed in both turns until they had ended",
                    )?;
                }
                apply(ending, &layout.behaviour, draft)?;
            }
            (None, Some(quiet)) => {
                draft.set("finished-by", crate::base::wire_name(&FinishedBy::Quiet))?;
                draft.set("quiet", format!("{}ms", quiet.as_millis()))?;
            }
            (None, None) if layout.finished_by == FinishedBy::Quiet => {}
            (None, None) if layout.behaviour.has_end_mark => {
                if layout.finished_by != FinishedBy::Stream {
                    draft.set("finished-by", crate::base::wire_name(&FinishedBy::Stream))?;
                    draft.set("quiet", format!("{QUIET_SECONDS_WITHOUT_STREAM}s"))?;
                }
            }
            (None, None) => {
                let why = "the page shows neither that it is writing nor that it has finished";
                return Err(unlearned(&page, Part::Finished, why).remedy(Remedy::AcceptQuiet));
            }
        }
        self.adopt(draft);
        Ok(())
    }
}
