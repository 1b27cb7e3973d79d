//! `send`, `query` and `render`.

use super::asking::{Args, Asking, QueryArgs};
use super::output::Outcome;
use super::results::OnFailure;
use super::{Invocation, notify, prompt, results};
use crate::base::error::{Class, Code, Error, Result};
use crate::service::Until;
use crate::service::comparison::Share;
use crate::service::turns::{OfVendor, take_all};

pub async fn send(args: Args, invocation: &Invocation) -> Result<Outcome> {
    if args.schema.is_some() {
        return Err(Code::Usage
            .because("Only `query` can check an answer against a schema; use that.")
            .before_sending());
    }
    Ok(results::of_turns(take(args.into(), Until::OnPage, invocation).await?, OnFailure::KeepAnswers, invocation))
}

pub async fn query(args: QueryArgs, invocation: &Invocation) -> Result<Outcome> {
    let notifies = args.notify;
    let each = take(args, Until::Answered, invocation).await?;
    for of in each.iter().filter(|_| notifies) {
        notify::ended(&of.reply, invocation).await;
    }
    Ok(results::of_turns(each, OnFailure::KeepAnswers, invocation))
}

async fn take(args: QueryArgs, until: Until, invocation: &Invocation) -> Result<Vec<OfVendor>> {
    let asking = Asking::of(args, invocation).map_err(Error::before_sending)?;
    let each = take_all(asking.turns(invocation).await?, until).await;
    if !each.iter().all(|of| of.reply.as_ref().is_err_and(|error| error.code.class() == Class::Input)) {
        invocation.caller.warn_all(prompt::unclaimed_stdin(&asking.request.input));
    }
    Ok(each)
}

pub async fn render(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let asking = Asking::of(args.into(), invocation)?;
    let Ok([Share { selection, request, .. }]) = <[Share; 1]>::try_from(asking.shares(invocation).await?) else {
        return Err(Code::Usage.because("`render` shows the text for one vendor; name one with --vendor."));
    };
    let rendered = invocation.service.render(&invocation.caller, &selection, request).await?;
    invocation.caller.warn_all(prompt::unclaimed_stdin(&asking.request.input));
    let mut note = prompt::describe(rendered.context.as_ref()) + &prompt::describe_tokens(rendered.estimated_tokens);
    if rendered.attached {
        note += "It would be attached as a text file.\n";
    }
    Ok(invocation.success(&rendered, rendered.text.clone()).verbatim().with_note(&note))
}
