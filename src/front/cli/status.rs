use super::Invocation;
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

pub async fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let status = invocation.service.status(&invocation.caller, &invocation.selection, args.tab.as_deref()).await?;
    let mut text = format!("{}  {}  {}\n", wire_name(&status.state), status.vendor, status.url);
    if status.state == State::Blocked {
        text += &format!("{} ({}).\n", status.interstitial.kind.advice(), wire_name(&status.interstitial.kind));
    }
    Ok(if status.state == State::Blocked { invocation.finding(status, text) } else { invocation.success(status, text) })
}
