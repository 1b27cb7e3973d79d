//! Switches a tool of the composer on for one prompt, and off again.

use std::time::Duration;

use serde_json::json;

use super::check_page;
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::part::{Part, Tool};
use crate::base::poller::Poller;
use crate::base::remedy::Remedy;
use crate::base::timing::{
    BEFORE_SUBMENU_TIMEOUT, CONTROL_INTERVAL, CONTROL_TIMEOUT, PRESS_TIMEOUT, ROW_TIMEOUT, TOOL_REMOVAL_TIMEOUT,
};
use crate::base::warning::{Warning, WarningCode};
use crate::page::Page;
use crate::page::modes::{Row, ToolControl, ToolState};
use crate::profile::Layout;
use crate::store::ToolSign;

fn mismatch(tool: Tool, reason: &str, why: &str) -> Error {
    let error = Code::ModelMismatch.because(format!("The tool `{tool}` {why}, so nothing was sent"));
    error.stage("tool").ask_user().evidence(json!({ "requested": tool, "reason": reason }))
}

async fn await_tool(
    page: &Page,
    tool: Tool,
    timeout: Duration,
    is_done: impl FnMut(&ToolState) -> bool,
) -> Result<ToolState> {
    Ok(Poller::every(CONTROL_INTERVAL).for_at_most(timeout).until(|| page.tool_state(tool), is_done).await?)
}

/// Leaves the menu open if it has the row.
async fn find_row(page: &Page, tool: Tool) -> Result<Row> {
    let state = await_tool(page, tool, CONTROL_TIMEOUT, |state| state.has_opener).await?;
    if !state.is_open && !page.press(Part::ToolMenu).await? {
        check_page(page).await?;
        return Err(
            mismatch(tool, "menu-not-found", "is in a menu whose button was not found").caused_by(Cause::ToolNotFound)
        );
    }
    let mut state = await_tool(page, tool, BEFORE_SUBMENU_TIMEOUT, |state| state.row.is_some()).await?;
    if state.row.is_none() && state.has_submenu {
        page.press_tool(tool, ToolControl::Submenu).await?;
    }
    if state.row.is_none() {
        state = await_tool(page, tool, ROW_TIMEOUT - BEFORE_SUBMENU_TIMEOUT, |state| state.row.is_some()).await?;
    }
    if let Some(row) = state.row {
        return Ok(row);
    }
    close_menu(page, tool).await?;
    check_page(page).await?;
    Err(mismatch(tool, "not-offered", "is not in this account's menu, or has another label there")
        .caused_by(Cause::ToolNotFound))
}

/// Some menus ignore Escape, and close by their own button.
pub(super) async fn close_menu(page: &Page, tool: Tool) -> Result<()> {
    let is_closed =
        async || Ok::<_, Error>(!await_tool(page, tool, PRESS_TIMEOUT, |state| !state.is_open).await?.is_open);
    if page.tool_state(tool).await?.is_open {
        page.escape_tool_menu(tool).await?;
        if !is_closed().await? {
            page.press(Part::ToolMenu).await?;
            is_closed().await?;
        }
    }
    Ok(())
}

/// Presses the row, and says whether the tool is then as `wanted`.
async fn toggle(page: &Page, tool: Tool, sign: ToolSign, wanted: bool) -> Result<bool> {
    page.press_tool(tool, ToolControl::Row).await?;
    let timeout = if sign == ToolSign::Pill { CONTROL_TIMEOUT } else { PRESS_TIMEOUT };
    let state = await_tool(page, tool, timeout, |state| if wanted { state.has_pill } else { !state.is_open }).await?;
    let is_on = state.has_pill || (sign == ToolSign::Tick && find_row(page, tool).await?.is_ticked == Some(true));
    close_menu(page, tool).await?;
    Ok(is_on == wanted)
}

/// Returns once the page shows the tool as on. If that is our doing, `switched_on` says so from the press on.
///
/// The row is pressed only once, since a second press undoes the first or adds a second pill.
pub async fn choose(page: &Page, tool: Tool, switched_on: &mut Option<(Tool, ToolSign)>) -> Result<()> {
    if page.tool_state(tool).await?.has_pill {
        return Ok(());
    }
    let row = find_row(page, tool).await?;
    if row.is_locked || row.is_ticked == Some(true) {
        close_menu(page, tool).await?;
        return if row.is_locked { Err(mismatch(tool, "locked", "is locked for this account")) } else { Ok(()) };
    }
    let sign = if row.is_ticked.is_some() { ToolSign::Tick } else { ToolSign::Pill };
    *switched_on = Some((tool, sign));
    if toggle(page, tool, sign, true).await? {
        return Ok(());
    }
    check_page(page).await?;
    Err(did_not_stay(tool))
}

pub fn did_not_stay(tool: Tool) -> Error {
    mismatch(tool, "not-chosen", "did not stay chosen").caused_by(Cause::ToolNotChosen)
}

async fn switch_off(page: &Page, tool: Tool, sign: ToolSign) -> Result<bool> {
    if page.tool_state(tool).await?.has_pill {
        page.press_tool(tool, ToolControl::Pill).await?;
        if !await_tool(page, tool, PRESS_TIMEOUT, |state| !state.has_pill).await?.has_pill {
            return Ok(true);
        }
    } else if sign == ToolSign::Pill {
        return Ok(true);
    }
    match find_row(page, tool).await?.is_ticked {
        Some(true) => toggle(page, tool, sign, false).await,
        tick => close_menu(page, tool).await.map(|()| tick.is_some()),
    }
}

/// `why` says which mode the page is in.
pub fn unasked_mode(mode: &str, why: &str) -> Error {
    let error = Code::ModelMismatch.because(format!("{why}, so nothing was sent")).remedy(Remedy::SwitchOffOrSendAsIs);
    error.stage("mode").ask_user().evidence(json!({ "reason": "unasked-mode", "mode": mode }))
}

/// Switches off the known tools that a site has remembered, and gives them. A pill that stays is for the caller to refuse.
pub async fn switch_off_others(page: &Page, layout: &Layout, ours: Option<Tool>) -> Result<Vec<Tool>> {
    let mut others: Vec<Tool> = page.composer_state().await?.tools.into_iter().flatten().collect();
    others.retain(|&tool| Some(tool) != ours);
    for &tool in &others {
        switch_off(page, tool, ToolSign::Pill).await?;
    }
    // Such a menu has one tick at most, so choosing our tool undoes any other.
    if layout.behaviour.hides_tool && ours.is_none() {
        others.extend(switch_off_ticked(page, layout).await?);
    }
    Ok(others)
}

/// This serves a site that shows the chosen tool nowhere but in its menu. A page without that menu has no tool on.
async fn switch_off_ticked(page: &Page, layout: &Layout) -> Result<Option<Tool>> {
    let Some(&any) = layout.tools.keys().next() else { return Ok(None) };
    if !page.tool_state(any).await?.has_opener || !page.press(Part::ToolMenu).await? {
        return Ok(None);
    }
    let mut state = await_tool(page, any, BEFORE_SUBMENU_TIMEOUT, |state| !state.row_labels.is_empty()).await?;
    if state.ticked.is_empty() && state.has_submenu {
        let before = state.row_labels;
        page.press_tool(any, ToolControl::Submenu).await?;
        state =
            await_tool(page, any, PRESS_TIMEOUT, |state| !state.row_labels.is_empty() && state.row_labels != before)
                .await?;
    }
    close_menu(page, any).await?;
    match state.ticked.first() {
        None => Ok(None),
        Some(&Some(tool)) if switch_off(page, tool, ToolSign::Tick).await? => Ok(Some(tool)),
        Some(_) => Err(unasked_mode("tool", "A tool is on in the composer's menu")),
    }
}

/// Switches off a tool that we switched on. Gives a warning if it may still be on.
pub async fn remove(page: &Page, tool: Tool, sign: ToolSign) -> Option<Warning> {
    let is_off = matches!(tokio::time::timeout(TOOL_REMOVAL_TIMEOUT, switch_off(page, tool, sign)).await, Ok(Ok(true)));
    (!is_off).then(|| left_on(tool))
}

pub fn left_on(tool: Tool) -> Warning {
    WarningCode::ToolLeftOn
        .because(format!("The tool `{tool}` may still be on; check before your next chat on the site."))
}
