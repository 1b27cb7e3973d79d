//! JSON in and out: a request's body within its limits, and its fields with errors that name them.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::Value;
use tokio::time::timeout;

use super::refusal::Refusal;
use crate::base::error::{Code, Error, Result};
use crate::base::text::{self, MIB};
use crate::front::client_json;

const BODY_LIMIT: u64 = 32 * MIB;
/// The longest silence in the middle of a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
pub const CONTENT_TYPE: (header::HeaderName, &str) = (header::CONTENT_TYPE, "application/json");

pub fn response(body: &Value) -> Response {
    ([CONTENT_TYPE], body.to_string()).into_response()
}

pub async fn read(body: Body) -> Result<Value, Refusal> {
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
    match serde_json::from_slice(&client_json::without_lone_surrogates(text.as_bytes())) {
        Ok(object @ Value::Object(_)) => check_count(values + values_in_arguments(&object)).map(|()| object),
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

/// A value of a request, with the path to it. One that is missing reads as `null`.
#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        Self { value: &self.value[key], path }
    }

    /// `None` if it is missing or `null`.
    pub fn given(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn invalid(&self, why: &str) -> Error {
        Code::InputInvalid.because(format!("`{}` {why}.", self.path))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.invalid("must be a string"))
    }

    pub fn optional_text(&self) -> Result<Option<&'a str>> {
        self.clone().given().map(|field| field.text()).transpose()
    }

    pub fn flag(&self) -> Result<Option<bool>> {
        let as_flag = |field: Self| field.value.as_bool().ok_or_else(|| field.invalid("must be true or false"));
        self.clone().given().map(as_flag).transpose()
    }

    /// A missing list is an empty one.
    pub fn items(&self) -> Result<Vec<Self>> {
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            _ => Err(self.invalid("must be a list")),
        }
    }
}
