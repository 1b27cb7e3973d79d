//! The page that `doctor` and `repair` look at: a tab of the running Chrome, or a saved file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::redact;
use crate::base::remedy::{Argument, PageChoice, Remedy};
use crate::base::timing::{CALL_TIMEOUT, DEFAULT_GRACE, SAVED_PAGE_TIMEOUT, VERDICT_RESERVE};
use crate::browser::saved_file::PageFile;
use crate::browser::{BrowserId, Throwaway, saved_page};
use crate::doctor::target::{self, Wanted};
use crate::doctor::{Detail, Options, Origin};
use crate::page::Page;
use crate::profile::{Profile, web_url};
use crate::store::{self, Session, Store};

/// With none of `tab`, `session` and `html`, the vendor's active or first tab is meant.
#[derive(Debug, Clone, Default)]
pub struct PageSource {
    pub tab: Option<String>,
    pub session: Option<String>,
    pub html: Option<PathBuf>,
    /// The address of the saved page.
    pub url: Option<String>,
    pub grace: Option<Duration>,
}

/// A [`PageSource`] with all of its input checked.
pub(super) struct CheckedSource<'a> {
    service: &'a Service,
    caller: &'a Caller,
    pub profile: Arc<Profile>,
    pub session: Option<Session>,
    pub tab: Option<String>,
    pub page: PageChoice,
    pub browser_id: BrowserId,
    /// A saved page names no site, and neither did the user.
    pub is_vendor_assumed: bool,
    saved: Option<(PageFile, url::Url)>,
    grace: Duration,
}

/// A page, and the Chrome that was started for it if it is a saved one.
pub(super) struct Shown {
    pub page: Page,
    throwaway: Option<Throwaway>,
}

impl Shown {
    pub async fn close(self) {
        if let Some(chrome) = self.throwaway {
            chrome.close().await;
        }
    }
}

impl Service {
    /// No browser is touched yet.
    pub(super) async fn check_source<'a>(
        &'a self,
        caller: &'a Caller,
        selection: &'a Selection,
        source: PageSource,
    ) -> Result<CheckedSource<'a>> {
        let session = match &source.session {
            Some(name) => {
                let store = Store::read_only(&self.home, caller).await?.ok_or_else(|| store::no_session(name))?;
                Some(store.named_session(name, selection.vendor.clone()).await?)
            }
            None => None,
        };
        // A suggested command must mean the same session later.
        let source = PageSource { session: session.as_ref().map(|session| session.id.clone()), ..source };
        let file = match source.html.clone() {
            Some(path) => Some(caller.blocking(move || PageFile::read(&path)).await?),
            None => None,
        };
        let url = source.url.clone().or(file.as_ref().and_then(|file| file.url.clone()));
        let vendor =
            session.as_ref().map(|session| session.vendor.clone()).or(self.vendor_at(selection, url.as_deref())?);
        let profile = self.profile(caller, selection, vendor.as_deref())?;
        let url = url.unwrap_or_else(|| profile.new_chat.clone());
        let invalid = || {
            let url = redact::shorten(&url, 80);
            Code::InputInvalid.because(format!("{url} is no http or https URL")).remedy(Remedy::Change(Argument::Url))
        };
        let url = web_url(&url).ok_or_else(invalid)?;
        Ok(CheckedSource {
            service: self,
            caller,
            page: source.choice(),
            browser_id: self.browser_id(selection, session.as_ref().map(|session| &session.chat.browser))?,
            grace: if file.is_some() { Duration::ZERO } else { source.grace.unwrap_or(DEFAULT_GRACE) },
            is_vendor_assumed: file.is_some() && vendor.is_none() && selection.vendor.is_none(),
            saved: file.map(|file| (file, url)),
            profile,
            session,
            tab: source.tab,
        })
    }

    pub(super) async fn live_page(
        &self,
        caller: &Caller,
        browser_id: &BrowserId,
        profile: &Arc<Profile>,
        wanted: Wanted<'_>,
    ) -> Result<Page> {
        let browser = self.pool.connect(browser_id, caller).await?;
        let target = target::choose(&browser, profile, &self.home, caller, wanted).await?;
        let page = Page::new(browser.attach(&target.id).await?, profile.clone(), &target.url);
        Ok(page.with_timeout(CALL_TIMEOUT.min(caller.time_left().saturating_sub(VERDICT_RESERVE).max(VERDICT_RESERVE))))
    }
}

impl PageSource {
    fn choice(&self) -> PageChoice {
        match (&self.html, &self.tab, &self.session) {
            (Some(_), ..) => PageChoice::Saved { url: self.url.as_deref().map(redact::url) },
            (_, Some(tab), _) => PageChoice::Tab(tab.clone()),
            (_, _, Some(session)) => PageChoice::Session(session.clone()),
            _ => PageChoice::OfVendor,
        }
    }
}

impl CheckedSource<'_> {
    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    pub async fn show(&self) -> Result<Shown> {
        if let Some((file, url)) = &self.saved {
            let chrome = Throwaway::start().await?;
            let page =
                Page::new(saved_page::show(&chrome.browser, file, url).await?, self.profile.clone(), url.as_str());
            return Ok(Shown { page: page.with_timeout(SAVED_PAGE_TIMEOUT), throwaway: Some(chrome) });
        }
        let wanted = match (&self.tab, &self.session) {
            (Some(id), _) => Wanted::ById(id),
            (_, Some(session)) => Wanted::OfSession(session),
            _ => Wanted::OfVendor,
        };
        let page = self.service.live_page(self.caller, &self.browser_id, &self.profile, wanted).await?;
        Ok(Shown { page, throwaway: None })
    }

    pub fn options(&self) -> Options<'_> {
        Options {
            caller: self.caller,
            grace: self.grace.min(self.caller.time_left().saturating_sub(VERDICT_RESERVE)),
            home: (!self.is_saved()).then_some(&self.service.home),
            page: self.page.clone(),
            origin: match &self.saved {
                Some((file, _)) if file.is_archive => Origin::Mhtml,
                Some(_) => Origin::Html,
                None => Origin::Live,
            },
            detail: Detail::Brief,
            only: None,
            debug: None,
            session: None,
        }
    }
}
