use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::output::{Outcome, table};
use crate::error::{Code, Result};
use crate::store::{Conversation, Status, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List named conversations, most recently used first
    #[command(after_help = "Examples:\n  web-ai conversations list --json")]
    List,
    /// Delete a conversation's stored transcript; its chat on the site stays
    #[command(after_help = "Examples:\n  web-ai conversations forget plan")]
    Forget {
        /// The name given to --conversation
        name: String,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct View {
    name: String,
    vendor: String,
    /// `ready`, `answering`, or `uncertain` when the next turn will start a fresh chat.
    state: &'static str,
    messages: usize,
    conversation_url: Option<String>,
    last_session_id: String,
    #[schemars(with = "String")]
    updated_at: Timestamp,
}

/// After `forget`, the conversations that remain.
#[derive(Serialize, JsonSchema)]
pub struct Listing {
    conversations: Vec<View>,
}

fn view(stored: Conversation, store: &Store) -> Result<View> {
    let last = store.session(&stored.last_session)?;
    let state = match last.status {
        _ if stored.ready => "ready",
        Status::Sending | Status::Polling => "answering",
        _ => "uncertain",
    };
    Ok(View {
        name: stored.name,
        vendor: stored.vendor,
        state,
        messages: stored.messages.len(),
        conversation_url: stored.url.or(last.conversation_url),
        last_session_id: stored.last_session,
        updated_at: stored.updated_at,
    })
}

pub fn run(command: Command, context: &Context) -> Result<Outcome> {
    let vendor = context.vendor_filter()?;
    let store = Store::if_present(&context.home)?;
    if let Command::Forget { name } = &command
        && (store.is_none() || !Store::open(&context.home)?.forget_conversation(name)?)
    {
        return Err(Code::SessionNotFound
            .because(format!("There is no conversation `{name}`"))
            .then_run("web-ai conversations list"));
    }
    let mut conversations = Vec::new();
    if let Some(store) = &store {
        for stored in
            store.conversations()?.into_iter().filter(|stored| vendor.is_none_or(|vendor| stored.vendor == vendor))
        {
            conversations.push(view(stored, store)?);
        }
    }
    let row = |view: &View| {
        vec![
            view.name.clone(),
            view.vendor.clone(),
            view.state.into(),
            format!("{} message{}", view.messages, if view.messages == 1 { "" } else { "s" }),
            view.conversation_url.clone().unwrap_or_default(),
        ]
    };
    let text = match command {
        Command::Forget { name } => format!("Forgot {name}.\n"),
        Command::List if conversations.is_empty() => "No conversations.\n".into(),
        Command::List => table(conversations.iter().map(row)),
    };
    Ok(context.outcome(true, Listing { conversations }, text))
}
