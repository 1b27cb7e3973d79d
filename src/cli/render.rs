use schemars::JsonSchema;
use serde::Serialize;

use super::output::Outcome;
use super::{Context, prompt, send};
use crate::error::Result;
use crate::transcript::context::Summary;

#[derive(Serialize, JsonSchema)]
pub struct Rendered {
    /// Exactly what `send` would type.
    text: String,
    bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<Summary>,
}

pub async fn run(args: send::Args, context: &Context) -> Result<Outcome> {
    let prepared = send::prepare(&args, context).await?;
    context.warn(args.text.unclaimed_input());
    let (text, note) = (prepared.plan?.text, prompt::describe(prepared.summary.as_ref()));
    let rendered = Rendered { bytes: text.len(), text: text.clone(), context: prepared.summary };
    Ok(context.outcome(true, rendered, text).verbatim().with_note(&note))
}
