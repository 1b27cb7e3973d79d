//! Records what a browser said and when, and says it again with no browser, on a clock that may be paused.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::BufReader;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chromiumoxide::types::{CallId, MethodId};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::transport::{Event, Incoming, Transport, WebSocket};
use super::{Browser, Fault, Route};
use crate::base::caller::lock;

/// A longer first argument is data, and not the name of a script.
const LONGEST_NAME: usize = 40;

/// The replies to each kind of call, in order and with their times.
type Replies = BTreeMap<String, VecDeque<(u64, Result<Value, Fault>)>>;

/// Each time is in milliseconds from the start.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recording {
    replies: Replies,
    events: Vec<(u64, Event)>,
}

impl Recording {
    /// Gives the browser at this address, and the recording that grows while it is used.
    pub async fn begin(url: &str) -> (Browser, Arc<Mutex<Self>>) {
        let (socket, recording) = (WebSocket::open(url).await.unwrap(), Arc::<Mutex<Self>>::default());
        let recorder = Recorder { socket, recording: recording.clone(), calls: HashMap::new(), began: Instant::now() };
        (Browser::over(recorder, Route::Direct), recording)
    }

    pub fn play(self) -> Browser {
        let mut player = Player { replies: self.replies, due: BTreeMap::new(), count: 0, began: Instant::now() };
        for (ms, event) in self.events {
            player.schedule(ms, |_| Incoming::Event(event));
        }
        Browser::over(player, Route::Direct)
    }

    pub fn save(&self, path: &Path) {
        let mut file = GzEncoder::new(std::fs::File::create(path).unwrap(), Compression::best());
        serde_json::to_writer_pretty(&mut file, self).unwrap();
        file.finish().unwrap();
    }

    pub fn load(path: &Path) -> Self {
        let file = std::fs::File::open(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
        serde_json::from_reader(BufReader::new(GzDecoder::new(file))).unwrap()
    }
}

/// Leaves out the arguments, which hold ids that differ from one run to the next.
fn kind_of_call(method: &str, params: &Value) -> String {
    let script = params["arguments"][0]["value"].as_str().filter(|name| name.len() <= LONGEST_NAME);
    script.map_or_else(|| method.to_owned(), |script| format!("{method} {script}"))
}

struct Recorder {
    socket: WebSocket,
    recording: Arc<Mutex<Recording>>,
    calls: HashMap<CallId, String>,
    began: Instant,
}

impl Transport for Recorder {
    fn send(&mut self, session: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault> {
        let kind = kind_of_call(&method, &params);
        let id = self.socket.send(session, method, params)?;
        lock(&self.recording).replies.entry(kind.clone()).or_default();
        self.calls.insert(id, kind);
        Ok(id)
    }

    async fn receive(&mut self) -> Option<Incoming> {
        let incoming = self.socket.receive().await?;
        let (ms, mut recording) = (self.began.elapsed().as_millis() as u64, lock(&self.recording));
        match &incoming {
            Incoming::Reply(id, reply) => recording.replies.get_mut(&self.calls[id])?.push_back((ms, reply.clone())),
            // Nothing reads these pictures.
            Incoming::Event(event) if event.method == "Page.screencastFrame" => {}
            Incoming::Event(event) => recording.events.push((ms, event.clone())),
        }
        Some(incoming)
    }
}

struct Player {
    replies: Replies,
    /// By time, and then in the order in which they were scheduled.
    due: BTreeMap<(u64, usize), Incoming>,
    count: usize,
    began: Instant,
}

impl Player {
    fn schedule(&mut self, ms: u64, incoming: impl FnOnce(CallId) -> Incoming) -> CallId {
        self.count += 1;
        let id = CallId::new(self.count);
        self.due.insert((ms, self.count), incoming(id));
        id
    }
}

impl Transport for Player {
    /// A reply comes no sooner than it did. After the last one of its kind, the page stays as it was.
    fn send(&mut self, _: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault> {
        let kind = kind_of_call(&method, &params);
        let replies = self.replies.get_mut(&kind).unwrap_or_else(|| panic!("`{kind}` is not recorded: record again"));
        Ok(match if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() } {
            Some((ms, reply)) => self.schedule(ms, |id| Incoming::Reply(id, reply)),
            None => CallId::new(0),
        })
    }

    async fn receive(&mut self) -> Option<Incoming> {
        let Some(&(ms, _)) = self.due.keys().next() else { return std::future::pending().await };
        sleep_until(self.began + Duration::from_millis(ms)).await;
        self.due.pop_first().map(|(_, incoming)| incoming)
    }
}
