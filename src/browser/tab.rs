//! A session on one tab.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::{emulation, inspector, page, target};
use serde_json::Value;

use super::connection::Attachment;
use super::inbox::Event;
use super::{Browser, Fault};

/// A tab that stays silent for this long is unresponsive.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const REPLAY_TIMEOUT: Duration = Duration::from_millis(100);
/// One fixed name, so that Chrome reuses the world instead of adding one per run.
const WORLD: &str = "web-ai";

/// We stay attached to the tab until the last clone is dropped.
#[derive(Clone)]
pub struct Tab {
    pub id: String,
    pub(super) browser: Browser,
    pub(super) attachment: Arc<Attachment>,
}

impl Tab {
    pub async fn call(&self, command: impl Command, timeout: Duration) -> Result<Value, Fault> {
        match self.attachment.inbox.lost() {
            Some(fault) => Err(fault),
            None => self.browser.connection.call(Some(&self.attachment.session), command, timeout).await,
        }
    }

    /// Sends a command whose reply is of no use, ahead of the next one.
    pub fn submit(&self, command: impl Command) -> Result<(), Fault> {
        self.browser.connection.submit(Some(&self.attachment.session), command)
    }

    /// The oldest unread event with one of these names.
    pub async fn event(&self, methods: &[&str], timeout: Duration) -> Result<Event, Fault> {
        tokio::time::timeout(timeout, self.attachment.inbox.next(methods)).await.map_err(|_| Fault::TimedOut)?
    }

    /// The events of these kinds that have already arrived.
    pub fn drain(&self, methods: &[&str]) -> Vec<Event> {
        std::iter::from_fn(|| self.attachment.inbox.take(methods)).collect()
    }

    /// The id of a JavaScript context that shares the page's DOM and none of its scripts.
    /// The tab's own frame has the tab's id.
    pub async fn isolated_world(&self, frame_id: &str, timeout: Duration) -> Result<i64, Fault> {
        // Without this, a crashed tab is merely silent.
        self.submit(inspector::EnableParams::default())?;
        let command = page::CreateIsolatedWorldParams {
            world_name: Some(WORLD.into()),
            ..page::CreateIsolatedWorldParams::new(frame_id.to_owned())
        };
        self.call(command, timeout).await?["executionContextId"].as_i64().ok_or(Fault::Navigated)
    }

    /// A session on one of this tab's frames that runs in a process of its own.
    pub async fn attach_frame(&self, frame_id: &str) -> Result<Option<Self>, Fault> {
        let is_listed = self.browser.targets("iframe").await?.iter().any(|frame| frame.id == frame_id);
        if is_listed { self.browser.attach(frame_id).await.map(Some) } else { Ok(None) }
    }

    /// Tells a tab that waits for a server from one that is stuck: both are silent.
    pub async fn is_navigating(&self) -> Result<bool, Fault> {
        self.submit(page::DisableParams::default())?;
        self.submit(page::EnableParams::default())?;
        match self.event(&["Page.frameStartedNavigating"], REPLAY_TIMEOUT).await {
            Ok(event) => Ok(event.params["frameId"] == *self.id),
            Err(Fault::TimedOut) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// The address in the tab's bar, which the browser knows even when the page is dead.
    pub async fn url(&self) -> Result<String, Fault> {
        let reply = self.browser.call(target::GetTargetInfoParams { target_id: Some(self.id.clone().into()) }).await?;
        super::targets::text_of(&reply["targetInfo"], "url")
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
        let smallest = page::StartScreencastParams::builder().format(page::StartScreencastFormat::Jpeg);
        self.submit(smallest.max_width(16).max_height(16).every_nth_frame(1000).build())
    }

    /// Returns once the new document has replaced the old one, or the server has been silent for `timeout`.
    pub async fn navigate(&self, url: &str, timeout: Duration) -> Result<(), Fault> {
        match self.call(page::NavigateParams::new(url), timeout).await {
            Ok(_) | Err(Fault::TimedOut) => Ok(()),
            Err(fault) => Err(fault),
        }
    }
}
