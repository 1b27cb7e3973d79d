//! Renders progress for a person at a terminal.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::write_stderr;
use crate::caller::Progress;

const TICK: Duration = Duration::from_millis(100);

/// It appears with the first event, and is cleared when it is dropped.
#[derive(Default)]
pub struct Spinner(Option<ProgressBar>);

impl Spinner {
    pub fn show(&mut self, progress: Progress) {
        match progress {
            // The person has to know, so these are said even where there is no terminal.
            Progress::AwaitingApproval | Progress::SendingTestTurns { .. } => self.note(&format!("{progress}\n")),
            _ if std::io::stderr().is_terminal() => self.0.get_or_insert_with(start).set_message(progress.to_string()),
            _ => {}
        }
    }

    fn note(&self, text: &str) {
        match &self.0 {
            Some(bar) => bar.suspend(|| write_stderr(text)),
            None => write_stderr(text),
        }
    }
}

fn start() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}").expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(TICK);
    bar
}
