//! `query` with several vendors.

use schemars::JsonSchema;
use serde::Serialize;

use super::output::{Exit, Outcome};
use super::{Invocation, prompt, send};
use crate::base::error::Result;
use crate::front::advice::Audience;
use crate::front::envelope::{Envelope, Failed};
use crate::service::Receipt;
use crate::service::send::{OfVendor, SendRequest};
use crate::service::sessions::SessionView;

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// What `query` gives for each vendor alone, in the order of `--vendor`.
    results: Vec<Envelope<OneResult>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum OneResult {
    Answered(Box<SessionView>),
    Failed(Box<Failed>),
}

pub async fn query(args: send::Args, vendors: &[String], invocation: &Invocation) -> Result<Outcome> {
    let request = SendRequest::from(args);
    let input = request.input.clone();
    let mut each = invocation.service.query_each(&invocation.caller, &invocation.selection, vendors, request).await?;
    invocation.caller.warn_all(prompt::unclaimed_stdin(&input));
    let audience = invocation.audience();
    each.iter_mut().for_each(|of| of.warnings = audience.warnings(of.warnings.clone()));
    let answered = || each.iter().filter_map(|of| Some(&of.reply.as_ref().ok()?.session));
    let first_failure = each.iter().find_map(|of| of.reply.as_ref().err());
    let ending = first_failure.map_or(Exit::Success, |error| Exit::Failure(error.code.class()));
    let text = each.iter().map(section).collect::<Vec<_>>().join("\n");
    let results = Results { results: each.iter().map(|of| result(of, &audience)).collect() };
    let sessions: String = answered().map(|view| format!("Session {} ({})\n", view.session_id, view.vendor)).collect();
    let outcome = Outcome::new(ending, results, text, invocation.warnings())
        .with_note(&each.iter().map(|of| notes(of, &audience)).collect::<String>())
        .with_note(&answered().next().map(prompt::describe_sent).unwrap_or_default())
        .with_footer(format!("\n{sessions}"));
    // A command that fails is run again, and must then find the other vendors' answers instead of asking anew.
    let receipt = |of: &OfVendor| match &of.reply {
        Ok(reply) => reply.receipt.clone().filter(|_| first_failure.is_none()),
        Err(error) => Receipt::of_failure(error),
    };
    Ok(each.iter().map(receipt).fold(outcome, Outcome::with_receipt))
}

fn result(of: &OfVendor, audience: &Audience) -> Envelope<OneResult> {
    let body = match &of.reply {
        Ok(reply) => OneResult::Answered(Box::new(reply.session.clone())),
        Err(error) => OneResult::Failed(Box::new(Failed::of(error, Some(of.vendor.clone()), audience))),
    };
    Envelope { ok: of.reply.is_ok(), body, warnings: of.warnings.clone() }
}

fn section(of: &OfVendor) -> String {
    let body = match &of.reply {
        Ok(reply) => reply.session.text().unwrap_or_default().to_owned(),
        Err(error) => format!("(No answer: {})", error.code),
    };
    format!("# {}\n\n{}\n", of.title, body.trim_end_matches('\n'))
}

/// Its warnings and its failure, for standard error.
fn notes(OfVendor { vendor, reply, warnings, .. }: &OfVendor, audience: &Audience) -> String {
    let warnings = warnings.iter().map(|warning| format!("warning: {vendor}: {}\n", warning.message));
    let failure =
        reply.as_ref().err().map(|error| format!("error: {vendor}: {} [{}]\n", audience.error(error), error.code));
    warnings.chain(failure).collect()
}
