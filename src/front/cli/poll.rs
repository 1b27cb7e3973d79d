//! `poll` and `stop`, and the output that they share with `send` and `query`.

use std::path::PathBuf;
use std::time::Duration;

use super::Invocation;
use super::output::Outcome;
use crate::base::duration;
use crate::base::error::Result;
use crate::base::wire_name;
use crate::service::sessions::Status;
use crate::service::{FollowOptions, Healing, Reply};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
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

#[derive(clap::Args)]
pub struct Heal {
    /// Fail on a redesigned page, instead of mending its profile
    #[arg(long)]
    no_heal: bool,
}

impl Heal {
    pub fn healing(&self) -> Healing {
        if self.no_heal { Healing::Off } else { Healing::On }
    }
}

impl From<&Waiting> for FollowOptions {
    fn from(waiting: &Waiting) -> Self {
        Self {
            grace: waiting.grace.unwrap_or(Self::default().grace),
            copy_fallback: waiting.allow_copy_markdown_fallback,
            allows_partial: waiting.allow_partial,
        }
    }
}

pub async fn run(Args { which, waiting }: Args, invocation: &Invocation) -> Result<Outcome> {
    let (id, folder) = (which.session.as_deref(), waiting.output_dir.as_deref());
    let reply =
        invocation.service.poll(&invocation.caller, &invocation.selection, id, (&waiting).into(), folder).await?;
    Ok(outcome(reply, invocation))
}

pub async fn stop(which: Which, invocation: &Invocation) -> Result<Outcome> {
    Ok(outcome(
        invocation.service.stop(&invocation.caller, &invocation.selection, which.session.as_deref()).await?,
        invocation,
    ))
}

pub fn outcome(Reply { session, receipt }: Reply, invocation: &Invocation) -> Outcome {
    let (id, status) = (&session.session_id, wire_name(&session.status));
    let text = match (session.text(), &session.status) {
        (Some(answer), _) => format!("{}\n", answer.trim_end_matches('\n')),
        (None, Status::Stopped | Status::Failed) => format!("Session {id} is {status}.\n"),
        (None, _) => format!("Session {id} is {status}; run `web-ai poll --session {id}` for the answer.\n"),
    };
    let footer = session.answer_text.as_ref().map(|_| format!("\nSession {id}; follow it up with `web-ai ask -c`.\n"));
    invocation.success(session, text).with_footer(footer.unwrap_or_default()).with_receipt(receipt)
}
