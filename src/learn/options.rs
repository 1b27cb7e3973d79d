//! Finds the model picker and uploads, where a page has them. Each is kept only if it reads back.

use std::time::Duration;

use super::{Experiment, trial};
use crate::base::error::{Class, Result};
use crate::base::part::Part;
use crate::locate::{Mender, ProfileDraft, Survey};
use crate::turn::controls::upload::{self, Attachment};
use crate::turn::controls::{Controls, await_state, composer, mend, picker};

/// The test file is tiny, and a page that shows no chip for it by then has none.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(8);

impl Experiment {
    pub async fn learn_options(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        for control in [Part::ModelPicker, Part::Upload] {
            let mut trial = draft.clone();
            let learned = match control {
                _ if Survey::begin(&self.tab.page).await?.candidates(control).await?.is_empty() => continue,
                Part::ModelPicker => self.try_picker(&mut trial).await,
                _ => self.try_upload(&mut trial).await,
            };
            match learned {
                Ok(true) => *draft = trial,
                Err(error) if error.code.class() != Class::Page => return Err(error),
                _ => {}
            }
            self.adopt(draft);
        }
        Ok(())
    }

    /// Nothing is chosen, so the account keeps its model.
    async fn try_picker(&mut self, draft: &mut ProfileDraft) -> Result<bool> {
        if !mend::picker(&mut self.mender(draft)).await? {
            return Ok(false);
        }
        let page = &self.tab.page;
        let offered = picker::browse(page, page.any_layout(), Part::ModelItem, None).await?;
        Ok(offered.iter().any(|choice| choice.current))
    }

    /// The file is attached to a draft, and taken out again with it.
    async fn try_upload(&mut self, draft: &mut ProfileDraft) -> Result<bool> {
        let (context, mut page) = (self.tab.context.clone(), self.tab.page.clone());
        let file = Attachment::write(&context.upload_folder(), "sample.txt", b"This is a test of uploads.\n")?;
        let (text, before) = (trial::test_prompt(page.any_layout(), 0).text, page.composer_state().await?);
        let mut typed = composer::type_text(&context, &page, &before, &text).await?;
        let controls = Controls { mender: Mender { page: &mut page, draft }, may_mend: true };
        let attached = upload::attach(&context.caller, controls, usize::MAX, &[file], UPLOAD_TIMEOUT).await;
        typed.use_page(&page);
        typed.take_back().await;
        attached?;
        // A chip that cannot be taken out would be sent with the next prompt.
        Ok(await_state(&page, UPLOAD_TIMEOUT / 4, |state| state.attachments == 0).await?.attachments == 0)
    }
}
