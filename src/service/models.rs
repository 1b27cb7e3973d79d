//! `models`: the labels that a vendor's picker offers.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::remedy::{Command, RepairCommand};
use crate::base::warning::WarningCode;
use crate::page::Page;
use crate::turn::context::TurnContext;
use crate::turn::controls::{mend, picker};
use crate::turn::send::ready;
use crate::turn::tabs::OwnTab;
use crate::turn::{self, failure};

pub use crate::page::menu::Choice;

#[derive(Serialize, JsonSchema)]
pub struct Offer {
    vendor: String,
    current: Option<String>,
    pub models: Vec<Choice>,
    pub efforts: Vec<Choice>,
}

impl Service {
    pub async fn models(&self, caller: &Caller, selection: &Selection) -> Result<Offer> {
        let profile = self.profile(caller, selection, None)?;
        let (mut models, mut efforts) = (Vec::new(), Vec::new());
        if profile.layouts_at(&profile.new_chat).iter().any(|layout| layout.supports(Part::ModelPicker)) {
            let context =
                self.begin_turn(caller, profile.clone(), self.browser_id(selection, None)?, selection.healing).await?;
            let choices = read_picker(&context).await;
            turn::clean_up(context).await;
            let vendor = profile.name.clone();
            (models, efforts) = choices.map_err(|error| match error.code {
                Code::FeatureMissing | Code::ComposerNotVisible => error.then_run(Command::Repair(RepairCommand {
                    vendor,
                    exercise: true,
                    ..RepairCommand::default()
                })),
                Code::Interstitial => error.then_run(Command::OpenVendor(Some(vendor))),
                _ => error,
            })?;
        }
        if models.is_empty() {
            caller.warn(WarningCode::NoPicker.because(format!("{} offers no choice of model here.", profile.title)));
        }
        let current = models.iter().find(|choice| choice.current).map(|choice| choice.label.clone());
        Ok(Offer { vendor: profile.name.clone(), current, models, efforts })
    }
}

/// The models and the reasoning levels on offer in a new chat.
async fn read_picker(context: &TurnContext) -> Result<(Vec<Choice>, Vec<Choice>)> {
    let opened = context.caller.bounded(OwnTab::open(context, &context.profile.new_chat, None)).await;
    let mut tab = opened.map_err(failure::without_session)?;
    let choices = context.caller.bounded(async {
        let layout = ready::load_new_chat(&mut tab).await?;
        let browse = async |page: Page, rows| {
            picker::browse(&page, layout.map_or(page.any_layout(), |index| page.layout(index)), rows, None).await
        };
        let mut models = browse(tab.page.clone(), Part::ModelItem).await;
        // Only a turn's success puts a mended picker into the profile.
        if let Some(mut mender) = tab.mender().filter(|_| models.as_ref().is_err_and(mend::is_of_picker))
            && mend::picker(&mut mender).await?
        {
            models = browse(mender.page.clone(), Part::ModelItem).await;
        }
        Ok((models?, browse(tab.page.clone(), Part::EffortItem).await?))
    });
    match choices.await {
        Err(error) => Err(failure::in_tab(&tab, error).await),
        choices => choices,
    }
}
