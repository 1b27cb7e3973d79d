//! Chooses the document that the scripts run in: the tab's own, or that of the frame which holds the chat.

use chromiumoxide::cdp::browser_protocol::dom::DescribeNodeParams;
use chromiumoxide::cdp::js_protocol::runtime::ExecutionContextId;
use serde_json::json;

use super::call::call_in;
use super::{Page, PageResult, scripts};

pub(super) struct World {
    pub id: ExecutionContextId,
    /// The profile's frame is not there yet, so this is the document around it.
    pub lacks_frame: bool,
}

impl Page {
    pub(super) async fn isolated_world(&self) -> PageResult<World> {
        let top = self.world_of(&self.tab.id).await?;
        let Some(selector) = &self.any_layout().behaviour.frame else {
            return Ok(World { id: top, lacks_frame: false });
        };
        Ok(match self.frame_id(top, selector).await? {
            Some(frame) => World { id: self.world_of(&frame).await?, lacks_frame: false },
            None => World { id: top, lacks_frame: true },
        })
    }

    async fn world_of(&self, frame_id: &str) -> PageResult<ExecutionContextId> {
        self.check(self.tab.isolated_world(frame_id, self.timeout).await).await.map(ExecutionContextId::new)
    }

    async fn frame_id(&self, top: ExecutionContextId, selector: &str) -> PageResult<Option<String>> {
        let found = self.run_function(call_in(top, scripts::FIND_FRAME, [json!(selector)])).await?;
        let Some(frame) = found["objectId"].as_str() else { return Ok(None) };
        let described = self.command(DescribeNodeParams::builder().object_id(frame.to_owned()).build()).await?;
        Ok(described["node"]["frameId"].as_str().map(str::to_owned))
    }
}
