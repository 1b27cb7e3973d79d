//! A slider for the reasoning level. It shows one level at a time, so it is walked through.

use super::menu::{await_menu, is_label};
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::timing::SLIDER_STEP_TIMEOUT;
use crate::page::Page;
use crate::page::menu::{Choice, Position, SliderKey};

const MOST_STEPS: usize = 12;

impl Position {
    fn label(&self) -> String {
        let named = self.status.as_deref().map(|status| {
            let name = status.split_once([',', '，', '、', '،']).filter(|(_, place)| place.contains(char::is_numeric));
            name.map_or(status, |(name, _)| name).trim_end_matches(['.', '。']).trim().to_owned()
        });
        self.text.clone().or(named).or(self.value.clone()).unwrap_or_default()
    }
}

/// A status may put the model's name before each level's. The lowest two levels show which words those are.
fn without_model(labels: Vec<String>) -> Vec<String> {
    let [first, second, ..] = labels.as_slice() else { return labels };
    let shared =
        first.split_inclusive(' ').zip(second.split_inclusive(' ')).take_while(|(a, b)| a == b && a.ends_with(' '));
    let model: String = shared.map(|(word, _)| word).collect();
    labels.iter().map(|label| label.strip_prefix(&model).unwrap_or(label).to_owned()).collect()
}

/// Gives every level, and leaves the slider at `wanted` or where it was.
pub(super) async fn slide(page: &Page, start: Position, wanted: Option<&str>) -> Result<Vec<Choice>> {
    if wanted.is_some_and(|wanted| is_label(&start.label(), wanted)) {
        return Ok(vec![Choice { label: start.label(), current: true, locked: false }]);
    }
    let lowest = walk(page, start.clone(), SliderKey::ArrowLeft, MOST_STEPS).await?.pop().unwrap_or(start.clone());
    let positions = walk(page, lowest, SliderKey::ArrowRight, MOST_STEPS).await?;
    let labels = without_model(positions.iter().map(Position::label).collect());
    let started_at = positions.iter().position(|position| position.label() == start.label());
    let goal = wanted.and_then(|wanted| labels.iter().position(|label| is_label(label, wanted))).or(started_at);
    if let (Some(goal), Some(highest)) = (goal, positions.last()) {
        walk(page, highest.clone(), SliderKey::ArrowLeft, positions.len() - 1 - goal).await?;
    }
    let choice = |(index, label)| Choice { label, current: Some(index) == started_at, locked: false };
    Ok(labels.into_iter().enumerate().map(choice).collect())
}

/// Presses `key` until the slider stays put or has moved `steps` times. The positions begin with `from`.
async fn walk(page: &Page, from: Position, key: SliderKey, steps: usize) -> Result<Vec<Position>> {
    let mut positions = vec![from];
    for step in 0..steps {
        page.step_slider(key).await?;
        let before = positions[step].label();
        let has_moved = |position: &Position| position.label() != before;
        let menu =
            await_menu(page, Part::EffortItem, SLIDER_STEP_TIMEOUT, |menu| menu.slider.as_ref().is_some_and(has_moved));
        let Some(position) = menu.await?.slider.filter(has_moved) else { break };
        positions.push(position);
    }
    Ok(positions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_named_by_its_status_without_place_or_model() {
        let label =
            |status: &str| Position { value: Some("2".into()), text: None, status: Some(status.into()) }.label();
        let statuses =
            ["5.6 Sol Instant, 1 of 4.", "5.6 Sol High, 2 of 4.", "5.6 Sol Extra High, 3 of 4.", "6 Pro, 4 of 4."];
        assert_eq!(without_model(statuses.map(label).into()), ["Instant", "High", "Extra High", "6 Pro"]);
        assert_eq!(label("高，第 3 项，共 5 项。"), "高");
    }
}
