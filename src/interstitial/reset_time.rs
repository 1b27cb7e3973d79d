//! Reads the time at which a limit ends from the site's own words, in English.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use regex::Regex;

const LEAD: &str = r"(?i-u)\b(?:again|back|retry|resets?|renews?|resumes?|available|wait|until)\b[a-z ]{0,16}?";
const CLOCK: &str = r"(?:(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (?<day>\d{1,2})\b[a-z, ]{1,5}?)?(?<hour>\d{1,2})(?::(?<minute>\d\d) ?(?<half>[ap]\.?m)?| ?(?<half_alone>[ap]\.?m))";
const SPAN: &str = r"(?:(?<days>\d{1,3}) ?d(?:ays?)?\b[and, ]*)?(?:(?<hours>\d{1,3}) ?h(?:(?:ou)?rs?)?\b[and, ]*)?(?:(?<minutes>\d{1,4}) ?m(?:in(?:ute)?s?)?\b[and, ]*)?(?:(?<seconds>\d{1,5}) ?s(?:ec(?:ond)?s?)?\b)?";
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A time of day is the next such time in the browser's time zone.
pub fn named_in(text: &str, now: Timestamp, minutes_from_utc: i32) -> Option<Timestamp> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [format!("{LEAD} {CLOCK}"), format!("{} {SPAN}", LEAD.trim_end_matches('?'))]
            .map(|pattern| Regex::new(&pattern).expect("it is valid"))
    });
    // Browsers put a narrow space before "PM".
    let text = text.replace(char::is_whitespace, " ");
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let number = |found: &regex::Captures, name: &str| found.name(name)?.as_str().parse::<i64>().ok();
    let Some(clock) = PATTERNS[0].captures(&text) else {
        let units = [("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)];
        let seconds = |span: regex::Captures| {
            units.iter().filter_map(|(name, unit)| Some(number(&span, name)? * unit)).sum::<i64>()
        };
        let seconds = PATTERNS[1].captures_iter(&text).map(seconds).find(|&seconds| seconds > 0)?;
        return now.checked_add(Duration::from_secs(seconds.unsigned_abs())).ok();
    };
    let half = clock.name("half").or(clock.name("half_alone")).map(|half| half.as_str().starts_with(['p', 'P']));
    let hour = number(&clock, "hour").map(|hour| half.map_or(hour, |is_pm| hour % 12 + 12 * i64::from(is_pm)))?;
    let time = Time::new(hour as i8, number(&clock, "minute").unwrap_or(0) as i8, 0, 0).ok()?;
    let zone = Offset::from_seconds(minutes_from_utc * 60).ok()?;
    let today = zone.to_datetime(now).date();
    let month =
        clock.name("month").and_then(|name| MONTHS.iter().position(|its| its.eq_ignore_ascii_case(name.as_str())));
    let (day, step) = match month.zip(number(&clock, "day")) {
        Some((month, day)) => (Date::new(today.year(), month as i8 + 1, day as i8).ok()?, 1.year()),
        None => (today, 1.day()),
    };
    let days = [Some(day), day.checked_add(step).ok()].into_iter().flatten();
    days.filter_map(|day| zone.to_timestamp(day.to_datetime(time)).ok()).find(|&at| at + Duration::from_secs(60) > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_the_next_one_in_the_browsers_zone() {
        let now: Timestamp = "2026-07-20T12:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("Try again after 3:40\u{202f}PM.", Some("2026-07-20T13:40:00Z")),
            ("You are out of free messages until 8:30 AM", Some("2026-07-21T06:30:00Z")),
            ("Your limit resets at 17:05", Some("2026-07-20T15:05:00Z")),
            ("Limit reached · resets 5pm", Some("2026-07-20T15:00:00Z")),
            ("until your limit resets on Jul 25 at 2:18 PM", Some("2026-07-25T12:18:00Z")),
            ("Please try again in 2 hours and 5 minutes", Some("2026-07-20T14:05:00Z")),
            ("Wait 30s", Some("2026-07-20T12:00:30Z")),
            ("Try again later, error 1076", None),
            ("Sent at 3:40 PM", None),
            ("Try again after 27:80", None),
        ] {
            assert_eq!(named_in(text, now, 120).map(|at| at.to_string()).as_deref(), expected, "{text}");
        }
    }
}
