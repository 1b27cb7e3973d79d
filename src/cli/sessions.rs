use std::time::Duration;

use super::Context;
use super::output::{Outcome, table};
use crate::error::Result;
use crate::service::sessions::{Status, View};
use crate::{duration, wire_name};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List sessions, newest first
    #[command(after_help = "Examples:\n  web-ai sessions list --vendor grok --limit 5")]
    List {
        /// Only sessions in this state
        #[arg(long, ignore_case = true)]
        status: Option<Status>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show one session, with its answer
    #[command(after_help = "Examples:\n  web-ai sessions show 01JFY3K8ZQ5W6X7M9N0P1R2S3T")]
    Show {
        /// The session's id
        #[arg(required_unless_present = "session")]
        id: Option<String>,
        /// The same, as a flag
        #[arg(long, value_name = "ID", conflicts_with = "id")]
        session: Option<String>,
    },
    /// Delete old sessions, except active ones and those that a conversation ends on
    #[command(after_help = "Examples:\n  web-ai sessions prune --older-than 7d")]
    Prune {
        /// The age from which sessions are deleted
        #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "30d")]
        older_than: Duration,
        /// Only sessions in this state
        #[arg(long, ignore_case = true)]
        status: Option<Status>,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<Outcome> {
    let Context { service, caller, selection } = context;
    match command {
        Command::List { status, limit } => {
            let listing = service.list_sessions(caller, selection, status, limit).await?;
            let rows = table(listing.sessions.iter().map(row));
            Ok(context.success(listing, if rows.is_empty() { "No sessions.\n".into() } else { rows }))
        }
        Command::Show { id, session } => {
            let view = service.show_session(caller, selection, &id.or(session).unwrap_or_default()).await?;
            let details = view.failure_message.iter().chain(&view.answer_text);
            let text = table([row(&view)]) + &details.map(|detail| format!("\n{detail}\n")).collect::<String>();
            Ok(context.success(view, text))
        }
        Command::Prune { older_than, status } => {
            let pruned = service.prune_sessions(caller, selection, status, older_than).await?;
            let text = format!("Sessions deleted: {}\n", pruned.pruned);
            Ok(context.success(pruned, text))
        }
    }
}

fn row(view: &View) -> Vec<String> {
    vec![
        view.session_id.clone(),
        view.vendor.clone(),
        wire_name(&view.status),
        view.created_at.strftime("%F %TZ").to_string(),
        view.conversation_url.clone().unwrap_or_default(),
    ]
}
