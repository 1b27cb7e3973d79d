//! Chooses the tab to look at.

use serde_json::json;

use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result};
use crate::base::home::Home;
use crate::base::redact;
use crate::base::remedy::Command;
use crate::browser::{Browser, Target};
use crate::profile::{self, Profile};
use crate::store::{Session, Store, TabRecord};

/// The tab that a request is about.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    OfVendor,
    ById(&'a str),
    OfSession(&'a Session),
}

/// The tabs that web-ai has opened. Looking at a tab and signing in must work even when the store does not, so an
/// unreadable one counts as empty here; `doctor` reports it when it looks for the last session.
pub async fn known_own_tabs(home: &Home, caller: &Caller) -> Vec<TabRecord> {
    let Ok(Some(store)) = Store::read_only(home, caller).await else { return Vec::new() };
    store.read(|database| database.own_tabs()).await.unwrap_or_default()
}

/// The vendor's active tab, else its first; failing that, a sign-in or bot-check tab that leads to it.
pub async fn vendor_tab(
    browser: &Browser,
    tabs: &[Target],
    profile: &Profile,
    home: &Home,
    caller: &Caller,
) -> Result<Option<Target>> {
    let (gates, others): (Vec<&Target>, Vec<&Target>) = tabs.iter().partition(|tab| profile.place(&tab.url).is_gate());
    let mut found: Vec<&Target> = others.into_iter().filter(|tab| profile.owns(&tab.url)).collect();
    if found.is_empty() && !gates.is_empty() {
        let own_tabs = known_own_tabs(home, caller).await;
        let is_ours = |tab: &Target| {
            own_tabs.iter().any(|own| own.vendor == profile.name && own.target_id.as_ref() == Some(&tab.id))
        };
        found = gates;
        found.retain(|tab| profile.owns(&tab.url) || profile.is_return_target(&tab.url) || is_ours(tab));
    }
    let in_front = if found.len() > 1 { browser.in_front(&found, tabs).await? } else { Vec::new() };
    Ok(in_front.first().or(found.first()).map(|&tab| tab.clone()))
}

pub async fn choose(
    browser: &Browser,
    profile: &Profile,
    home: &Home,
    caller: &Caller,
    wanted: Wanted<'_>,
) -> Result<Target> {
    let tabs = browser.tabs().await?;
    let by_id = |id: &str| tabs.iter().find(|tab| tab.id.eq_ignore_ascii_case(id));
    let (found, missing) = match wanted {
        Wanted::ById(id) => (by_id(id).cloned(), format!("There is no tab {}", redact::shorten(id, 40))),
        Wanted::OfSession(session) => {
            let shows_chat =
                |tab: &&Target| profile.chat_at(&tab.url).is_some_and(|chat| session.is_in(&chat, profile));
            let found = session.chat.tab_id.as_deref().and_then(by_id).or_else(|| tabs.iter().find(shows_chat));
            (found.cloned(), format!("The tab of session {} is closed", session.id))
        }
        Wanted::OfVendor => {
            (vendor_tab(browser, &tabs, profile, home, caller).await?, format!("No {} tab is open", profile.title))
        }
    };
    let next = match wanted {
        Wanted::ById(_) => Command::Status(profile.name.clone()),
        Wanted::OfSession(session) => Command::ShowSession(session.id.clone()),
        Wanted::OfVendor => Command::OpenVendor(Some(profile.name.clone())),
    };
    let Some(found) = found else {
        let mut error = no_tab(&missing, &tabs, home)?.then_run(next);
        if let Wanted::OfSession(session) = wanted {
            error.evidence["timeline"] = session.timeline_lines().into();
        }
        return Err(error);
    };
    Ok(found)
}

fn no_tab(missing: &str, tabs: &[Target], home: &Home) -> Result<Error> {
    // Another vendor's broken profile is no concern of this command.
    let has_tab =
        |name: &String| profile::load(home, name).is_ok_and(|other| tabs.iter().any(|tab| other.owns(&tab.url)));
    let vendors: Vec<String> = profile::names(home)?.into_iter().filter(has_tab).take(20).collect();
    let others =
        if vendors.is_empty() { String::new() } else { format!(" (there are tabs for {})", vendors.join(", ")) };
    Ok(Code::NoTab.because(format!("{missing}{others}")).evidence(json!({ "vendorsWithTabs": vendors })))
}
