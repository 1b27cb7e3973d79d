//! The holder: a background process that keeps the one connection to a browser, and carries each command's messages.
//!
//! It knows nothing of turns or of the store. Its callers reach it by a WebSocket on loopback, and each side proves
//! that it can read the holder's record.

mod admission;
mod client;
mod methods;
mod protocol;
mod record;
mod routes;
mod server;
mod upstream;

pub use client::{Ending, Holder};
pub use record::held_folders;
pub use server::run;
pub use upstream::{Headless, Job};
