//! `--allow-copy-markdown-fallback`: takes the answer from the page's Copy button instead of the clipboard.

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, DescribeNodeParams, ResolveNodeParams};

use super::Driver;
use crate::chrome::Fault;
use crate::error::{Result, Warning};
use crate::page::Page;
use crate::text_file::unix_newlines;

/// The same button as the page's own scripts see it.
async fn main_world_button(page: &mut Page) -> Result<Option<String>, Fault> {
    let Some(button) = page.element("copyButton").await? else { return Ok(None) };
    let described = page.tab.call(DescribeNodeParams::builder().object_id(button).build(), page.patience).await?;
    let node = BackendNodeId::new(described["node"]["backendNodeId"].as_i64().ok_or(Fault::Navigated)?);
    let resolved = page.tab.call(ResolveNodeParams::builder().backend_node_id(node).build(), page.patience).await?;
    Ok(resolved["object"]["objectId"].as_str().map(str::to_owned))
}

impl Driver {
    /// `None`, with a warning, means that the text has to come from the page itself.
    pub(super) async fn copy_answer(&mut self) -> Result<Option<String>> {
        let Some(button) = main_world_button(self.page()?).await? else {
            self.warn(Warning::new(
                "copy-unavailable",
                "No single Copy button covers this answer, so it was read from the page.",
            ));
            return Ok(None);
        };
        let copied = self.page()?.intercept_copy(button).await?.filter(|text| !text.trim().is_empty());
        self.update(|session| session.copy_captured = Some(copied.is_some()))?;
        if copied.is_none() {
            let message = "Copy could not be intercepted and may have overwritten the system clipboard; the answer was read from the page.";
            self.warn(Warning::new("copy-missed", message));
        }
        Ok(copied.as_deref().map(unix_newlines))
    }
}
