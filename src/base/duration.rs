//! Durations as people write them: `90`, `500ms`, `90s`, `10m`, `2h`, `30d`.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

/// Long enough for any use, and short enough to add to any clock.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

pub fn parse(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let invalid = || "expected a duration such as 90, 500ms, 90s, 10m, 2h or 30d".to_owned();
    let unit_ms = match unit {
        "ms" => 1.0,
        "" | "s" => 1e3,
        "m" => 6e4,
        "h" => 3.6e6,
        "d" => 8.64e7,
        _ => return Err(invalid()),
    };
    let millis = number.parse::<f64>().map_err(|_| invalid())? * unit_ms;
    if millis > LONGEST.as_millis() as f64 {
        return Err("a duration may be 100 years at most".into());
    }
    Ok(Duration::from_millis(millis.round() as u64))
}

/// A duration in a profile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Written(pub Duration);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse(&String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_every_unit_and_refuses_the_rest() {
        for (text, ms) in [("90", 90_000), ("500ms", 500), ("1.5s", 1500), ("10m", 600_000), ("30d", 2_592_000_000)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(ms)));
        }
        for text in ["", "soon", "-1", "1e3", "5 s", "1.2.3", "s", "99999999999d"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_gives_an_error_or_a_bounded_duration(text in "[0-9.]{0,30}(ms|s|m|h|d|\\PC{0,2})") {
            prop_assert!(parse(&text).ok().is_none_or(|duration| duration <= LONGEST));
        }
    }
}
