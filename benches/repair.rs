//! How often `doctor`'s first candidate is right, wrong or withheld. `cargo bench --bench repair`.
//! With `-- tuning`, the held-out pages are left out.

#[path = "../tests/support/mod.rs"]
mod support;

use support::World;
use support::appearance;
use support::drift::{self, Subject, Tally};

/// Turns an older profile out of today's, by leaving out what only the newer pages have.
const OLDER_PROFILES: [(&str, &str); 3] = [
    ("chatgpt/shell", "format = 1\ndisable = ['shell']"),
    (
        "gemini/2026-",
        r#"format = 1
        disable = ['.send-button.submit button', '.send-button.stop button', '[data-test-id="bard-mode-menu-button"]',
                   'simplified-input-menu button[aria-haspopup="menu"]']"#,
    ),
    ("grok/2026-", "format = 1\ndisable = ['earlier']"),
];

fn row(name: &str, Tally { right, wrong, abstained, unbroken, misses }: &Tally) {
    let share =
        |count: &usize| format!("{count} ({:.0}%)", 100.0 * *count as f64 / (right + wrong + abstained).max(1) as f64);
    println!("| {name} | {} | {} | {} | {unbroken} |", share(right), share(wrong), share(abstained));
    // The misses on held-out pages stay unseen, so that nobody tunes to them.
    if !name.starts_with("Held out") {
        misses.iter().for_each(|miss| eprintln!("  {miss}"));
    }
}

fn main() {
    let world = World::new();
    let mut subjects = Subject::simulated();
    if std::env::var_os("WEB_AI_CAPTURES").is_some() {
        subjects.extend(drift::real_pages().into_iter().map(Subject::Real));
    }
    println!("| Pages and change | Right | Wrong | Abstained | Still matched |\n|---|---|---|---|---|");
    for (prefix, profile) in OLDER_PROFILES {
        let mut tally = Tally::default();
        for subject in subjects.iter().filter(|subject| subject.name().starts_with(prefix)) {
            drift::measure(&world, subject, "none", Some(profile), &mut tally);
        }
        row(&format!("Real drift, {prefix}*"), &tally);
    }
    if std::env::var_os("WEB_AI_CAPTURES").is_some() {
        let unknown = [("other sites", appearance::other_sites()), ("the vendors", appearance::vendors_pages(&world))];
        for ((name, pages), change) in unknown.iter().flat_map(|pages| [(pages, "none"), (pages, "renamed")]) {
            let mut tally = Tally::default();
            for page in pages {
                appearance::measure(&world, page, change, &mut tally);
            }
            row(&format!("No profile, {name}, {change}"), &tally);
        }
    }
    let is_tuning = std::env::args().any(|argument| argument == "tuning");
    for &(name, is_held_out) in &[("Tuning", false), ("Held out", true)][..if is_tuning { 1 } else { 2 }] {
        for change in ["renamed", "translated", "unlabelled", "removed"] {
            let mut tally = Tally::default();
            for (_, subject) in subjects.iter().enumerate().filter(|(index, _)| (index % 3 == 2) == is_held_out) {
                drift::measure(&world, subject, change, None, &mut tally);
            }
            row(&format!("{name}, {change}"), &tally);
        }
    }
}
