//! What is to be sent, and where.

use std::time::Duration;

use serde_json::{Value, json};

use crate::chrome::BrowserId;
use crate::controls::composer::OtherDraft;
use crate::controls::upload::Attachment;
use crate::interstitial::DEFAULT_GRACE;
use crate::store;
use crate::transcript::Transcript;
use crate::transcript::replay::Content;

#[derive(Debug, Clone)]
pub enum Destination {
    NewChat,
    /// The chat of an earlier session.
    Session(String),
    Url(String),
    Conversation(String),
}

/// How a prompt is sent.
#[derive(Debug, Clone)]
pub struct SendOptions {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Send it even if an identical request is under way or undelivered.
    pub again: bool,
    pub other_draft: OtherDraft,
    /// How long the session counts as active.
    pub lifetime: Duration,
    pub upload_timeout: Duration,
}

/// How a page is waited for and an answer is read.
#[derive(Debug, Clone, Copy)]
pub struct FollowOptions {
    /// How long an empty or loading page may take.
    pub grace: Duration,
    /// Take the answer from the page's Copy button.
    pub copy_fallback: bool,
}

impl Default for FollowOptions {
    fn default() -> Self {
        Self { grace: DEFAULT_GRACE, copy_fallback: false }
    }
}

/// A request with all of its input read and checked.
#[derive(Debug, Clone)]
pub struct Request {
    pub content: Content,
    pub destination: Destination,
    pub files: Vec<Attachment>,
    pub send: SendOptions,
    pub follow: FollowOptions,
}

impl Request {
    /// Equal for requests with the same content. A browser and a chat have several names, and are compared apart.
    pub fn digest(&self, vendor: &str) -> String {
        self.digest_with("", vendor, &Value::Null)
    }

    /// What the first release stored, so that its sessions can still be joined.
    pub fn first_release_digest(&self, browser: &BrowserId, vendor: &str) -> String {
        let destination = match &self.destination {
            Destination::NewChat => json!(null),
            Destination::Session(id) => json!({ "session": id }),
            Destination::Url(url) => json!({ "url": url }),
            Destination::Conversation(name) => json!({ "conversation": name }),
        };
        self.digest_with(&browser.to_string(), vendor, &destination)
    }

    fn digest_with(&self, browser: &str, vendor: &str, destination: &Value) -> String {
        let files: Vec<&str> = self.files.iter().map(|file| file.digest.as_str()).collect();
        let Transcript { system, messages } = &self.content.transcript;
        store::digest([json!([
            browser,
            vendor,
            self.send.model,
            self.send.effort,
            files,
            destination,
            system,
            messages,
            self.content.context
        ])
        .to_string()])
    }
}
