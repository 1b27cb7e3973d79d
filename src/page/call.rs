//! How a page script is called. Values reach it as arguments, never as source.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, DescribeNodeParams, ResolveNodeParams};
use chromiumoxide::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams, ExecutionContextId};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Page, PageError, PageResult, scripts};
use crate::base::caller::lock;
use crate::base::error::Code;
use crate::browser::Fault;

const READ_ATTEMPTS: usize = 4;

/// Gives `Page` a method for each function of `js/agent.js`. After the `=` stand the kind of call and the script's name.
/// `declarations.rs` writes the same signatures for `tsc`.
macro_rules! calls {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($argument:ident: $input:ty),*) -> $output:ty = $kind:ident $script:literal;)*) => {
        impl super::Page {
            $($(#[$doc])* $vis async fn $name(&self, $($argument: $input),*) -> super::PageResult<$output> {
                self.$kind($script, serde_json::json!([$($argument),*])).await
            })*
        }

        #[cfg(test)]
        pub(super) fn declare(all: &mut super::declarations::Declarations) {
            $(let parameters = vec![$(all.parameter::<$input>(stringify!($argument))),*];
            all.function::<$output>($script, &parameters);)*
        }
    };
}

/// The object in the page that holds the functions of `js/agent.js`.
#[derive(Clone, Default)]
pub(super) struct Agent {
    /// It dies with the document, and when we detach.
    object_id: Option<String>,
    /// It is in the document around the profile's frame, and serves until that frame has come.
    lacks_frame: bool,
    /// The page's clock and ours at its last reply. The browser may be on another machine.
    clocks: Option<(f64, Instant)>,
}

/// Chrome's handle on an element.
pub struct Element(pub(super) String);

#[derive(Clone, Copy, PartialEq, Eq)]
enum CallKind {
    /// A read that needs no agent, and so saves a round trip and most of the scripts.
    Inspect,
    Read,
    Act,
}

/// What `js/core/respond.js` returns.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    now: f64,
    #[serde(borrow)]
    value: Option<&'a serde_json::value::RawValue>,
    #[serde(default)]
    is_late: bool,
    failure: Option<String>,
    bad_selector: Option<String>,
}

impl Page {
    /// Calls a function of `js/inspect.js`. Otherwise like [`Self::read`].
    pub(super) async fn inspect<T: DeserializeOwned>(&self, name: &str, input: Value) -> PageResult<T> {
        self.call_with_retries(name, &input, CallKind::Inspect).await
    }

    /// Calls a function that changes nothing, again if the page navigates under it.
    pub(super) async fn read<T: DeserializeOwned>(&self, name: &str, input: Value) -> PageResult<T> {
        self.call_with_retries(name, &input, CallKind::Read).await
    }

    /// Calls a function that changes the page: once, and not at all if it arrives late.
    pub(super) async fn act<T: DeserializeOwned>(&self, name: &str, input: Value) -> PageResult<T> {
        self.call(name, &input, CallKind::Act).await
    }

    /// Calls a function that returns an element.
    pub(super) async fn element(&self, name: &str, input: Value) -> PageResult<Option<Element>> {
        let call = call_on(Some(self.agent().await?), scripts::FIND_ELEMENT, [json!(name), input]);
        Ok(self.run_function(call).await?["objectId"].as_str().map(|id| Element(id.to_owned())))
    }

    /// Runs a script of `js/main-world` on an element as the site's own scripts see it, and gives its text.
    pub(super) async fn run_in_main_world(&self, element: Element, source: &str) -> PageResult<Option<String>> {
        Ok(self.result_in_main_world(element, source).await?["value"].as_str().map(str::to_owned))
    }

    /// The same, with whatever the script gives.
    pub(super) async fn result_in_main_world(&self, Element(element): Element, source: &str) -> PageResult<Value> {
        let described = self.command(DescribeNodeParams::builder().object_id(element).build()).await?;
        let node = BackendNodeId::new(described["node"]["backendNodeId"].as_i64().ok_or(Fault::Navigated)?);
        let resolved = self.command(ResolveNodeParams::builder().backend_node_id(node).build()).await?;
        let object = resolved["object"]["objectId"].as_str().ok_or(Fault::Navigated)?.to_owned();
        let call = CallFunctionOnParams { await_promise: Some(true), ..call_on(Some(object), source, []) };
        self.run_function(call).await
    }

    pub(super) async fn command(&self, command: impl Command) -> PageResult<Value> {
        self.check(self.tab.call(command, self.timeout).await).await
    }

    /// Adds the tab's address to a fault that means a dead page.
    pub async fn check<T>(&self, result: Result<T, Fault>) -> PageResult<T> {
        match result {
            Ok(value) => Ok(value),
            Err(Fault::Crashed) => {
                // After a reload, the same id could name an object of the new process.
                lock(&self.agent).object_id = None;
                Err(PageError::Crashed { url: self.tab.url().await? })
            }
            Err(Fault::TimedOut) => Err(PageError::Unresponsive { url: self.tab.url().await? }),
            Err(Fault::Navigated) => {
                lock(&self.agent).object_id = None;
                Err(Fault::Navigated.into())
            }
            Err(fault) => Err(fault.into()),
        }
    }

    async fn call_with_retries<T: DeserializeOwned>(&self, name: &str, input: &Value, kind: CallKind) -> PageResult<T> {
        for _ in 1..READ_ATTEMPTS {
            match self.call(name, input, kind).await {
                Err(PageError::Chrome(Fault::Navigated)) => {}
                result => return result,
            }
        }
        self.call(name, input, kind).await
    }

    async fn call<T: DeserializeOwned>(&self, name: &str, input: &Value, kind: CallKind) -> PageResult<T> {
        let began = Instant::now();
        let result = self.call_unlogged(name, input, kind).await;
        let failure = result.as_ref().err().map(<&str>::from);
        tracing::debug!(script = name, ms = began.elapsed().as_millis(), failure, "called the page");
        result
    }

    async fn call_unlogged<T: DeserializeOwned>(&self, name: &str, input: &Value, kind: CallKind) -> PageResult<T> {
        let (function, input) = (json!(name), json!(input.to_string()));
        let has_agent = lock(&self.agent).object_id.is_some();
        let result = if kind == CallKind::Inspect && !has_agent {
            self.call_inspector(function, input).await?
        } else {
            let (agent, is_action) = (self.agent().await?, kind == CallKind::Act);
            let clocks = lock(&self.agent).clocks.filter(|_| is_action);
            let not_after = clocks.map(|(page, ours)| page + (ours.elapsed() + self.timeout).as_millis() as f64);
            let call = CallFunctionOnParams {
                await_promise: Some(is_action),
                user_gesture: Some(is_action),
                ..call_on(Some(agent), scripts::CALL_AGENT, [function, input, json!(not_after)])
            };
            self.run_function(call).await?
        };
        let unreadable = |_| script_failed(&format!("`{name}` returned something unexpected"));
        let reply: Reply = serde_json::from_str(result["value"].as_str().unwrap_or_default()).map_err(unreadable)?;
        lock(&self.agent).clocks = Some((reply.now, Instant::now()));
        match (reply.bad_selector, reply.failure) {
            _ if reply.is_late => Err(PageError::Unresponsive { url: self.tab.url().await? }),
            (Some(selector), _) => Err(PageError::Script(self.profile.refused_selector(&selector))),
            (_, Some(exception)) => Err(script_failed(&format!("`{name}` threw {exception}"))),
            _ => serde_json::from_str(reply.value.map_or("null", |raw| raw.get())).map_err(unreadable),
        }
    }

    async fn call_inspector(&self, function: Value, input: Value) -> PageResult<Value> {
        // Chrome makes the world while we write the layouts.
        let describe = async {
            tokio::task::yield_now().await;
            let (layouts, mut hasher) = (self.layouts_json(), DefaultHasher::new());
            (scripts::KEEP_AND_CALL, layouts.as_str()).hash(&mut hasher);
            (layouts, json!(hasher.finish().to_string()))
        };
        let (world, (layouts, digest)) = tokio::join!(self.isolated_world(), describe);
        let world = world?.id;
        let kept = call_in(world, scripts::CALL_KEPT, [digest.clone(), function.clone(), input.clone()]);
        match self.run_function(kept).await? {
            result if result["value"].is_string() => Ok(result),
            _ => self.run_function(call_in(world, scripts::KEEP_AND_CALL, [digest, function, input, layouts])).await,
        }
    }

    pub(super) async fn run_function(&self, call: CallFunctionOnParams) -> PageResult<Value> {
        let mut reply = self.command(call).await?;
        match reply.get("exceptionDetails") {
            Some(thrown) => Err(script_failed(&format!("it threw {}", thrown["exception"]["className"]))),
            None => Ok(reply.get_mut("result").map(Value::take).unwrap_or_default()),
        }
    }

    fn layouts_json(&self) -> Value {
        serde_json::to_string(&*self.layouts).expect("layouts have string keys").into()
    }

    pub(super) async fn agent(&self) -> PageResult<String> {
        let known = lock(&self.agent).clone();
        if let Some(agent) = known.object_id.clone().filter(|_| !known.lacks_frame) {
            return Ok(agent);
        }
        let world = self.isolated_world().await?;
        if let Some(agent) = known.object_id.filter(|_| world.lacks_frame) {
            return Ok(agent);
        }
        let create = call_in(world.id, scripts::CREATE_AGENT, [self.layouts_json()]);
        let agent = self.run_function(create).await?["objectId"].as_str().ok_or(Fault::Navigated)?.to_owned();
        if self.keeps_drawing {
            self.tab.keep_drawing()?;
        }
        let mut known = lock(&self.agent);
        (known.object_id, known.lacks_frame) = (Some(agent.clone()), world.lacks_frame);
        Ok(agent)
    }
}

pub(super) fn call_in<const N: usize>(
    world: ExecutionContextId,
    source: &str,
    arguments: [Value; N],
) -> CallFunctionOnParams {
    CallFunctionOnParams { execution_context_id: Some(world), ..call_on(None, source, arguments) }
}

pub(super) fn call_on<const N: usize>(
    object: Option<String>,
    source: &str,
    arguments: [Value; N],
) -> CallFunctionOnParams {
    CallFunctionOnParams {
        object_id: object.map(Into::into),
        arguments: Some(arguments.map(|value| CallArgument::builder().value(value).build()).into()),
        ..CallFunctionOnParams::new(source)
    }
}

fn script_failed(how: &str) -> PageError {
    let message =
        format!("web-ai's script failed on this page ({how}): reload the tab, and report a bug if it fails again");
    PageError::Script(Code::ScriptFailed.because(message))
}
