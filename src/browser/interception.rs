//! Has Chrome hold one tab's requests of some kind for us.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::fetch::{self, HeaderEntry, RequestId, RequestPattern, RequestStage};
use chromiumoxide::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use serde_json::Value;

use super::{Fault, Subscription, Tab};

/// Dropping it aborts our own request, and lets all others go on.
pub struct Interception {
    tab: Tab,
    paused: Subscription,
    ours: Option<RequestId>,
}

impl Interception {
    /// Holds the response to each `fetch`, which Chrome has filed under either type.
    pub fn of_fetches(tab: &Tab) -> Result<Self, Fault> {
        Self::begin(tab, &[ResourceType::Fetch, ResourceType::Xhr], RequestStage::Response)
    }

    /// Holds the request for each page or frame.
    pub fn of_documents(tab: &Tab) -> Result<Self, Fault> {
        Self::begin(tab, &[ResourceType::Document], RequestStage::Request)
    }

    fn begin(tab: &Tab, kinds: &[ResourceType], stage: RequestStage) -> Result<Self, Fault> {
        let pattern = |kind: &ResourceType| {
            RequestPattern::builder().resource_type(kind.clone()).request_stage(stage.clone()).build()
        };
        let paused = tab.subscribe(&["Fetch.requestPaused"]);
        tab.submit(fetch::EnableParams::builder().patterns(kinds.iter().map(pattern)).build())?;
        Ok(Self { tab: tab.clone(), paused, ours: None })
    }

    /// Lets our own response go on, with the headers that allow the script which asked for it to read it.
    pub fn let_script_read(&mut self, paused: &Value) -> Result<(), Fault> {
        let entry = |header: &Value| Some(HeaderEntry::new(header["name"].as_str()?, header["value"].as_str()?));
        let headers = paused["responseHeaders"].as_array().into_iter().flatten().filter_map(entry);
        let mut headers: Vec<_> =
            headers.filter(|its| !its.name.to_lowercase().starts_with("access-control-")).collect();
        if let Some(origin) = paused["request"]["headers"]["Origin"].as_str() {
            headers.push(HeaderEntry::new("Access-Control-Allow-Origin", origin));
            headers.push(HeaderEntry::new("Access-Control-Allow-Credentials", "true"));
        }
        self.ours = None;
        let response = fetch::ContinueResponseParams::new(request_id(paused));
        self.tab.submit(fetch::ContinueResponseParams {
            response_code: Some(200),
            response_headers: Some(headers),
            ..response
        })
    }

    fn pass(&self, paused: &Value) -> Result<(), Fault> {
        self.tab.submit(fetch::ContinueRequestParams::new(request_id(paused)))
    }

    /// The last response to our request for `url`, after any redirects.
    pub async fn response(&mut self, url: &str, timeout: Duration) -> Result<Value, Fault> {
        let mut redirected = None;
        loop {
            let paused = self.paused.next(timeout).await?.params;
            let is_ours = match &redirected {
                Some(earlier) => paused["redirectedRequestId"] == *earlier,
                None => paused["request"]["url"].as_str() == url.split('#').next(),
            };
            let is_redirect = matches!(paused["responseStatusCode"].as_u64(), Some(301..=303 | 307 | 308));
            if is_ours && !is_redirect {
                self.ours = Some(request_id(&paused));
                return Ok(paused);
            }
            if is_ours {
                redirected = Some(paused["requestId"].clone());
            }
            self.pass(&paused)?;
        }
    }
}

impl Drop for Interception {
    fn drop(&mut self) {
        // These fail only if the connection is gone, and the interception with it.
        if let Some(ours) = self.ours.take() {
            self.tab.submit(fetch::FailRequestParams::new(ours, ErrorReason::Aborted)).ok();
        }
        self.tab.submit(fetch::DisableParams::default()).ok();
    }
}

fn request_id(paused: &Value) -> RequestId {
    RequestId::new(paused["requestId"].as_str().unwrap_or_default())
}
