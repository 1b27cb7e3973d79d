use super::Invocation;
use super::output::Outcome;
use crate::base::error::Result;

pub async fn run(invocation: &Invocation) -> Result<Outcome> {
    let quit = invocation.service.quit(&invocation.caller, &invocation.selection).await?;
    let text = if quit.was_running { "The browser has quit.\n" } else { "web-ai's own browser was not running.\n" };
    Ok(invocation.success(quit, text.into()))
}
