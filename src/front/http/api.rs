//! What the three APIs do alike: take a request, wait for its turn, and answer at once or as a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::App;
use super::agent::{Agent, FULL_USAGE};
use super::json::{self, Field};
use super::refusal::Refusal;
use crate::base::caller::Caller;
use crate::base::error::{Code, Result, Sent};
use crate::base::escape::json_line;
use crate::base::timing::CLOSING_TIMEOUT;
use crate::front::advice::Audience;
use crate::service::complete::{Completed, Message, ModelRequest};
use crate::service::running::Client;

/// Clients give up on a stream that is silent for long.
pub const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
/// A stream begins once its prompt is on the page, so that an earlier failure has an HTTP status. It waits this long at most.
const SENDING_WAIT: Duration = Duration::from_secs(30);

/// One API's translation of a request and its answer. The methods that give a `String` give events.
pub trait Api: Sized + Send + Sync + 'static {
    /// A stream reports a request that is too long as an event, even if that is known at once.
    const STREAMS_TOO_LONG: bool = false;

    /// Completes the parsed body from its JSON text, or from the store.
    fn resolve(_: &App, _json: &[u8], _: &mut Value) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
    fn parse(body: &Field) -> Result<(Self, ModelRequest)>;
    /// The body of the answer to a request without `stream`.
    fn reply(&self, head: &Head, completed: &Completed) -> Result<String, serde_json::Error>;
    /// What a later request may refer to.
    fn exchange(&self, _: &Head, _: &Completed) -> Option<Value> {
        None
    }
    fn opening(&mut self, head: &Head) -> String;
    fn keep_alive(&mut self, head: &Head) -> String;
    /// The whole answer, and the end of the stream.
    fn closing(&mut self, head: &Head, completed: &Completed) -> String;
    fn failure(&mut self, head: &Head, refusal: &Refusal) -> String;
    fn too_long(tokens: usize, most: usize) -> String {
        format!("This model's maximum context length is {most} tokens, and the request has {tokens} tokens.")
    }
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

async fn read<A: Api>(app: &App, body: Body) -> Result<Value, Refusal> {
    let (json, mut body) = super::body::read(body).await?;
    A::resolve(app, &json, &mut body).await?;
    Ok(body)
}

/// It needs no browser.
pub async fn count_tokens<A: Api>(State(app): State<Arc<App>>, body: Body) -> Result<Response, Refusal> {
    let _place = app.waiting.clone().try_acquire_owned().map_err(|_| Refusal::too_many())?;
    let body = read::<A>(&app, body).await?;
    let (_, request) = A::parse(&Field::root(&body))?;
    Ok(json::response(&json!({ "object": "response.input_tokens", "input_tokens": request.estimated_tokens() })))
}

/// A request whose turn has begun.
struct Waiting<A> {
    app: Arc<App>,
    api: A,
    head: Head,
    client: Client<Completed>,
    agent: Agent,
    /// See [`Agent::call_to_compact`].
    call_to_compact: Option<Message>,
    context_window: usize,
    /// It is one of the requests that may wait at once.
    _place: OwnedSemaphorePermit,
}

pub async fn complete<A: Api>(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let _place = app.waiting.clone().try_acquire_owned().map_err(|_| Refusal::too_many())?;
    let (api, mut request, model, is_stream) = {
        let body = read::<A>(&app, body).await?;
        let body = Field::root(&body);
        let (api, request) = A::parse(&body)?;
        (api, request, body.get("model").text()?.to_owned(), body.get("stream").flag()? == Some(true))
    };
    let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
    request.idempotency_key = key.map(hex::encode);
    // OpenAI's and Anthropic's SDKs number their tries from 0.
    request.is_retry = headers.get("x-stainless-retry-count").is_some_and(|count| count != "0");
    let options = &app.options;
    (request.as_is, request.context_as) = (options.as_is, options.context_as);

    let agent = Agent::of(&headers);
    let call_to_compact = agent.call_to_compact(&request);
    let (caller, progress) = Caller::new(options.timeout);
    let prepared = options.service.prepare_completion(&caller, &options.selection, &model, request).await?;
    let (input_tokens, context_window) = (prepared.input_tokens(), prepared.context_window());
    let client = options.service.start_completion(&app.turns, prepared, caller, progress, options.log).await?;
    let head = Head { session_id: String::new(), model, created: jiff::Timestamp::now().as_second(), input_tokens };
    let waiting = Waiting { app, api, head, client, agent, call_to_compact, context_window, _place };
    if is_stream { waiting.stream().await } else { waiting.reply().await }
}

impl<A: Api> Waiting<A> {
    async fn outcome(&self) -> Result<Completed, Refusal> {
        let (completed, warnings) = self.client.outcome().await;
        let refusal = match completed {
            Ok(completed) => return Ok(Completed { warnings, ..completed }),
            Err(error) => self.agent.adapt(error.into()),
        };
        // A site does not say what it would take, and a client shortens its history by the difference.
        let tokens = self.head.input_tokens;
        let most = if tokens > self.context_window { self.context_window } else { tokens * 3 / 4 };
        Err(if refusal.is_too_long { refusal.opening_with(&A::too_long(tokens, most)) } else { refusal })
    }

    async fn keep(&self, completed: &Completed) -> Result<(), Refusal> {
        let Some(exchange) = self.api.exchange(&self.head, completed) else { return Ok(()) };
        let (caller, _) = Caller::new(CLOSING_TIMEOUT);
        let kept = self.app.options.service.keep_exchange(&caller, &self.head.session_id, exchange.to_string()).await;
        kept.map_err(|mut error| {
            error.sent = Some(Sent::Yes);
            error.into()
        })
    }

    async fn reply(mut self) -> Result<Response, Refusal> {
        let completed = self.outcome().await?;
        self.head.session_id.clone_from(&completed.session_id);
        self.keep(&completed).await?;
        let unwritten =
            |cause: serde_json::Error| Code::InvalidReply.because(format!("The answer is not JSON ({cause})."));
        let reply = self.api.reply(&self.head, &completed).map_err(unwritten)?;
        let headers = [("x-web-ai-session", completed.session_id), ("content-length", reply.len().to_string())];
        // It counts as delivered only when the connection asks for it, which one that has closed does not.
        let body = stream::once(async move {
            self.client.confirm_delivery();
            Ok::<_, Infallible>(reply)
        });
        Ok(([json::CONTENT_TYPE], headers, Body::from_stream(body)).into_response())
    }

    /// A failure whose prompt went out is always an event, so that a retry gets it in the same form.
    async fn stream(mut self) -> Result<Response, Refusal> {
        timeout(SENDING_WAIT, self.client.await_sending()).await.ok();
        self.head.session_id = self.client.await_session_id().await.unwrap_or_default();
        if let Some(Err(refusal)) = self.outcome().now_or_never() {
            let is_event = (refusal.is_too_long && A::STREAMS_TOO_LONG) || self.agent.needs_failures_as_events();
            if refusal.sent == Sent::No && !is_event {
                return Err(refusal);
            }
        }
        let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")];
        let session = [("x-web-ai-session", self.head.session_id.clone())];
        let opening = stream::iter([self.api.opening(&self.head)]);
        let rest = stream::unfold(Some(self), |waiting| async { Some(waiting?.next_events().await) });
        Ok((headers, session, Body::from_stream(opening.chain(rest).map(Ok::<_, Infallible>))).into_response())
    }

    /// Gives itself back unless these are the last.
    async fn next_events(mut self) -> (String, Option<Self>) {
        let Ok(outcome) = timeout(KEEP_ALIVE_INTERVAL, self.outcome()).await else {
            return (self.api.keep_alive(&self.head), Some(self));
        };
        let kept = match outcome {
            Ok(completed) => self.keep(&completed).await.map(|()| completed),
            failed => failed,
        };
        let events = match (kept, self.call_to_compact) {
            (Ok(completed), _) => {
                self.client.confirm_delivery();
                self.api.closing(&self.head, &completed)
            }
            (Err(refusal), Some(message)) if refusal.is_too_long => {
                let completed =
                    Completed { session_id: String::new(), message, stop_sequence: None, warnings: Vec::new() };
                self.api.closing(&Head { input_tokens: FULL_USAGE, ..self.head }, &completed)
            }
            (Err(refusal), _) => self.api.failure(&self.head, &refusal),
        };
        (events, None)
    }
}
