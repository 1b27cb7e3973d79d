//! From the click to the end of the answer.

pub mod doubt;
pub mod ending;
pub mod find_prompt;
pub mod following;
mod heal;
pub mod objection;
mod proof;
mod sight;
pub mod step;
pub mod stop;
mod tool_removal;
pub mod watch;
