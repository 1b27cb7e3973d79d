use std::time::Duration;

use super::Invocation;
use super::output::Outcome;
use crate::base::duration;
use crate::base::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The chat's address
    #[arg(value_name = "CHAT_URL", required_unless_present = "url")]
    address: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "CHAT_URL", conflicts_with = "address")]
    url: Option<String>,
    /// How long an empty or loading page may take before it counts as blocked [default: 12s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
    /// Exit with status 0 even if a part of the chat could not be read
    #[arg(long)]
    allow_partial: bool,
}

pub async fn run(Args { address, url, grace, allow_partial }: Args, invocation: &Invocation) -> Result<Outcome> {
    let url = address.or(url).unwrap_or_default();
    let chat = invocation.service.read_chat(&invocation.caller, &invocation.selection, &url, grace).await?;
    let text = chat.markdown();
    Ok(if chat.partial && !allow_partial { invocation.finding(&chat, text) } else { invocation.success(&chat, text) })
}
