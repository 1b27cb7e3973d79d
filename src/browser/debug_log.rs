//! Errors from before we attached. Chrome replays them when a log is enabled, so nothing is reloaded.

use serde_json::Value;

use super::transport::Event;
use super::{Domain, Fault, Tab};
use crate::base::timing::CALL_TIMEOUT;

/// Raw and private: nothing of it may be shown without redaction.
pub struct Entry {
    pub url: String,
    pub text: String,
}

fn entry(url: &Value, texts: &[&Value]) -> Entry {
    let text = texts.iter().find_map(|text| text.as_str()).unwrap_or_default();
    Entry { url: url.as_str().unwrap_or_default().to_owned(), text: text.lines().next().unwrap_or_default().to_owned() }
}

async fn replayed(tab: &Tab, domain: Domain, methods: &'static [&'static str]) -> Result<Vec<Event>, Fault> {
    let mut events = tab.subscribe(methods);
    tab.enable(domain, CALL_TIMEOUT).await?;
    events.arrived()
}

pub async fn console_errors(tab: &Tab) -> Result<Vec<Entry>, Fault> {
    let events = replayed(tab, Domain::Runtime, &["Runtime.consoleAPICalled", "Runtime.exceptionThrown"]).await?;
    let errors = events.iter().map(|event| &event.params).filter_map(|params| match params.get("exceptionDetails") {
        Some(thrown) => Some(entry(&thrown["url"], &[&thrown["exception"]["description"], &thrown["text"]])),
        None => (params["type"] == "error" || params["type"] == "assert").then(|| {
            let first = &params["args"][0];
            entry(&params["stackTrace"]["callFrames"][0]["url"], &[&first["value"], &first["description"]])
        }),
    });
    Ok(errors.collect())
}

pub async fn failed_requests(tab: &Tab) -> Result<Vec<Entry>, Fault> {
    let events = replayed(tab, Domain::Log, &["Log.entryAdded"]).await?;
    let logged = events.iter().map(|event| &event.params["entry"]);
    let failed = logged.filter(|logged| logged["source"] == "network" && logged["level"] == "error");
    Ok(failed.map(|logged| entry(&logged["url"], &[&logged["text"]])).collect())
}
