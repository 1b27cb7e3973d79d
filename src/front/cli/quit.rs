use super::Context;
use super::output::Outcome;
use crate::base::error::Result;

pub async fn run(context: &Context) -> Result<Outcome> {
    let quit = context.service.quit(&context.caller, &context.selection).await?;
    let text = if quit.was_running { "The browser has quit.\n" } else { "The browser was not running.\n" };
    Ok(context.success(quit, text.into()))
}
