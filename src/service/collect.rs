//! `poll` for every session whose outcome nobody has been told.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::turns::OfVendor;
use super::{FollowOptions, Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::store::{self, Session, Source, Store};

/// An evening's turn is still collected in the morning, and one that can never end does not fail every run for ever.
const PAST_DEADLINE: Duration = Duration::from_secs(24 * 3600);

impl Service {
    /// Oldest first.
    pub async fn poll_all(
        &self,
        caller: &Caller,
        selection: &Selection,
        options: FollowOptions,
        output_dir: Option<&Path>,
    ) -> Result<Vec<OfVendor>> {
        let poll = async |session: Session| {
            let name = format!("{} {}", session.vendor, session.id);
            let its_caller = caller.for_vendor(&name);
            let mut reply = Box::pin(self.poll(&its_caller, selection, Some(&session.id), options, output_dir)).await;
            // An agent's own retry must still find its outcome undelivered.
            if session.asked.source != Source::Cli {
                match &mut reply {
                    Ok(reply) => reply.receipt = None,
                    Err(error) => error.session.iter_mut().for_each(|note| note.settles.clear()),
                }
            }
            let (vendor, warnings) = (Some(session.vendor.clone()), its_caller.take_warnings());
            OfVendor { vendor, title: name.clone(), name: Some(name), reply, warnings }
        };
        Ok(join_all(self.uncollected(caller, selection).await?.into_iter().map(poll)).await)
    }

    /// The open sessions, and those of the command line that have ended unseen, as in the background.
    pub(super) async fn uncollected(&self, caller: &Caller, selection: &Selection) -> Result<Vec<Session>> {
        let vendor = self.vendor_filter(selection)?;
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Vec::new()) };
        let mut sessions = store.read(|database| database.undelivered(store::now() - PAST_DEADLINE)).await?;
        sessions.retain(|session| {
            let is_erased = session.asked.is_temporary && session.deadline_at <= store::now();
            let is_wanted = session.is_in_use() || (session.asked.source == Source::Cli && !is_erased);
            is_wanted && vendor.as_ref().is_none_or(|vendor| session.vendor == *vendor)
        });
        Ok(sessions)
    }
}
