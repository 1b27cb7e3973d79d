//! `poll` and `stop`, and the flags that they share with `send` and `query`.

use std::path::PathBuf;
use std::time::Duration;

use super::output::Outcome;
use super::results::{self, OnFailure};
use super::settings::Heal;
use super::{Invocation, notify};
use crate::base::duration;
use crate::base::error::Result;
use crate::service::FollowOptions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Wait for every open session, and also give the answers that were collected in the background
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Print only the answer's first code block, and fail if it has none
    #[arg(long, short = 'x', conflicts_with = "allow_partial")]
    extract: bool,
    /// Raise a desktop notification at the end
    #[arg(long)]
    notify: bool,
    #[command(flatten)]
    pub waiting: Waiting,
}

#[derive(clap::Args)]
pub struct Which {
    /// The session's id, the beginning of it, or `last` [default: the one active session]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// Take the text of the page's Copy button even if it differs from the page
    #[arg(long)]
    allow_copy_markdown_fallback: bool,
    /// Take an answer that may be cut short or lack a part, with exit status 0 and `partial: true`
    #[arg(long)]
    allow_partial: bool,
    /// How long an empty or loading page may take before it counts as blocked [default: 12s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
    /// Where the answer's images and files go [default: a folder per session in WEB_AI_HOME]
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    #[command(flatten)]
    pub heal: Heal,
}

impl From<&Waiting> for FollowOptions {
    fn from(waiting: &Waiting) -> Self {
        Self {
            grace: waiting.grace.unwrap_or(Self::default().grace),
            copy_fallback: waiting.allow_copy_markdown_fallback,
            allows_partial: waiting.allow_partial,
            extracts_code: false,
        }
    }
}

pub async fn run(Args { which, all, extract, notify, waiting }: Args, invocation: &Invocation) -> Result<Outcome> {
    let Invocation { service, caller, selection, .. } = invocation;
    let (options, folder) =
        (FollowOptions { extracts_code: extract, ..(&waiting).into() }, waiting.output_dir.as_deref());
    if !all {
        let reply = service.poll(caller, selection, which.session.as_deref(), options, folder).await;
        if notify {
            notify::ended(&reply, invocation).await;
        }
        return Ok(results::of_session(reply?, invocation));
    }
    let each = service.poll_all(caller, selection, options, folder).await?;
    for of in each.iter().filter(|_| notify) {
        notify::ended(&of.reply, invocation).await;
    }
    let note = if each.is_empty() { "No session is open or uncollected.\n" } else { "" };
    Ok(results::of_several(each, OnFailure::DeliverAnswers, invocation).with_note(note))
}

pub async fn stop(which: Which, invocation: &Invocation) -> Result<Outcome> {
    let reply = invocation.service.stop(&invocation.caller, &invocation.selection, which.session.as_deref()).await?;
    Ok(results::of_session(reply, invocation))
}
