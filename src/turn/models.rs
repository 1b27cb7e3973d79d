//! The model picker: listing its labels, and choosing one by its exact label.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::slider::Position;
use super::{CHECK_INTERVAL, CONTROL_TIMEOUT, Driver};
use crate::error::{Code, Error, Result};
use crate::part::Part;

const ATTEMPTS: usize = 3;
const MOST_SUBMENUS: usize = 4;
const SUBMENU_TIMEOUT: Duration = Duration::from_millis(800);
/// Pickers put their old choice back a moment after the page loads its settings.
const RESET_TIMEOUT: Duration = Duration::from_millis(400);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(rename(deserialize = "checked"))]
    #[schemars(rename = "current")]
    pub current: bool,
    /// Shown, but not open to this account.
    pub locked: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Menu {
    items: Vec<Choice>,
    submenus: usize,
    is_open: bool,
    pub slider: Option<Position>,
}

pub(super) fn is_label(label: &str, wanted: &str) -> bool {
    label.to_lowercase().split_whitespace().eq(wanted.to_lowercase().split_whitespace())
}

fn mismatch(rows: Part, wanted: &str, why: &str, offered: &[Choice]) -> Error {
    let kind = if rows == Part::ModelItem { "model" } else { "effort" };
    let labels: Vec<&str> =
        offered.iter().filter(|choice| !choice.locked).map(|choice| choice.label.as_str()).collect();
    let on_offer = if labels.is_empty() { "none".to_owned() } else { labels.join(", ") };
    let observed = offered.iter().find(|choice| choice.current).map(|choice| &choice.label);
    Code::ModelMismatch
        .because(format!("The {kind} `{wanted}` {why} (on offer: {on_offer}), so nothing was sent"))
        .evidence(json!({ "requested": wanted, "observed": observed, "offered": labels }))
}

impl Driver {
    pub(super) async fn await_menu(
        &mut self,
        rows: Part,
        patience: Duration,
        is_ready: impl Fn(&Menu) -> bool,
    ) -> Result<Menu> {
        let (started, mut earlier) = (Instant::now(), None);
        loop {
            let menu: Menu = self.read("menuState", rows).await?;
            // Rows may mount one by one.
            if (is_ready(&menu) && earlier.as_ref() == Some(&menu)) || started.elapsed() > patience {
                return Ok(menu);
            }
            earlier = Some(menu);
            sleep(CHECK_INTERVAL).await;
        }
    }

    async fn open_picker(&mut self, rows: Part) -> Result<Menu> {
        self.close_menus(rows).await?;
        let before = self.await_state(CONTROL_TIMEOUT, |state| state.picker.is_some()).await?.signals;
        if !self.act::<bool>("pressPart", Part::ModelPicker).await? {
            return Err(self.missing(Part::ModelPicker, "The model picker was not found").await);
        }
        let menu = self.await_menu(rows, CONTROL_TIMEOUT, |menu| menu.is_open).await?;
        if menu.is_open {
            Ok(menu)
        } else {
            Err(self.not_opened(Part::ModelItem, "The model picker's menu was not found", &before).await)
        }
    }

    async fn close_menus(&mut self, rows: Part) -> Result<()> {
        self.act::<()>("closeMenus", ()).await?;
        self.await_menu(rows, SUBMENU_TIMEOUT, |menu| !menu.is_open).await.map(drop)
    }

    /// Every row of the menu and its submenus. With `wanted`, stops at that row and presses it if it needs pressing.
    pub async fn browse(&mut self, layout: usize, rows: Part, wanted: Option<&str>) -> Result<Vec<Choice>> {
        let layout = self.page()?.layout(layout).clone();
        let has_slider = rows == Part::EffortItem && layout.supports(Part::EffortSlider);
        if !layout.supports(Part::ModelPicker) || !(layout.supports(rows) || has_slider) {
            return Ok(Vec::new());
        }
        let mut menu = self.open_picker(rows).await?;
        let top = menu.items.clone();
        let doors: Vec<(Part, usize)> = match rows {
            Part::EffortItem if layout.supports(Part::EffortMenu) => vec![(Part::EffortMenu, 0)],
            Part::EffortItem if !top.is_empty() || has_slider => Vec::new(),
            _ => (0..menu.submenus.min(MOST_SUBMENUS)).map(|index| (Part::ModelSubmenu, index)).collect(),
        };
        let mut choices = match menu.slider.clone().filter(|_| has_slider) {
            Some(start) => self.slide(start, wanted).await?,
            None => Vec::new(),
        };
        let mut doors = doors.into_iter();
        loop {
            let new: Vec<Choice> = menu
                .items
                .iter()
                .filter(|item| !choices.iter().any(|known| known.label == item.label))
                .cloned()
                .collect();
            choices.extend(new);
            if let Some(index) = menu
                .items
                .iter()
                .position(|item| wanted.is_some_and(|wanted| is_label(&item.label, wanted)) && !item.locked)
            {
                if !menu.items[index].current {
                    self.act::<()>("pressItem", json!({ "part": rows, "index": index })).await?;
                }
                break;
            }
            let Some((part, index)) = doors.next() else { break };
            if menu.items != top {
                self.open_picker(rows).await?;
            }
            self.act::<()>("pressItem", json!({ "part": part, "index": index })).await?;
            menu = self.await_menu(rows, SUBMENU_TIMEOUT, |menu| menu.items != top).await?;
        }
        self.close_menus(rows).await?;
        Ok(choices)
    }

    /// Choosing a reasoning level can change the model.
    pub(super) async fn confirm_model(&mut self, layout: usize, label: &str) -> Result<()> {
        let offered = self.browse(layout, Part::ModelItem, None).await?;
        let holds = offered.iter().any(|choice| choice.current && choice.label == label);
        if holds { Ok(()) } else { Err(mismatch(Part::ModelItem, label, "did not stay chosen", &offered)) }
    }

    /// Returns the label as the page shows it, once a fresh look at the menu finds it chosen.
    pub(super) async fn choose(&mut self, layout: usize, rows: Part, wanted: &str) -> Result<String> {
        let mut offered = Vec::new();
        for _ in 0..ATTEMPTS {
            offered = self.browse(layout, rows, Some(wanted)).await?;
            if let Some(blocker) = self.blocker(None).await? {
                return Err(blocker);
            }
            let named = || offered.iter().filter(|choice| is_label(&choice.label, wanted));
            match named().find(|choice| !choice.locked) {
                Some(choice) if choice.current => return Ok(choice.label.clone()),
                Some(_) => sleep(RESET_TIMEOUT).await,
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
}
