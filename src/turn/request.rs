//! What is to be sent, and where.

use std::time::Duration;

use serde_json::{Value, json};

use super::Attachment;
use crate::chrome::BrowserId;
use crate::error::{Code, Result};
use crate::store;
use crate::text_file;
use crate::transcript::{TEXT_LIMIT, Transcript};

#[derive(Debug, Clone, Default)]
pub enum Destination {
    #[default]
    NewChat,
    /// The chat of an earlier session.
    Session(String),
    Url(String),
    Conversation(String),
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The caller's transcript, or a single prompt.
    pub transcript: Transcript,
    /// The transcript came from the caller, and is not to be extended by stored turns.
    pub is_whole: bool,
    /// Files inlined after a caller's transcript, and no part of it.
    pub context: String,
    pub destination: Destination,
    pub files: Vec<Attachment>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub again: bool,
    pub replace_draft: bool,
    pub lifetime: Duration,
    pub upload_timeout: Duration,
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
        let Transcript { system, messages } = &self.transcript;
        store::digest([json!([
            browser,
            vendor,
            self.model,
            self.effort,
            files,
            destination,
            system,
            messages,
            self.context
        ])
        .to_string()])
    }
}

pub fn check_text(text: &str) -> Result<()> {
    if text.len() as u64 > TEXT_LIMIT {
        return Err(text_file::too_large("The text to type", TEXT_LIMIT));
    }
    if text.trim().is_empty() {
        return Err(
            Code::InputInvalid.because("The prompt is empty; give it with --prompt, --prompt-file or --messages.")
        );
    }
    Ok(())
}
