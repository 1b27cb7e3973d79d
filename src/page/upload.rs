//! Puts files into a file input: by their paths, or piece by piece where Chrome cannot read those.

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, ResolveNodeParams, SetFileInputFilesParams};
use chromiumoxide::cdp::browser_protocol::page;
use chromiumoxide::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams};
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Element, call_on};
use super::{Page, PageError, PageResult, scripts};
use crate::browser::{Domain, DomainGuard, Fault, Subscription};

/// What Chrome finds at a path. For a file that it cannot see, it reports no error and a size of 0.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProbedFile {
    pub size: u64,
    pub modified_ms: f64,
    pub is_readable: bool,
}

pub struct FileChoosers {
    opened: Subscription,
    _domain: DomainGuard,
}

calls! {
    pub fn file_input() -> Option<Element> = element "uploadInput";
    fn probe_input() -> Option<Element> = element "probeInput";
    fn probed_files() -> Vec<ProbedFile> = act "probedFiles";
    pub fn add_file_piece(base64: &str) -> () = act "addFilePiece";
    /// Makes a file of the pieces so far, and gives its size.
    pub fn end_file(name: &str, media_type: &str) -> u64 = act "endFile";
}

impl Page {
    /// From now on, Chrome reports a file chooser to us instead of showing it.
    pub async fn intercept_file_chooser(&self) -> PageResult<FileChoosers> {
        let opened = self.tab.subscribe(&["Page.fileChooserOpened"]);
        let _domain = self.check(self.tab.enable(Domain::Page, self.timeout).await).await?;
        self.tab.submit(page::SetInterceptFileChooserDialogParams::new(true))?;
        Ok(FileChoosers { opened, _domain })
    }

    /// The input that has opened a file chooser, if one has.
    pub async fn opened_file_chooser(&self, choosers: &mut FileChoosers) -> PageResult<Option<Element>> {
        let events = choosers.opened.arrived()?;
        let Some(node) = events.first().and_then(|event| event.params["backendNodeId"].as_i64()) else {
            return Ok(None);
        };
        let resolve = ResolveNodeParams::builder().backend_node_id(BackendNodeId::new(node));
        let resolved = self.command(resolve.execution_context_id(self.isolated_world().await?.id).build()).await?;
        Ok(Some(Element(resolved["object"]["objectId"].as_str().ok_or(Fault::Navigated)?.to_owned())))
    }

    /// Empty if Chrome refuses the paths outright.
    pub async fn probe_files(&self, paths: Vec<String>) -> PageResult<Vec<ProbedFile>> {
        let input = self.probe_input().await?.ok_or(Fault::Navigated)?;
        match self.choose_paths(input, paths).await {
            Ok(()) => self.probed_files().await,
            Err(PageError::Chrome(Fault::Refused(_))) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    pub async fn choose_paths(&self, Element(input): Element, paths: Vec<String>) -> PageResult<()> {
        let command = SetFileInputFilesParams { object_id: Some(input.into()), ..SetFileInputFilesParams::new(paths) };
        self.command(command).await.map(drop)
    }

    /// Puts the files that were handed over into the input.
    pub async fn choose_handed_files(&self, Element(input): Element) -> PageResult<()> {
        let arguments = Some(vec![CallArgument::builder().object_id(input).build()]);
        let call = call_on(Some(self.agent().await?), scripts::CHOOSE_FILES, []);
        self.run_function(CallFunctionOnParams { arguments, user_gesture: Some(true), ..call }).await.map(drop)
    }
}
