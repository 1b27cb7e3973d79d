use super::Invocation;
use super::output::{Outcome, table};
use crate::base::error::Result;
use crate::service::models::Choice;

pub async fn run(invocation: &Invocation) -> Result<Outcome> {
    let offer = invocation.service.models(&invocation.caller, &invocation.selection).await?;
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
    let models = offer.models.iter().map(|choice| row("model", choice));
    let text = table(models.chain(offer.efforts.iter().map(|choice| row("effort", choice))));
    Ok(invocation.success(offer, text))
}
