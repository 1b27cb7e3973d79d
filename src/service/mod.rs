//! One function per use case, and the only door from a front end to the rest.
//!
//! Each is a method of [`Service`] that takes the [`Caller`] and a typed request. Its future is `Send` and may be
//! dropped at any await. Warnings and progress go to the caller, and the result is what `--json` prints.

pub mod background;
mod collect;
pub mod comparison;
pub mod complete;
pub mod config;
pub mod connect;
pub mod conversations;
mod correction;
mod destination;
pub mod doctor;
mod extract;
mod history;
pub mod learn;
pub mod model_api;
pub mod models;
pub mod open;
mod poll;
pub mod quit;
mod read;
pub mod repair;
pub mod running;
mod search_sessions;
mod selection;
pub mod send;
pub mod sessions;
mod source;
pub mod status;
pub mod templates;
mod token;
pub mod turns;
pub mod vendors;

#[cfg(test)]
mod replays;
#[cfg(test)]
mod tests;

pub use poll::{Receipt, Reply};
pub use selection::Selection;
pub use source::PageSource;

#[cfg(doc)]
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::base::home::Home;
use crate::browser::Pool;

pub use crate::browser::{BrowserId, holder, process};
pub use crate::profile::DEFAULT as DEFAULT_VENDOR;

pub use crate::prompt::reach::Reach;
pub use crate::store::Source;
pub use crate::turn::context::Healing;
pub use crate::turn::{FollowOptions, Until};

/// Its clones share one connection to each browser.
#[derive(Clone)]
pub struct Service {
    home: Home,
    pool: Pool,
}

impl Service {
    pub fn new(home: Home) -> Result<Self> {
        crate::store::move_former_home(&home)?;
        Ok(Self { pool: Pool::new(home.clone()), home })
    }

    /// What a caller may read who is confined to these folders.
    pub fn reach(&self, selection: &Selection, folders: &[std::path::PathBuf]) -> Reach {
        let mut private =
            vec![self.home.store(), self.home.token(), self.home.chrome(), self.home.uploads(), self.home.holders()];
        if let Some(BrowserId::DataDir(folder)) = selection.chosen_browser() {
            private.push(folder.clone());
        }
        Reach::new(folders, &private)
    }
}
