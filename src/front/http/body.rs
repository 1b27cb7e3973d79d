//! Reads a request's body within its limits.

use std::borrow::Cow;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::time::timeout;

use self::text::MIB;
use super::Refusal;
use crate::base::error::Code;
use crate::base::text;
use crate::front::client_json;

pub const BODY_LIMIT: u64 = 32 * MIB;
/// The longest silence in the middle of a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// Gives its JSON text, and what that says.
pub async fn read(body: Body) -> Result<(Vec<u8>, Value), Refusal> {
    let too_large = || {
        let refusal = Refusal::from(text::too_large("The request", BODY_LIMIT));
        Err(refusal.with_status(StatusCode::PAYLOAD_TOO_LARGE))
    };
    let unfinished = |status| Refusal::new(status, "http.unfinished", "The request's body did not arrive whole.");
    if body.size_hint().lower() > BODY_LIMIT {
        return too_large();
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) =
        timeout(BODY_TIMEOUT, chunks.next()).await.map_err(|_| unfinished(StatusCode::REQUEST_TIMEOUT))?
    {
        bytes.extend(chunk.map_err(|_| unfinished(StatusCode::BAD_REQUEST))?);
        if bytes.len() as u64 > BODY_LIMIT {
            return too_large();
        }
    }
    let text = text::decode(&bytes).map_err(|fault| fault.into_error("The request"))?;
    let invalid = |why: String| Code::InputInvalid.because(format!("The request is {why}; send a JSON object.")).into();
    drop(bytes);
    let check_count = |values| {
        client_json::check_value_count(values)
            .map_err(|error| Refusal::from(error).with_status(StatusCode::PAYLOAD_TOO_LARGE))
    };
    let values = client_json::count_values(text.as_bytes());
    check_count(values)?;
    let json = match text::without_lone_surrogates(text.as_bytes()) {
        Cow::Owned(mended) => mended,
        Cow::Borrowed(_) => text.into_bytes(),
    };
    match serde_json::from_slice(&json) {
        Ok(object @ Value::Object(_)) => check_count(values + values_in_arguments(&object)).map(|()| (json, object)),
        Ok(_) => Err(invalid("another kind of JSON value".into())),
        Err(cause) => Err(invalid(format!("not valid JSON ({cause})"))),
    }
}

/// The arguments of an earlier tool call are JSON in a string, and are parsed too.
fn values_in_arguments(value: &Value) -> usize {
    let of_entry = |(key, value): (&String, &Value)| match value {
        Value::String(json) if key == "arguments" => client_json::count_values(json.as_bytes()),
        other => values_in_arguments(other),
    };
    match value {
        Value::Array(items) => items.iter().map(values_in_arguments).sum(),
        Value::Object(entries) => entries.iter().map(of_entry).sum(),
        _ => 0,
    }
}
