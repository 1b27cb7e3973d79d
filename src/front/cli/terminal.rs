//! Connects the person's terminal to a request: signals go in, and progress and the result come out.

use std::process::ExitCode;

use tokio::sync::mpsc::UnboundedReceiver;

use super::Invocation;
use super::interrupts::Interrupts;
use super::output::{Exit, Format, Outcome, Printed};
use super::spinner::{Narrator, Spinner};
use crate::base::caller::Progress;

pub struct Terminal<'a> {
    invocation: &'a Invocation,
    interrupts: Interrupts,
    progress: UnboundedReceiver<Progress>,
}

impl<'a> Terminal<'a> {
    pub fn new(invocation: &'a Invocation, progress: UnboundedReceiver<Progress>) -> std::io::Result<Self> {
        Ok(Self { invocation, interrupts: Interrupts::listen()?, progress })
    }

    /// Runs `work` to its end, showing its progress and passing signals on to it.
    pub async fn supervise<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (mut work, mut narrator, mut spinner) = (Box::pin(work), Narrator::default(), Spinner::default());
        loop {
            tokio::select! {
                biased;
                interrupt = self.interrupts.next() => self.invocation.caller.interrupt(interrupt),
                Some(progress) = self.progress.recv() => narrator.word(progress).into_iter().for_each(|shown| spinner.show(shown)),
                result = &mut work => return result,
            }
        }
    }

    /// Prints a result, and stores that its reader has it.
    pub async fn conclude(&mut self, mut outcome: Outcome, format: Format) -> ExitCode {
        let invocation = self.invocation;
        for text in outcome.texts_for_person().into_iter().filter(|_| format == Format::Text) {
            *text = invocation.with_short_ids(text).await;
        }
        let Printed { exit, receipts } = self.print(outcome, format).await;
        self.supervise(invocation.confirm_delivery(receipts)).await;
        exit
    }

    /// Prints on another thread, so that a signal still ends a command whose reader has stopped reading.
    async fn print(&mut self, outcome: Outcome, format: Format) -> Printed {
        tokio::select! {
            biased;
            printed = tokio::task::spawn_blocking(move || outcome.print(format)) => printed.expect("printing does not panic"),
            interrupt = self.interrupts.next() => {
                Printed { exit: Exit::Failure(interrupt.code().class()).exit_status().into(), receipts: Vec::new() }
            }
        }
    }
}
