//! The model picker: listing its labels, and choosing one by its exact label.

use serde_json::json;
use tokio::time::sleep;

use super::effort::{self, Level};
use super::menu::{await_menu, is_label};
use super::{await_state, check_page, missing, not_opened, slider};
use crate::base::error::{Code, Error, Result};
use crate::base::part::Part;
use crate::base::timing::{CONTROL_TIMEOUT, PICKER_RESET_DELAY, SUBMENU_TIMEOUT};
use crate::base::warning::{Warning, WarningCode};
use crate::page::Page;
use crate::page::menu::{Choice, Menu};
use crate::profile::Layout;

const ATTEMPTS: usize = 3;
const MOST_SUBMENUS: usize = 4;

/// The labels as the page shows them.
#[derive(Default)]
pub struct Chosen {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What the closed picker shows after the choice, and must still show at the click.
    pub picker_label: Option<String>,
}

/// Chooses a model, and a reasoning level by its label or else as the nearest to `level`. With none, the picker is not touched.
pub async fn choose_all(
    page: &Page,
    layout: &Layout,
    model: Option<&str>,
    effort: Option<&str>,
    level: Option<Level>,
) -> Result<(Chosen, Option<Warning>)> {
    let (mut chosen, mut effort, mut unmet) = (Chosen::default(), effort.map(str::to_owned), None);

    if let Some(wanted) = model {
        chosen.model = Some(choose(page, layout, Part::ModelItem, wanted).await?);
    }
    if let Some(level) = level.filter(|_| effort.is_none()) {
        effort = label_for(page, layout, level).await?;
        let message = format!("The page offers no reasoning level like `{level}`, so its own setting applies.");
        unmet = effort.is_none().then(|| WarningCode::EffortIgnored.because(message));
    }
    if let Some(wanted) = &effort {
        chosen.effort = Some(choose(page, layout, Part::EffortItem, wanted).await?);
        if let Some(model) = &chosen.model {
            confirm_model(page, layout, model).await?;
        }
    }
    if model.is_some() || effort.is_some() {
        chosen.picker_label = page.composer_state().await?.picker;
    }
    Ok((chosen, unmet))
}

fn mismatch(rows: Part, wanted: &str, why: &str, offered: &[Choice]) -> Error {
    let kind = if rows == Part::ModelItem { "model" } else { "effort" };
    let labels: Vec<&str> =
        offered.iter().filter(|choice| !choice.locked).map(|choice| choice.label.as_str()).collect();
    let on_offer = if labels.is_empty() { "none".to_owned() } else { labels.join(", ") };
    let observed = offered.iter().find(|choice| choice.current).map(|choice| &choice.label);
    let mut evidence = json!({ "requested": wanted, "observed": observed, "offered": labels });
    let mut message = format!("The {kind} `{wanted}` {why} (on offer: {on_offer}), so nothing was sent");
    if let Some(label) = only_fit(offered, wanted) {
        evidence["suggested"] = label.into();
        message += &format!("; the one label that fits is `{label}`");
    }
    Code::ModelMismatch.because(message).evidence(evidence)
}

/// The one label that holds `wanted` and more. It is never chosen unasked, since "Pro" is also a part of "Pro mini".
fn only_fit<'a>(offered: &'a [Choice], wanted: &str) -> Option<&'a str> {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let fitting: Vec<&Choice> =
        offered.iter().filter(|choice| letters(&choice.label).contains(&letters(wanted))).collect();
    match fitting[..] {
        [only] if !only.locked && !is_label(&only.label, wanted) => Some(&only.label),
        _ => None,
    }
}

async fn open_picker(page: &Page, rows: Part) -> Result<Menu> {
    close_menus(page, rows).await?;
    let before = await_state(page, CONTROL_TIMEOUT, |state| state.picker.is_some()).await?.signals;
    if !page.press(Part::ModelPicker).await? {
        return Err(missing(page, Part::ModelPicker, "The model picker was not found").await);
    }
    let menu = await_menu(page, rows, CONTROL_TIMEOUT, |menu| menu.is_open).await?;
    if menu.is_open {
        Ok(menu)
    } else {
        Err(not_opened(page, Part::ModelItem, "The model picker's menu was not found", &before).await)
    }
}

async fn close_menus(page: &Page, rows: Part) -> Result<()> {
    page.close_menus().await?;
    await_menu(page, rows, SUBMENU_TIMEOUT, |menu| !menu.is_open).await.map(drop)
}

/// Every row of the menu and its submenus. With `wanted`, stops at that row and presses it if it needs pressing.
pub async fn browse(page: &Page, layout: &Layout, rows: Part, wanted: Option<&str>) -> Result<Vec<Choice>> {
    let has_slider = rows == Part::EffortItem && layout.supports(Part::EffortSlider);
    if !layout.supports(Part::ModelPicker) || !(layout.supports(rows) || has_slider) {
        return Ok(Vec::new());
    }
    let mut menu = open_picker(page, rows).await?;
    let top = menu.items.clone();
    let submenus: Vec<(Part, usize)> = match rows {
        Part::EffortItem if layout.supports(Part::EffortMenu) => vec![(Part::EffortMenu, 0)],
        Part::EffortItem if !top.is_empty() || has_slider => Vec::new(),
        _ => (0..menu.submenus.min(MOST_SUBMENUS)).map(|index| (Part::ModelSubmenu, index)).collect(),
    };
    let mut choices = match menu.slider.clone().filter(|_| has_slider) {
        Some(start) => slider::slide(page, start, wanted).await?,
        None => Vec::new(),
    };
    let mut submenus = submenus.into_iter();
    loop {
        let new: Vec<Choice> =
            menu.items.iter().filter(|item| !choices.iter().any(|known| known.label == item.label)).cloned().collect();
        choices.extend(new);
        if let Some(index) = menu
            .items
            .iter()
            .position(|item| wanted.is_some_and(|wanted| is_label(&item.label, wanted)) && !item.locked)
        {
            if !menu.items[index].current {
                page.press_menu_item(rows, index).await?;
            }
            break;
        }
        let Some((part, index)) = submenus.next() else { break };
        if menu.items != top {
            open_picker(page, rows).await?;
        }
        page.press_menu_item(part, index).await?;
        menu = await_menu(page, rows, SUBMENU_TIMEOUT, |menu| menu.items != top).await?;
    }
    close_menus(page, rows).await?;
    Ok(choices)
}

/// Choosing a reasoning level can change the model.
async fn confirm_model(page: &Page, layout: &Layout, label: &str) -> Result<()> {
    let offered = browse(page, layout, Part::ModelItem, None).await?;
    let holds = offered.iter().any(|choice| choice.current && choice.label == label);
    if holds { Ok(()) } else { Err(mismatch(Part::ModelItem, label, "did not stay chosen", &offered)) }
}

/// Returns the label as the page shows it, once a fresh look at the menu finds it chosen.
async fn choose(page: &Page, layout: &Layout, rows: Part, wanted: &str) -> Result<String> {
    let mut offered = Vec::new();
    for _ in 0..ATTEMPTS {
        offered = browse(page, layout, rows, Some(wanted)).await?;
        check_page(page).await?;
        let named = || offered.iter().filter(|choice| is_label(&choice.label, wanted));
        match named().find(|choice| !choice.locked) {
            Some(choice) if choice.current => return Ok(choice.label.clone()),
            Some(_) => sleep(PICKER_RESET_DELAY).await,
            None if named().next().is_some() => {
                return Err(mismatch(rows, wanted, "is locked for this account", &offered));
            }
            None if offered.is_empty() => {
                return Err(mismatch(rows, wanted, "cannot be chosen: this page offers no such choice", &offered));
            }
            None => return Err(mismatch(rows, wanted, "is not in the picker", &offered)),
        }
    }
    Err(mismatch(rows, wanted, "did not stay chosen", &offered))
}

/// The label of the nearest level on offer.
async fn label_for(page: &Page, layout: &Layout, level: Level) -> Result<Option<String>> {
    if page.composer_state().await?.picker.is_none() {
        return Ok(None);
    }
    Ok(effort::nearest(browse(page, layout, Part::EffortItem, Some(&level.to_string())).await?, level))
}
