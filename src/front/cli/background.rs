//! `query --background`. The command starts itself anew as a collector, which sends the prompt and stays for the answer.
//!
//! One process does both, because only the one that clicks hears the answer's stream. Until the prompt is on the page,
//! the collector reports to the command in JSON lines, and the command shows these.

use std::io::{BufRead, BufReader, Write};

use futures_util::future::{join, join_all};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;

use super::asking::{Asking, QueryArgs};
use super::interrupts::Interrupts;
use super::output::Outcome;
use super::results::OnFailure;
use super::spinner::{Narrator, Shown, Spinner};
use super::{Invocation, cannot_start, notify, prompt, results};
use crate::base::caller::Progress;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::escape::json_line;
use crate::base::remedy::Remedy;
use crate::service::process;
use crate::service::turns::{OfVendor, Turn};

const COLLECTOR: &str = "WEB_AI_IS_COLLECTOR";

#[derive(Serialize, Deserialize)]
enum Report {
    Progress(Shown),
    Result(Outcome),
}

pub fn is_collector() -> bool {
    std::env::var_os(COLLECTOR).is_some()
}

/// Starts the collector, and gives what it reports once its prompts are on their pages.
pub async fn start() -> Result<Outcome> {
    let mut interrupts = Interrupts::listen().map_err(cannot_start)?;
    let (mut child, output) = process::spawn_self(COLLECTOR).map_err(cannot_start)?;
    let (sender, mut lines) = unbounded_channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let mut spinner = Spinner::default();
    loop {
        let line = tokio::select! {
            line = lines.recv() => line,
            interrupt = interrupts.next() => {
                process::interrupt(&mut child, interrupt).map_err(cannot_start)?;
                continue;
            }
        };
        match line.map(|line| serde_json::from_str(&line)) {
            Some(Ok(Report::Progress(shown))) => spinner.show(shown),
            Some(Ok(Report::Result(outcome))) => return Ok(outcome),
            Some(Err(_)) | None => {
                let message = "The background process has ended, and the prompt may have gone out";
                let mut error = Code::Uncertain.because(message).remedy(Remedy::Repeat).hint("rerun");
                error.sent = Some(Sent::Unknown);
                return Err(error);
            }
        }
    }
}

/// False if the command has gone.
fn report(report: &Report) -> bool {
    let mut stdout = std::io::stdout();
    stdout.write_all(json_line(report).as_bytes()).and_then(|()| stdout.flush()).is_ok()
}

/// The collector's whole work. It delivers no answer, so `poll` and the same request still find it.
pub async fn collect(
    args: QueryArgs,
    invocation: &Invocation,
    mut progress: UnboundedReceiver<Progress>,
) -> Result<()> {
    let mut interrupts = Interrupts::listen().map_err(cannot_start)?;
    process::leave_terminal();
    let (has_reported, mut reported) = oneshot::channel();
    let mut work = Box::pin(async {
        let notifies = args.notify;
        let turns = async {
            let asking = Asking::of(args, invocation).map_err(Error::before_sending)?;
            Ok((asking.turns(invocation).await?, asking.request.input))
        };
        let (turns, input) = match turns.await {
            Ok(prepared) => prepared,
            Err(error) => {
                report(&Report::Result(invocation.failure(&error)));
                return;
            }
        };
        let (senders, on_page): (Vec<_>, Vec<_>) = turns.iter().map(|_| oneshot::channel()).unzip();
        let take = async |(turn, sender): (Turn, _)| {
            let ended = turn.take_and_tell(sender).await;
            if notifies {
                notify::ended(&ended.reply, invocation).await;
            }
        };
        let tell = async {
            let each = join_all(on_page).await.into_iter().flatten().collect();
            if notifies {
                notify::check(invocation).await;
            }
            invocation.caller.warn_all(prompt::unclaimed_stdin(&input));
            hand_over(each, invocation).await;
            has_reported.send(()).ok();
        };
        join(join_all(turns.into_iter().zip(senders).map(take)), tell).await;
    });
    let mut narrator = Narrator::default();
    let mut is_awaited = true;
    loop {
        tokio::select! {
            biased;
            interrupt = interrupts.next() => invocation.caller.interrupt(interrupt),
            _ = &mut reported, if is_awaited => is_awaited = false,
            Some(progress) = progress.recv() => {
                if let Some(shown) = narrator.word(progress).filter(|_| is_awaited) {
                    report(&Report::Progress(shown));
                }
            }
            () = &mut work => return Ok(()),
        }
    }
}

async fn hand_over(mut each: Vec<OfVendor>, invocation: &Invocation) {
    let mut ids = String::new();
    for reply in each.iter_mut().flat_map(|of| &mut of.reply) {
        (reply.receipt, reply.session.answer_text) = (None, None);
        ids += &format!("{}\n", reply.session.session_id);
    }
    let footer = match ids.lines().collect::<Vec<_>>()[..] {
        [] => String::new(),
        [id] => format!("It goes on in the background; get the answer with `web-ai poll --session {id}`.\n"),
        _ => "They go on in the background; get the answers with `web-ai poll --all`.\n".to_owned(),
    };
    let mut outcome = results::of_turns(each, OnFailure::KeepAnswers, invocation)
        .with_text(ids)
        .naming_sessions()
        .with_footer(footer);
    let receipts = outcome.take_receipts();
    if report(&Report::Result(outcome)) {
        invocation.confirm_delivery(receipts).await;
    }
}
