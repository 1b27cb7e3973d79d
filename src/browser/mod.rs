//! Chrome: finding it, starting it, and talking to one tab of it.

mod address;
mod connection;
pub mod debug_log;
mod discovery;
mod everyday;
mod fault;
mod inbox;
pub mod interception;
pub mod launch;
mod pool;
mod process;
mod program;
mod router;
pub mod saved_file;
pub mod saved_page;
mod tab;
mod targets;
mod throwaway;
mod user_profile;

pub use address::BrowserId;
pub use fault::Fault;
pub use pool::Pool;
pub use tab::{CALL_TIMEOUT, Tab};
pub use targets::{Browser, TabPosition, Target};
pub use throwaway::Throwaway;
pub use user_profile::ChromeProfile;
