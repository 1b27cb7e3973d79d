use schemars::JsonSchema;
use serde::Serialize;

use super::output::{Outcome, table};
use super::{Context, poll};
use crate::error::{Code, Result, Warning};
use crate::part::Part;
use crate::store::Store;
use crate::turn::Driver;
use crate::turn::models::Choice;

#[derive(Serialize, JsonSchema)]
pub struct Offer {
    vendor: String,
    current: Option<String>,
    models: Vec<Choice>,
    efforts: Vec<Choice>,
}

pub async fn run(context: &Context) -> Result<Outcome> {
    let profile = context.profile(None)?;
    let (mut models, mut efforts) = (Vec::new(), Vec::new());
    if profile.layouts_at(&profile.new_chat).iter().any(|layout| layout.supports(Part::ModelPicker)) {
        let mut driver =
            Driver::new(&context.home, Store::open(&context.home)?, profile.clone(), context.browser(None)?);
        let browsed = context.bounded(async {
            let layout = driver.open_new_chat().await?.unwrap_or(usize::MAX);
            Ok((
                driver.browse(layout, Part::ModelItem, None).await?,
                driver.browse(layout, Part::EffortItem, None).await?,
            ))
        });
        let browsed = browsed.await;
        let flags = context.flags(&profile.name);
        (models, efforts) = poll::wind_down(&mut driver, browsed, context).await.map_err(|error| match error.code {
            Code::FeatureMissing | Code::ComposerNotVisible => {
                error.then_run(format!("web-ai repair {flags} --exercise"))
            }
            Code::Interstitial => error.then_run(format!("web-ai open {flags}")),
            _ => error,
        })?;
    }
    if models.is_empty() {
        context.warn([Warning::new("no-picker", format!("{} offers no choice of model here.", profile.title))]);
    }
    let row = |kind: &str, choice: &Choice| {
        let note = if choice.current {
            "current"
        } else if choice.locked {
            "locked"
        } else {
            ""
        };
        vec![kind.to_owned(), choice.label.clone(), note.to_owned()]
    };
    let text = table(
        models.iter().map(|choice| row("model", choice)).chain(efforts.iter().map(|choice| row("effort", choice))),
    );
    let current = models.iter().find(|choice| choice.current).map(|choice| choice.label.clone());
    Ok(context.outcome(true, Offer { vendor: profile.name.clone(), current, models, efforts }, text))
}
