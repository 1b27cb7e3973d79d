//! Makes a new chat a temporary one, and proves it.

use serde_json::json;

use super::check_page;
use crate::base::error::{Code, Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{CONTROL_INTERVAL, CONTROL_TIMEOUT};
use crate::page::Page;
use crate::profile::Layout;

/// For a page that has been loaded by the layout's address of a temporary chat, if it has one.
pub async fn enter(page: &Page, layout: &Layout) -> Result<()> {
    let poller = || Poller::every(CONTROL_INTERVAL).for_at_most(CONTROL_TIMEOUT);
    if layout.supports(Part::TemporaryButton) && !page.shows_temporary().await? {
        poller().until(|| page.press(Part::TemporaryButton), |&is_pressed| is_pressed).await?;
    }
    if poller().until(|| page.shows_temporary(), |&is_shown| is_shown).await? {
        return Ok(());
    }
    check_page(page).await?;
    Err(not_shown())
}

fn not_shown() -> Error {
    let error = Code::FeatureMissing.because("The page does not show that the chat is temporary, so nothing was sent");
    error.stage("temporary").ask_user().evidence(json!({ "feature": Part::Temporary, "reason": "not-shown" }))
}
