//! Working a page's controls before a send: the composer, uploads, the model picker, tools and temporary chats.

pub mod composer;
pub mod effort;
pub mod mend;
mod menu;
pub mod picker;
mod slider;
pub mod temporary;
pub mod tools;
pub mod upload;

use std::time::Duration;

use crate::base::error::{Code, Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::CONTROL_INTERVAL;
use crate::interstitial::{self, Kind};
use crate::locate::{self, Mender};
use crate::page::Page;
use crate::page::composer::ComposerState;
use crate::page::facts::{Notice, Signals};

/// A page whose controls are to be worked, and the profile that is mended if one of them is missing.
pub struct Controls<'a> {
    pub mender: Mender<'a>,
    pub may_mend: bool,
}

/// Reads the composer until `is_done`, or for `timeout`, and gives the last reading.
pub async fn await_state(
    page: &Page,
    timeout: Duration,
    is_done: impl FnMut(&ComposerState) -> bool,
) -> Result<ComposerState> {
    Ok(Poller::slowing_to(CONTROL_INTERVAL).for_at_most(timeout).until(|| page.composer_state(), is_done).await?)
}

/// Fails if the page, as it is now, says something against going on.
async fn check_page(page: &Page) -> Result<Signals> {
    let signals = page.signals().await?;
    interstitial::check_blockers(page, &signals).map(|()| signals)
}

/// The error for a part that is not on the page. An interstitial that would explain it is named instead.
pub async fn missing(page: &Page, part: Part, message: &str) -> Error {
    match check_page(page).await {
        Ok(_) => locate::with_candidates(page, part, locate::not_found(part, message)).await,
        Err(error) => error,
    }
}

/// Like [`missing`], for what a press should have opened. `before` is the page as it was until the press.
async fn not_opened(page: &Page, part: Part, message: &str, before: &Signals) -> Error {
    let is_new = |notice: &Notice| before.page_notices().all(|old| old.text != notice.text);
    match check_page(page).await {
        Ok(now) if now.notices.iter().any(|notice| notice.interrupts() && is_new(notice)) => {
            let verdict = interstitial::verdict_on(page, &now);
            let verdict = verdict.recast(Kind::ErrorBanner, "a dialog or an alert that our press raised");
            let message = "The site answered with a dialog or an alert instead of its menu: read it in the tab";
            verdict.as_evidence_for(Code::Interstitial.because(message).ask_user())
        }
        Ok(_) => missing(page, part, message).await,
        Err(error) => error,
    }
}
