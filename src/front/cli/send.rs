//! `send`, `query` and `render`, which take the same flags.

use std::path::PathBuf;
use std::time::Duration;

use super::output::Outcome;
use super::{Invocation, poll, prompt};
use crate::base::duration;
use crate::base::error::{Class, Result};
use crate::base::part::Tool;
use crate::service::Reply;
use crate::service::send::{ContextAs, Destination, Input, OtherDraft, SendOptions, SendRequest, check_name};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    text: prompt::Args,
    /// Upload a file with the prompt (repeatable)
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Paste context and history, or attach them as one text file [default: a file past the profile's paste-limit]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    context_as: Option<ContextAs>,
    /// Continue the chat of your newest prompt from the command line
    #[arg(long = "continue", short = 'c', conflicts_with_all = ["session", "url", "conversation"])]
    continues: bool,
    /// Continue this session's chat
    #[arg(long, value_name = "ID", conflicts_with_all = ["url", "conversation"])]
    session: Option<String>,
    /// Continue the chat at this address, or begin one in a project, with a custom assistant or in another account
    #[arg(long, value_name = "CHAT_URL", conflicts_with = "conversation")]
    url: Option<String>,
    /// Keep a named thread, and send only what its chat lacks
    #[arg(long, value_name = "NAME", value_parser = check_name)]
    conversation: Option<String>,
    /// Choose the model by its exact label; without this the picker is never touched
    #[arg(long, value_name = "LABEL", value_parser = check_name)]
    model: Option<String>,
    /// Choose the reasoning level by its exact label
    #[arg(long, value_name = "LABEL", value_parser = check_name)]
    effort: Option<String>,
    /// Switch on one of the site's tools for this prompt only
    #[arg(long, ignore_case = true)]
    tool: Option<Tool>,
    /// Use a chat that the site does not keep; nothing is sent unless the page shows that it is one
    #[arg(long, conflicts_with_all = ["url", "conversation"])]
    temporary: bool,
    /// Send even if the same request is under way, or its answer was never delivered
    #[arg(long)]
    again: bool,
    /// Overwrite a draft that the site has restored
    #[arg(long)]
    replace_draft: bool,
    /// Send even if the page is in a mode that you did not ask for: a tool, Work mode, a project, or signed out
    #[arg(long)]
    as_is: bool,
    /// How long the session counts as active
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "2h")]
    deadline: Duration,
    /// How long uploads may take
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "5m")]
    upload_timeout: Duration,
    #[command(flatten)]
    pub waiting: poll::Waiting,
}

impl From<Args> for SendRequest {
    fn from(args: Args) -> Self {
        let destination = match (args.session, args.url, args.conversation) {
            (Some(id), ..) => Destination::Session(id),
            (_, Some(url), _) => Destination::Url(url),
            (.., Some(name)) => Destination::Conversation(name),
            _ => Destination::NewChat,
        };
        let send = SendOptions {
            model: args.model,
            effort: args.effort,
            context_as: args.context_as,
            tool: args.tool,
            is_temporary: args.temporary,
            output_dir: args.waiting.output_dir.clone(),
            again: args.again,
            other_draft: if args.replace_draft { OtherDraft::Replace } else { OtherDraft::Refuse },
            lifetime: args.deadline,
            upload_timeout: args.upload_timeout,
            as_is: args.as_is,
            ..SendOptions::default()
        };
        let destination = (!args.continues).then_some(destination);
        Self { input: args.text.into(), files: args.file, destination, send, follow: (&args.waiting).into() }
    }
}

pub async fn send(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let input = Input::from(args.text.clone());
    outcome(invocation.service.send(&invocation.caller, &invocation.selection, args.into()).await, &input, invocation)
}

pub async fn query(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let input = Input::from(args.text.clone());
    outcome(invocation.service.query(&invocation.caller, &invocation.selection, args.into()).await, &input, invocation)
}

pub async fn render(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let input = Input::from(args.text.clone());
    let rendered = invocation.service.render(&invocation.caller, &invocation.selection, args.into()).await?;
    invocation.caller.warn_all(prompt::unclaimed_stdin(&input));
    let mut note = prompt::describe(rendered.context.as_ref()) + &prompt::describe_tokens(rendered.estimated_tokens);
    if rendered.attached {
        note += "It would be attached as a text file.\n";
    }
    Ok(invocation.success(&rendered, rendered.text.clone()).verbatim().with_note(&note))
}

fn outcome(reply: Result<Reply>, input: &Input, invocation: &Invocation) -> Result<Outcome> {
    if !reply.as_ref().is_err_and(|error| error.code.class() == Class::Input) {
        invocation.caller.warn_all(prompt::unclaimed_stdin(input));
    }
    let reply = reply?;
    let note = prompt::describe_sent(&reply.session);
    Ok(poll::outcome(reply, invocation).with_note(&note))
}
