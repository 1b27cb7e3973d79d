//! web-ai's own tabs: opening, finding again and closing them. No other tab is ever attached to.

use std::time::Duration;

use super::Driver;
use super::identity::{self, UserTurn};
use super::typing::ComposerState;
use crate::chrome::{Browser, BrowserId, Fault, Target, launch};
use crate::error::Result;
use crate::page::Page;
use crate::store::{OwnTab, Status};
use crate::vendor::{Place, Profile};

const NAVIGATION_PATIENCE: Duration = Duration::from_secs(30);
/// Large prompts and answers keep a healthy page busy for seconds.
const PAGE_PATIENCE: Duration = Duration::from_secs(15);
const SWEEP_PATIENCE: Duration = Duration::from_millis(500);
/// Per vendor, for `doctor` to look at and for the next turn to use.
const KEPT_FINISHED: usize = 1;
const KEPT_FAILED: usize = 2;

pub struct Seat {
    pub page: Page,
    pub token: String,
    /// It was loaded just now, and may not be ready to be judged.
    pub is_new: bool,
}

fn blank_url(token: &str) -> String {
    format!("about:blank#web-ai-{token}")
}

/// Whether a tab at `now` is still where we left it at `then`, or where the site itself would take it.
fn is_unmoved(profile: &Profile, then: &str, now: &str) -> bool {
    let is_gate = matches!(profile.place(now), Place::SignIn | Place::BotCheck);
    let path = |url: &str| url.split(['?', '#']).next().map(str::to_owned);
    match profile.chat_id(then) {
        _ if is_gate || now.is_empty() || now.starts_with("about:blank#web-ai-") => true,
        Some(chat) => profile.chat_id(now) == Some(chat),
        None => path(then) == path(now) || profile.place(now) == Place::Transient,
    }
}

impl Driver {
    pub async fn browser(&mut self) -> Result<Browser> {
        if let Some(browser) = &self.browser {
            return Ok(browser.clone());
        }
        let browser = match &self.browser_id {
            BrowserId::DataDir(folder) if folder.is_dir() && self.browser_id == BrowserId::own(&self.home)? => {
                launch::ensure_running(folder, "about:blank").await?.0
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
            let mut own =
                OwnTab { token, target_id: None, browser: self.browser_id.clone(), vendor, url: url.into(), users };
            self.store.save_tab(&own)?;
            let id = browser.open_tab(&blank_url(&own.token), true).await?;
            own.target_id = Some(id.clone());
            self.store.save_tab(&own)?;
            self.sit(&browser, &own, &id).await?;
        }
        self.note_tab_url(url)?;
        self.seat.iter_mut().for_each(|seat| seat.is_new = true);
        let tab = &self.page()?.tab;
        let result = tab.navigate(url, NAVIGATION_PATIENCE).await.and(tab.keep_awake().await);
        self.judge_fault(result).await
    }

    async fn sit(&mut self, browser: &Browser, own: &OwnTab, target_id: &str) -> Result<(), Fault> {
        let mut page = Page::new(browser.attach(target_id).await?, self.profile.clone(), &own.url);
        page.patience = PAGE_PATIENCE;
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
                        self.page()?.tab.keep_awake().await?;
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
        } else if seat.page.tab.detach().await == Err(Fault::Disconnected) {
            return Err(Fault::Disconnected.into());
        }
        self.store.forget_tab(&seat.token)
    }

    /// Closes our tabs that no session needs, beyond the newest few.
    pub(super) async fn sweep(&mut self) -> Result<()> {
        let Some(browser) = self.browser.clone() else { return Ok(()) };
        // Read before the tabs are listed, so that a tab opened in between is not taken for one that was closed.
        let mut ours = self.store.own_tabs()?;
        ours.retain(|own| own.vendor == self.profile.name && own.browser.is_same(&self.browser_id));
        let tabs = browser.tabs().await?;
        let (mut finished, mut failed, mut open) = (0, 0, tabs.len());
        let active = self.store.active()?;
        for own in &ours {
            let is_tab =
                |tab: &&Target| own.target_id.as_ref().map_or(tab.url == blank_url(&own.token), |id| *id == tab.id);
            if self.store.is_busy(own)? {
                continue;
            }
            let Some(target) = tabs.iter().find(is_tab) else {
                self.store.forget_tab(&own.token)?;
                continue;
            };
            if active.iter().any(|session| session.tab_id.as_ref() == Some(&target.id)) {
                continue;
            }
            let session = self.store.newest_of(&target.id, None)?;
            let (count, kept) = match &session {
                Some(session) if session.status == Status::Failed => (&mut failed, KEPT_FAILED),
                Some(_) => (&mut finished, KEPT_FINISHED),
                None => (&mut 0, 0),
            };
            *count += 1;
            if !is_unmoved(&self.profile, &own.url, &target.url) {
                self.store.forget_tab(&own.token)?;
            } else if *count > kept && open > 1 && browser.in_front(&[target], &tabs).await?.is_empty() {
                let prompt = session
                    .filter(|session| session.turn_id.is_some())
                    .map(|session| self.store.text(&session.id, "prompt"));
                let is_theirs = self.shows_a_persons_work(&browser, target, prompt.transpose()?.flatten()).await?;
                let take = |tab: &mut OwnTab| Ok(!self.store.is_busy(tab)? && tab.users == own.users);
                if self.store.atomically(|| {
                    Ok(self.store.update_tab(&own.token, take)? && self.store.forget_tab(&own.token).map(|()| true)?)
                })? && !is_theirs
                {
                    browser.close_tab(&target.id).await?;
                    open -= 1;
                }
            }
        }
        Ok(())
    }

    /// A person may have typed in a tab of ours, or gone on chatting there.
    async fn shows_a_persons_work(
        &self,
        browser: &Browser,
        target: &Target,
        last_prompt: Option<String>,
    ) -> Result<bool> {
        let look = async {
            let mut page = Page::new(browser.attach(&target.id).await?, self.profile.clone(), &target.url);
            page.patience = SWEEP_PATIENCE;
            Ok((
                page.read::<ComposerState>("composerState", ()).await?,
                page.read::<Vec<UserTurn>>("userTurns", ()).await?,
            ))
        };
        let (state, turns) = match look.await {
            Ok(seen) => seen,
            Err(Fault::Disconnected) => return Err(Fault::Disconnected.into()),
            // Nobody is working in a tab that is dead.
            Err(_) => return Ok(false),
        };
        let has_gone_on =
            last_prompt.zip(turns.last()).is_some_and(|(prompt, last)| !identity::echoes(&last.text, &prompt));
        Ok(has_gone_on || !(state.text().trim().is_empty() || self.store.is_our_draft(state.text())?))
    }
}
