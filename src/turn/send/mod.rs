//! From a request to its one click.

pub mod context_file;
mod destination;
mod heal;
pub mod join;
pub mod modes;
pub mod new_chat;
pub mod open;
pub mod prepare;
pub mod queue;
pub mod ready;
mod show_chat;
pub mod submit;
