//! The pages, tabs and frames that a browser lists.

use chromiumoxide::cdp::browser_protocol::target::{FilterEntry, GetTargetsParams, TargetFilter};
use serde::Deserialize;
use serde_json::Value;

use super::Fault;
use super::connection::Connection;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[serde(rename = "targetId")]
    pub id: String,
    pub url: String,
    pub browser_context_id: Option<String>,
    /// Set on pages that are not tabs of their own, such as prerendered ones.
    pub(super) subtype: Option<String>,
    #[serde(default)]
    pub(super) embedder_data: Value,
}

pub(super) async fn list(connection: &Connection, kind: &str) -> Result<Vec<Target>, Fault> {
    let filter = TargetFilter::new(vec![FilterEntry::builder().r#type(kind).build()]);
    let mut reply = connection.call_browser(GetTargetsParams::builder().filter(filter).build()).await?;
    let targets = Vec::<Target>::deserialize(reply.get_mut("targetInfos").map(Value::take).unwrap_or_default());
    targets.map_err(|_| Fault::Refused("its list of tabs is unreadable".into()))
}
