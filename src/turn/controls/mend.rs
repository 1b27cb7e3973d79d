//! Finds the model picker and the tools anew, from what a press brings up. Reading the choice back is the proof.

use std::time::Duration;

use super::{Controls, tools};
use crate::base::error::{Cause, Error, Result};
use crate::base::part::{Part, Tool};
use crate::base::poller::Poller;
use crate::base::timing::{CONTROL_INTERVAL, CONTROL_TIMEOUT, ROW_TIMEOUT};
use crate::locate::Mender;
use crate::page::Page;
use crate::store::ToolSign;

pub fn is_of_picker(error: &Error) -> bool {
    error.broken.as_ref().is_some_and(|broken| broken.part.feature() == Part::ModelPicker)
}

/// Presses an opener, and waits until `look` says that the profile knows the rows, or gives a selector for them.
async fn open_menu<F: Future<Output = Result<(bool, Option<String>)>>>(
    page: &Page,
    opener: Part,
    timeout: Duration,
    look: impl FnMut() -> F,
) -> Result<(bool, Option<String>)> {
    // An earlier press may have left a menu open whose rows the profile did not know.
    page.escape_menu().await?;
    page.remember_shown().await?;
    page.press(opener).await?;
    Poller::every(2 * CONTROL_INTERVAL)
        .for_at_most(timeout)
        .until(look, |(is_known, rows)| *is_known || rows.is_some())
        .await
}

/// Finds the picker and its rows. The menu is closed again afterwards.
pub async fn picker(mender: &mut Mender<'_>) -> Result<bool> {
    if mender.page.composer_state().await?.picker.is_none() && !mender.guess(Part::ModelPicker).await? {
        return Ok(false);
    }
    let page = mender.page.clone();
    let look =
        async || Ok::<_, Error>((!page.menu_state(Part::ModelItem).await?.items.is_empty(), page.model_rows().await?));
    let (is_known, rows) = open_menu(&page, Part::ModelPicker, CONTROL_TIMEOUT, look).await?;
    let is_found =
        is_known || mender.add(Part::ModelItem, rows, "came with a press on the picker, and shows its model")?;
    page.escape_menu().await?;
    mender.page.close_menus().await?;
    Ok(is_found)
}

/// As [`tools::choose`]. The menu, its rows and the pill are each sought if the profile does not find them.
pub async fn choose_tool(controls: Controls<'_>, tool: Tool, switched_on: &mut Option<(Tool, ToolSign)>) -> Result<()> {
    let Controls { mut mender, may_mend } = controls;
    if !may_mend {
        return tools::choose(mender.page, tool, switched_on).await;
    }
    if mender.page.any_layout().behaviour.unproven.contains(&Part::ToolMenu) {
        find_tool_row(&mut mender, tool).await?;
    }
    mender.page.remember_shown().await?;
    let mut chosen = tools::choose(mender.page, tool, switched_on).await;
    let cause = |result: &Result<()>| result.as_ref().err().and_then(|error| error.cause);
    if cause(&chosen) == Some(Cause::ToolNotFound) && find_tool_row(&mut mender, tool).await? {
        chosen = tools::choose(mender.page, tool, switched_on).await;
    }
    // The row has been pressed, and a second press would undo that. A pill may also have come beside a tick.
    if cause(&chosen) == Some(Cause::ToolNotChosen) || (chosen.is_ok() && mender.draft.is_changed()) {
        let is_known = mender.page.tool_state(tool).await?.has_pill;
        let pill = mender.page.tool_pill(tool, true).await?.filter(|_| !is_known);
        if mender.add(Part::ActiveTool, pill, "came with the choice of a tool, and names it")? {
            chosen = chosen.or(if mender.page.tool_state(tool).await?.has_pill {
                Ok(())
            } else {
                Err(tools::did_not_stay(tool))
            });
        }
    }
    chosen.and_then(|()| mender.proved(Part::ToolMenu))
}

/// Gives true if it has added to the profile. The menu is closed again afterwards.
async fn find_tool_row(mender: &mut Mender<'_>, tool: Tool) -> Result<bool> {
    let before = mender.draft.edits.len();
    if !mender.page.tool_state(tool).await?.has_opener && !mender.guess(Part::ToolMenu).await? {
        return Ok(false);
    }
    let page = mender.page.clone();
    let look =
        async || Ok::<_, Error>((!page.tool_state(tool).await?.row_labels.is_empty(), page.tool_rows(tool).await?));
    // A menu has been seen to fill in stages, but only a redesigned one is worth that wait.
    let timeout = if mender.draft.is_changed() { ROW_TIMEOUT } else { CONTROL_TIMEOUT };
    let (is_known, rows) = open_menu(&page, Part::ToolMenu, timeout, look).await?;
    mender.add(Part::ToolItem, rows.filter(|_| !is_known), "came with a press on the menu, and names a tool")?;
    tools::close_menu(mender.page, tool).await?;
    Ok(mender.draft.edits.len() > before)
}
