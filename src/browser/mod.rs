//! Chrome: finding it, starting it, and talking to one tab of it.

mod address;
mod connection;
pub mod debug_log;
pub mod default;
mod discovery;
pub mod everyday;
mod fault;
pub mod holder;
mod inbox;
mod instance;
pub mod interception;
pub mod launch;
mod link;
mod miss;
mod pool;
pub mod process;
mod program;
mod quit;
#[cfg(test)]
pub mod recording;
mod router;
pub mod saved_file;
pub mod saved_page;
pub mod search;
mod singleton;
mod switch;
mod tab;
mod target;
mod throwaway;
pub mod traffic;
pub mod transport;
mod user_profile;

pub use address::BrowserId;
pub use connection::Domain;
pub use fault::{Fault, Loss};
pub use inbox::Subscription;
pub use instance::{Browser, Route, TabPosition};
pub use pool::Pool;
pub use quit::quit;
pub use tab::{DomainGuard, Tab};
pub use target::Target;
pub use throwaway::Throwaway;
pub use user_profile::ChromeProfile;
