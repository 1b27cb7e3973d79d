//! The folders that the client says it works in.
#![expect(deprecated, reason = "the protocol is phasing roots out, and clients still name their folders with them")]

use std::path::PathBuf;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolResponse, InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::base::remedy::Remedy;

const KEY: &str = "roots";

/// How they are to be had.
#[derive(PartialEq)]
pub enum Roots {
    None,
    /// Up to the protocol of 2025, by a request to the client.
    OnRequest,
    /// Since then, by answering with [`request`], after which the client repeats its call.
    InNextCall,
    Given(Value),
}

impl Roots {
    pub fn of(context: &RequestContext<RoleServer>, responses: Option<InputResponses>) -> Self {
        let is_stateless = |version: ProtocolVersion| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str();
        match responses.and_then(|mut responses| responses.remove(KEY)) {
            Some(listed) => Self::Given(listed),
            None if context.client_capabilities().is_none_or(|client| client.roots.is_none()) => Self::None,
            None if context.protocol_version().is_some_and(is_stateless) => Self::InNextCall,
            None => Self::OnRequest,
        }
    }

    pub async fn folders(&self, context: &RequestContext<RoleServer>) -> Result<Vec<PathBuf>> {
        let listed: Result<ListRootsResult, String> = match self {
            Self::None | Self::InNextCall => return Ok(Vec::new()),
            Self::OnRequest => context.peer.list_roots().await.map_err(|cause| cause.to_string()),
            Self::Given(listed) => serde_json::from_value(listed.clone()).map_err(|cause| cause.to_string()),
        };
        let unlisted = |cause| {
            Code::InputInvalid
                .because(format!("The client did not list its roots ({cause})"))
                .remedy(Remedy::AllowFolder)
        };
        // Only a `file:` address is a folder.
        let folder = |uri: &str| url::Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok();
        Ok(listed.map_err(unlisted)?.roots.iter().filter_map(|root| folder(&root.uri)).collect())
    }
}

pub fn request() -> CallToolResponse {
    let requests = [(KEY.to_owned(), InputRequest::ListRoots(ListRootsRequest::default()))];
    CallToolResponse::InputRequired(InputRequiredResult::from_input_requests(requests.into()))
}
