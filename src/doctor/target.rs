//! Chooses the tab to look at.

use serde_json::json;

use crate::chrome::{Browser, Target};
use crate::error::{Code, Error, Result};
use crate::home::Home;
use crate::profile::{self, Profile};
use crate::redact;
use crate::store::{Session, Store};

/// The vendor's active tab, else its first; failing that, a sign-in or bot-check tab that leads to it.
pub async fn vendor_tab(browser: &Browser, tabs: &[Target], profile: &Profile, home: &Home) -> Result<Option<Target>> {
    let is_gate = |tab: &&Target| profile.place(&tab.url).is_gate();
    let mut found: Vec<&Target> = tabs.iter().filter(|tab| profile.owns(&tab.url) && !is_gate(tab)).collect();
    if found.is_empty() {
        // The report warns of an unreadable store; here it only means that no tab is known to be ours.
        let is_ours = |tab: &Target| matches!(Store::read_only(home), Ok(Some(store)) if store.has_tab(&tab.id, &profile.name).is_ok_and(|has| has));
        let leads_here = |tab: &&Target| profile.owns(&tab.url) || profile.is_return_target(&tab.url) || is_ours(tab);
        found = tabs.iter().filter(is_gate).filter(leads_here).collect();
    }
    let in_front = if found.len() > 1 { browser.in_front(&found, tabs).await? } else { Vec::new() };
    Ok(in_front.first().or(found.first()).map(|&tab| tab.clone()))
}

/// `flags` make a suggested command reach the same vendor and browser.
pub async fn choose(
    browser: &Browser,
    profile: &Profile,
    home: &Home,
    tab_id: Option<&str>,
    session: Option<&Session>,
    flags: &str,
) -> Result<Target> {
    let tabs = browser.tabs().await?;
    let by_id = |id: &str| tabs.iter().find(|tab| tab.id.eq_ignore_ascii_case(id));
    let (found, missing) = match (tab_id, session) {
        (Some(id), _) => (by_id(id).cloned(), format!("There is no tab {}", redact::shorten(id, 40))),
        (_, Some(session)) => {
            let chat = session.conversation_url.as_deref().and_then(|url| profile.chat_id(url));
            let shows_chat = |tab: &&Target| chat.is_some() && profile.chat_id(&tab.url) == chat;
            let found = session.tab_id.as_deref().and_then(by_id).or_else(|| tabs.iter().find(shows_chat));
            (found.cloned(), format!("The tab of session {} is closed", session.id))
        }
        _ => (vendor_tab(browser, &tabs, profile, home).await?, format!("No {} tab is open", profile.title)),
    };
    let next = match (tab_id, session) {
        (Some(_), _) => format!("web-ai status {flags} --json"),
        (_, Some(session)) => format!("web-ai sessions show {}", session.id),
        _ => format!("web-ai open {flags}"),
    };
    found.map_or_else(|| Err(no_tab(&missing, &tabs, home)?.then_run(next)), Ok)
}

fn no_tab(missing: &str, tabs: &[Target], home: &Home) -> Result<Error> {
    // Another vendor's broken profile is no concern of this command.
    let has_tab =
        |name: &String| profile::load(home, name).is_ok_and(|other| tabs.iter().any(|tab| other.owns(&tab.url)));
    let vendors: Vec<String> = profile::names(home)?.into_iter().filter(has_tab).take(20).collect();
    let others = if vendors.is_empty() {
        String::new()
    } else {
        format!(" (there are tabs for {}, which --vendor selects)", vendors.join(", "))
    };
    Ok(Code::NoTab.because(format!("{missing}{others}")).evidence(json!({ "vendorsWithTabs": vendors })))
}
