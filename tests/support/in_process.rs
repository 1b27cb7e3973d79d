//! The part of the test support that needs no binary.
#![allow(dead_code, reason = "the library's tests use only a part")]

mod basics;
pub mod chrome;
pub mod endings;
mod layouts;
pub mod site;

pub use basics::{assert_current, eventually, repository};
