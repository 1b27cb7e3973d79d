use std::collections::BTreeMap;
use std::time::Duration;

use console::truncate_str;
use jiff::Timestamp;

use super::Invocation;
use super::output::{Outcome, table, terminal_width};
use crate::base::duration;
use crate::base::error::Result;
use crate::base::escape::for_terminal;
use crate::base::{text, wire_name};
use crate::service::Source;
use crate::service::sessions::{Filter, SessionView, Status};

#[derive(clap::Args)]
pub struct Narrowing {
    /// Only sessions in this state
    #[arg(long, ignore_case = true)]
    status: Option<Status>,
    /// Only those of the last 2h, 7d or the like
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    since: Option<Duration>,
    /// Only those that the command line, an agent or a test turn began
    #[arg(long, ignore_case = true)]
    source: Option<Source>,
    /// Only those that were begun in this folder or below it
    #[arg(long)]
    here: bool,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Narrowing {
    fn filter(&self) -> Result<Filter> {
        let folder = self.here.then(std::env::current_dir).transpose();
        let folder = folder.map_err(|cause| text::unreadable("The working folder", &cause))?;
        let since = self.since.map(|since| Timestamp::now() - since);
        Ok(Filter { status: self.status, source: self.source, since, folder, ..Filter::default() })
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List sessions, newest first
    #[command(
        after_help = "Examples:\n  web-ai sessions list --vendor grok --limit 5\n  web-ai sessions list --since 2d --source cli --here"
    )]
    List(Narrowing),
    /// Find the sessions that have every word in their prompt or answer, newest first
    #[command(after_help = "Examples:\n  web-ai sessions search borrow checker")]
    Search {
        /// Plain text in any script and case; a part of a word is enough
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        only: Narrowing,
    },
    /// Show one session, with its prompt and answer
    #[command(after_help = "Examples:\n  web-ai sessions show last\n  web-ai sessions show 01JFY3K8ZQ --thread")]
    Show {
        /// The session's id, the beginning of it, or `last`
        #[arg(required_unless_present_any = ["session", "thread"])]
        id: Option<String>,
        /// The same, as a flag
        #[arg(long, value_name = "ID", conflicts_with = "id")]
        session: Option<String>,
        /// Show every session of its chat, oldest first
        #[arg(long)]
        thread: bool,
    },
    /// Delete one session with its texts and files; its chat on the site stays
    #[command(after_help = "Examples:\n  web-ai sessions delete 01JFY3K8ZQ")]
    Delete {
        /// The session's id, the beginning of it, or `last`
        id: String,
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
        Command::List(only) => {
            let listing = service.list_sessions(caller, selection, only.filter()?, only.limit).await?;
            Ok(invocation.success(&listing, list(&listing.sessions, "No sessions.\n", invocation).await?))
        }
        Command::Search { words, only } => {
            let listing =
                service.search_sessions(caller, selection, &words.join(" "), only.filter()?, only.limit).await?;
            Ok(invocation
                .success(&listing, list(&listing.sessions, "No session has these words.\n", invocation).await?))
        }
        Command::Show { id, session, thread: false } => {
            let view = service.show_session(caller, selection, &id.or(session).unwrap_or_default()).await?;
            Ok(invocation.success(&view, whole(&view)))
        }
        Command::Show { id, session, thread: true } => {
            let thread = service.show_thread(caller, selection, id.or(session).as_deref().unwrap_or("last")).await?;
            Ok(invocation.success(&thread, thread.sessions.iter().map(whole).collect::<Vec<_>>().join("\n")))
        }
        Command::Delete { id } => {
            let deleted = service.delete_session(caller, selection, &id).await?;
            Ok(invocation.success(deleted, "Deleted. Its chat on the site stays.\n".into()))
        }
        Command::Prune { older_than, status } => {
            let pruned = service.prune_sessions(caller, selection, status, older_than).await?;
            let text = format!("Sessions deleted: {}\n", pruned.pruned);
            Ok(invocation.success(pruned, text))
        }
    }
}

fn whole(view: &SessionView) -> String {
    let prompt = view.prompt.as_deref().filter(|prompt| !prompt.is_empty()).map(quoted);
    let details = prompt.iter().chain(&view.failure_message).chain(&view.answer_text);
    table([row(view)]) + &details.map(|detail| format!("\n{detail}\n")).collect::<String>()
}

fn quoted(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// A terminal gets what fits on a line, and a pipe gets every column.
async fn list(sessions: &[SessionView], if_empty: &str, invocation: &Invocation) -> Result<String> {
    let (width, ids) = (terminal_width(), sessions.iter().map(|view| view.session_id.clone()).collect());
    let short_ids =
        if width.is_some() { invocation.service.short_ids(&invocation.caller, ids).await? } else { BTreeMap::new() };
    let cells = |view: &SessionView| {
        // What follows a blank line is mostly files.
        let mut paragraphs = view.prompt.as_deref().unwrap_or_default().trim_start().split("\n\n");
        let first = paragraphs.next().into_iter().flat_map(str::split_whitespace);
        let prompt = first.chain(paragraphs.next().map(|_| "…")).collect::<Vec<_>>().join(" ");
        let columns = if width.is_some() { short_row(view, &short_ids) } else { row(view) };
        [columns, vec![prompt]].concat()
    };
    let (rows, mut text) = (table(sessions.iter().map(cells)), String::new());
    for (row, view) in rows.lines().zip(sessions) {
        let excerpt = view.excerpt.as_ref().map(|excerpt| format!("    {excerpt}"));
        for line in [Some(row), excerpt.as_deref()].into_iter().flatten() {
            text += &format!("{}\n", truncate_str(&for_terminal(line), width.unwrap_or(usize::MAX), "…"));
        }
    }
    Ok(if text.is_empty() { if_empty.into() } else { text })
}

fn short_row(view: &SessionView, short_ids: &BTreeMap<String, String>) -> Vec<String> {
    let age = match Timestamp::now().duration_since(view.created_at).as_mins() {
        ..1 => "now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    };
    let id = short_ids.get(&view.session_id).unwrap_or(&view.session_id).clone();
    vec![id, view.vendor.clone(), wire_name(&view.source), wire_name(&view.status), age]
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
