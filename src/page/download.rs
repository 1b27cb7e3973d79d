//! The bytes of an answer's images and files. They come over the debugging connection, so Chrome saves nothing and
//! may be on another machine.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::page;
use chromiumoxide::cdp::js_protocol::runtime::CallFunctionOnParams;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{call_in, call_on};
use super::turn::TurnKey;
use super::{Element, Page, PageError, scripts};
use crate::browser::interception::Interception;
use crate::browser::{Domain, Fault};
use crate::store::FileKind;

/// An image or a file that an answer shows.
#[derive(Debug, Deserialize, JsonSchema)]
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
    /// The same, for a reason that may pass.
    Interrupted(String),
    Page(PageError),
}

impl From<PageError> for DownloadError {
    fn from(error: PageError) -> Self {
        match error {
            PageError::Unresponsive { .. } => Self::Interrupted("its server stopped answering".into()),
            PageError::Chrome(Fault::Refused(_)) => broke_off(),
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

pub fn broke_off() -> DownloadError {
    DownloadError::Interrupted("its download broke off".into())
}

pub struct Download {
    /// What the page called it as it began, if anything.
    pub name: String,
    pub url: String,
    headers: Value,
    page: Page,
    body: Body,
}

enum Body {
    Whole(Vec<u8>),
    /// The id of a reader in the page. Only that can tell a body that broke off from one that ended.
    Reader(String),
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
        Self { name: String::new(), url: url.into(), headers: Value::Null, page, body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let is_named = |header: &&Value| header["name"].as_str().is_some_and(|its| its.eq_ignore_ascii_case(name));
        self.headers.as_array()?.iter().find(is_named)?["value"].as_str()
    }

    /// `None` at the end.
    pub async fn next_piece(&mut self) -> Result<Option<Vec<u8>>, DownloadError> {
        let Body::Reader(reader) = &self.body else {
            let body = std::mem::replace(&mut self.body, Body::Ended);
            return Ok(if let Body::Whole(bytes) = body { Some(bytes) } else { None });
        };
        let read = call_on(Some(reader.clone()), scripts::READ_PIECE, []);
        match &self.page.run_function(CallFunctionOnParams { await_promise: Some(true), ..read }).await?["value"] {
            Value::Bool(true) => Ok(None),
            Value::String(piece) => {
                BASE64_STANDARD.decode(piece).map(Some).map_err(|_| unavailable("Chrome garbled it"))
            }
            _ => Err(broke_off()),
        }
    }

    fn from_reader(page: &Page, url: &str, reader: &Value) -> Result<Self, DownloadError> {
        let reader = reader["objectId"].as_str().ok_or_else(|| unavailable("the page cannot fetch it"))?;
        Ok(Self::new(page, url, Body::Reader(reader.to_owned())))
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        if let Body::Reader(reader) = &self.body {
            // It fails only if the connection is gone.
            self.page.tab.submit(call_on(Some(reader.clone()), scripts::CANCEL_READING, [])).ok();
        }
    }
}

calls! {
    pub fn answer_assets(key: &TurnKey<'_>) -> Vec<Asset> = read "answerAssets";
    fn asset_button(key: &TurnKey<'_>, asset: &str) -> Option<Element> = element "assetButton";
}

impl Page {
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
        let _resources = self.check(self.tab.enable(Domain::Page, self.timeout).await).await?;
        let content = self.command(page::GetResourceContentParams::new(self.tab.id.clone(), url)).await;

        match content {
            Ok(content) => Ok(Some(decoded(&content, "content")?).filter(|bytes| infer::is_image(bytes))),
            Err(PageError::Chrome(Fault::Refused(_))) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn press_for_download(&self, key: &TurnKey<'_>, asset: &Asset) -> Result<Download, DownloadError> {
        let button = self.asset_button(key, &asset.key).await?.ok_or_else(|| unavailable("its button has gone"))?;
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
        let mut download = match self.run_function(on_caught(scripts::CAUGHT_READER)).await? {
            reader if reader["objectId"].is_string() => Download::from_reader(self, url, &reader)?,
            _ => self.fetch(url).await?,
        };
        download.name = name.to_owned();
        Ok(download)
    }

    /// Our script asks for it, with the page's cookies, and may read the response whatever its origin.
    async fn fetch(&self, url: &str) -> Result<Download, DownloadError> {
        let call = call_in(self.download_world().await?, scripts::FETCH_READER, [json!(url)]);
        let mut interception = Interception::of_fetches(&self.tab)?;
        let mut reader = Box::pin(self.run_function(CallFunctionOnParams { await_promise: Some(true), ..call }));
        let paused = tokio::select! {
            // An address of the page's own, such as `blob:`, never reaches the network.
            reader = &mut reader => return Download::from_reader(self, url, &reader?),
            paused = interception.response(url, self.timeout) => self.check(paused).await?,
        };
        let answered = |status| format!("its server answered {status}");
        match paused["responseStatusCode"].as_u64() {
            Some(200) => {}
            Some(status @ (408 | 429 | 500..)) => return Err(DownloadError::Interrupted(answered(status))),
            Some(status) => return Err(unavailable(answered(status))),
            None => return Err(DownloadError::Interrupted("its server cannot be reached".into())),
        }
        interception.let_script_read(&paused)?;
        let mut download = Download::from_reader(self, url, &reader.await?)?;
        download.headers = paused["responseHeaders"].clone();
        Ok(download)
    }
}
