use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::output::{Outcome, table};
use crate::error::{Result, Sent};
use crate::store::{self, Filter, Session, Status, Store};
use crate::transcript::context::Summary;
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

/// A session as every command gives it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub status: Status,
    pub session_id: String,
    pub vendor: String,
    pub conversation_url: Option<String>,
    pub conversation: Option<String>,
    pub sent: Sent,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub deadline_at: Timestamp,
    /// The label that was read back from the picker.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Of the latest failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    /// The whole answer, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Summary>,
}

impl View {
    pub fn of(session: &Session) -> Self {
        Self {
            status: session.status,
            session_id: session.id.clone(),
            vendor: session.vendor.clone(),
            conversation_url: session.conversation_url.clone(),
            conversation: session.conversation.clone(),
            sent: session.sent,
            created_at: session.created_at,
            deadline_at: session.deadline_at,
            model: session.model.clone(),
            effort: session.effort.clone(),
            error_code: session.failure.as_ref().map(|failure| failure.code.to_string()),
            answer_text: None,
            partial_text: None,
            context: None,
        }
    }

    fn row(&self) -> Vec<String> {
        let created = self.created_at.strftime("%F %TZ").to_string();
        vec![
            self.session_id.clone(),
            self.vendor.clone(),
            wire_name(&self.status),
            created,
            self.conversation_url.clone().unwrap_or_default(),
        ]
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    sessions: Vec<View>,
}

#[derive(Serialize, JsonSchema)]
pub struct Pruned {
    pruned: usize,
}

pub fn run(command: Command, context: &Context) -> Result<Outcome> {
    let vendor = context.vendor_filter()?;
    let store = Store::if_present(&context.home)?;
    match command {
        Command::List { status, limit } => {
            let sessions = store.map_or(Ok(Vec::new()), |store| store.list(&Filter { vendor, status, limit }))?;
            let sessions: Vec<View> = sessions.iter().map(View::of).collect();
            let text =
                if sessions.is_empty() { "No sessions.\n".into() } else { table(sessions.iter().map(View::row)) };
            Ok(context.outcome(true, Listing { sessions }, text))
        }
        Command::Show { id, session } => {
            let id = id.or(session).unwrap_or_default();
            show(&store.ok_or_else(|| Store::no_session(&id))?, &id, context)
        }
        Command::Prune { older_than, status } => {
            let filter = Filter { vendor, status, limit: usize::MAX };
            let pruned =
                store.map_or(Ok(0), |_| Store::open(&context.home)?.prune(store::now() - older_than, &filter))?;
            Ok(context.outcome(true, Pruned { pruned }, format!("Sessions deleted: {pruned}\n")))
        }
    }
}

fn show(store: &Store, id: &str, context: &Context) -> Result<Outcome> {
    let session = store.session(id)?;
    let answer_text = store.text(&session.id, "answer")?;
    let partial_text = store.text(&session.id, "partial")?.filter(|_| answer_text.is_none());
    let view = View { answer_text, partial_text, ..View::of(&session) };
    let details = session.failure.as_ref().map(|failure| &failure.message).into_iter().chain(&view.answer_text);
    let text = table([view.row()]) + &details.map(|detail| format!("\n{detail}\n")).collect::<String>();
    context.warn(session.warnings);
    Ok(context.outcome(true, view, text))
}
