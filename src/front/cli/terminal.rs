//! Connects the person's terminal to a request: signals go in, and progress and the result come out.

use tokio::sync::mpsc::UnboundedReceiver;

use super::interrupts::Interrupts;
use super::output::{Exit, Format, Outcome, Printed};
use super::spinner::Spinner;
use crate::base::caller::{Caller, Progress};

pub struct Terminal<'a> {
    caller: &'a Caller,
    interrupts: Interrupts,
    progress: UnboundedReceiver<Progress>,
}

impl<'a> Terminal<'a> {
    pub fn new(caller: &'a Caller, progress: UnboundedReceiver<Progress>) -> std::io::Result<Self> {
        Ok(Self { caller, interrupts: Interrupts::listen()?, progress })
    }

    /// Runs `work` to its end, showing its progress and passing signals on to it.
    pub async fn supervise<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (mut work, mut spinner) = (Box::pin(work), Spinner::default());
        loop {
            tokio::select! {
                biased;
                interrupt = self.interrupts.next() => self.caller.interrupt(interrupt),
                Some(progress) = self.progress.recv() => spinner.show(progress),
                result = &mut work => return result,
            }
        }
    }

    /// Prints on another thread, so that a signal still ends a command whose reader has stopped reading.
    pub async fn print(&mut self, outcome: Outcome, format: Format) -> Printed {
        tokio::select! {
            biased;
            printed = tokio::task::spawn_blocking(move || outcome.print(format)) => printed.expect("printing does not panic"),
            interrupt = self.interrupts.next() => {
                Printed { exit: Exit::Failure(interrupt.code().class()).exit_status().into(), receipts: Vec::new() }
            }
        }
    }
}
