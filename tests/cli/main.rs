//! The real binary against a real Chromium and the simulated sites.

#[path = "../support/mod.rs"]
mod support;

mod blockers;
mod browsers;
mod captures;
mod conversations;
mod doctor;
mod input;
mod manual;
mod ownership;
mod recovery;
mod repair;
mod soak;
mod store;
mod turns;
