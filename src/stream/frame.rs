//! Cuts server-sent events, JSON lines and WebSocket messages into frames, each a list of strings with their paths.

use serde_json::Value;

use crate::base::text::without_lone_surrogates;

/// The path of a frame's whole payload, for a stream of plain text.
const PAYLOAD: &str = "@payload";
/// The path of an event's name, or of what stands before the JSON in a line.
const LABEL: &str = "@label";
/// A longer one is no part of an answer that we would take.
const LONGEST_FRAME: usize = 2 * super::LONGEST_TEXT;
const LONGEST_TAG_VALUE: usize = 40;
/// Each field holds its path, so these two bound the memory of a frame.
const LONGEST_PATH: usize = 200;
const MOST_FIELDS: usize = 50_000;
/// The keys by which a frame says what kind it is.
const KIND_KEYS: [&str; 10] = ["type", "event", "kind", "status", "state", "reason", "msg", "role", "level", "[0]"];

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    /// Such as `choices[].delta.content`. A key with a digit in it is an id, and stands as `*`.
    pub path: String,
    pub value: String,
}

impl Field {
    /// Its last key, in lower case.
    pub fn key(&self) -> String {
        self.path.rsplit('.').next().unwrap_or_default().to_lowercase()
    }

    /// `PATH=VALUE`, if the value is a name.
    pub fn tag(&self) -> Option<String> {
        let is_name = self.value.chars().all(|c| c.is_ascii_alphabetic() || "_-.:[]".contains(c)) || self.path == LABEL;
        (is_name && (1..=LONGEST_TAG_VALUE).contains(&self.value.len()))
            .then(|| format!("{}={}", self.path, self.value))
    }

    pub fn is(&self, tag: &str) -> bool {
        tag.strip_prefix(&self.path).and_then(|rest| rest.strip_prefix('=')) == Some(&self.value)
    }

    pub fn tells_the_kind(&self) -> bool {
        self.path == LABEL || KIND_KEYS.iter().any(|key| self.key().ends_with(key))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Frame(pub Vec<Field>);

impl Frame {
    /// A WebSocket's binary message may be text all the same.
    pub fn of_binary(bytes: &[u8]) -> Self {
        let fields = if bytes.len() > LONGEST_FRAME { Vec::new() } else { super::protobuf::fields(bytes) };
        match std::str::from_utf8(bytes) {
            Ok(text) if fields.is_empty() => Self::of("", text),
            _ => Self(fields.into_iter().map(|(path, value)| Field { path, value }).collect()),
        }
    }

    /// A WebSocket's text message, or one line or event of a response.
    pub fn of(label: &str, payload: &str) -> Self {
        let (prefix, json) = payload.split_at(payload.find(['{', '[', '"']).unwrap_or(0));
        let mut frame = Self::default();
        let parsed = Some(json).filter(|_| prefix.len() <= LONGEST_TAG_VALUE && payload.len() <= LONGEST_FRAME);
        let parsed = parsed.and_then(|json| serde_json::from_slice(&without_lone_surrogates(json.as_bytes())).ok());
        let label = if label.is_empty() && parsed.is_some() { prefix.trim() } else { label };
        frame.add(LABEL.into(), label.into());
        parsed.into_iter().for_each(|value| frame.add(String::new(), value));
        frame.add(PAYLOAD.into(), payload.into());
        frame
    }

    fn add(&mut self, path: String, value: Value) {
        match value {
            _ if path.len() > LONGEST_PATH || self.0.len() >= MOST_FIELDS => {}
            Value::String(value) if !value.is_empty() => self.0.push(Field { path, value }),
            Value::Bool(flag) => self.0.push(Field { path, value: flag.to_string() }),
            Value::Array(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    // A list of messages grows from turn to turn, but a string keeps its place among its neighbours.
                    let place = if item.is_string() { index.to_string() } else { String::new() };
                    self.add(format!("{path}[{place}]"), item);
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries {
                    let key = if key.contains(|c: char| c.is_ascii_digit()) || key.len() > LONGEST_TAG_VALUE {
                        "*"
                    } else {
                        &key
                    };
                    self.add(if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }, entry);
                }
            }
            _ => {}
        }
    }

    pub fn has(&self, tag: &str) -> bool {
        self.0.iter().any(|field| field.is(tag))
    }

    /// The chat that it is about, if it says.
    pub fn chat(&self) -> Option<&str> {
        let is_chat_id = |key: String| {
            key.ends_with("id") && ["chat", "conversation", "thread"].iter().any(|name| key.starts_with(name))
        };
        self.0.iter().find(|field| is_chat_id(field.key())).map(|field| field.value.as_str())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|field| size_of::<Field>() + field.path.len() + field.value.len()).sum()
    }
}

/// Reads one response, whose pieces may end anywhere. Its type is not asked, since servers leave it out.
#[derive(Default)]
pub struct Splitter {
    line: Vec<u8>,
    event_name: String,
    event_data: Vec<String>,
    is_event_stream: bool,
    is_given_up: bool,
}

impl Splitter {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.is_given_up |= self.line.len() + piece.len() > LONGEST_FRAME;
            if self.is_given_up {
                self.line = Vec::new();
                break;
            }
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                frames.extend(self.end_line());
            }
        }
        frames
    }

    /// It has met a line that is too long, and reads no further.
    pub fn is_given_up(&self) -> bool {
        self.is_given_up
    }

    pub fn finish(mut self) -> Vec<Frame> {
        self.end_line().into_iter().chain(self.end_event()).collect()
    }

    fn end_line(&mut self) -> Option<Frame> {
        let whole = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        let line = whole.trim_end_matches(['\r', '\n']);
        let value_of =
            |name| line.strip_prefix(name).map(|value: &str| value.strip_prefix(' ').unwrap_or(value).to_owned());
        if let Some(data) = value_of("data:") {
            self.event_data.push(data);
        } else if let Some(name) = value_of("event:") {
            self.event_name = name;
        } else if !self.is_event_stream {
            return (!whole.is_empty()).then(|| Frame::of("", &whole));
        }
        self.is_event_stream = true;
        if line.is_empty() { self.end_event() } else { None }
    }

    fn end_event(&mut self) -> Option<Frame> {
        let (name, data) = (std::mem::take(&mut self.event_name), std::mem::take(&mut self.event_data));
        (!name.is_empty() || !data.is_empty()).then(|| Frame::of(&name, &data.join("\n")))
    }
}
