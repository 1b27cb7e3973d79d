//! The browser as a whole: listing, opening and closing tabs, without attaching to any.

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::target::{
    ActivateTargetParams, CloseTargetParams, CreateTargetParams, SetAutoAttachParams,
};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::connection::{Connection, text_of};
use super::target::{self, Target};
use super::transport::Transport;
use super::{Fault, Tab, router};
use crate::base::timing::{CALL_TIMEOUT, VISIBILITY_TIMEOUT};

#[derive(Clone)]
pub struct Browser {
    pub(super) connection: Connection,
    pub route: Route,
}

/// How a command reaches its browser.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// By a connection of its own.
    Direct,
    /// Through the background process that holds the one approved connection.
    Held,
    /// Through the pipe of a browser that has no port.
    Pipe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TabPosition {
    Foreground,
    Background,
}

impl Browser {
    pub fn over(transport: impl Transport, route: Route) -> Self {
        Self { connection: router::connect(transport), route }
    }

    pub(super) async fn call(&self, command: impl Command) -> Result<Value, Fault> {
        self.connection.call_browser(command).await
    }

    pub async fn tabs(&self) -> Result<Vec<Target>, Fault> {
        let mut pages = target::list(&self.connection, "page").await?;
        pages.retain(|page| page.subtype.is_none());
        Ok(pages)
    }

    /// Those of `candidates` that are in front in their window.
    pub async fn in_front<'a>(&self, candidates: &[&'a Target], all: &[Target]) -> Result<Vec<&'a Target>, Fault> {
        let mut found = Vec::new();
        let mut frames = target::list(&self.connection, "tab").await?;
        if frames.iter().all(|frame| frame.embedder_data["tabActive"].is_null()) {
            return self.visible(candidates).await;
        }
        frames.retain(|frame| frame.embedder_data["tabActive"] == true);
        for frame in &frames {
            let mut showing = candidates.to_vec();
            showing.retain(|page| page.url == frame.url);
            if !showing.is_empty() && all.iter().filter(|page| page.url == frame.url).count() > 1 {
                let page_id = self.page_inside(frame).await?;
                showing.retain(|page| page_id == page.id);
            }
            found.extend(showing.first());
        }
        Ok(found)
    }

    /// Before version 150, Chrome does not say which tabs are in front, so their pages are asked.
    async fn visible<'a>(&self, candidates: &[&'a Target]) -> Result<Vec<&'a Target>, Fault> {
        let ask = |page: &'a Target| async move {
            let tab = self.attach(&page.id).await?;
            let world = ExecutionContextId::new(tab.isolated_world(&page.id, VISIBILITY_TIMEOUT).await?);
            let question = EvaluateParams { context_id: Some(world), ..EvaluateParams::new("document.hidden") };
            Ok(tab.call(question, VISIBILITY_TIMEOUT).await?["result"]["value"] == false)
        };
        let mut found = Vec::new();
        for (page, answer) in candidates.iter().zip(join_all(candidates.iter().copied().map(ask)).await) {
            match answer {
                Ok(true) => found.push(*page),
                Err(fault @ Fault::Disconnected(_)) => return Err(fault),
                // Nobody is reading a page that is dead or hung.
                Ok(false) | Err(_) => {}
            }
        }
        Ok(found)
    }

    /// Chrome lists a tab and its page under unrelated ids, and links them only for a session on the tab.
    async fn page_inside(&self, frame: &Target) -> Result<Value, Fault> {
        let tab = self.attach(&frame.id).await?;
        let mut attachments = tab.subscribe(&["Target.attachedToTarget"]);
        tab.submit(SetAutoAttachParams { flatten: Some(true), ..SetAutoAttachParams::new(true, false) })?;
        let attached = attachments.next(CALL_TIMEOUT).await?;
        Ok(attached.params["targetInfo"]["targetId"].clone())
    }

    pub async fn attach(&self, target_id: &str) -> Result<Tab, Fault> {
        Tab::attach(&self.connection, target_id).await
    }

    pub async fn open_tab(&self, url: &str, position: TabPosition) -> Result<String, Fault> {
        let background = position == TabPosition::Background;
        let command = CreateTargetParams { background: Some(background), ..CreateTargetParams::new(url) };
        text_of(&self.call(command).await?, "targetId")
    }

    pub async fn raise(&self, target_id: &str) -> Result<(), Fault> {
        self.call(ActivateTargetParams::new(target_id.to_owned())).await.map(drop)
    }

    pub async fn close_tab(&self, target_id: &str) -> Result<(), Fault> {
        match self.call(CloseTargetParams::new(target_id.to_owned())).await {
            Ok(_) | Err(Fault::Closed) => Ok(()),
            Err(fault) => Err(fault),
        }
    }
}
