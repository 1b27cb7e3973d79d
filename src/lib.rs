//! Drives chat sites through the user's own Chrome, and says what broke when a page changes.
//!
//! The promised interface is the `web-ai` command line and its JSON. This library exposes only its entry point.

mod base;
mod browser;
mod doctor;
mod front;
mod interstitial;
mod learn;
mod locate;
mod markdown;
mod page;
mod profile;
mod prompt;
mod read_chat;
mod service;
mod store;
mod stream;
mod turn;

pub use front::cli::run;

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
