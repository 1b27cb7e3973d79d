//! Chooses the document that the scripts run in: the tab's own, the frame that holds the chat, or a frame in an answer.

use chromiumoxide::cdp::browser_protocol::dom::DescribeNodeParams;
use chromiumoxide::cdp::js_protocol::runtime::ExecutionContextId;
use serde_json::json;

use super::call::{Element, call_in};
use super::{Page, PageResult, scripts};

pub(super) struct World {
    pub id: ExecutionContextId,
    frame_id: String,
    /// The profile's frame is not there yet, so this is the document around it.
    pub lacks_frame: bool,
}

impl Page {
    /// The page inside a frame. `None` until it has begun to load.
    pub(super) async fn enter_frame(&self, Element(frame): Element) -> PageResult<Option<Self>> {
        let described = self.command(DescribeNodeParams::builder().object_id(frame).build()).await?;
        let Some(frame_id) = described["node"]["frameId"].as_str() else { return Ok(None) };
        // Chrome gives the content of a frame only if that is in the same process.
        let tab = match described["node"]["contentDocument"].is_object() {
            true => Some(self.tab.clone()),
            false => self.tab.attach_frame(frame_id).await?,
        };
        let frame_id = Some(frame_id.to_owned());
        Ok(tab.map(|tab| Self { tab, frame_id, keeps_drawing: false, agent: Default::default(), ..self.clone() }))
    }

    pub(super) async fn isolated_world(&self) -> PageResult<World> {
        if let Some(frame_id) = &self.frame_id {
            return self.world_of(frame_id).await;
        }
        let top = self.world_of(&self.tab.id).await?;
        let Some(selector) = &self.any_layout().behaviour.frame else { return Ok(top) };
        match self.frame_id(top.id, selector).await? {
            Some(frame) => self.world_of(&frame).await,
            None => Ok(World { lacks_frame: true, ..top }),
        }
    }

    pub(super) async fn download_world(&self) -> PageResult<ExecutionContextId> {
        let frame_id = self.isolated_world().await?.frame_id;
        self.check(self.tab.download_world(&frame_id, self.timeout).await).await.map(ExecutionContextId::new)
    }

    async fn world_of(&self, frame_id: &str) -> PageResult<World> {
        let id = self.check(self.tab.isolated_world(frame_id, self.timeout).await).await?;
        Ok(World { id: ExecutionContextId::new(id), frame_id: frame_id.to_owned(), lacks_frame: false })
    }

    async fn frame_id(&self, top: ExecutionContextId, selector: &str) -> PageResult<Option<String>> {
        let found = self.run_function(call_in(top, scripts::FIND_FRAME, [json!(selector)])).await?;
        let Some(frame) = found["objectId"].as_str() else { return Ok(None) };
        let described = self.command(DescribeNodeParams::builder().object_id(frame.to_owned()).build()).await?;
        Ok(described["node"]["frameId"].as_str().map(str::to_owned))
    }
}
