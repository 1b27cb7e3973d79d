//! The real binary against a real Chromium and the simulated sites.

#[path = "../support/mod.rs"]
mod support;

mod appearance;
mod blockers;
mod browsers;
mod captures;
mod causes;
mod connect;
mod context;
mod conversations;
mod doctor;
mod doubts;
mod endings;
mod errors;
mod everyday;
mod heal;
mod holder;
mod identity;
mod input;
mod large_context;
mod layers;
mod learn;
mod learn_pages;
mod limits;
mod log;
mod manual;
mod markdown;
mod mcp;
mod once;
mod ownership;
mod placement;
mod recovery;
mod repair;
mod secrets;
mod serve;
mod serve_access;
mod serve_options;
mod serve_retries;
mod serve_tools;
mod store;
mod temporary;
mod turns;
mod witnesses;
