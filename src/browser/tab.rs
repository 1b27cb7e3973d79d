//! A session on one tab.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::{emulation, inspector, log, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use chromiumoxide::types::{Method, MethodId};
use serde::Serialize;
use serde_json::Value;

use super::Fault;
use super::connection::{Connection, Domain, SwitchedOn, TabSession, text_of};
use super::inbox::Subscription;
use crate::base::caller::lock;
use crate::base::timing::REPLAY_TIMEOUT;

/// The names are fixed, so that Chrome reuses a world instead of adding one per run.
const WORLD: &str = "web-ai";
const DOWNLOAD_WORLD: &str = "web-ai downloads";
/// While it reports on the network, Chrome keeps this much of the responses in the tab.
const KEPT_RESPONSE_BYTES: i64 = 16 << 20;

/// chromiumoxide's own type lacks the policy. A Chrome that does not know it goes by the page's.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CreateWorld<'a> {
    frame_id: &'a str,
    world_name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_security_policy: Option<&'static str>,
}

impl Method for CreateWorld<'_> {
    fn identifier(&self) -> MethodId {
        page::CreateIsolatedWorldParams::IDENTIFIER.into()
    }
}

impl Command for CreateWorld<'_> {
    type Response = Value;
}

/// We stay attached to the tab until the last clone is dropped.
#[derive(Clone)]
pub struct Tab {
    pub id: String,
    session: Arc<TabSession>,
}

/// The domain stays enabled until its last guard is dropped.
pub struct DomainGuard {
    tab: Tab,
    domain: Domain,
}

impl Drop for DomainGuard {
    fn drop(&mut self) {
        let mut on = lock(&self.tab.session.switched_on);
        if let Some(ours) = on.domains.iter().position(|domain| *domain == self.domain) {
            on.domains.swap_remove(ours);
        }
        let disabled = match self.domain {
            _ if on.domains.contains(&self.domain) => Ok(()),
            // Disabling this domain would end these two as well.
            Domain::Page if on.has_screencast || on.early_script.is_some() => Ok(()),
            Domain::Page => self.tab.submit(page::DisableParams::default()),
            Domain::Runtime => self.tab.submit(runtime::DisableParams::default()),
            Domain::Log => self.tab.submit(log::DisableParams::default()),
            Domain::Network => self.tab.submit(network::DisableParams::default()),
        };
        // It fails only if the connection is gone, and the domain with it.
        disabled.ok();
    }
}

impl Tab {
    pub(super) async fn attach(connection: &Connection, id: &str) -> Result<Self, Fault> {
        Ok(Self { id: id.to_owned(), session: Arc::new(connection.attach(id).await?) })
    }

    pub async fn call(&self, command: impl Command, timeout: Duration) -> Result<Value, Fault> {
        match self.session.inbox.lost() {
            Some(fault) => Err(fault),
            None => self.session.connection.call(Some(&self.session.id), command, timeout).await,
        }
    }

    /// Sends a command whose reply is of no use, ahead of the next one.
    pub fn submit(&self, command: impl Command) -> Result<(), Fault> {
        self.session.connection.submit(Some(&self.session.id), command)
    }

    pub fn subscribe(&self, methods: &'static [&'static str]) -> Subscription {
        self.session.inbox.subscribe(methods)
    }

    /// Returns once Chrome has replayed the domain's past events, so subscribe to them first.
    pub async fn enable(&self, domain: Domain, timeout: Duration) -> Result<DomainGuard, Fault> {
        lock(&self.session.switched_on).domains.push(domain);
        let guard = DomainGuard { tab: self.clone(), domain };
        match domain {
            Domain::Page => self.call(page::EnableParams::default(), timeout).await?,
            Domain::Runtime => self.call(runtime::EnableParams::default(), timeout).await?,
            Domain::Log => self.call(log::EnableParams::default(), timeout).await?,
            Domain::Network => {
                let limited =
                    network::EnableParams::builder().max_total_buffer_size(KEPT_RESPONSE_BYTES).max_post_data_size(1);
                self.call(limited.build(), timeout).await?
            }
        };
        Ok(guard)
    }

    /// The id of a JavaScript context that shares the page's DOM and none of its scripts.
    /// The tab's own frame has the tab's id.
    pub async fn isolated_world(&self, frame_id: &str, timeout: Duration) -> Result<i64, Fault> {
        self.create_world(CreateWorld { frame_id, world_name: WORLD, content_security_policy: None }, timeout).await
    }

    /// The same for a context that may fetch from any address. A page's policy often keeps its scripts from the hosts
    /// that its links lead to.
    pub async fn download_world(&self, frame_id: &str, timeout: Duration) -> Result<i64, Fault> {
        let content_security_policy = Some("connect-src * blob: data:");
        self.create_world(CreateWorld { frame_id, world_name: DOWNLOAD_WORLD, content_security_policy }, timeout).await
    }

    async fn create_world(&self, command: CreateWorld<'_>, timeout: Duration) -> Result<i64, Fault> {
        // Without this, a crashed tab is merely silent.
        self.submit(inspector::EnableParams::default())?;
        self.call(command, timeout).await?["executionContextId"].as_i64().ok_or(Fault::Navigated)
    }

    /// A session on one of this tab's frames that runs in a process of its own.
    pub async fn attach_frame(&self, frame_id: &str) -> Result<Option<Self>, Fault> {
        let connection = &self.session.connection;
        let is_listed = super::target::list(connection, "iframe").await?.iter().any(|frame| frame.id == frame_id);
        if is_listed { Self::attach(connection, frame_id).await.map(Some) } else { Ok(None) }
    }

    /// Tells a tab that waits for a server from one that is stuck: both are silent.
    pub async fn is_navigating(&self) -> Result<bool, Fault> {
        let mut navigations = self.subscribe(&["Page.frameStartedNavigating"]);
        // Chrome replays a navigation that is under way only as the domain is enabled.
        self.submit(page::DisableParams::default())?;
        self.submit(page::EnableParams::default())?;
        let SwitchedOn { has_screencast, early_script, .. } = *lock(&self.session.switched_on);
        if has_screencast {
            self.keep_drawing()?;
        }
        if let Some(source) = early_script {
            self.submit(page::AddScriptToEvaluateOnNewDocumentParams::new(source))?;
        }
        match navigations.next(REPLAY_TIMEOUT).await {
            Ok(event) => Ok(event.params["frameId"] == *self.id),
            Err(Fault::TimedOut) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// The address in the tab's bar, which the browser knows even when the page is dead.
    pub async fn url(&self) -> Result<String, Fault> {
        let reply = self
            .session
            .connection
            .call_browser(target::GetTargetInfoParams { target_id: Some(self.id.clone().into()) })
            .await?;
        text_of(&reply["targetInfo"], "url")
    }

    /// Keeps a background tab's timers running without raising it. The page notices, so `doctor` never does this.
    ///
    /// A navigation must not follow before the page has answered: in Chromium 156 that can crash a new tab.
    pub fn keep_awake(&self) -> Result<(), Fault> {
        self.submit(emulation::SetFocusEmulationEnabledParams::new(true))
    }

    /// Awake but hidden, a tab draws one frame a second. A screencast, even one that is never read, restores its speed.
    ///
    /// Chrome refuses it until a new document has answered a call, and needs it only once.
    pub fn keep_drawing(&self) -> Result<(), Fault> {
        lock(&self.session.switched_on).has_screencast = true;
        let smallest = page::StartScreencastParams::builder().format(page::StartScreencastFormat::Jpeg);
        self.submit(smallest.max_width(16).max_height(16).every_nth_frame(1000).build())
    }

    /// Has `source` run in each document that loads from now on, in the page's own world and before its scripts.
    pub async fn add_early_script(&self, source: &'static str, timeout: Duration) -> Result<(), Fault> {
        if lock(&self.session.switched_on).early_script.replace(source).is_some() {
            return Ok(());
        }
        self.submit(page::EnableParams::default())?;
        self.call(page::AddScriptToEvaluateOnNewDocumentParams::new(source), timeout).await.map(drop)
    }

    /// Returns once the new document has replaced the old one, or the server has been silent for `timeout`.
    pub async fn navigate(&self, url: &str, timeout: Duration) -> Result<(), Fault> {
        match self.call(page::NavigateParams::new(url), timeout).await {
            Ok(_) | Err(Fault::TimedOut) => Ok(()),
            Err(fault) => Err(fault),
        }
    }
}
