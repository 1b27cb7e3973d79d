//! The real binary with chat apps and clients that other people wrote. scripts/test-outside installs them and runs this.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod approval;
mod apps;
mod clients;
mod files;
mod html_fuzz;
mod machine;
mod machines;
mod mcp;
mod modes;
mod relay;
mod retries;
mod soak;
mod tasks;
