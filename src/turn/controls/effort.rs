//! Finds a site's own reasoning level for one that an API names.

use crate::page::menu::Choice;

/// The levels of OpenAI's and Anthropic's APIs in ascending order, and what the sites call them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Level {
    #[strum(to_string = "none", serialize = "instant", serialize = "off")]
    None,
    #[strum(to_string = "minimal", serialize = "light")]
    Minimal,
    Low,
    #[strum(to_string = "medium", serialize = "standard")]
    Medium,
    #[strum(to_string = "high", serialize = "extended")]
    High,
    #[strum(to_string = "xhigh", serialize = "extra high", serialize = "heavy")]
    ExtraHigh,
    Max,
}

/// A row's place says nothing, since the last may be another model with a small quota.
pub fn nearest(offered: Vec<Choice>, level: Level) -> Option<String> {
    let distance = |choice: &Choice| Some((choice.label.parse::<Level>().ok()? as u8).abs_diff(level as u8));
    let known = offered
        .into_iter()
        .filter(|choice| !choice.locked)
        .filter_map(|choice| Some((distance(&choice)?, choice.label)));
    known.min_by_key(|(distance, _)| *distance).map(|(_, label)| label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_level_that_is_known_by_name_is_chosen() {
        let among = |labels: &[&str], level| {
            let choice = |label: &&str| Choice { label: label.to_string(), current: false, locked: false };
            nearest(labels.iter().map(choice).collect(), level)
        };
        let slider = ["Instant", "High", "Extra High", "6 Pro"];
        assert_eq!(among(&slider, Level::Max).unwrap(), "Extra High");
        assert_eq!(among(&slider, Level::Minimal).unwrap(), "Instant");
        assert_eq!(among(&slider, Level::Medium).unwrap(), "High");
        assert_eq!(among(&["低", "高"], Level::High), None);
    }
}
