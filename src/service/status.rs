//! `status`: one quick look at whether a vendor's tab is ready, busy or blocked.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::Result;
use crate::browser::Route;
use crate::doctor::target::Wanted;
use crate::interstitial::{self, Kind, Observation, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Ready,
    Busy,
    Blocked,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: State,
    pub vendor: String,
    pub url: String,
    tab_id: String,
    pub interstitial: Verdict,
    connection: Route,
}

impl Service {
    /// Without `tab_id`, the vendor's active or first tab is meant.
    pub async fn status(&self, caller: &Caller, selection: &Selection, tab_id: Option<&str>) -> Result<Status> {
        let profile = self.profile(caller, selection, None)?;
        let browser_id = self.browser_id(selection, None)?;
        let wanted = tab_id.map_or(Wanted::OfVendor, Wanted::ById);
        caller
            .bounded(async {
                let page = self.live_page(caller, &browser_id, &profile, wanted).await?;
                let connection = self.pool.connect(&browser_id, caller).await?.route;
                let Observation { verdict, facts, .. } = interstitial::observe(&page, page.signals()).await?;
                caller.warn_all(facts.iter().flat_map(|signals| interstitial::warnings(&profile, signals)));
                let state = match facts {
                    _ if verdict.kind != Kind::None => State::Blocked,
                    Some(signals) if page.is_streaming(&signals) => State::Busy,
                    _ => State::Ready,
                };
                let (vendor, url) = (profile.name.clone(), verdict.url.clone());
                Ok(Status { state, vendor, url, tab_id: page.tab.id, interstitial: verdict, connection })
            })
            .await
    }
}
