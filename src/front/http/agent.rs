//! The agents that act on a failure only if it comes in a form of their own.

use axum::http::{HeaderMap, StatusCode};

use super::refusal::Refusal;
use crate::service::complete::{Message, ModelRequest, Role, ToolCall};

/// No agent has this tool, so the call only makes the agent go on.
const TOO_LONG_CALL: &str = "history_is_too_long";
/// It is more than any model's window.
pub const FULL_USAGE: usize = 2_000_000;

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

    /// What is given in place of the error if the request proves too long, with [`FULL_USAGE`] as its usage.
    ///
    /// Codex ends its turn on that error, and does not compact afterwards. It compacts between two steps whose usage is
    /// high. It gets the error all the same if it has no answers to drop, or if this has not helped.
    pub fn call_to_compact(self, request: &ModelRequest) -> Option<Message> {
        let answers: Vec<&Message> =
            request.messages.iter().filter(|message| message.role == Role::Assistant).collect();
        let was_tried = answers.iter().flat_map(|answer| &answer.calls).any(|call| call.name == TOO_LONG_CALL);
        let call = ToolCall { id: format!("call_{TOO_LONG_CALL}"), name: TOO_LONG_CALL.into(), arguments: "{}".into() };
        let can_compact = self == Self::Codex && request.may_call_tools() && !answers.is_empty() && !was_tried;
        can_compact.then(|| Message { calls: vec![call], ..Message::new(Role::Assistant, "") })
    }

    /// Codex waits for a limit to end, and gives up on a hopeless request, only if it hears of that within a stream.
    pub fn needs_failures_as_events(self) -> bool {
        self == Self::Codex
    }
}
