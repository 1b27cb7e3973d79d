//! Shows a saved page under its true origin, with no scripts and no network.

use base64::Engine;
use chromiumoxide::cdp::browser_protocol::{fetch, network, page};
use url::Url;

use super::saved_file::PageFile;
use super::{Browser, Domain, Fault, Tab, TabPosition};
use crate::base::timing::SAVED_PAGE_LOAD_TIMEOUT;

/// The sandbox also stops meta refresh, which merely disabling scripts does not.
const POLICY: &str = "sandbox allow-same-origin; default-src 'none'; style-src * 'unsafe-inline'";

pub async fn show(browser: &Browser, file: &PageFile, url: &Url) -> Result<Tab, Fault> {
    let tab = browser.attach(&browser.open_tab("about:blank", TabPosition::Foreground).await?).await?;
    let mut events = tab.subscribe(&["Fetch.requestPaused", "Page.loadEventFired"]);
    // These are awaited, since on a busy machine the page could load before its events are switched on.
    let _page_events = tab.enable(Domain::Page, SAVED_PAGE_LOAD_TIMEOUT).await?;
    tab.call(fetch::EnableParams::default(), SAVED_PAGE_LOAD_TIMEOUT).await?;
    tab.submit(page::NavigateParams::new(url.as_str()))?;
    let mut is_served = false;
    loop {
        let event = events.next(SAVED_PAGE_LOAD_TIMEOUT).await?;
        let Some(request) = event.params["requestId"].as_str().map(str::to_owned) else {
            if is_served {
                return Ok(tab);
            }
            continue;
        };
        let content = match event.params["resourceType"].as_str() {
            Some("Document") if !std::mem::replace(&mut is_served, true) => {
                Some(("text/html", file.html.clone().into_bytes()))
            }
            Some("Stylesheet") => {
                let requested = event.params["request"]["url"].as_str();
                requested.and_then(|requested| file.style_sheet(url, requested)).map(|sheet| ("text/css", sheet))
            }
            _ => None,
        };
        match content {
            Some((kind, body)) => tab.submit(response(request, kind, &body))?,
            None => tab.submit(fetch::FailRequestParams::new(request, network::ErrorReason::BlockedByClient))?,
        }
    }
}

fn response(request: String, kind: &str, body: &[u8]) -> fetch::FulfillRequestParams {
    let headers = [
        ("Content-Type", format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", POLICY.into()),
        ("Access-Control-Allow-Origin", "*".into()),
    ];
    fetch::FulfillRequestParams {
        response_headers: Some(headers.map(|(name, value)| fetch::HeaderEntry::new(name, value)).into()),
        body: Some(base64::engine::general_purpose::STANDARD.encode(body).into()),
        ..fetch::FulfillRequestParams::new(request, 200)
    }
}
