use std::rc::Rc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::sleep;

use super::output::Outcome;
use super::{Context, status};
use crate::chrome::launch::{self, DefaultFolder};
use crate::chrome::{Browser, BrowserId, TabPosition};
use crate::doctor::target;
use crate::error::{Code, Error, Result};
use crate::page::Page;
use crate::profile::Profile;
use crate::store::Store;

const LOOK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// Return only once the page is ready, which may mean once you have signed in
    #[arg(long)]
    wait: bool,
    /// Start your everyday browser with a debugging port, through which any local program can act as you
    #[arg(long)]
    allow_default_folder: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    vendor: String,
    /// Its data folder or address.
    browser: String,
    /// This command started the browser.
    started: bool,
    tab_id: String,
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let profile = context.profile(None)?;
    let id = context.named_browser().cloned().map_or_else(|| BrowserId::own(&context.home), Ok)?;
    let default_folder = if args.allow_default_folder { DefaultFolder::Allow } else { DefaultFolder::Refuse };
    let mut obstacle = None;
    let opened = context.bounded(async {
        let (browser, started) = match &id {
            BrowserId::DataDir(folder) => launch::ensure_running(folder, &profile.new_chat, default_folder).await?,
            BrowserId::Address { .. } => (Browser::connect(&id).await?, false),
        };
        let tab_id = show_tab(&browser, &profile, started, context).await?;
        if args.wait {
            await_ready(&browser, &tab_id, &profile, &mut obstacle).await?;
        }
        Ok(Opened { vendor: profile.name.clone(), browser: id.to_string(), started, tab_id })
    });
    let opened = opened.await.map_err(|error| obstacle.filter(|_| error.code == Code::Timeout).unwrap_or(error))?;
    let text = match args.wait {
        true => format!("{} is ready.\n", profile.title),
        false => format!(
            "{} is open. Sign in there if it asks, then run `web-ai doctor {}`.\n",
            profile.title,
            context.flags(&profile.name)
        ),
    };
    Ok(context.outcome(true, opened, text))
}

/// Raises the person's tab of this vendor, or opens one. The tabs that `send` works in are not for signing in.
async fn show_tab(browser: &Browser, profile: &Profile, started: bool, context: &Context) -> Result<String> {
    let mut tabs = browser.tabs().await?;
    // A new Chrome answers before its first tab has an address.
    for _ in 0..20 {
        if !started || tabs.iter().any(|tab| tab.url.starts_with("http")) {
            break;
        }
        sleep(LOOK_INTERVAL / 2).await;
        tabs = browser.tabs().await?;
    }
    // Signing in must work even when the store does not.
    let working = Store::read_only(&context.home)
        .and_then(|store| store.map_or(Ok(Vec::new()), |store| store.own_tabs()))
        .unwrap_or_default();
    tabs.retain(|tab| !working.iter().any(|own| own.target_id.as_ref() == Some(&tab.id)));
    let first = tabs.first().filter(|_| started && tabs.len() == 1).cloned();
    match target::vendor_tab(browser, &tabs, profile, &context.home).await?.or(first) {
        Some(tab) => Ok(browser.raise(&tab.id).await.map(|()| tab.id)?),
        None => Ok(browser.open_tab(&profile.new_chat, TabPosition::Foreground).await?),
    }
}

async fn await_ready(
    browser: &Browser,
    tab_id: &str,
    profile: &Rc<Profile>,
    obstacle: &mut Option<Error>,
) -> Result<()> {
    let mut page = Page::new(browser.attach(tab_id).await?, profile.clone(), &profile.new_chat);
    let progress = indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    loop {
        let (status, signals) = status::look(&mut page).await?;
        // Signing in can pass through other sites, where nothing is in the way and nothing is ready.
        if status.state != status::State::Blocked
            && signals.is_some_and(|signals| signals.editor && profile.owns(&signals.url))
        {
            return Ok(());
        }
        *obstacle = (status.state == status::State::Blocked).then(|| status.interstitial.to_error());
        progress.set_message(if obstacle.is_some() {
            status.interstitial.kind.advice()
        } else {
            "Waiting for the page"
        });
        sleep(LOOK_INTERVAL).await;
    }
}
