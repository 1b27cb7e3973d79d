//! What the rows of the model picker and its slider share.

use std::time::Duration;

use super::Poller;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::timing::CONTROL_INTERVAL;
use crate::page::Page;
use crate::page::menu::Menu;

pub(super) fn is_label(label: &str, wanted: &str) -> bool {
    label.to_lowercase().split_whitespace().eq(wanted.to_lowercase().split_whitespace())
}

pub(super) async fn await_menu(
    page: &Page,
    rows: Part,
    timeout: Duration,
    is_ready: impl Fn(&Menu) -> bool,
) -> Result<Menu> {
    let mut earlier = None;
    // Rows may mount one by one, so the menu has to look the same twice.
    let is_settled = |menu: &Menu| earlier.replace(menu.clone()).as_ref() == Some(menu) && is_ready(menu);
    Ok(Poller::every(CONTROL_INTERVAL).for_at_most(timeout).until(|| page.menu_state(rows), is_settled).await?)
}
