//! What the three APIs do alike: take a request, wait for its turn, and answer at once or as a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::App;
use super::json::{self, Field};
use super::refusal::Refusal;
use crate::base::caller::{Caller, Progress};
use crate::base::error::Result;
use crate::base::escape::json_line;
use crate::front::advice::Audience;
use crate::service::complete::{Completed, ModelRequest};
use crate::service::running::Client;

/// Clients give up on a stream that is silent for long.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);

/// One API's translation of a request and its answer. The methods that give a `String` give events.
pub trait Api: Sized + Send + 'static {
    fn parse(body: &Field) -> Result<(Self, ModelRequest)>;
    /// The answer to a request without `stream`.
    fn reply(&self, head: &Head, completed: &Completed) -> Value;
    fn opening(&mut self, head: &Head) -> String;
    fn keep_alive(&mut self, head: &Head, progress: &Progress) -> String;
    /// The whole answer, and the end of the stream.
    fn closing(&mut self, head: &Head, completed: &Completed) -> String;
    fn failure(&mut self, head: &Head, refusal: &Refusal) -> String;
}

/// What every reply and event repeats.
pub struct Head {
    pub session_id: String,
    /// The reply repeats the name that the client gave.
    pub model: String,
    /// It counts the seconds since 1970.
    pub created: i64,
    pub input_tokens: usize,
}

/// A server-sent event without a name.
pub fn event(data: &Value) -> String {
    format!("data: {}\n", json_line(data))
}

/// An event whose data names it again as its `type`.
pub fn named_event(name: &str, mut data: Value) -> String {
    data["type"] = name.into();
    format!("event: {name}\n{}", event(&data))
}

/// No API has a place for these, so they go under a key of our own.
pub fn with_warnings(mut value: Value, completed: &Completed) -> Value {
    if !completed.warnings.is_empty() {
        value["warnings"] = json!(Audience::Http.warnings(completed.warnings.clone()));
    }
    value
}

pub async fn complete<A: Api>(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let place = app.waiting.clone().try_acquire_owned().map_err(|_| Refusal::too_many())?;
    let (api, mut request, model, is_stream) = {
        let body = super::body::read(body).await?;
        let body = Field::root(&body);
        let (api, request) = A::parse(&body)?;
        (api, request, body.get("model").text()?.to_owned(), body.get("stream").flag()? == Some(true))
    };
    let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
    request.idempotency_key = key.map(hex::encode);
    // OpenAI's and Anthropic's SDKs number their tries from 0.
    request.is_retry = headers.get("x-stainless-retry-count").is_some_and(|count| count != "0");
    request.as_is = app.options.as_is;

    let options = &app.options;
    let (caller, progress) = Caller::new(options.timeout);
    let prepared = options.service.prepare_completion(&caller, &options.selection, &model, request).await?;
    let input_tokens = prepared.input_tokens();
    let client = options.service.start_completion(&app.turns, prepared, caller, progress, options.log).await?;
    let head = |session_id| Head { session_id, model, created: jiff::Timestamp::now().as_second(), input_tokens };
    if is_stream {
        let session_id = match client.await_session_id().await {
            Some(session_id) => session_id,
            None => outcome(&client).await?.session_id,
        };
        return Ok(events(api, head(session_id), client, place));
    }
    let completed = outcome(&client).await?;
    let reply = api.reply(&head(completed.session_id.clone()), &completed).to_string();
    let headers = [("x-web-ai-session", completed.session_id), ("content-length", reply.len().to_string())];
    // It counts as delivered only when the connection asks for it, which one that has closed does not.
    let body = stream::once(async move {
        client.confirm_delivery();
        Ok::<_, Infallible>(reply)
    });
    Ok(([json::CONTENT_TYPE], headers, Body::from_stream(body)).into_response())
}

async fn outcome(client: &Client<Completed>) -> Result<Completed, Refusal> {
    let (completed, warnings) = client.outcome().await;
    Ok(Completed { warnings, ..completed? })
}

/// The stream keeps its `place` among the waiting requests.
fn events<A: Api>(mut api: A, head: Head, client: Client<Completed>, place: OwnedSemaphorePermit) -> Response {
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")];
    let session = [("x-web-ai-session", head.session_id.clone())];
    let opening = stream::iter([api.opening(&head)]);
    let rest = stream::unfold(Some((api, head, client, place)), async |waiting| {
        let (mut api, head, client, place) = waiting?;
        Some(match timeout(KEEP_ALIVE_INTERVAL, outcome(&client)).await {
            Err(_) => (
                api.keep_alive(&head, &client.caller.progress().unwrap_or(Progress::Loading)),
                Some((api, head, client, place)),
            ),
            Ok(Err(refusal)) => (api.failure(&head, &refusal), None),
            Ok(Ok(completed)) => {
                client.confirm_delivery();
                (api.closing(&head, &completed), None)
            }
        })
    });
    (headers, session, Body::from_stream(opening.chain(rest).map(Ok::<_, Infallible>))).into_response()
}
