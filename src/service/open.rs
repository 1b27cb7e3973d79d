//! `open`: starts web-ai's own Chrome if needed, and shows a vendor's page so that the person can sign in.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use url::Url;

use super::{Selection, Service};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Code, Result};
use crate::base::poller::Poller;
use crate::base::remedy::{Command, Remedy};
use crate::base::timing::{FIRST_TAB_INTERVAL, FIRST_TAB_TIMEOUT, READY_INTERVAL};
use crate::base::warning::WarningCode;
use crate::browser::launch::{self, Launch, Startup};
use crate::browser::{Browser, BrowserId, TabPosition, Target, default, everyday};
use crate::doctor::target;
use crate::interstitial::{self, Kind, Observation};
use crate::learn::name;
use crate::page::Page;
use crate::page::facts::Signals;
use crate::profile::{Profile, edit};

pub use crate::browser::launch::{Debugging, DefaultFolder, Window};

#[derive(Clone)]
pub struct OpenRequest {
    /// A page to show in place of the vendor's new chat. It may have no profile.
    pub url: Option<String>,
    /// Return only once the page is ready.
    pub wait: bool,
    pub default_folder: DefaultFolder,
    pub window: Window,
    /// `None` keeps what the folder remembers.
    pub debugging: Option<Debugging>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub vendor: String,
    /// Its data folder or address.
    browser: String,
    /// This command started the browser.
    started: bool,
    tab_id: String,
    /// The vendor's name for a person.
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub has_profile: bool,
}

impl Service {
    pub async fn open(&self, caller: &Caller, selection: &Selection, request: OpenRequest) -> Result<Opened> {
        let url = request.url.as_deref().map(name::parse_url).transpose()?;
        let owner = self.vendor_at(selection, url.as_ref().map(Url::as_str))?;
        let has_profile = url.is_none() || owner.is_some() || selection.vendor.is_some();
        let profile = match url.as_ref().filter(|_| !has_profile) {
            // Its name must be no built-in vendor's, whose selectors it would get.
            Some(url) => Arc::new(edit::blank(&self.home, &edit::host_of(url), url)?),
            None => self.profile(caller, selection, owner.as_deref())?,
        };
        let page_url = url.as_ref().map_or(profile.new_chat.as_str(), Url::as_str);
        let id = self.browser_to_open(selection, &request)?;
        caller
            .bounded(async {
                let (browser, startup) = match &id {
                    BrowserId::DataDir(folder) => {
                        let (default_folder, window) = (request.default_folder, Some(request.window));
                        let launch =
                            Launch { first_url: page_url, default_folder, window, debugging: request.debugging };
                        launch::ensure_running(folder, launch, &self.pool, caller).await?
                    }
                    BrowserId::Address { .. } => (self.pool.connect(&id, caller).await?, Startup::WasRunning),
                };
                check_window(caller, &id, request.window)?;
                let tab_id = match (&url, startup) {
                    (Some(_), Startup::WasRunning) => browser.open_tab(page_url, TabPosition::Foreground).await?,
                    _ => self.show_tab(caller, &browser, &profile, startup).await?,
                };
                if request.wait {
                    await_ready(caller, &Page::new(browser.attach(&tab_id).await?, profile.clone(), &profile.new_chat))
                        .await?;
                }
                let vendor = url.as_ref().filter(|_| !has_profile).map_or_else(|| profile.name.clone(), name::of_host);
                let title = profile.title.clone();
                Ok(Opened {
                    vendor,
                    browser: id.to_string(),
                    started: startup == Startup::Started,
                    tab_id,
                    title,
                    has_profile,
                })
            })
            .await
    }

    fn browser_to_open(&self, selection: &Selection, request: &OpenRequest) -> Result<BrowserId> {
        match selection.chosen_browser() {
            Some(BrowserId::Address { .. }) if request.debugging.is_some() => {
                Err(Code::Usage.because("A browser that is named by its address keeps its port; name a data folder."))
            }
            Some(named) => Ok(named.clone()),
            None => match default::connected(&self.home)? {
                // Starting another would be of no use, since the next command would not go there.
                Some(folder)
                    if !everyday::is_ours(&folder)
                        && (request.window == Window::Headless || request.debugging.is_some()) =>
                {
                    let message = "Your own browser is the default one, and web-ai does not choose how that starts";
                    Err(Code::Usage.because(message).then_run(Command::Disconnect))
                }
                Some(folder) => Ok(BrowserId::DataDir(folder)),
                None => launch::prepare_own_folder(&self.home).and_then(|()| BrowserId::own(&self.home)),
            },
        }
    }

    /// Raises the person's tab of this vendor, or opens one. The tabs that `send` works in are not for signing in.
    async fn show_tab(
        &self,
        caller: &Caller,
        browser: &Browser,
        profile: &Profile,
        startup: Startup,
    ) -> Result<String> {
        let is_new = startup == Startup::Started;
        // A new Chrome answers before its first tab has an address.
        let has_loaded = |tabs: &Vec<Target>| !is_new || tabs.iter().any(|tab| tab.url.starts_with("http"));
        let poller = Poller::every(FIRST_TAB_INTERVAL).for_at_most(FIRST_TAB_TIMEOUT);
        let mut tabs = poller.until(|| browser.tabs(), has_loaded).await?;
        let own_tabs = target::known_own_tabs(&self.home, caller).await;
        tabs.retain(|tab| !own_tabs.iter().any(|own| own.target_id.as_ref() == Some(&tab.id)));
        let first = tabs.first().filter(|_| is_new && tabs.len() == 1).cloned();
        match target::vendor_tab(browser, &tabs, profile, &self.home, caller).await?.or(first) {
            Some(tab) => Ok(browser.raise(&tab.id).await.map(|()| tab.id)?),
            None => Ok(browser.open_tab(&profile.new_chat, TabPosition::Foreground).await?),
        }
    }
}

/// A running browser keeps the window that it was started with.
fn check_window(caller: &Caller, id: &BrowserId, wanted: Window) -> Result<()> {
    let running = if let BrowserId::DataDir(folder) = id { launch::last_window(folder)? } else { None };
    match (wanted, running) {
        (Window::Visible, Some(Window::Headless)) => {
            let message = "That browser is running without a window. To get one, it must quit";
            return Err(Code::Usage.because(message).remedy(Remedy::AcceptHeadless).then_run(Command::Quit));
        }
        (Window::Headless, None | Some(Window::Visible)) => {
            caller.warn(
                WarningCode::AlreadyRunning.because("The browser was already running, so it stays as it was started."),
            );
        }
        _ => {}
    }
    Ok(())
}

async fn await_ready(caller: &Caller, page: &Page) -> Result<()> {
    let obstacle = caller.obstacle();
    let is_ready = |Observation { verdict, facts, .. }: &Observation<Signals>| {
        let is_blocked = verdict.kind != Kind::None;
        obstacle.set(is_blocked.then(|| verdict.to_error()));
        caller.report(if is_blocked { Progress::Blocked { advice: verdict.kind.advice() } } else { Progress::Loading });
        // Signing in can pass through other sites, where nothing is in the way and nothing is ready.
        !is_blocked && facts.as_ref().is_some_and(|signals| signals.editor && page.profile.owns(&signals.url))
    };
    Poller::every(READY_INTERVAL).until(|| interstitial::observe(page, page.signals()), is_ready).await.map(drop)
}
