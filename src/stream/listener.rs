//! Listens to a tab in a task of its own, from before its page loads until the answer has been read.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::find_rule::HeardFrame;
use super::frame::{Frame, Splitter};
use super::tracks::Tracks;
use crate::base::caller::lock;
use crate::browser::traffic::{Received, Traffic};
use crate::browser::{Fault, Tab};
use crate::profile::StreamRule;

/// Once the page has received this much in one turn, the turn goes on without its stream.
const MOST_RECEIVED_BYTES: usize = 256 << 20;
/// Past this, a turn's frames are no longer kept.
const MOST_KEPT_BYTES: usize = 16 << 20;

/// Listening ends when its last clone is dropped.
#[derive(Clone)]
pub struct Listener {
    heard: Arc<Mutex<Heard>>,
    beginnings: mpsc::UnboundedSender<(Heard, oneshot::Sender<()>)>,
}

/// It is empty if the turn has not begun, or has had more traffic than we follow.
#[derive(Default)]
struct Heard {
    tracks: Option<Tracks>,
    /// Every frame, in which a rule can be sought.
    frames: Option<Vec<HeardFrame>>,
    kept_bytes: usize,
    /// The connections that broke off.
    lost: Vec<String>,
    /// The responses that have brought something and have not ended. A socket is none.
    open_responses: HashSet<String>,
}

impl Listener {
    pub async fn attach(tab: &Tab) -> Result<Self, Fault> {
        let (heard, (beginnings, requests)) = (Arc::<Mutex<Heard>>::default(), mpsc::unbounded_channel());
        let task =
            Task { traffic: Traffic::watch(tab).await?, heard: heard.clone(), splitters: HashMap::new(), bytes: 0 };
        tokio::spawn(task.run(requests));
        Ok(Self { heard, beginnings })
    }

    /// Call it just before the click.
    pub async fn begin(&self, rule: Option<&StreamRule>, keeps_frames: bool) {
        let heard =
            Heard { tracks: rule.cloned().map(Tracks::new), frames: keeps_frames.then(Vec::new), ..Heard::default() };
        let (sender, begun) = oneshot::channel();
        // If the task has ended, nothing is heard, and the turn goes on without its stream.
        if self.beginnings.send((heard, sender)).is_ok() {
            begun.await.ok();
        }
    }

    pub fn with_tracks<T>(&self, read: impl FnOnce(&mut Tracks) -> T) -> Option<T> {
        lock(&self.heard).tracks.as_mut().map(read)
    }

    pub fn with_frames<T>(&self, read: impl FnOnce(&[HeardFrame]) -> T) -> Option<T> {
        lock(&self.heard).frames.as_deref().map(read)
    }

    pub fn take_frames(&self) -> Vec<HeardFrame> {
        std::mem::take(&mut *lock(&self.heard)).frames.unwrap_or_default()
    }

    /// Whether the text that `rule` names comes in a response that has not ended.
    pub fn is_receiving(&self, rule: &StreamRule) -> bool {
        let (heard, mut tracks) = (lock(&self.heard), Tracks::new(rule.clone()));
        let mut frames = heard.frames.iter().flatten().filter(|frame| heard.open_responses.contains(&frame.connection));
        frames.any(|HeardFrame { connection, frame, .. }| tracks.hear(connection, frame))
    }

    /// Follows `rule` as if it had been known at the click.
    pub fn hear_again(&self, rule: StreamRule) {
        let (heard, mut tracks) = (&mut *lock(&self.heard), Tracks::new(rule));
        for HeardFrame { connection, frame, .. } in heard.frames.iter().flatten() {
            tracks.hear(connection, frame);
        }
        heard.lost.iter().for_each(|connection| tracks.lose(connection));
        heard.tracks = Some(tracks);
    }
}

struct Task {
    traffic: Traffic,
    heard: Arc<Mutex<Heard>>,
    splitters: HashMap<String, Splitter>,
    bytes: usize,
}

impl Task {
    async fn run(mut self, requests: mpsc::UnboundedReceiver<(Heard, oneshot::Sender<()>)>) {
        let ended = self.listen(requests).await;
        tracing::debug!(bytes = self.bytes, is_faulty = ended.is_err(), "stopped listening");
        *lock(&self.heard) = Heard::default();
    }

    async fn listen(
        &mut self,
        mut requests: mpsc::UnboundedReceiver<(Heard, oneshot::Sender<()>)>,
    ) -> Result<(), Fault> {
        while self.bytes <= MOST_RECEIVED_BYTES {
            tokio::select! {
                request = requests.recv() => {
                    let Some((heard, _begun)) = request else { break };
                    self.traffic.begin_reading().await?;
                    (*lock(&self.heard), self.bytes) = (heard, 0);
                }
                event = self.traffic.next_event() => {
                    let (connection, received) = self.traffic.digest(&event?).await?;
                    received.into_iter().for_each(|received| self.receive(&connection, received));
                }
            }
        }
        Ok(())
    }

    fn receive(&mut self, connection: &str, received: Received) {
        let mut is_unreadable = false;
        let frames = match &received {
            Received::Bytes(bytes) => {
                self.bytes += bytes.len();
                let splitter = self.splitters.entry(connection.into()).or_default();
                let frames = splitter.push(bytes);
                is_unreadable = splitter.is_given_up();
                frames
            }
            Received::Text(text) => {
                self.bytes += text.len();
                vec![Frame::of("", text)]
            }
            Received::Binary(bytes) => {
                self.bytes += bytes.len();
                vec![Frame::of_binary(bytes)]
            }
            Received::End | Received::Break | Received::SocketClosed => {
                self.splitters.remove(connection).map(Splitter::finish).unwrap_or_default()
            }
        };
        let heard = &mut *lock(&self.heard);
        if let Some(tracks) = &mut heard.tracks {
            for frame in &frames {
                tracks.hear(connection, frame);
            }
            match received {
                _ if is_unreadable => tracks.ignore(connection),
                Received::Break => tracks.lose(connection),
                Received::SocketClosed => tracks.close(connection),
                _ => {}
            }
        }
        heard.frames.take_if(|_| heard.kept_bytes > MOST_KEPT_BYTES);
        if let Some(kept) = &mut heard.frames {
            heard.lost.extend(matches!(received, Received::Break).then(|| connection.to_owned()));
            if matches!(received, Received::Bytes(_)) {
                heard.open_responses.insert(connection.to_owned());
            } else {
                heard.open_responses.remove(connection);
            }
            heard.kept_bytes += frames.iter().map(Frame::bytes).sum::<usize>();
            let at = Instant::now();
            kept.extend(frames.into_iter().map(|frame| HeardFrame { connection: connection.into(), at, frame }));
        }
    }
}
