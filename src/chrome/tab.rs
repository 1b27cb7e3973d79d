//! A session on one tab.

use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::{emulation, inspector, page, target};
use serde_json::Value;

use super::connection::Event;
use super::{Browser, Fault};

/// A tab that stays silent for this long is unresponsive.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const REPLAY_TIMEOUT: Duration = Duration::from_millis(100);
/// One fixed name, so that Chrome reuses the world instead of adding one per run.
const WORLD: &str = "web-ai";

pub struct Tab {
    pub(super) browser: Browser,
    pub id: String,
    pub(super) session: String,
}

impl Tab {
    pub async fn call(&self, command: impl Command, limit: Duration) -> Result<Value, Fault> {
        let mut link = self.browser.link.lock().await;
        let id = link.submit(Some(&self.session), command)?;
        link.reply(Some(&self.session), id, limit).await
    }

    /// Sends a command whose reply is of no use, ahead of the next one.
    pub async fn submit(&self, command: impl Command) -> Result<(), Fault> {
        self.browser.link.lock().await.submit(Some(&self.session), command).map(drop)
    }

    pub async fn event(&self, methods: &[&str], limit: Duration) -> Result<Event, Fault> {
        self.browser.link.lock().await.event(&self.session, methods, limit).await
    }

    /// The events of these kinds that have already arrived.
    pub async fn drain(&self, methods: &[&str]) -> Vec<Event> {
        let mut link = self.browser.link.lock().await;
        std::iter::from_fn(|| link.take_event(&self.session, methods)).collect()
    }

    /// The id of a JavaScript context that shares the page's DOM and none of its scripts.
    pub async fn isolated_world(&self, limit: Duration) -> Result<i64, Fault> {
        // Without this, a crashed tab is merely silent.
        self.submit(inspector::EnableParams::default()).await?;
        let command = page::CreateIsolatedWorldParams {
            world_name: Some(WORLD.into()),
            ..page::CreateIsolatedWorldParams::new(self.id.clone())
        };
        self.call(command, limit).await?["executionContextId"].as_i64().ok_or(Fault::Navigated)
    }

    /// Tells a tab that waits for a server from one that is stuck: both are silent.
    pub async fn is_navigating(&self) -> Result<bool, Fault> {
        self.submit(page::DisableParams::default()).await?;
        self.submit(page::EnableParams::default()).await?;
        match self.event(&["Page.frameStartedNavigating"], REPLAY_TIMEOUT).await {
            Ok(event) => Ok(event.params["frameId"] == *self.id),
            Err(Fault::TimedOut) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// The address in the tab's bar, which the browser knows even when the page is dead.
    pub async fn url(&self) -> Result<String, Fault> {
        let reply = self.browser.call(target::GetTargetInfoParams { target_id: Some(self.id.clone().into()) }).await?;
        super::browser::text_of(&reply["targetInfo"], "url")
    }

    /// Keeps a background tab's timers running without raising it. The page notices, so `doctor` never does this.
    ///
    /// A navigation must not follow before the page has answered: in Chromium 156 that can crash a new tab.
    pub async fn keep_awake(&self) -> Result<(), Fault> {
        self.submit(emulation::SetFocusEmulationEnabledParams::new(true)).await
    }

    /// Awake but hidden, a tab draws one frame a second. A screencast, even one that is never read, restores its speed.
    ///
    /// Chrome refuses it until a new document has answered a call, and needs it only once.
    pub async fn keep_drawing(&self) -> Result<(), Fault> {
        let smallest = page::StartScreencastParams::builder().format(page::StartScreencastFormat::Jpeg);
        self.submit(smallest.max_width(16).max_height(16).every_nth_frame(1000).build()).await
    }

    /// Returns once the new document has replaced the old one, or the server has been silent for `limit`.
    pub async fn navigate(&self, url: &str, limit: Duration) -> Result<(), Fault> {
        match self.call(page::NavigateParams::new(url), limit).await {
            Ok(_) | Err(Fault::TimedOut) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    pub async fn detach(&self) -> Result<(), Fault> {
        let command = target::DetachFromTargetParams::builder().session_id(self.session.clone()).build();
        self.browser.call(command).await.map(drop)
    }
}
