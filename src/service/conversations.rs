//! Listing, showing, forking and forgetting named conversations.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result};
use crate::base::remedy::Command;
use crate::prompt::{Transcript, write};
use crate::store::{self, Conversation, Database, Status, Store};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationView {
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

/// A whole transcript. `--messages` takes it as it is.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    /// Of a conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub vendor: String,
    pub conversation_url: Option<String>,
    /// Some of the chat could not be read, and a warning says why.
    pub partial: bool,
    pub messages: Vec<write::Entry>,
}

impl Chat {
    pub fn markdown(&self) -> String {
        write::markdown(&self.messages)
    }
}

/// After `fork` or `forget`, the conversations that there are then.
#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub conversations: Vec<ConversationView>,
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

    pub async fn show_conversation(&self, caller: &Caller, name: String) -> Result<Chat> {
        let stored = self.stored_conversation(caller, name.clone()).await?.ok_or_else(|| no_conversation(&name))?;
        let Conversation { vendor, url, system, messages, .. } = stored;
        let messages = write::entries(Transcript { system, messages });
        Ok(Chat { name: Some(name), vendor, conversation_url: url, partial: false, messages })
    }

    /// Copies a transcript, for the selected vendor if there is one. The copy's first turn starts a chat of its own.
    pub async fn fork_conversation(
        &self,
        caller: &Caller,
        selection: &Selection,
        name: String,
        new_name: String,
    ) -> Result<Listing> {
        let vendor = self.vendor_filter(selection)?;
        let store = Store::if_present(&self.home, caller).await?.ok_or_else(|| no_conversation(&name))?;
        store
            .write(move |database| {
                let source = database.conversation(&name)?.ok_or_else(|| no_conversation(&name))?;
                if database.conversation(&new_name)?.is_some() {
                    return Err(
                        Code::Usage.because(format!("There is a conversation `{new_name}`; choose another name."))
                    );
                }
                let last = database.session(&source.last_session)?;
                if last.is_in_use() {
                    let error = Code::Usage.because(format!("`{name}` lacks its last answer"));
                    return Err(error.then_run(Command::Poll(last.id.clone())));
                }
                database.save_conversation(&Conversation {
                    name: new_name,
                    vendor: vendor.unwrap_or(source.vendor),
                    url: None,
                    tab_id: None,
                    ready: false,
                    synced_count: 0,
                    synced_digest: String::new(),
                    updated_at: store::now(),
                    ..source
                })?;
                list(database, None)
            })
            .await
    }

    /// The conversation's chat on the site stays.
    pub async fn forget_conversation(&self, caller: &Caller, selection: &Selection, name: String) -> Result<Listing> {
        let vendor = self.vendor_filter(selection)?;
        let missing = no_conversation(&name);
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

fn no_conversation(name: &str) -> Error {
    let message = format!("There is no conversation `{}`", crate::base::redact::shorten(name, 200));
    Code::SessionNotFound.because(message).then_run(Command::ListConversations)
}

fn list(database: &Database, vendor: Option<String>) -> Result<Listing> {
    let mut stored = database.conversations()?;
    stored.retain(|stored| vendor.as_ref().is_none_or(|vendor| stored.vendor == *vendor));
    Ok(Listing { conversations: stored.into_iter().map(|stored| view(stored, database)).collect::<Result<_>>()? })
}

fn view(stored: Conversation, database: &Database) -> Result<ConversationView> {
    let last = database.session(&stored.last_session)?;
    let is_new_fork = stored.is_new_fork(&last);
    let state = match last.status {
        _ if stored.ready || is_new_fork => "ready",
        Status::Sending | Status::Polling => "answering",
        _ => "uncertain",
    };
    Ok(ConversationView {
        name: stored.name,
        vendor: stored.vendor,
        state,
        messages: stored.messages.len(),
        conversation_url: stored.url.or(last.chat.url.clone().filter(|_| !is_new_fork)),
        last_session_id: stored.last_session,
        updated_at: stored.updated_at,
    })
}
