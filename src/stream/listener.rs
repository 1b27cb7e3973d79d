//! Listens to a tab in a task of its own, from before its page loads until the answer has been read.

use std::collections::HashMap;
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
/// A test turn keeps every frame, and so has less room.
const MOST_KEPT_BYTES: usize = 16 << 20;

/// Listening ends when its last clone is dropped.
#[derive(Clone)]
pub struct Listener {
    heard: Arc<Mutex<Heard>>,
    beginnings: mpsc::UnboundedSender<(Heard, oneshot::Sender<()>)>,
}

#[derive(Default)]
enum Heard {
    /// The turn has not begun, or has had more traffic than we follow.
    #[default]
    Nothing,
    Text(Tracks),
    Frames {
        frames: Vec<HeardFrame>,
        bytes: usize,
    },
}

impl Listener {
    pub async fn attach(tab: &Tab) -> Result<Self, Fault> {
        let (heard, (beginnings, requests)) = (Arc::<Mutex<Heard>>::default(), mpsc::unbounded_channel());
        let task =
            Task { traffic: Traffic::watch(tab).await?, heard: heard.clone(), splitters: HashMap::new(), bytes: 0 };
        tokio::spawn(task.run(requests));
        Ok(Self { heard, beginnings })
    }

    /// Call it just before the click. Without a rule every frame is kept, to find one.
    pub async fn begin(&self, rule: Option<&StreamRule>) {
        let heard =
            rule.map_or(Heard::Frames { frames: Vec::new(), bytes: 0 }, |rule| Heard::Text(Tracks::new(rule.clone())));
        let (sender, begun) = oneshot::channel();
        // If the task has ended, nothing is heard, and the turn goes on without its stream.
        if self.beginnings.send((heard, sender)).is_ok() {
            begun.await.ok();
        }
    }

    pub fn with_tracks<T>(&self, read: impl FnOnce(&mut Tracks) -> T) -> Option<T> {
        if let Heard::Text(tracks) = &mut *lock(&self.heard) { Some(read(tracks)) } else { None }
    }

    pub fn take_frames(&self) -> Vec<HeardFrame> {
        if let Heard::Frames { frames, .. } = std::mem::take(&mut *lock(&self.heard)) { frames } else { Vec::new() }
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
        *lock(&self.heard) = Heard::Nothing;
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
        match heard {
            Heard::Nothing => {}
            Heard::Text(tracks) => {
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
            Heard::Frames { bytes, .. } if *bytes > MOST_KEPT_BYTES => *heard = Heard::Nothing,
            Heard::Frames { frames: kept, bytes } => {
                *bytes += frames.iter().map(Frame::bytes).sum::<usize>();
                kept.extend(frames.into_iter().map(|frame| HeardFrame {
                    connection: connection.into(),
                    at: Instant::now(),
                    frame,
                }));
            }
        }
    }
}
