//! The bytes of an answer's images and files. They come over the debugging connection, so Chrome saves nothing and
//! may be on another machine.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::{fetch, io, page};
use chromiumoxide::cdp::js_protocol::runtime::CallFunctionOnParams;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::call_on;
use super::turn::TurnKey;
use super::{Page, PageError, PageResult, scripts};
use crate::chrome::Fault;
use crate::chrome::interception::{Interception, request_id};
use crate::store::FileKind;

const PIECE_BYTES: i64 = 1 << 20;

/// An image or a file that an answer shows.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub key: String,
    pub kind: FileKind,
    pub name: String,
    /// `None` if only a press on its button gives it.
    pub url: Option<String>,
    /// It is a smaller copy, and the button that gives the original was not found.
    pub is_reduced: bool,
}

pub enum DownloadError {
    /// Why this file cannot be had, in a few words. The tab may be well.
    Unavailable(String),
    Page(PageError),
}

impl From<PageError> for DownloadError {
    fn from(error: PageError) -> Self {
        match error {
            PageError::Unresponsive { .. } => unavailable("its server stopped answering"),
            PageError::Chrome(Fault::Refused(_)) => unavailable("its download broke off"),
            error => Self::Page(error),
        }
    }
}

impl From<Fault> for DownloadError {
    fn from(fault: Fault) -> Self {
        PageError::from(fault).into()
    }
}

pub fn unavailable(why: impl Into<String>) -> DownloadError {
    DownloadError::Unavailable(why.into())
}

pub struct Download {
    /// What the page called it as it began, if anything.
    pub name: String,
    pub url: String,
    headers: Value,
    page: Page,
    body: Body,
    interception: Option<Interception>,
}

enum Body {
    Whole(Vec<u8>),
    Stream(String),
    Ended,
}

fn decoded(reply: &Value, key: &str) -> Result<Vec<u8>, DownloadError> {
    match reply[key].as_str() {
        Some(text) if reply["base64Encoded"] != true => Ok(text.into()),
        text => text.and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or_else(|| unavailable("Chrome garbled it")),
    }
}

impl Download {
    fn new(page: &Page, url: &str, body: Body) -> Self {
        let page = page.clone();
        Self { name: String::new(), url: url.into(), headers: Value::Null, page, body, interception: None }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let is_named = |header: &&Value| header["name"].as_str().is_some_and(|its| its.eq_ignore_ascii_case(name));
        self.headers.as_array()?.iter().find(is_named)?["value"].as_str()
    }

    /// `None` at the end.
    pub async fn next_piece(&mut self) -> Result<Option<Vec<u8>>, DownloadError> {
        self.interception.as_ref().map(Interception::pass_others).transpose()?;
        let Body::Stream(handle) = &self.body else {
            return Ok(if let Body::Whole(bytes) = std::mem::replace(&mut self.body, Body::Ended) {
                Some(bytes)
            } else {
                None
            });
        };
        let reply = self
            .page
            .command(io::ReadParams { size: Some(PIECE_BYTES), ..io::ReadParams::new(handle.clone()) })
            .await?;
        if reply["eof"] == true {
            self.close();
        }
        decoded(&reply, "data").map(Some)
    }

    fn close(&mut self) {
        if let Body::Stream(handle) = std::mem::replace(&mut self.body, Body::Ended) {
            // It fails only if the connection is gone, and the stream with it.
            self.page.tab.submit(io::CloseParams::new(handle)).ok();
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.close();
    }
}

impl Page {
    pub async fn answer_assets(&self, key: &TurnKey<'_>) -> PageResult<Vec<Asset>> {
        self.read("answerAssets", key).await
    }

    /// The page's timeout applies to the start of the response, and to each piece of it.
    pub async fn download(&self, key: &TurnKey<'_>, asset: &Asset) -> Result<Download, DownloadError> {
        let Some(url) = &asset.url else { return self.press_for_download(key, asset).await };
        if asset.kind == FileKind::Image
            && let Some(bytes) = self.drawn_image(url).await?
        {
            return Ok(Download::new(self, url, Body::Whole(bytes)));
        }
        self.fetch(url).await
    }

    /// The bytes that Chrome drew, while it has them. Their address may work only once, or not for a script.
    async fn drawn_image(&self, url: &str) -> Result<Option<Vec<u8>>, DownloadError> {
        self.tab.submit(page::EnableParams::default())?;
        let content = self.command(page::GetResourceContentParams::new(self.tab.id.clone(), url)).await;
        self.tab.submit(page::DisableParams::default())?;
        match content {
            Ok(content) => Ok(Some(decoded(&content, "content")?).filter(|bytes| infer::is_image(bytes))),
            Err(PageError::Chrome(Fault::Refused(_))) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn press_for_download(&self, key: &TurnKey<'_>, asset: &Asset) -> Result<Download, DownloadError> {
        let mut input = json!(key);
        input["asset"] = asset.key.clone().into();
        let button = self.element("assetButton", input).await?.ok_or_else(|| unavailable("its button has gone"))?;
        // A hidden frame begins to load before the script can remove it, and its response would become a download.
        let held = Interception::of_documents(&self.tab)?;
        let caught = self.result_in_main_world(button, scripts::CATCH_DOWNLOAD).await?;
        drop(held);
        let caught = caught["objectId"].as_str().ok_or_else(|| unavailable("its button started no download"))?;
        let on_caught = |source| call_on(Some(caught.to_owned()), source, []);
        let facts =
            self.run_function(CallFunctionOnParams { return_by_value: Some(true), ..on_caught(scripts::CAUGHT_FACTS) });
        let facts = facts.await?["value"].take();
        let [url, name] = ["url", "name"].map(|key| facts[key].as_str().unwrap_or_default());
        let mut download = match self.run_function(on_caught(scripts::CAUGHT_BLOB)).await? {
            blob if blob["objectId"].is_string() => self.open_blob(url, &blob).await?,
            _ => self.fetch(url).await?,
        };
        download.name = name.to_owned();
        Ok(download)
    }

    /// The page asks for it, with its cookies, and we take the response before the page's rules on origins apply.
    async fn fetch(&self, url: &str) -> Result<Download, DownloadError> {
        let call = call_on(Some(self.agent().await?), scripts::FETCH_BLOB, [json!(url)]);
        let mut interception = Interception::of_fetches(&self.tab)?;
        let in_page = self.run_function(CallFunctionOnParams { await_promise: Some(true), ..call });
        let paused = tokio::select! {
            // An address of the page's own, such as `blob:`, never reaches the network.
            blob = in_page => return self.open_blob(url, &blob?).await,
            paused = interception.response(url, self.timeout) => self.check(paused).await?,
        };
        match paused["responseStatusCode"].as_u64() {
            Some(200) => {}
            Some(status) => return Err(unavailable(format!("its server answered {status}"))),
            None => return Err(unavailable("its server cannot be reached")),
        }
        let taken = self.command(fetch::TakeResponseBodyAsStreamParams::new(request_id(&paused))).await?;
        let handle = taken["stream"].as_str().ok_or_else(|| unavailable("it has no content"))?;
        let mut download = Download::new(self, url, Body::Stream(handle.to_owned()));
        (download.headers, download.interception) = (paused["responseHeaders"].clone(), Some(interception));
        Ok(download)
    }

    async fn open_blob(&self, url: &str, blob: &Value) -> Result<Download, DownloadError> {
        let blob = blob["objectId"].as_str().ok_or_else(|| unavailable("the page cannot fetch it"))?;
        let resolved = self.command(io::ResolveBlobParams::new(blob.to_owned())).await?;
        let id = resolved["uuid"].as_str().ok_or_else(|| unavailable("it has no content"))?;
        Ok(Download::new(self, url, Body::Stream(format!("blob:{id}"))))
    }
}
