//! The three front ends. They translate requests and word results, and decide nothing.

mod advice;
pub mod cli;
mod client_json;
mod envelope;
mod http;
mod mcp;
mod results;

#[cfg(test)]
pub use {advice::Audience, envelope::Envelope, envelope::Failed};
