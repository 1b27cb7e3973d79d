//! The page that `doctor` and `repair` look at: a tab of the running Chrome, or a saved file.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::Context;
use crate::chrome::Throwaway;
use crate::chrome::saved_file::SavedFile;
use crate::chrome::{Browser, BrowserId, CALL_TIMEOUT, saved_page};
use crate::doctor::{Options, Origin, target};
use crate::error::{Code, Result};
use crate::escape::shell_word;
use crate::interstitial::DEFAULT_GRACE;
use crate::page::Page;
use crate::profile::{Profile, web_url};
use crate::store::{Session, Store};
use crate::{duration, redact};

/// Laying out a large saved page for the first time takes far longer than probing a live one.
const SAVED_TIMEOUT: Duration = Duration::from_secs(120);
/// Kept back from the timeout, so that there is time to give a verdict instead of running out.
const VERDICT_RESERVE: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Args {
    /// Look at this tab instead of the vendor's active or first one
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "html"])]
    tab: Option<String>,
    /// Look at this session's tab, and report what the session failed on
    #[arg(long, value_name = "ID", conflicts_with = "html")]
    session: Option<String>,
    /// Look at a saved page (HTML or MHTML) in a throwaway Chrome with no scripts and no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The address of the saved page [default: the one noted in the file, else the vendor's new chat]
    #[arg(long, requires = "html")]
    url: Option<String>,
    /// How long an empty or loading page may take before it is reported [default: 12s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
}

pub struct Source {
    pub profile: Rc<Profile>,
    pub session: Option<Session>,
    /// The flags that select this page in a suggested command.
    pub flags: String,
    pub browser_id: BrowserId,
    /// A saved page names no site, and neither did the user.
    pub is_vendor_assumed: bool,
    tab: Option<String>,
    saved: Option<(SavedFile, url::Url)>,
    grace: Duration,
    throwaway: Option<Throwaway>,
}

impl Source {
    /// Checks all input. No browser is touched yet.
    pub async fn resolve(args: Args, context: &Context) -> Result<Self> {
        let find = |id: &String| Store::read_only(&context.home)?.ok_or_else(|| Store::no_session(id))?.session(id);
        let session = args.session.as_ref().map(find).transpose()?;
        let file = match args.html.clone() {
            Some(path) => Some(context.blocking(move || SavedFile::read(&path)).await?),
            None => None,
        };
        let url = args.url.clone().or(file.as_ref().and_then(|file| file.url.clone()));
        let vendor = session.as_ref().map(|session| session.vendor.clone()).or(context.vendor_at(url.as_deref())?);
        let profile = context.profile(vendor.as_deref())?;
        let is_vendor_assumed = file.is_some() && vendor.is_none() && context.named_vendor().is_none();
        let url = url.unwrap_or_else(|| profile.new_chat.clone());
        let invalid = || {
            Code::InputInvalid.because(format!(
                "--url {} is no http or https URL; give the page's address.",
                redact::shorten(&url, 80)
            ))
        };
        let url = web_url(&url).ok_or_else(invalid)?;

        let mut flags = context.flags(&profile.name);
        // Browsers name a saved page after its chat, so the path stays out of reports.
        let path = args.html.as_ref().map(|_| "FILE".to_owned());
        let shown_url = args.url.as_deref().map(redact::url);
        for (flag, value) in [("tab", &args.tab), ("session", &args.session), ("html", &path), ("url", &shown_url)] {
            flags.extend(value.iter().map(|value| {
                format!(" --{flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_word(value))
            }));
        }
        Ok(Self {
            browser_id: context.browser(session.as_ref().map(|session| &session.browser))?,
            grace: if file.is_some() { Duration::ZERO } else { args.grace.unwrap_or(DEFAULT_GRACE) },
            saved: file.map(|file| (file, url)),
            is_vendor_assumed,
            profile,
            session,
            flags,
            tab: args.tab,
            throwaway: None,
        })
    }

    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    /// A suggested command for a saved page has a placeholder in it, and so must not look ready to run.
    pub fn advice(&self, next: String) -> String {
        if self.is_saved() && next.starts_with("web-ai ") { format!("Run `{next}` with the same file.") } else { next }
    }

    pub async fn open(&mut self, context: &Context) -> Result<Page> {
        if let Some((file, url)) = &self.saved {
            let browser = &self.throwaway.insert(Throwaway::start().await?).browser;
            let mut page = Page::new(saved_page::show(browser, file, url).await?, self.profile.clone(), url.as_str());
            page.patience = SAVED_TIMEOUT;
            return Ok(page);
        }
        let browser = Browser::connect(&self.browser_id).await?;
        live_page(&browser, &self.profile, self.tab.as_deref(), self.session.as_ref(), context).await
    }

    pub fn options<'a>(&'a self, context: &'a Context) -> Options<'a> {
        Options {
            grace: self.grace.min(context.time_left().saturating_sub(VERDICT_RESERVE)),
            home: (!self.is_saved()).then_some(&context.home),
            flags: &self.flags,
            origin: match &self.saved {
                Some((file, _)) if file.is_archive => Origin::Mhtml,
                Some(_) => Origin::Html,
                None => Origin::Live,
            },
            ..Options::default()
        }
    }

    pub async fn close(&mut self) {
        if let Some(chrome) = self.throwaway.take() {
            chrome.close().await;
        }
    }
}

pub async fn live_page(
    browser: &Browser,
    profile: &Rc<Profile>,
    tab: Option<&str>,
    session: Option<&Session>,
    context: &Context,
) -> Result<Page> {
    let target = target::choose(browser, profile, &context.home, tab, session, &context.flags(&profile.name)).await?;
    let mut page = Page::new(browser.attach(&target.id).await?, profile.clone(), &target.url);
    page.patience = CALL_TIMEOUT.min(context.time_left().saturating_sub(VERDICT_RESERVE).max(VERDICT_RESERVE));
    Ok(page)
}
