//! The protocol's messages as plain text, to and from a pipe, a WebSocket or another task.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_tungstenite::WebSocketStream;
use async_tungstenite::tokio::TokioAdapter;
use chromiumoxide::types::{CallId, MethodCall, MethodId};
use futures_util::StreamExt;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tungstenite::Message;

use super::Fault;
use super::transport::{self, Incoming, Transport};

/// One very large message is no sign of a slow reader, so it counts as this much of a backlog.
const MOST_WEIGHT: usize = 16 << 20;
/// It ends each message in a pipe.
const END: u8 = 0;

pub type Socket = WebSocketStream<TokioAdapter<TcpStream>>;

pub struct Link {
    pub sender: Sender,
    pub receiver: Receiver,
}

/// It never waits for the reader. The other end sees the link close when the last clone is dropped.
#[derive(Clone)]
pub struct Sender {
    messages: mpsc::UnboundedSender<String>,
    backlog: Arc<AtomicUsize>,
}

pub struct Receiver {
    messages: mpsc::UnboundedReceiver<String>,
    backlog: Arc<AtomicUsize>,
}

/// The ends of a pipe that the browser gets.
pub struct BrowserEnds {
    pub commands: PipeReader,
    pub replies: PipeWriter,
}

impl Sender {
    /// A reader that has gone needs no message, and the link's receiver tells of its going.
    pub fn send(&self, message: String) {
        self.backlog.fetch_add(message.len().min(MOST_WEIGHT), Ordering::Relaxed);
        self.messages.send(message).ok();
    }

    /// The bytes that have been sent and not yet taken.
    pub fn backlog(&self) -> usize {
        self.backlog.load(Ordering::Relaxed)
    }

    /// Returns once the other end takes no more.
    pub async fn closed(&self) {
        self.messages.closed().await;
    }

    pub fn is_closed(&self) -> bool {
        self.messages.is_closed()
    }
}

impl Receiver {
    pub async fn next(&mut self) -> Option<String> {
        let message = self.messages.recv().await?;
        self.backlog.fetch_sub(message.len().min(MOST_WEIGHT), Ordering::Relaxed);
        Some(message)
    }
}

fn channel() -> (Sender, Receiver) {
    let ((sender, receiver), backlog) = (mpsc::unbounded_channel(), Arc::<AtomicUsize>::default());
    (Sender { messages: sender, backlog: backlog.clone() }, Receiver { messages: receiver, backlog })
}

impl Link {
    /// Each receives what the other sends.
    pub fn pair() -> (Self, Self) {
        let ((to_second, from_first), (to_first, from_second)) = (channel(), channel());
        (Self { sender: to_second, receiver: from_second }, Self { sender: to_first, receiver: from_first })
    }

    pub fn over_socket(socket: Socket) -> Self {
        let ((ours, Self { sender, mut receiver }), (mut writer, mut reader)) = (Self::pair(), socket.split());
        let reading = async move {
            while let Some(Ok(message)) = reader.next().await {
                if let Message::Text(text) = message {
                    sender.send(text.as_str().to_owned());
                }
            }
        };
        let writing = async move {
            while let Some(message) = receiver.next().await
                && writer.send(message.into()).await.is_ok()
            {}
        };
        // The socket closes as soon as either direction has ended.
        tokio::spawn(async {
            tokio::select! {
                () = reading => {}
                () = writing => {}
            }
        });
        ours
    }

    /// Threads carry the messages, since Windows has no way to await an unnamed pipe.
    pub fn over_pipe() -> io::Result<(Self, BrowserEnds)> {
        let ((commands, mut writer), (reader, replies)) = (io::pipe()?, io::pipe()?);
        let (ours, Self { sender, mut receiver }) = Self::pair();
        std::thread::Builder::new().spawn(move || {
            for message in BufReader::new(reader).split(END).map_while(Result::ok) {
                sender.send(String::from_utf8_lossy(&message).into_owned());
            }
        })?;
        std::thread::Builder::new().spawn(move || {
            while let Some(mut message) = receiver.messages.blocking_recv() {
                receiver.backlog.fetch_sub(message.len().min(MOST_WEIGHT), Ordering::Relaxed);
                message.push(END.into());
                if writer.write_all(message.as_bytes()).is_err() {
                    break;
                }
            }
        })?;
        Ok((ours, BrowserEnds { commands, replies }))
    }

    pub fn into_transport(self) -> impl Transport {
        Numbered { link: self, calls: 0 }
    }
}

struct Numbered {
    link: Link,
    calls: usize,
}

impl Transport for Numbered {
    fn send(&mut self, session: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault> {
        self.calls += 1;
        let call = MethodCall { id: CallId::new(self.calls), method, session_id: session.map(str::to_owned), params };
        self.link.sender.send(serde_json::to_string(&call).map_err(|cause| Fault::Refused(cause.to_string()))?);
        Ok(call.id)
    }

    async fn receive(&mut self) -> Option<Incoming> {
        loop {
            if let Some(incoming) = transport::parse(&self.link.receiver.next().await?) {
                return Some(incoming);
            }
        }
    }
}
