//! Renders progress for a person at a terminal.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use console::{Term, measure_text_width};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::write_stderr;
use crate::base::caller::Progress;
use crate::base::escape::for_terminal;

const SPINNER_COLUMNS: usize = 8;
const TICK: Duration = Duration::from_millis(100);

/// It appears with the first event, and is cleared when it is dropped.
#[derive(Default)]
pub struct Spinner {
    bar: Option<ProgressBar>,
    /// What each of several vendors is doing.
    vendors: BTreeMap<String, Progress>,
    /// Several vendors wait for one approval, and it is asked for once.
    has_asked: bool,
}

impl Spinner {
    pub fn show(&mut self, progress: Progress) {
        let message = match progress {
            // The person has to know, so these are said even where there is no terminal.
            Progress::AwaitingInput => return self.note(&format!("{progress} --prompt TEXT does not read it.\n")),
            Progress::AwaitingApproval if std::mem::replace(&mut self.has_asked, true) => return,
            Progress::AwaitingApproval | Progress::AwaitingSwitch { .. } | Progress::SendingTestTurns { .. } => {
                return self.note(&format!("{progress}\n"));
            }
            Progress::OfVendor(_, progress) if *progress == Progress::AwaitingApproval => return self.show(*progress),
            _ if !std::io::stderr().is_terminal() => return,
            Progress::Continuing { chat } => return self.note(&format!("Continuing {chat}\n")),
            Progress::OfVendor(_, progress) if matches!(*progress, Progress::Continuing { .. }) => {
                return self.show(*progress);
            }
            Progress::OfVendor(vendor, progress) => {
                self.vendors.insert(vendor, *progress);
                let each = self.vendors.iter().map(|(vendor, progress)| format!("{vendor}: {progress}"));
                each.collect::<Vec<_>>().join(" | ")
            }
            Progress::Writing { newest_line, .. } if !newest_line.is_empty() => end_of(&newest_line),
            _ => progress.to_string(),
        };
        self.bar.get_or_insert_with(start).set_message(message);
    }

    fn note(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| write_stderr(text)),
            None => write_stderr(text),
        }
    }
}

/// As much of a line's end as fits beside the spinner, since that is where it grows.
fn end_of(line: &str) -> String {
    let line = for_terminal(line).replace(['\t', '\n'], " ");
    let room = usize::from(Term::stderr().size().1).saturating_sub(SPINNER_COLUMNS);
    let fitting = line.char_indices().map(|(start, _)| &line[start..]).find(|end| measure_text_width(end) <= room);
    fitting.unwrap_or_default().to_owned()
}

fn start() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(TICK);
    bar
}
