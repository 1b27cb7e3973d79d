//! What a tab receives by `fetch`, XHR, EventSource and WebSocket. It is only heard, and nothing is held up or changed.

use std::collections::HashSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::network::{GetResponseBodyParams, StreamResourceContentParams};
use serde_json::Value;

use super::transport::Event;
use super::{Domain, DomainGuard, Fault, Subscription, Tab};
use crate::base::timing::PAGE_TIMEOUT;

const EVENTS: [&str; 6] = [
    "Network.requestWillBeSent",
    "Network.dataReceived",
    "Network.loadingFinished",
    "Network.loadingFailed",
    "Network.webSocketFrameReceived",
    "Network.webSocketClosed",
];

pub enum Received {
    /// The next bytes of a response.
    Bytes(Vec<u8>),
    /// These two are a WebSocket's messages.
    Text(String),
    Binary(Vec<u8>),
    /// The response has ended, or the page has stopped reading it.
    End,
    /// The response has broken off.
    Break,
    SocketClosed,
}

pub struct Traffic {
    tab: Tab,
    events: Subscription,
    _domain: DomainGuard,
    /// The requests that are under way.
    open: HashSet<String>,
    /// Those among them whose bytes Chrome sends us.
    streamed: HashSet<String>,
    is_reading: bool,
}

fn bytes_of(base64: &Value) -> Vec<u8> {
    base64.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).unwrap_or_default()
}

impl Traffic {
    /// A response that began before this can never be read, so call it before the page loads.
    pub async fn watch(tab: &Tab) -> Result<Self, Fault> {
        let events = tab.subscribe(&EVENTS);
        let _domain = tab.enable(Domain::Network, PAGE_TIMEOUT).await?;
        Ok(Self {
            tab: tab.clone(),
            events,
            _domain,
            open: HashSet::new(),
            streamed: HashSet::new(),
            is_reading: false,
        })
    }

    /// From now on [`Self::digest`] gives what arrives, also for the requests that are open already.
    pub async fn begin_reading(&mut self) -> Result<(), Fault> {
        for event in self.events.arrived()? {
            self.digest(&event).await?;
        }
        self.is_reading = true;
        for id in Vec::from_iter(self.open.difference(&self.streamed).cloned()) {
            self.stream(&id).await?;
        }
        Ok(())
    }

    /// Dropping the future loses no event.
    pub async fn next_event(&mut self) -> Result<Event, Fault> {
        self.events.next(Duration::MAX).await
    }

    /// Gives the id of the event's connection, and what has come over it.
    pub async fn digest(&mut self, event: &Event) -> Result<(String, Vec<Received>), Fault> {
        let (params, mut received) = (&event.params, Vec::new());
        let id = params["requestId"].as_str().unwrap_or_default().to_owned();
        match event.method.trim_start_matches("Network.") {
            "requestWillBeSent" if matches!(params["type"].as_str(), Some("Fetch" | "XHR" | "EventSource")) => {
                // A redirect repeats the event.
                let is_new = self.open.insert(id.clone());
                if is_new && self.is_reading {
                    received.extend(self.stream(&id).await?.map(Received::Bytes));
                }
            }
            "dataReceived" if self.streamed.contains(&id) => received.push(Received::Bytes(bytes_of(&params["data"]))),
            ending @ ("loadingFinished" | "loadingFailed") if self.open.remove(&id) => {
                if !self.streamed.remove(&id) && self.is_reading {
                    received.extend(self.whole_body(&id).await?.map(Received::Bytes));
                }
                // Chrome also reports a response as aborted that the page has read to its end.
                let is_lost = ending == "loadingFailed" && params["errorText"] != "net::ERR_ABORTED";
                received.push(if is_lost { Received::Break } else { Received::End });
            }
            "webSocketFrameReceived" => {
                let (payload, is_text) = (&params["response"]["payloadData"], params["response"]["opcode"] == 1);
                let text = payload.as_str().filter(|_| is_text);
                received
                    .push(text.map_or_else(|| Received::Binary(bytes_of(payload)), |text| Received::Text(text.into())));
            }
            "webSocketClosed" => received.push(Received::SocketClosed),
            _ => {}
        }
        received.retain(|_| self.is_reading);
        Ok((id, received))
    }

    /// Gives the bytes so far. `None` if the request has ended meanwhile.
    async fn stream(&mut self, id: &str) -> Result<Option<Vec<u8>>, Fault> {
        let reply = self.unless_refused(StreamResourceContentParams::new(id.to_owned())).await?;
        self.streamed.extend(reply.as_ref().map(|_| id.to_owned()));
        Ok(reply.map(|reply| bytes_of(&reply["bufferedData"])))
    }

    async fn whole_body(&self, id: &str) -> Result<Option<Vec<u8>>, Fault> {
        let reply = self.unless_refused(GetResponseBodyParams::new(id.to_owned())).await?;
        Ok(reply.map(|reply| match reply["body"].as_str().filter(|_| reply["base64Encoded"] != true) {
            // Chrome reads UTF-8 that names no charset as Latin-1. Text that really is Latin-1 is no valid UTF-8.
            Some(text) => match encoding_rs::WINDOWS_1252.encode(text) {
                (bytes, _, false) if std::str::from_utf8(&bytes).is_ok() => bytes.into_owned(),
                _ => text.into(),
            },
            None => bytes_of(&reply["body"]),
        }))
    }

    async fn unless_refused(&self, command: impl chromiumoxide::Command) -> Result<Option<Value>, Fault> {
        match self.tab.call(command, PAGE_TIMEOUT).await {
            Err(Fault::Refused(_) | Fault::Navigated) => Ok(None),
            reply => reply.map(Some),
        }
    }
}
