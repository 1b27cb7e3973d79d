//! Errors as HTTP gives them. Only what a retry can cure has a status that clients retry.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::json;
use crate::base::error::{Cause, Class, Code, Error, Sent};
use crate::base::timing::FAILURE_MEMORY;
use crate::front::advice::Audience;
use crate::service::send::TEXT_LIMIT;

/// A site seldom says when its limit ends.
const LIMIT_PAUSE: Duration = Duration::from_secs(60);

const BUSY_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub struct Refusal {
    pub status: StatusCode,
    code: String,
    message: String,
    pub sent: Sent,
    session_id: Option<String>,
    pub retry_after: Option<Duration>,
    /// The text is more than we or the site can take, so a shorter history would help.
    pub is_too_long: bool,
}

impl Refusal {
    /// Refuses a request that never became a turn.
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self {
            status,
            code: code.into(),
            message: message.into(),
            sent: Sent::No,
            session_id: None,
            retry_after: None,
            is_too_long: false,
        }
    }

    pub fn too_many() -> Self {
        let message = format!("{} requests are waiting already; try again when one has ended.", super::MOST_WAITING);
        let refusal = Self::new(StatusCode::TOO_MANY_REQUESTS, "http.too-many-requests", message);
        Self { retry_after: Some(BUSY_PAUSE), ..refusal }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Clients know a request that is too long by the words with which its message begins.
    pub fn opening_with(self, words: &str) -> Self {
        Self { message: format!("{words} {}", self.message), ..self }
    }

    pub fn can_be_retried(&self) -> bool {
        [
            StatusCode::REQUEST_TIMEOUT,
            StatusCode::GATEWAY_TIMEOUT,
            StatusCode::TOO_MANY_REQUESTS,
            StatusCode::SERVICE_UNAVAILABLE,
        ]
        .contains(&self.status)
    }

    /// Anthropic's clients want the outer `type`, and the others pass it over.
    pub fn body(&self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::NOT_FOUND => "not_found_error",
            StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            StatusCode::GATEWAY_TIMEOUT => "timeout_error",
            status if status.is_server_error() => "api_error",
            _ => "invalid_request_error",
        };
        let Self { message, code, sent, session_id, .. } = self;
        let known_code = if self.is_too_long { "context_length_exceeded" } else { code };
        let error = json!({ "message": message, "type": kind, "param": null, "code": known_code, "errorCode": code, "sent": sent, "sessionId": session_id });
        json!({ "type": "error", "error": error })
    }

    pub fn with_body(&self, body: &Value) -> Response {
        let headers = [
            Some(("x-should-retry", self.can_be_retried().to_string())),
            self.retry_after.map(|pause| ("retry-after", pause.as_secs().to_string())),
            self.session_id.clone().map(|id| ("x-web-ai-session", id)),
            (self.status == StatusCode::UNAUTHORIZED).then(|| ("www-authenticate", "Bearer".into())),
        ];
        (self.status, AppendHeaders(headers.into_iter().flatten()), json::response(body)).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        tracing::error!(session = error.session.as_ref().map(|session| &session.id), "{}", error.summary());
        let sent = error.sent.unwrap_or(Sent::No);
        let may_go_on = sent == Sent::No || error.session.as_ref().is_some_and(|session| session.settles.is_empty());
        let status = match (error.cause, error.code.class()) {
            (Some(Cause::TooManyTurns), _) => return Self::too_many(),
            (Some(Cause::UnknownVendor), _) => StatusCode::NOT_FOUND,
            (Some(Cause::NotApproved), _) => StatusCode::UNPROCESSABLE_ENTITY,
            (Some(Cause::Limit), _) => StatusCode::TOO_MANY_REQUESTS,
            (Some(Cause::NotLoaded | Cause::Crashed | Cause::StoreLocked), _) if may_go_on => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            (_, Class::Browser | Class::Interrupted | Class::Terminated) => StatusCode::SERVICE_UNAVAILABLE,
            _ if error.code == Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
            (_, Class::Input) => StatusCode::BAD_REQUEST,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        // A gateway takes 503 to mean that nothing was done, and may pass the request to another server.
        let status = match (status, sent) {
            (StatusCode::SERVICE_UNAVAILABLE, Sent::Unknown) => StatusCode::GATEWAY_TIMEOUT,
            _ => status,
        };
        let until_reset = error.evidence["retryAt"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let until_reset = until_reset.and_then(|time| Duration::try_from(time.duration_since(Timestamp::now())).ok());
        let pause = if may_go_on {
            until_reset.unwrap_or(LIMIT_PAUSE)
        } else {
            until_reset.unwrap_or_default().max(FAILURE_MEMORY)
        };
        let message = match error.code {
            Code::Interrupted | Code::Terminated => "The server is shutting down; send the same request again.".into(),
            _ => Audience::Http.error(&error),
        };
        Self {
            sent,
            session_id: error.session.as_ref().map(|session| session.id.clone()),
            retry_after: match status {
                StatusCode::TOO_MANY_REQUESTS => Some(pause),
                StatusCode::SERVICE_UNAVAILABLE => Some(BUSY_PAUSE),
                _ => None,
            },
            is_too_long: error.cause == Some(Cause::TooLong) || error.evidence["limitBytes"] == TEXT_LIMIT,
            ..Self::new(status, &error.code.to_string(), message)
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.with_body(&self.body())
    }
}
