//! The in-page scripts and their typed faces. Values reach a script as arguments, never as source.

pub mod facts;
mod scripts;

use std::rc::Rc;
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, DescribeNodeParams, ResolveNodeParams};
use chromiumoxide::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams, ExecutionContextId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::chrome::{CALL_TIMEOUT, Fault, Tab};
use crate::error::Error;
use crate::profile::{Layout, Profile};

const READ_ATTEMPTS: usize = 4;

pub struct Page {
    pub tab: Tab,
    pub profile: Rc<Profile>,
    layouts: Vec<Layout>,
    /// How long a call may take.
    pub patience: Duration,
    /// The tab is one of ours, and must draw at full speed in the background.
    pub keeps_drawing: bool,
    /// The object that holds the scripts' functions. It dies with the document, and with our connection.
    agent: Option<String>,
    /// The page's clock and ours at its last reply. The browser may be on another machine.
    clocks: Option<(f64, Instant)>,
}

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
    pub fn new(tab: Tab, profile: Rc<Profile>, url: &str) -> Self {
        let layouts = profile.layouts_at(url);
        Self { tab, profile, layouts, patience: CALL_TIMEOUT, keeps_drawing: false, agent: None, clocks: None }
    }

    /// The layout that the page's facts name by index; the union of all for any other index.
    pub fn layout(&self, index: usize) -> &Layout {
        &self.layouts[index.min(self.layouts.len() - 1)]
    }

    pub fn any_layout(&self) -> &Layout {
        self.layout(usize::MAX)
    }

    pub fn use_profile(&mut self, profile: Rc<Profile>, url: &str) {
        if !Rc::ptr_eq(&self.profile, &profile) {
            self.layouts = profile.layouts_at(url);
            (self.profile, self.agent) = (profile, None);
        }
    }

    /// Calls a function that changes nothing, again if the page navigates under it.
    pub async fn read<T: DeserializeOwned>(&mut self, name: &str, input: impl Serialize) -> Result<T, Fault> {
        for _ in 1..READ_ATTEMPTS {
            match self.invoke(name, &input, false).await {
                Err(Fault::Navigated) => {}
                result => return result,
            }
        }
        self.invoke(name, &input, false).await
    }

    /// Calls a function that changes the page: once, and not at all if it arrives late.
    pub async fn act<T: DeserializeOwned>(&mut self, name: &str, input: impl Serialize) -> Result<T, Fault> {
        self.invoke(name, &input, true).await
    }

    /// Calls a function that returns an element, and gives its remote object id.
    pub async fn element(&mut self, name: &str, input: impl Serialize) -> Result<Option<String>, Fault> {
        let agent = self.agent().await?;
        let call = call_on(Some(agent), scripts::FIND_ELEMENT, [json!(name), json!(input)]);
        let reply = self.tab.call(call, self.patience).await?;
        Ok(result_of(&reply)?["objectId"].as_str().map(str::to_owned))
    }

    /// Like [`Self::element`], but gives the element as the page's own scripts see it.
    pub async fn main_world_element(&mut self, name: &str, input: impl Serialize) -> Result<Option<String>, Fault> {
        let Some(element) = self.element(name, input).await? else { return Ok(None) };
        let described = self.tab.call(DescribeNodeParams::builder().object_id(element).build(), self.patience).await?;
        let node = BackendNodeId::new(described["node"]["backendNodeId"].as_i64().ok_or(Fault::Navigated)?);
        let resolved = self.tab.call(ResolveNodeParams::builder().backend_node_id(node).build(), self.patience).await?;
        Ok(resolved["object"]["objectId"].as_str().map(str::to_owned))
    }

    /// Clicks a Copy button in the page's own world, where alone its clipboard calls can be intercepted.
    pub async fn intercept_copy(&self, main_world_button: String) -> Result<Option<String>, Fault> {
        self.text_from(main_world_button, scripts::INTERCEPT_COPY).await
    }

    /// For each code editor of the followed answer that draws only a part of its text, all of it if it can be had.
    pub async fn windowed_editor_texts(&mut self, key: Value) -> Result<Vec<Option<String>>, Fault> {
        let mut texts = Vec::new();
        while let Some(editor) = self
            .main_world_element(
                "windowedEditor",
                json!({ "turnId": key["turnId"], "answerId": key["answerId"], "index": texts.len() }),
            )
            .await?
        {
            texts.push(self.text_from(editor, scripts::EDITOR_TEXT).await?);
        }
        Ok(texts)
    }

    async fn text_from(&self, object: String, source: &str) -> Result<Option<String>, Fault> {
        let call = CallFunctionOnParams { await_promise: Some(true), ..call_on(Some(object), source, []) };
        let reply = self.tab.call(call, self.patience).await?;
        Ok(result_of(&reply)?["value"].as_str().map(str::to_owned))
    }

    async fn invoke<T: DeserializeOwned>(
        &mut self,
        name: &str,
        input: &impl Serialize,
        acts: bool,
    ) -> Result<T, Fault> {
        let (function, input) = (json!(name), json!(json!(input).to_string()));
        // A healthy page's `doctor` is one call, and so saves a round trip and most of the scripts.
        let call = if self.agent.is_none() && matches!(name, "signals" | "probe" | "resourceTypes") {
            self.call_in_world(scripts::CALL_ONCE, [self.plan()?, function, input]).await?
        } else {
            let agent = self.agent().await?;
            let not_after = self
                .clocks
                .filter(|_| acts)
                .map(|(page, ours)| page + (ours.elapsed() + self.patience).as_millis() as f64);
            CallFunctionOnParams {
                await_promise: Some(acts),
                user_gesture: Some(acts),
                ..call_on(Some(agent), scripts::CALL_AGENT, [function, input, json!(not_after)])
            }
        };
        let reply = self.tab.call(call, self.patience).await.inspect_err(|fault| {
            self.agent.take_if(|_| *fault == Fault::Navigated);
        })?;
        let unreadable = |_| Fault::Refused(format!("the page script `{name}` returned something unexpected"));
        let reply: Reply =
            serde_json::from_str(result_of(&reply)?["value"].as_str().unwrap_or_default()).map_err(unreadable)?;
        self.clocks = Some((reply.now, Instant::now()));
        match (reply.bad_selector, reply.failure) {
            _ if reply.is_late => Err(Fault::TimedOut),
            (Some(selector), _) => Err(Fault::BadSelector(selector)),
            (_, Some(failure)) => Err(Fault::Refused(format!("the page script `{name}` failed with {failure}"))),
            _ => serde_json::from_str(reply.value.map_or("null", |raw| raw.get())).map_err(unreadable),
        }
    }

    fn plan(&self) -> Result<Value, Fault> {
        serde_json::to_string(&self.layouts).map(Value::String).map_err(|cause| Fault::Refused(cause.to_string()))
    }

    async fn call_in_world<const N: usize>(
        &self,
        source: &str,
        arguments: [Value; N],
    ) -> Result<CallFunctionOnParams, Fault> {
        let world = ExecutionContextId::new(self.tab.isolated_world(self.patience).await?);
        Ok(CallFunctionOnParams { execution_context_id: Some(world), ..call_on(None, source, arguments) })
    }

    async fn agent(&mut self) -> Result<String, Fault> {
        if let Some(agent) = &self.agent {
            return Ok(agent.clone());
        }
        let call = self.call_in_world(scripts::CREATE_AGENT, [self.plan()?]).await?;
        let reply = self.tab.call(call, self.patience).await?;
        let agent = result_of(&reply)?["objectId"].as_str().ok_or(Fault::Navigated)?;
        if self.keeps_drawing {
            self.tab.keep_drawing()?;
        }
        Ok(self.agent.insert(agent.to_owned()).clone())
    }

    /// The error for a fault that the caller cannot work around.
    pub fn explain(&self, fault: Fault) -> Error {
        match fault {
            Fault::BadSelector(selector) => self.profile.refused_selector(&selector),
            fault => fault.into(),
        }
    }
}

fn call_on<const N: usize>(object: Option<String>, source: &str, arguments: [Value; N]) -> CallFunctionOnParams {
    CallFunctionOnParams {
        object_id: object.map(Into::into),
        arguments: Some(arguments.map(|value| CallArgument::builder().value(value).build()).into()),
        ..CallFunctionOnParams::new(source)
    }
}

fn result_of(reply: &Value) -> Result<&Value, Fault> {
    match reply.get("exceptionDetails") {
        Some(thrown) => Err(Fault::Refused(format!("a page script threw {}", thrown["exception"]["className"]))),
        None => Ok(&reply["result"]),
    }
}
