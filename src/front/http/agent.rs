//! The agents that act on a failure only if it comes in a form of their own.

use axum::http::{HeaderMap, StatusCode};

use super::refusal::Refusal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Other,
}

impl Agent {
    pub fn of(headers: &HeaderMap) -> Self {
        match headers.get("originator") {
            _ if headers.contains_key("x-claude-code-session-id") => Self::ClaudeCode,
            Some(name) if name.as_bytes().to_ascii_lowercase().starts_with(b"codex") => Self::Codex,
            _ => Self::Other,
        }
    }

    /// After a 422, Claude Code sends its request again without some features, which would be a new prompt.
    pub fn adapt(self, refusal: Refusal) -> Refusal {
        match (self, refusal.status) {
            (Self::ClaudeCode, StatusCode::UNPROCESSABLE_ENTITY) => refusal.with_status(StatusCode::BAD_GATEWAY),
            _ => refusal,
        }
    }

    /// Codex waits for a limit to end only if it hears of that within a stream.
    pub fn needs_event_for(self, refusal: &Refusal) -> bool {
        self == Self::Codex && refusal.status == StatusCode::TOO_MANY_REQUESTS
    }
}
