//! One call of a tool: its time limit, its progress, and its result as MCP has it.

use std::path::Path;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::place::Place;
use super::roots::{self, Roots};
use super::{Options, Server};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::redact::shorten;
use crate::front::advice::Audience;
use crate::front::envelope::{Envelope, Failed};
use crate::service::{Receipt, Selection, Service};

pub const WAIT_KEY: &str = "waitSeconds";
pub const DEFAULT_WAIT: Duration = Duration::from_secs(50);
pub const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Kept back from the wait, to read the partial answer and store where the session stands.
const RESERVE: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Call<'a> {
    pub server: &'a Server,
    pub caller: Caller,
    context: RequestContext<RoleServer>,
    roots: Roots,
}

pub struct Output {
    /// What the command prints with `--json`.
    pub structured: Value,
    /// What a model needs to read.
    pub text: String,
    pub receipts: Vec<Receipt>,
}

impl Output {
    pub fn json(value: &impl Serialize) -> Self {
        let structured = json!(value);
        Self { text: structured.to_string(), structured, receipts: Vec::new() }
    }

    pub fn failure(caller: &Caller, error: &Error) -> Self {
        let failed = Envelope { ok: false, ..envelope(caller, Failed::of(error, caller.vendor(), &Audience::Mcp)) };
        Self { receipts: Vec::from_iter(Receipt::of_failure(error)), ..Self::json(&failed) }
    }
}

pub fn envelope<T>(caller: &Caller, body: T) -> Envelope<T> {
    Envelope { ok: true, body, warnings: Audience::Mcp.warnings(caller.take_warnings()) }
}

impl Call<'_> {
    pub async fn answer(
        server: &Server,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut arguments = request.arguments.unwrap_or_default();
        let wait = wait_of(arguments.remove(WAIT_KEY));
        let (caller, _) = Caller::new(wait.as_ref().map_or(DEFAULT_WAIT, |wait| *wait - RESERVE.min(*wait / 2)));
        let call = Call { server, caller, roots: Roots::of(&context, request.input_responses), context };
        let result = match wait {
            Ok(_) => call.with_progress(call.run(&request.name, arguments)).await,
            Err(error) => Some(Err(error)),
        };
        let no_tool = || ErrorData::invalid_params(format!("There is no tool `{}`.", shorten(&request.name, 40)), None);
        Ok(match result.ok_or_else(no_tool)? {
            Ok(output) => call.deliver(output, CallToolResult::success).await,
            Err(error) if error.cause == Some(Cause::OutOfReach) && call.roots == Roots::InNextCall => roots::request(),
            Err(error) => call.deliver(Output::failure(&call.caller, &error), CallToolResult::error).await,
        })
    }

    /// `None` if there is no such tool.
    async fn run(&self, name: &str, arguments: JsonObject) -> Option<Result<Output>> {
        Some(match name {
            "ask" => with(arguments, |arguments| self.ask(arguments)).await,
            "wait" => with(arguments, |arguments| self.wait(arguments)).await,
            "stop" => with(arguments, |arguments| self.stop(arguments)).await,
            "doctor" => with(arguments, |arguments| self.doctor(arguments)).await,
            "repair" => with(arguments, |arguments| self.repair(arguments)).await,
            "sessions" => with(arguments, |arguments| self.sessions(arguments)).await,
            "read" => with(arguments, |arguments| self.read(arguments)).await,
            "models" => with(arguments, |arguments| self.models(arguments)).await,
            _ => return None,
        })
    }

    async fn with_progress<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, started) = (Box::pin(work), Instant::now());
        let Some(token) = self.context.meta.get_progress_token() else { return work.await };
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                () = sleep(PROGRESS_INTERVAL) => {
                    let message = self.caller.progress().unwrap_or(Progress::Loading).to_string();
                    let seconds = started.elapsed().as_secs() as f64;
                    let notification = ProgressNotificationParam::new(token.clone(), seconds).with_message(message);
                    // A client that is gone ends the server by itself.
                    self.context.peer.notify_progress(notification).await.ok();
                }
            }
        }
    }

    async fn deliver(&self, output: Output, result_of: fn(Vec<ContentBlock>) -> CallToolResult) -> CallToolResponse {
        let Output { structured, mut text, receipts } = output;
        for receipt in receipts {
            if let Err(error) = self.service().confirm_delivery(&self.caller, receipt).await {
                text += &format!("\nWarning: {error}");
            }
        }
        let mut result = result_of(vec![ContentBlock::text(text)]);
        result.structured_content = Some(structured);
        result.into()
    }

    pub fn envelope<T>(&self, body: T) -> Envelope<T> {
        envelope(&self.caller, body)
    }

    pub fn service(&self) -> &Service {
        &self.server.options.service
    }

    /// The server's browser, and the vendor that the call names.
    pub fn selection(&self, vendor: Option<String>) -> Selection {
        Selection { vendor: vendor.map(|name| name.trim().to_lowercase()), ..self.server.options.selection.clone() }
    }

    /// The client is asked for its roots only if they could change what `paths` mean, or whether they may be read.
    pub async fn place_of(&self, paths: &[&Path]) -> Result<Place> {
        let Options { service, selection, folders, .. } = &self.server.options;
        let own = service.reach(selection, folders);
        // What the working folder has is taken from there.
        let is_known = |path: &Path| (path.is_absolute() || path.exists()) && own.covers(path);
        if paths.iter().all(|path| is_known(path)) {
            return Ok(Place { reach: own, roots: Vec::new() });
        }
        if self.roots == Roots::InNextCall {
            return Err(Code::InputInvalid
                .because("The client has yet to list its roots.")
                .caused_by(Cause::OutOfReach));
        }
        let roots = match self.caller.bounded(self.roots.folders(&self.context)).await {
            Err(error) if error.code == Code::InputInvalid && paths.iter().all(|path| own.covers(path)) => Vec::new(),
            listed => listed?,
        };
        Ok(Place { reach: service.reach(selection, &[folders.as_slice(), &roots].concat()), roots })
    }
}

async fn with<A: DeserializeOwned, F: Future<Output = Result<Output>>>(
    arguments: JsonObject,
    tool: impl FnOnce(A) -> F,
) -> Result<Output> {
    let invalid =
        |cause| Code::Usage.because(format!("The arguments are wrong ({}).", shorten(&format!("{cause}"), 300)));
    Box::pin(tool(serde_json::from_value(Value::Object(arguments)).map_err(invalid)?)).await
}

fn wait_of(seconds: Option<Value>) -> Result<Duration> {
    let Some(seconds) = seconds.filter(|seconds| !seconds.is_null()) else { return Ok(DEFAULT_WAIT) };
    let wait = seconds.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let expected = || usage(WAIT_KEY, &format!("expected a number from 0 to {}", LONGEST_WAIT.as_secs()));
    wait.filter(|wait| *wait <= LONGEST_WAIT).ok_or_else(expected)
}

pub fn usage(argument: &str, why: &str) -> Error {
    Code::Usage.because(format!("`{argument}` cannot be used: {why}."))
}
