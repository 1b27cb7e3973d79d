//! Renders progress for a person at a terminal, with the end of the answer as it is written.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use console::{Term, measure_text_width};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::{Deserialize, Serialize};

use super::output::write_stderr;
use super::spinner_screen::Screen;
use crate::base::caller::Progress;
use crate::base::escape::for_terminal;

const MOST_ROWS: usize = 16;
const DRAWS_PER_SECOND: u8 = 20;
const TICK: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub enum Shown {
    /// The person has to know, so it is said even where there is no terminal.
    Notice(String),
    /// A line that stays, on a terminal.
    Aside(String),
    /// The next one replaces it.
    Status { status: String, answer: String },
}

/// Puts progress into words.
#[derive(Default)]
pub struct Narrator {
    /// What each of several vendors is doing.
    vendors: BTreeMap<String, Progress>,
    /// Several vendors wait for one approval, and it is asked for once.
    has_asked: bool,
}

impl Narrator {
    pub fn word(&mut self, progress: Progress) -> Option<Shown> {
        Some(match progress {
            Progress::AwaitingInput => Shown::Notice(format!("{progress} --prompt TEXT does not read it.\n")),
            Progress::AwaitingApproval if std::mem::replace(&mut self.has_asked, true) => return None,
            Progress::AwaitingApproval | Progress::AwaitingSwitch { .. } | Progress::SendingTestTurns { .. } => {
                Shown::Notice(format!("{progress}\n"))
            }
            Progress::Continuing { chat } => Shown::Aside(format!("Continuing {chat}\n")),
            Progress::OfVendor(_, its) if matches!(*its, Progress::AwaitingApproval | Progress::Continuing { .. }) => {
                return self.word(*its);
            }
            Progress::OfVendor(vendor, progress) => {
                self.vendors.insert(vendor, *progress);
                let each = self.vendors.iter().map(|(vendor, progress)| format!("{vendor}: {progress}"));
                Shown::Status { status: each.collect::<Vec<_>>().join(" | "), answer: String::new() }
            }
            Progress::Writing { ref newest_text, .. } => {
                Shown::Status { status: progress.to_string(), answer: newest_text.clone() }
            }
            _ => Shown::Status { status: progress.to_string(), answer: String::new() },
        })
    }
}

/// It appears with the first event, and is cleared when it is dropped.
#[derive(Default)]
pub struct Spinner {
    bar: Option<ProgressBar>,
}

impl Spinner {
    pub fn show(&mut self, shown: Shown) {
        match shown {
            Shown::Notice(text) => self.note(&text),
            _ if !std::io::stderr().is_terminal() => {}
            Shown::Aside(text) => self.note(&text),
            Shown::Status { status, answer } => {
                let (rows, columns) = Term::stderr().size();
                let bar = self.bar.get_or_insert_with(start);
                // A row that has scrolled off the screen could not be cleared.
                bar.set_prefix(last_rows(&answer, MOST_ROWS.min(usize::from(rows / 2)), columns.into()));
                bar.set_message(for_terminal(&status));
            }
        }
    }

    fn note(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| write_stderr(text)),
            None => write_stderr(text),
        }
    }
}

/// The end of a text, broken into rows that fit the screen. Each ends with a line break.
fn last_rows(text: &str, most: usize, columns: usize) -> String {
    let mut rows: Vec<String> = Vec::new();
    for line in for_terminal(text).replace('\t', "    ").lines() {
        let mut row = String::new();
        for letter in line.chars() {
            row.push(letter);
            // The next letter may be two columns wide, and a full row makes some terminals wrap.
            if measure_text_width(&row) + 2 >= columns {
                rows.push(std::mem::take(&mut row));
            }
        }
        rows.push(row);
    }
    rows[rows.len().saturating_sub(most)..].iter().map(|row| format!("{row}\n")).collect()
}

fn start() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix}{spinner} {elapsed} {msg}").expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    // indicatif hides it on a terminal that cannot move its cursor.
    if !bar.is_hidden() {
        bar.set_draw_target(ProgressDrawTarget::term_like_with_hz(
            Box::new(Screen(Term::buffered_stderr())),
            DRAWS_PER_SECOND,
        ));
    }
    bar.enable_steady_tick(TICK);
    bar
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_an_answer_fits_the_screen_and_cannot_drive_it() {
        assert_eq!(last_rows("gone\nabcdefgh\n日本語です\x1b[2J", 4, 8), "gh\n日本語\nです\u{fffd}[\n2J\n");
    }
}
