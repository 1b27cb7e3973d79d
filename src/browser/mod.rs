//! Chrome: finding it, starting it, and talking to one tab of it.

mod address;
mod connection;
pub mod debug_log;
mod discovery;
mod everyday;
mod fault;
mod inbox;
mod instance;
pub mod interception;
pub mod launch;
mod pool;
mod process;
mod program;
#[cfg(test)]
pub mod recording;
mod router;
pub mod saved_file;
pub mod saved_page;
mod tab;
mod target;
mod throwaway;
pub mod traffic;
pub mod transport;
mod user_profile;

pub use address::BrowserId;
pub use connection::Domain;
pub use fault::Fault;
pub use inbox::Subscription;
pub use instance::{Browser, TabPosition};
pub use pool::Pool;
pub use tab::{DomainGuard, Tab};
pub use target::Target;
pub use throwaway::Throwaway;
pub use user_profile::ChromeProfile;
