//! Listing and forgetting named conversations.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::caller::Caller;
use crate::error::{Code, Result};
use crate::store::{Conversation, Database, Status, Store};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub name: String,
    pub vendor: String,
    /// `ready`, `answering`, or `uncertain` when the next turn will start a fresh chat.
    pub state: &'static str,
    pub messages: usize,
    pub conversation_url: Option<String>,
    pub last_session_id: String,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
}

/// After `forget`, the conversations that remain.
#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub conversations: Vec<View>,
}

impl Service {
    /// Most recently used first.
    pub async fn list_conversations(&self, caller: &Caller, selection: &Selection) -> Result<Listing> {
        let vendor = self.vendor_filter(selection)?;
        let Some(store) = Store::if_present(&self.home, caller).await? else {
            return Ok(Listing { conversations: Vec::new() });
        };
        store.read(move |database| list(database, vendor)).await
    }

    /// The conversation's chat on the site stays.
    pub async fn forget_conversation(&self, caller: &Caller, selection: &Selection, name: String) -> Result<Listing> {
        let vendor = self.vendor_filter(selection)?;
        let missing = Code::SessionNotFound
            .because(format!("There is no conversation `{name}`"))
            .then_run("web-ai conversations list");
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Err(missing) };
        store
            .write(
                move |database| {
                    if database.forget_conversation(&name)? { list(database, vendor) } else { Err(missing) }
                },
            )
            .await
    }
}

fn list(database: &Database, vendor: Option<String>) -> Result<Listing> {
    let mut stored = database.conversations()?;
    stored.retain(|stored| vendor.as_ref().is_none_or(|vendor| stored.vendor == *vendor));
    Ok(Listing { conversations: stored.into_iter().map(|stored| view(stored, database)).collect::<Result<_>>()? })
}

fn view(stored: Conversation, database: &Database) -> Result<View> {
    let last = database.session(&stored.last_session)?;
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
