//! Which vendor and which browser a request means.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Service;
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::remedy::{Argument, Remedy};
use crate::browser::{BrowserId, default};
use crate::profile::{self, Profile};
use crate::store::Source;
use crate::turn::UsualModel;
use crate::turn::context::Healing;

/// What a request names. A session, a conversation or a default supplies the rest.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub vendor: Option<String>,
    /// Only a session with this model counts as the vendor's newest.
    pub model: Option<String>,
    pub browser: Option<BrowserId>,
    /// Unlike `browser`, it gives way to the browser of a session or a conversation.
    pub default_browser: Option<BrowserId>,
    pub usual_models: Arc<BTreeMap<String, UsualModel>>,
    /// It serves a request that neither names a vendor nor continues something that has one.
    pub default_vendor: Option<String>,
    /// The front end that asks.
    pub source: Source,
    pub healing: Healing,
}

impl Selection {
    pub(super) fn chosen_browser(&self) -> Option<&BrowserId> {
        self.browser.as_ref().or(self.default_browser.as_ref())
    }

    pub(super) fn usual_model(&self, vendor: &str) -> UsualModel {
        self.usual_models.get(vendor).cloned().unwrap_or_default()
    }

    /// For a server, whose `--vendor` must give way to that of a request.
    pub fn for_server(self, source: Source) -> Self {
        Self { vendor: None, default_vendor: self.vendor.or(self.default_vendor), source, ..self }
    }
}

impl Service {
    /// The vendor to narrow a list to, checked so that a typo does not pass for an empty list.
    pub(super) fn vendor_filter(&self, selection: &Selection) -> Result<Option<String>> {
        selection.vendor.clone().map(|name| profile::user_path(&self.home, &name).map(|_| name)).transpose()
    }

    /// `bound` is the vendor of the session or conversation in hand, if there is one.
    pub(super) fn profile(&self, caller: &Caller, selection: &Selection, bound: Option<&str>) -> Result<Arc<Profile>> {
        let named = selection.vendor.as_deref();
        let name = bound.or(named).or(selection.default_vendor.as_deref()).unwrap_or(profile::DEFAULT);
        if named.is_some_and(|named| named != name) {
            return Err(Code::Usage
                .because(format!("That session or conversation is with {name}"))
                .remedy(Remedy::LeaveOut(Argument::Vendor)));
        }
        caller.set_vendor(crate::base::redact::shorten(name, 40));
        profile::load(&self.home, name).map(Arc::new)
    }

    /// The vendor whose page `url` is, when none was named.
    pub(super) fn vendor_at(&self, selection: &Selection, url: Option<&str>) -> Result<Option<String>> {
        let Some(url) = url.filter(|_| selection.vendor.is_none()) else { return Ok(None) };
        let owns_url = |name: &String| profile::load(&self.home, name).is_ok_and(|profile| profile.owns(url));
        Ok(profile::names(&self.home)?.into_iter().find(owns_url))
    }

    /// `bound` is the browser of the session or conversation in hand, and no other may stand in for it.
    pub fn browser_id(&self, selection: &Selection, bound: Option<&BrowserId>) -> Result<BrowserId> {
        match (selection.browser.as_ref(), bound) {
            (Some(named), Some(bound)) if !named.is_same(bound) => Err(bound.refuse(named)),
            // A folder outlasts a restart, and a port does not.
            (_, Some(folder @ BrowserId::DataDir(_))) => Ok(folder.clone()),
            (Some(browser), _) | (None, Some(browser)) => Ok(browser.clone()),
            (None, None) => selection.default_browser.clone().map_or_else(|| default::browser(&self.home), Ok),
        }
    }
}
