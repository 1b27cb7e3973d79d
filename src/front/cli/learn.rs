use std::time::Duration;

use super::Invocation;
use super::output::Outcome;
use crate::base::error::Result;
use crate::service::learn::{LearnRequest, Learned};
use crate::service::repair::Mode;

/// Less than this is no longer than the gaps in an ordinary answer.
const LEAST_QUIET: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The address at which the site shows a new, empty chat
    url: String,
    /// The name for --vendor [default: made from the host]
    #[arg(long)]
    name: Option<String>,
    /// Show what the page's appearance suggests; send and write nothing
    #[arg(long)]
    dry_run: bool,
    /// If the site never shows that an answer has ended, take text that is unchanged for this long as whole
    #[arg(long, value_name = "DURATION", value_parser = parse_quiet)]
    accept_quiet: Option<Duration>,
    /// Send the test prompts even if the page seems to show a chat already, or its model remembers other chats
    #[arg(long)]
    as_is: bool,
}

fn parse_quiet(text: &str) -> Result<Duration, String> {
    Some(crate::base::duration::parse(text)?)
        .filter(|quiet| *quiet >= LEAST_QUIET)
        .ok_or_else(|| "expected 1s or more".into())
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let mode = if args.dry_run { Mode::DryRun } else { Mode::Apply };
    let request =
        LearnRequest { url: args.url, name: args.name, mode, accept_quiet: args.accept_quiet, as_is: args.as_is };
    let learned = invocation.service.learn(&invocation.caller, &invocation.selection, request).await?;
    let Learned { vendor, path, profile, sessions, .. } = &learned;
    let ending = match learned.verified {
        true => format!(
            "Learned {vendor} in {} turns, and saved it as {}.\nTry: web-ai ask --vendor {vendor}{} 'Name three rivers'",
            sessions.len(),
            path.display(),
            invocation.command.browser_flag
        ),
        false => {
            "This is a guess from the page's appearance. Run it without --dry-run to learn the rest and save it.".into()
        }
    };
    let text = format!("{profile}\n{ending}\n");
    Ok(invocation.success(learned, text))
}
