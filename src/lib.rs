//! Drives chat sites through the user's own Chrome, and says what broke when a page changes.
//!
//! The promised interface is the `web-ai` command line and its JSON. This library exposes only its entry point.

mod caller;
mod chrome;
mod cli;
mod client_json;
mod completion;
mod context;
mod controls;
mod doctor;
mod duration;
mod envelope;
mod error;
mod escape;
mod file_digest;
mod home;
mod http;
mod identity;
mod interstitial;
mod learn;
mod locate;
mod markdown;
mod mcp;
mod output_folder;
mod page;
mod part;
mod poller;
mod profile;
mod redact;
mod repair;
mod service;
mod store;
mod tabs;
mod text_file;
mod transcript;
mod turn;

pub use cli::run;

/// The name that a plain enum value has in JSON and TOML.
fn wire_name(value: &impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        _ => unreachable!("only unit variants have names"),
    }
}

/// The browser and the simulated sites of `tests/`, for what only one process can show.
#[cfg(test)]
#[path = "../tests/support/in_process.rs"]
mod support;

/// What scripts/fuzz runs. No release has it.
#[cfg(any(test, fuzzing))]
#[path = "../fuzz/targets.rs"]
pub mod fuzz;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}
