//! What the store keeps of a request to `serve`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What `serve` needs to recognise a retry of a session, and a transcript that goes on from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Served {
    /// A digest that every retry of the request shares.
    pub identity: String,
    /// A digest of the request's content. It differs from `identity` if the client has named its request.
    #[serde(default)]
    pub content: String,
    /// Without it, only a transcript that is unchanged goes on in its chat.
    pub told: Option<Told>,
    /// It asks the model to mend the answer of the session before it.
    pub is_correction: bool,
    /// A digest of the answer as the client was given it.
    pub reply: Option<String>,
    /// A client has received that answer. `web-ai poll` does not count.
    pub is_delivered: bool,
    /// When it first failed.
    pub failed_at: Option<Timestamp>,
}

/// Digests of what a chat has been told, up to the answer of one session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// Of the system messages with which the transcript begins.
    pub system: String,
    /// The other messages.
    pub messages: Vec<ToldMessage>,
    /// Of each tool's description, by its name.
    pub tools: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToldMessage {
    pub key: String,
    #[serde(flatten)]
    pub standing: Standing,
}

/// What a client may do to a message, and still go on in the same chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Standing {
    /// It is a part of the dialogue in this chat, and must stay in its place.
    Fixed,
    /// The same for the last prompt, which may also lose its last paragraphs. These are the keys that it then has.
    Prompt { shorter: Vec<String> },
    /// It may move, or give way to a message that has this beginning.
    Background { beginning: String },
    /// It may move or go.
    Instruction,
}
