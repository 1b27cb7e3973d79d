use super::Context;
use super::output::Outcome;
use crate::base::error::Result;
use crate::base::wire_name;
use crate::service::status::State;

#[derive(clap::Args)]
pub struct Args {
    /// Look at this tab instead of the vendor's active or first one
    #[arg(long, value_name = "ID")]
    tab: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let status = context.service.status(&context.caller, &context.selection, args.tab.as_deref()).await?;
    let mut text = format!("{}  {}  {}\n", wire_name(&status.state), status.vendor, status.url);
    if status.state == State::Blocked {
        text += &format!("{} ({}).\n", status.interstitial.kind.advice(), wire_name(&status.interstitial.kind));
    }
    Ok(if status.state == State::Blocked { context.finding(status, text) } else { context.success(status, text) })
}
