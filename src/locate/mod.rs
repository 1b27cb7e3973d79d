//! Finds a part again after a redesign, by its appearance or from a recorded turn, and puts it into a draft profile.

mod confirm;
mod draft;
pub mod ending;
mod mender;
mod rank;
mod supplied;
mod survey;

pub use draft::{ProfileDraft, Proposal};
pub use mender::Mender;
pub use supplied::Supplied;
pub use survey::{Survey, not_found, unlearned, with_candidates};
