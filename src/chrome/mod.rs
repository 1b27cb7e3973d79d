//! Chrome: finding it, starting it, and talking to one tab of it.

mod address;
mod browser;
mod connection;
pub mod debug_log;
mod discovery;
mod everyday;
pub mod launch;
pub mod saved_file;
pub mod saved_page;
mod tab;
mod user_profile;

pub use address::BrowserId;
pub use browser::{Browser, Target};
pub use connection::Fault;
pub use tab::{CALL_TIMEOUT, Tab};
pub use user_profile::ChromeProfile;
