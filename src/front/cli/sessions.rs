use std::time::Duration;

use console::truncate_str;
use jiff::Timestamp;

use super::Invocation;
use super::output::{Outcome, table, terminal_width};
use crate::base::duration;
use crate::base::error::Result;
use crate::base::escape::for_terminal;
use crate::base::wire_name;
use crate::service::sessions::{SessionView, Status};

/// The millisecond, and enough of the random part to tell sessions of the same one apart.
const SHORT_ID_CHARS: usize = 13;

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
    /// Find the sessions that have every word in their prompt or answer, newest first
    #[command(after_help = "Examples:\n  web-ai sessions search borrow checker")]
    Search {
        /// Plain text in any script and case; a part of a word is enough
        #[arg(required = true)]
        words: Vec<String>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show one session, with its prompt and answer
    #[command(after_help = "Examples:\n  web-ai sessions show last\n  web-ai sessions show 01JFY3K8ZQ")]
    Show {
        /// The session's id, the beginning of it, or `last`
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

pub async fn run(command: Command, invocation: &Invocation) -> Result<Outcome> {
    let Invocation { service, caller, selection, .. } = invocation;
    match command {
        Command::List { status, limit } => {
            let listing = service.list_sessions(caller, selection, status, limit).await?;
            Ok(invocation.success(&listing, list(&listing.sessions, "No sessions.\n")))
        }
        Command::Search { words, limit } => {
            let listing = service.search_sessions(caller, selection, &words.join(" "), None, limit).await?;
            Ok(invocation.success(&listing, list(&listing.sessions, "No session has these words.\n")))
        }
        Command::Show { id, session } => {
            let view = service.show_session(caller, selection, &id.or(session).unwrap_or_default()).await?;
            let prompt = view.prompt.as_deref().filter(|prompt| !prompt.is_empty()).map(quoted);
            let details = prompt.iter().chain(&view.failure_message).chain(&view.answer_text);
            let text = table([row(&view)]) + &details.map(|detail| format!("\n{detail}\n")).collect::<String>();
            Ok(invocation.success(view, text))
        }
        Command::Prune { older_than, status } => {
            let pruned = service.prune_sessions(caller, selection, status, older_than).await?;
            let text = format!("Sessions deleted: {}\n", pruned.pruned);
            Ok(invocation.success(pruned, text))
        }
    }
}

fn quoted(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// A terminal gets what fits on a line, and a pipe gets every column.
fn list(sessions: &[SessionView], if_empty: &str) -> String {
    let width = terminal_width();
    let cells = |view: &SessionView| {
        // What follows a blank line is mostly files.
        let mut paragraphs = view.prompt.as_deref().unwrap_or_default().trim_start().split("\n\n");
        let first = paragraphs.next().into_iter().flat_map(str::split_whitespace);
        let prompt = first.chain(paragraphs.next().map(|_| "…")).collect::<Vec<_>>().join(" ");
        let columns = if width.is_some() { short_row(view) } else { row(view) };
        [columns, vec![prompt]].concat()
    };
    let (rows, mut text) = (table(sessions.iter().map(cells)), String::new());
    for (row, view) in rows.lines().zip(sessions) {
        let excerpt = view.excerpt.as_ref().map(|excerpt| format!("    {excerpt}"));
        for line in [Some(row), excerpt.as_deref()].into_iter().flatten() {
            text += &format!("{}\n", truncate_str(&for_terminal(line), width.unwrap_or(usize::MAX), "…"));
        }
    }
    if text.is_empty() { if_empty.into() } else { text }
}

fn short_row(view: &SessionView) -> Vec<String> {
    let age = match Timestamp::now().duration_since(view.created_at).as_mins() {
        ..1 => "now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    };
    let id = view.session_id.chars().take(SHORT_ID_CHARS).collect();
    vec![id, view.vendor.clone(), wire_name(&view.status), age]
}

fn row(view: &SessionView) -> Vec<String> {
    vec![
        view.session_id.clone(),
        view.vendor.clone(),
        wire_name(&view.status),
        view.created_at.strftime("%F %TZ").to_string(),
        view.conversation_url.clone().unwrap_or_default(),
    ]
}
