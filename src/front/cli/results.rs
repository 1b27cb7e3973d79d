//! The output of turns: one session's, or a section for each of several.

use super::output::{Exit, Outcome, error_line};
use super::{Invocation, prompt};
use crate::base::wire_name;
use crate::front::advice::Audience;
use crate::front::results::{OneResult, Results};
use crate::service::sessions::{SessionView, Status};
use crate::service::turns::OfVendor;
use crate::service::{Receipt, Reply};

/// What becomes of the answers if one of several results is a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// The command will be run again, and must then find these answers instead of asking anew.
    KeepAnswers,
    DeliverAnswers,
}

pub fn of_session(Reply { session, receipt }: Reply, invocation: &Invocation) -> Outcome {
    let id = &session.session_id;
    let footer = session.answer_text.as_ref().map(|_| format!("\nSession {id}; follow it up with `web-ai ask -c`.\n"));
    let outcome = invocation.success(&session, text(&session)).with_note(&prompt::describe_sent(&session));
    let outcome = match (&session.extracted_text, session.text()) {
        (Some(_), _) => outcome.verbatim(),
        (None, Some(_)) => outcome,
        (None, None) => outcome.naming_sessions(),
    };
    outcome.with_footer(footer.unwrap_or_default()).with_receipt(receipt)
}

/// For the turns of one request, which is a comparison if they have names.
pub fn of_turns(mut each: Vec<OfVendor>, on_failure: OnFailure, invocation: &Invocation) -> Outcome {
    let Some(OfVendor { reply, warnings, .. }) = each.pop_if(|of| of.name.is_none()) else {
        return of_several(each, on_failure, invocation);
    };
    invocation.caller.warn_all(warnings);
    reply.map_or_else(|error| invocation.failure(&error), |reply| of_session(reply, invocation))
}

pub fn of_several(mut each: Vec<OfVendor>, on_failure: OnFailure, invocation: &Invocation) -> Outcome {
    let audience = invocation.audience();
    each.iter_mut().for_each(|of| of.warnings = audience.warnings(of.warnings.clone()));
    let sessions = || each.iter().filter_map(|of| Some(&of.reply.as_ref().ok()?.session));
    let first_failure = each.iter().find_map(|of| of.reply.as_ref().err());
    let ending = first_failure.map_or(Exit::Success, |error| Exit::Failure(error.code.class()));
    let text = each.iter().map(section).collect::<Vec<_>>().join("\n");
    let result = |of: &OfVendor| {
        OneResult::of(of.reply.as_ref().map(|reply| &reply.session), of.vendor.clone(), of.warnings.clone(), &audience)
    };
    let answered = sessions().filter(|session| session.text().is_some());
    let ids: String = answered.map(|view| format!("Session {} ({})\n", view.session_id, view.vendor)).collect();
    let outcome =
        Outcome::new(ending, Results { results: each.iter().map(result).collect() }, text, invocation.warnings())
            .with_note(&each.iter().map(|of| notes(of, &audience)).collect::<String>())
            .with_note(&sessions().next().map(prompt::describe_sent).unwrap_or_default())
            .with_footer(if ids.is_empty() { ids } else { format!("\n{ids}") });
    let outcome = if sessions().all(|session| session.text().is_none()) { outcome.naming_sessions() } else { outcome };
    let receipt = |of: &OfVendor| match &of.reply {
        Ok(reply) => {
            reply.receipt.clone().filter(|_| first_failure.is_none() || on_failure == OnFailure::DeliverAnswers)
        }
        Err(error) => Receipt::of_failure(error),
    };
    each.iter().map(receipt).fold(outcome, Outcome::with_receipt)
}

fn text(session: &SessionView) -> String {
    let (id, status) = (&session.session_id, wire_name(&session.status));
    match (&session.extracted_text, session.text(), &session.status) {
        (Some(extracted), ..) => extracted.clone(),
        (None, Some(answer), _) => format!("{}\n", answer.trim_end_matches('\n')),
        (None, None, Status::Stopped | Status::Failed) => format!("Session {id} is {status}.\n"),
        (None, None, _) => format!("Session {id} is {status}; run `web-ai poll --session {id}` for the answer.\n"),
    }
}

fn section(of: &OfVendor) -> String {
    let body = match &of.reply {
        Ok(reply) => text(&reply.session),
        Err(error) => format!("(No answer: {})\n", error.code),
    };
    format!("# {}\n\n{body}", of.title)
}

/// Its warnings and its failure, for standard error.
fn notes(OfVendor { name, reply, warnings, .. }: &OfVendor, audience: &Audience) -> String {
    let name = name.as_deref().unwrap_or_default();
    let warnings = warnings.iter().map(|warning| format!("warning: {name}: {}\n", warning.message));
    let failure = reply.as_ref().err().map(|error| error_line(Some(name), error, audience));
    warnings.chain(failure).collect()
}
