//! Mends what a turn needs before its click. Each guess is proved by the step that uses it, or nothing is sent.

use strum::IntoEnumIterator;

use crate::base::error::Result;
use crate::base::part::{Part, Tool};
use crate::base::timing::{CONTROL_TIMEOUT, SEND_TIMEOUT};
use crate::locate::Survey;
use crate::page::composer::ComposerState;
use crate::page::experiment::RecordedPrompt;
use crate::profile::Submit;
use crate::store::Text;
use crate::turn::controls::await_state;
use crate::turn::tabs::OwnTab;

/// Mends the composer of a page that has loaded, or the prompts of one that `is_chat`. Gives true if it has.
pub async fn loaded_page(tab: &mut OwnTab, state: &ComposerState, is_chat: bool) -> Result<bool> {
    if state.composer.is_some() {
        return if is_chat && !state.signals.turns { prompts(tab).await } else { Ok(false) };
    }
    let Some(mut mender) = tab.mender() else { return Ok(false) };
    // A stand-in shows until the real composer has mounted, and a layout that only reads has none to mend.
    let is_read_only = mender.page.layout(state.signals.layout).behaviour.read_only;
    if mender.draft.is_proposed(Part::Composer) || state.signals.mark(Part::StandIn).is_some() || is_read_only {
        return Ok(false);
    }
    if mender.editor_place().await? {
        return Ok(true);
    }
    if !Survey::begin(mender.page).await?.has_certain_composer().await? {
        return Ok(false);
    }
    // On a busy machine, the usual composer may have come only since the page was last read.
    if mender.page.composer_state().await?.composer.is_some() || !mender.composer().await? {
        return Ok(false);
    }
    let page = mender.page.clone();
    mender.change(|draft| draft.doubt_controls(&page))?;
    // A tool that the site has remembered must still be noticed.
    for tool in Tool::iter().filter(|tool| page.any_layout().tools.contains_key(tool)) {
        if !mender.page.tool_state(tool).await?.has_pill {
            let pill = mender.page.tool_pill(tool, false).await?;
            mender.add(Part::ActiveTool, pill, "shows a tool that is on")?;
        }
    }
    Ok(true)
}

/// Finds the prompts of an existing chat, by our last one there or else by their appearance. The next must then appear
/// as one of them.
pub async fn prompts(tab: &mut OwnTab) -> Result<bool> {
    if tab.mender().is_none_or(|mender| mender.draft.is_proposed(Part::UserTurn)) {
        return Ok(false);
    }
    let (tab_id, url) = (tab.id(), tab.page.profile.lasting_url(&tab.page.tab.url().await?));
    let last = tab.context.store.read(move |database| database.newest_of(&tab_id, url.as_deref())).await?;
    let id = last.map(|session| session.id.clone()).unwrap_or_default();
    let last_prompt = tab.context.store.text(&id, Text::Prompt).await?.map(|text| RecordedPrompt { id, text });
    let Some(mut mender) = tab.mender() else { return Ok(false) };
    if let Some(prompt) = last_prompt
        && mender.prompts_like(&prompt).await?
    {
        return Ok(true);
    }
    Ok(Survey::begin(mender.page).await?.shows_prompt().await? && mender.guess(Part::UserTurn).await?)
}

/// Finds Send, if the profile has none beside the draft.
pub async fn send_button(tab: &mut OwnTab) -> Result<()> {
    let Some(mut mender) = tab.mender() else { return Ok(()) };
    let is_redesigned = mender.draft.is_proposed(Part::Composer);
    let timeout = if is_redesigned { SEND_TIMEOUT } else { CONTROL_TIMEOUT };
    let state = await_state(mender.page, timeout, |state| state.send.is_some()).await?;
    // Enter may only break the line in a new editor, so a button is preferred there.
    let has_way = state.send.is_some() && !(is_redesigned && mender.page.any_layout().submit == Submit::Enter);
    if !has_way && mender.guess(Part::SendButton).await? {
        // Every button takes a real click, and some take no other.
        mender.submit_by(Submit::Mouse)?;
    }
    Ok(())
}
