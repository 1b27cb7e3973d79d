//! Leaves the chat that a site's start address resumes, by the page's own "New chat".

use std::time::Duration;

use super::ready;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::timing::{CONTROL_TIMEOUT, HISTORY_QUIET};
use crate::page::composer::ComposerState;
use crate::turn::controls::{await_state, missing};
use crate::turn::failure::existing_chat;
use crate::turn::tabs::OwnTab;

/// The tab must show its composer. Gives the state of the new chat.
pub async fn begin(tab: &mut OwnTab, grace: Duration) -> Result<ComposerState> {
    // History that is still on its way would be drawn over the new chat.
    let wait = tab.page.any_layout().behaviour.history_wait;
    await_state(&tab.page, wait, |state| state.signals.turns).await?;
    press_and_await(tab, grace).await
}

pub async fn press_and_await(tab: &mut OwnTab, grace: Duration) -> Result<ComposerState> {
    let resumed = tab.page.composer_state().await?;
    if !press(tab).await? {
        return Err(missing(&tab.page, Part::NewChatButton, "The button for a new chat was not found").await);
    }
    let profile = tab.page.profile.clone();
    let old_chat = profile.chat_at(&resumed.signals.url).filter(|_| resumed.signals.turns);
    let is_new = |state: &ComposerState| {
        !state.signals.turns && (old_chat.is_none() || profile.chat_at(&state.signals.url) != old_chat)
    };
    await_state(&tab.page, CONTROL_TIMEOUT, is_new).await?;
    // The press may have begun a load or a request, after which the composer is another.
    tokio::time::sleep(HISTORY_QUIET).await;
    let mut state = ready::await_composer(tab, None, grace).await?;
    if tab.draft.is_proposed(Part::NewChatButton) {
        // A guess may be a link to the start address, which draws the last chat again.
        let wait = tab.page.any_layout().behaviour.history_wait;
        state = await_state(&tab.page, wait, |state| state.signals.turns).await?;
    }
    if is_new(&state) { Ok(state) } else { Err(existing_chat("The site stayed in an existing chat")) }
}

async fn press(tab: &mut OwnTab) -> Result<bool> {
    if tab.page.press(Part::NewChatButton).await? {
        return Ok(true);
    }
    let Some(mut mender) = tab.mender() else { return Ok(false) };
    Ok(mender.guess(Part::NewChatButton).await? && mender.page.press(Part::NewChatButton).await?)
}
