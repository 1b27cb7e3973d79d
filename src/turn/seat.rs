//! web-ai's own tabs: opening them and finding them again. No other tab is ever attached to.

use std::time::Duration;

use super::Driver;
use crate::chrome::{Browser, BrowserId, Fault, TabPosition, launch};
use crate::error::Result;
use crate::page::Page;
use crate::profile::{Place, Profile};
use crate::store::OwnTab;

const NAVIGATION_TIMEOUT: Duration = Duration::from_secs(30);
/// Large prompts and answers keep a healthy page busy for seconds.
const PAGE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Seat {
    pub page: Page,
    pub token: String,
    /// It was loaded just now, and may not be ready to be judged.
    pub is_new: bool,
}

pub(super) fn blank_url(token: &str) -> String {
    format!("about:blank#web-ai-{token}")
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

/// Whether a tab at `now` is still where we left it at `then`, or where the site itself would take it.
pub(super) fn is_unmoved(profile: &Profile, then: &str, now: &str) -> bool {
    let is_gate = profile.place(now).is_gate() && (profile.owns(now) || profile.is_return_target(now));
    match profile.chat_id(then) {
        _ if is_gate || now.is_empty() || now.starts_with("about:blank#web-ai-") => true,
        Some(chat) => profile.chat_id(now) == Some(chat),
        None => without_query(then) == without_query(now) || profile.place(now) == Place::Transient,
    }
}

impl Driver {
    pub async fn browser(&mut self) -> Result<Browser> {
        if let Some(browser) = &self.browser {
            return Ok(browser.clone());
        }
        let browser = match &self.browser_id {
            BrowserId::DataDir(folder) if folder.is_dir() && self.browser_id == BrowserId::own(&self.home)? => {
                launch::ensure_running(folder, "about:blank", launch::DefaultFolder::Refuse).await?.0
            }
            id => Browser::connect(id).await?,
        };
        Ok(self.browser.insert(browser).clone())
    }

    /// Opens a background tab at `url`, or takes the present one there.
    pub async fn open_seat(&mut self, url: &str) -> Result<()> {
        if self.seat.is_none() {
            let browser = self.browser().await?;
            let token = ulid::Ulid::generate().to_string();
            let (vendor, users) = (self.profile.name.clone(), vec![self.store.owner_id().to_owned()]);
            let mut own = OwnTab {
                token,
                target_id: None,
                browser: self.browser_id.clone(),
                vendor,
                url: url.into(),
                users,
                silences: 0,
            };
            self.store.save_tab(&own)?;
            let id = browser.open_tab(&blank_url(&own.token), TabPosition::Background).await?;
            own.target_id = Some(id.clone());
            self.store.save_tab(&own)?;
            self.sit(&browser, &own, &id).await?;
            if let Some(error) = self.objection_to_tab(&id).await? {
                return self.leave_seat(true).await.and(Err(error));
            }
        } else if self.page()?.act::<()>("releasePage", ()).await == Err(Fault::Disconnected) {
            // Any other fault is of a page that is about to be replaced.
            return Err(Fault::Disconnected.into());
        }
        self.note_tab_url(url)?;
        self.seat.iter_mut().for_each(|seat| seat.is_new = true);
        let tab = &self.page()?.tab;
        let result = tab.navigate(url, NAVIGATION_TIMEOUT).await.and(tab.keep_awake());
        self.judge_fault(result).await
    }

    async fn sit(&mut self, browser: &Browser, own: &OwnTab, target_id: &str) -> Result<(), Fault> {
        let mut page = Page::new(browser.attach(target_id).await?, self.profile.clone(), &own.url);
        (page.patience, page.keeps_drawing) = (PAGE_TIMEOUT, true);
        self.seat = Some(Seat { page, token: own.token.clone(), is_new: false });
        Ok(())
    }

    pub fn note_tab_url(&self, url: &str) -> Result<()> {
        let Some(seat) = &self.seat else { return Ok(()) };
        let note = |tab: &mut OwnTab| Ok(std::mem::replace(&mut tab.url, url.into()) != url);
        self.store.update_tab(&seat.token, note).map(drop)
    }

    /// Takes up one of our tabs again, if it is still ours. Without `chat_url`, a chat that it began may have moved it.
    pub async fn resume_seat(&mut self, tab_id: Option<&str>, chat_url: Option<&str>, to_type: bool) -> Result<bool> {
        let browser = self.browser().await?;
        let tabs = browser.tabs().await?;
        let profile = self.profile.clone();
        let chat = chat_url.and_then(|url| profile.chat_id(url));
        for own in self.store.own_tabs()?.iter().filter(|own| own.vendor == profile.name) {
            let Some(target) = tabs.iter().find(|tab| own.target_id.as_ref() == Some(&tab.id)) else { continue };
            let is_wanted = match chat {
                Some(_) => profile.chat_id(&own.url) == chat && is_unmoved(&profile, &own.url, &target.url),
                None => tab_id == Some(&target.id) && profile.place(&target.url) != Place::Foreign,
            };
            // With no address to go by, a tab is typed into only while it is exactly where we left it.
            let is_wanted = is_wanted && (!to_type || is_unmoved(&profile, &own.url, &target.url));
            // Whoever has brought our tab to the front is reading it.
            if !is_wanted || (to_type && chat.is_some() && !browser.in_front(&[target], &tabs).await?.is_empty()) {
                continue;
            }
            let join = |tab: &mut OwnTab| {
                if !self.store.is_busy(tab)? {
                    tab.users.clear();
                }
                tab.users.push(self.store.owner_id().to_owned());
                Ok(true)
            };
            if self.store.update_tab(&own.token, join)? {
                match self.sit(&browser, own, &target.id).await {
                    Err(Fault::Closed) => {}
                    Err(fault) => return Err(fault.into()),
                    Ok(()) => {
                        self.page()?.tab.keep_awake()?;
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Gives the tab up for good: closed if it is dead or was only borrowed, left to the person if they took it.
    pub async fn leave_seat(&mut self, close: bool) -> Result<()> {
        let Some(seat) = self.seat.take() else { return Ok(()) };
        if close {
            self.browser().await?.close_tab(&seat.page.tab.id).await?;
        }
        self.store.forget_tab(&seat.token)
    }

    /// Remembers that the site itself took our tab to a sign-in or bot-check page, which a person may also visit.
    pub(super) async fn note_gate(&mut self) -> Result<()> {
        let Some(seat) = &self.seat else { return Ok(()) };
        let url = seat.page.tab.url().await?;
        let is_gate = self.profile.place(&url).is_gate();
        if is_gate && seat.is_new && !self.profile.owns(&url) { self.note_tab_url(without_query(&url)) } else { Ok(()) }
    }
}
