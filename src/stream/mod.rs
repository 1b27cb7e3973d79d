//! The second witness of a learned site: what its page receives after our click.
//!
//! | Step | File |
//! |---|---|
//! | Hear a tab's traffic, within a limit | `listener.rs` |
//! | Cut it into frames of named strings | `frame.rs`, `protobuf.rs` |
//! | Follow the text that a profile's `[stream]` names, to its end | `tracks.rs` |
//! | Find that `[stream]` from test turns | `find_rule.rs` |
//!
//! No frame is ever stored or logged, since a shared socket carries other chats and tokens.

mod find_rule;
mod frame;
mod listener;
mod protobuf;
#[cfg(test)]
mod tests;
mod tracks;

pub use find_rule::{HeardFrame, TestStream, find_rule};
pub use listener::Listener;
pub use tracks::StreamEnding;

/// A longer answer is read from the page alone.
pub const LONGEST_TEXT: usize = 1 << 20;
