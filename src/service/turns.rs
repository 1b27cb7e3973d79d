//! Takes the turns of a request's vendors side by side. One vendor's failure leaves the others alone.

use futures_util::future::{Either, join, join_all, select};
use tokio::sync::oneshot;

use super::comparison::Share;
use super::send::{Checked, gather};
use super::sessions::SessionView;
use super::{Reply, Selection, Service, Until};
use crate::base::caller::Caller;
use crate::base::error::{Error, Result};
use crate::base::warning::Warning;

/// What one vendor made of a request.
#[derive(Clone)]
pub struct OfVendor {
    /// It is `None` if the request failed before it had one.
    pub vendor: Option<String>,
    /// In a comparison, it tells this result from the others.
    pub name: Option<String>,
    /// The same for a heading.
    pub title: String,
    pub reply: Result<Reply>,
    pub warnings: Vec<Warning>,
}

/// One vendor's share of a request whose input has been read.
pub struct Turn {
    service: Service,
    caller: Caller,
    name: Option<String>,
    selection: Selection,
    checked: Result<Checked>,
}

impl Service {
    /// Binds a share to the vendor, the browser and the chat that it means now. Gives the vendor's name for a person.
    pub async fn bind(&self, caller: &Caller, Share { selection, request, .. }: &mut Share) -> Result<String> {
        let resolved = self.resolve(caller, selection, request.destination.as_ref(), &request.input).await?;
        selection.vendor = Some(resolved.profile.name.clone());
        selection.default_browser = resolved.bound_browser.or(selection.default_browser.take());
        request.send.is_temporary |= resolved.is_temporary == Some(true);
        if resolved.start_url.is_none() {
            request.destination = Some(resolved.destination);
        }
        Ok(resolved.profile.title.clone())
    }

    /// Fails if the input is bad, or if the only vendor cannot be asked.
    pub async fn prepare_turns(&self, caller: &Caller, shares: Vec<Share>) -> Result<Vec<Turn>> {
        let mut resolved = Vec::new();
        for share in shares {
            let caller = share.name.as_ref().map_or_else(|| caller.clone(), |name| caller.for_vendor(name));
            share.selection.vendor.iter().for_each(|vendor| caller.set_vendor(vendor.clone()));
            match self
                .resolve(&caller, &share.selection, share.request.destination.as_ref(), &share.request.input)
                .await
            {
                Err(error) if share.name.is_none() => return Err(error.before_sending()),
                result => resolved.push((share, caller, result)),
            }
        }
        let Some((first, ..)) = resolved.first() else { return Ok(Vec::new()) };
        let gathered = gather(caller, &first.request).await.map_err(Error::before_sending)?;
        let turns = resolved.into_iter().map(|(Share { name, selection, request }, caller, resolved)| {
            let checked = resolved.and_then(|resolved| resolved.check(&request, &gathered));
            Turn { service: self.clone(), caller, name, selection, checked: checked.map_err(Error::before_sending) }
        });
        Ok(turns.collect())
    }
}

pub async fn take_all(turns: Vec<Turn>, until: Until) -> Vec<OfVendor> {
    join_all(turns.into_iter().map(|turn| turn.take(until))).await
}

impl Turn {
    fn title(&self) -> String {
        let name = self.name.as_deref().unwrap_or_default();
        let (vendor, label) = name.split_once('/').map_or((name, None), |(vendor, label)| (vendor, Some(label)));
        let title = self.checked.as_ref().map_or(vendor, |checked| &checked.profile.title);
        label.map_or_else(|| title.to_owned(), |label| format!("{title} ({label})"))
    }

    async fn take(self, until: Until) -> OfVendor {
        let title = self.title();
        let Self { service, caller, name, selection, checked } = self;
        let reply = async { Box::pin(service.take_checked(&caller, &selection, checked?, until)).await }.await;
        OfVendor { vendor: caller.vendor(), name, title, reply, warnings: caller.take_warnings() }
    }

    /// Waits for the answer. `on_page` is told once the prompt is on the page, or has failed to get there.
    ///
    /// The turn stays with the page throughout, and so hears all of its stream. The caller's deadline holds
    /// only until the prompt is on the page, and the session's from then on.
    pub async fn take_and_tell(self, on_page: oneshot::Sender<OfVendor>) -> OfVendor {
        let (service, caller, name, title) =
            (self.service.clone(), self.caller.clone(), self.name.clone(), self.title());
        let (context, lifetime) = self
            .checked
            .as_ref()
            .map(|checked| (checked.summary.clone(), checked.request.send.lifetime))
            .unwrap_or_default();
        let (work, sent) = (Box::pin(self.take(Until::Answered)), Box::pin(caller.await_sent()));
        // Whoever was to be told may have gone, and the answer is still worth storing.
        match select(sent, work).await {
            Either::Left((id, work)) => {
                caller.extend(lifetime);
                let tell = async {
                    let warnings = caller.take_warnings();
                    let stored = service.stored_session(&caller, &id).await;
                    let reply = stored.map(|(_, session)| Reply {
                        session: SessionView { context, ..SessionView::of(&session) },
                        receipt: None,
                    });
                    on_page.send(OfVendor { vendor: caller.vendor(), name, title, reply, warnings }).ok();
                };
                join(work, tell).await.0
            }
            Either::Right((ended, _)) => {
                on_page.send(ended.clone()).ok();
                ended
            }
        }
    }
}
