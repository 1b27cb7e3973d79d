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
        let message = match progress {
            // The person has to act, so this is said even where there is no terminal.
            Progress::AwaitingApproval => {
                return self.note("Waiting for Chrome: approve the connection in its window if it asks.\n");
            }
            Progress::SendingTestTurns { at_most } => {
                return self
                    .note(&format!("Sending up to {at_most} short test prompts, which stay in the site's history.\n"));
            }
            Progress::Queued => "waiting in line".into(),
            Progress::Loading => "loading".into(),
            Progress::Blocked { advice } => advice.into(),
            Progress::Typing => "typing".into(),
            Progress::Uploading => "uploading".into(),
            Progress::Pacing => "keeping the pace".into(),
            Progress::Sending { session_id } => format!("sending as session {session_id}"),
            Progress::Thinking => "thinking".into(),
            Progress::Writing { chars } => format!("writing, {chars} characters"),
        };
        if std::io::stderr().is_terminal() {
            self.0.get_or_insert_with(start).set_message(message);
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
