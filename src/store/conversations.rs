//! Named conversations. Each keeps its own transcript, so pruning sessions takes nothing from it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Database, Session, digest};
use crate::base::error::Result;
use crate::browser::{BrowserId, ChromeProfile};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub role: String,
    pub content: String,
    /// Who wrote it, if not the role's usual author: a plugin, say.
    pub source: Option<String>,
    /// The id of the tool call whose result it is. No digest covers it.
    #[serde(default, rename = "callId", skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
}

impl Message {
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into(), source: None, call_id: None }
    }

    /// Callers trim an answer, or keep its last line break, before they store it; neither is an edit.
    pub fn digest_of(messages: &[Self]) -> String {
        digest(messages.iter().flat_map(|message| {
            [message.role.as_str(), message.source.as_deref().unwrap_or_default(), message.content.trim()]
        }))
    }
}

/// Any change to this shape needs a migration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    pub name: String,
    pub vendor: String,
    pub browser: BrowserId,
    pub chrome_profile: Option<ChromeProfile>,
    pub url: Option<String>,
    /// The tab that shows its chat, if that has no address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tab_id: Option<String>,
    /// The chat is known to hold exactly `messages`.
    pub ready: bool,
    pub system: String,
    pub system_digest: String,
    pub messages: Vec<Message>,
    /// How many of `messages` the chat begins with, even when it is not `ready`.
    pub synced_count: usize,
    pub synced_digest: String,
    pub last_session: String,
    pub updated_at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uploads: Vec<Upload>,
}

/// A file that went with one of a conversation's prompts, and that a fresh chat needs too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    pub path: String,
    /// It tells whether the file has changed since it was sent.
    pub digest: String,
    /// A digest of its prompt, which an edited transcript may no longer have.
    pub prompt: String,
}

impl Conversation {
    pub fn has_chat(&self) -> bool {
        self.url.is_some() || self.tab_id.is_some()
    }

    /// Until its first turn, a fork's `last_session` is that of the conversation it was copied from.
    pub fn is_new_fork(&self, last: &Session) -> bool {
        last.asked.conversation.as_ref() != Some(&self.name)
    }
}

impl Database {
    pub fn conversation(&self, name: &str) -> Result<Option<Conversation>> {
        Ok(self.records("SELECT record FROM conversations WHERE name = ?", [name])?.pop())
    }

    /// Most recently used first.
    pub fn conversations(&self) -> Result<Vec<Conversation>> {
        self.records("SELECT record FROM conversations ORDER BY last_session DESC", [])
    }

    /// Those whose names begin with `prefix`, by name.
    pub fn conversations_from(&self, prefix: &str) -> Result<Vec<Conversation>> {
        self.records("SELECT record FROM conversations WHERE substr(name, 1, length(?1)) = ?1 ORDER BY name", [prefix])
    }

    /// The name of a conversation that ends on this session.
    pub fn conversation_ending_on(&self, session_id: &str) -> Result<Option<String>> {
        Ok(self.column("SELECT name FROM conversations WHERE last_session = ?", [session_id])?.pop())
    }

    pub fn save_conversation(&self, conversation: &Conversation) -> Result<()> {
        let record = serde_json::json!(conversation).to_string();
        let row = [&conversation.name, &conversation.last_session, &record];
        self.run("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn forget_conversation(&self, name: &str) -> Result<bool> {
        Ok(self.run("DELETE FROM conversations WHERE name = ?", [name])? > 0)
    }
}
