//! The flags of a prompt, and the request that they make together with their template.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Invocation, poll, prompt};
use crate::base::caller::Caller;
use crate::base::duration;
use crate::base::error::{Error, Result};
use crate::base::part::Tool;
use crate::service::comparison::{Share, VendorChoice};
use crate::service::send::{
    ContextAs, Destination, OtherDraft, SendOptions, SendRequest, Spec, UsualModel, check_name, expand_globs,
};
use crate::service::turns::Turn;
use crate::service::{FollowOptions, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    text: prompt::Args,
    /// Ask for JSON that fits this JSON Schema, check it, have it corrected once, and print only that
    #[arg(long, value_name = "FILE", conflicts_with = "allow_partial")]
    pub schema: Option<PathBuf>,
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
    /// Choose the model by its exact label; without this or config.toml the picker is never touched
    #[arg(long, short, value_name = "LABEL", value_parser = check_name)]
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

#[derive(clap::Args)]
pub struct QueryArgs {
    #[command(flatten)]
    pub send: Args,
    /// Print only the answer's first code block, and fail if it has none
    #[arg(long, short = 'x', conflicts_with_all = ["schema", "allow_partial"])]
    extract: bool,
    /// Print the session's id once the prompt is on the page, and collect the answer in a detached process
    #[arg(long, conflicts_with_all = ["schema", "extract", "allow_partial"])]
    pub background: bool,
    /// Raise a desktop notification at the end
    #[arg(long)]
    pub notify: bool,
}

impl From<Args> for QueryArgs {
    fn from(send: Args) -> Self {
        Self { send, extract: false, background: false, notify: false }
    }
}

/// A request as the flags and their template give it.
pub struct Asking {
    /// A list such as `chatgpt/LABEL,claude`.
    vendors: Option<String>,
    selection: Selection,
    pub request: SendRequest,
}

impl Asking {
    pub fn of(QueryArgs { send: mut args, extract, .. }: QueryArgs, invocation: &Invocation) -> Result<Self> {
        let files = args.text.take_uploads();
        args.text.check_context()?;
        let template = args.text.template.clone().map(|name| (name, args.text.param.clone()));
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
        let request = SendRequest {
            input: args.text.into(),
            files,
            schema: args.schema,
            destination: (!args.continues).then_some(destination),
            send,
            follow: FollowOptions { extracts_code: extract, ..(&args.waiting).into() },
        };
        let mut asking =
            Self { vendors: invocation.settings.vendors.clone(), selection: invocation.selection.clone(), request };
        template.map_or(Ok(()), |(name, values)| asking.fill_in(&name, &values, invocation))?;
        Ok(asking)
    }

    /// A flag wins over the template, except that context adds up.
    fn fill_in(&mut self, name: &str, values: &[(String, String)], invocation: &Invocation) -> Result<()> {
        let template = invocation.service.template(name)?;
        let SendRequest { input, send, destination, .. } = &mut self.request;
        input.template = Some(template.texts(values)?);
        input.context.extend(template.context.into_iter().map(Spec::named));
        let mut choices = template.vendor.as_deref().map(VendorChoice::parse_list).transpose()?.unwrap_or_default();
        // The template's labels are those of its own vendors.
        let is_its_vendor =
            |flag: &String| choices.iter().any(|choice| flag.trim().eq_ignore_ascii_case(&choice.vendor));
        if !choices.is_empty() && !self.vendors.as_ref().is_none_or(is_its_vendor) {
            return Ok(());
        }
        choices
            .retain(|choice| self.vendors.as_ref().is_none_or(|flag| flag.trim().eq_ignore_ascii_case(&choice.vendor)));
        for choice in &mut choices {
            choice.model = choice.model.take().or(template.model.clone()).filter(|_| send.model.is_none());
        }
        match &choices[..] {
            [] => send.model = send.model.take().or(template.model),
            // A chat that has begun keeps its vendor and its model, so these serve only a new one.
            [VendorChoice { vendor, model }] if !matches!(destination, Some(Destination::NewChat)) => {
                self.selection.default_vendor = Some(vendor.clone());
                let usual =
                    model.clone().map(|model| (vendor.clone(), UsualModel { model: Some(model), effort: None }));
                Arc::make_mut(&mut self.selection.usual_models).extend(usual);
            }
            _ => self.vendors = Some(choices.iter().map(VendorChoice::name).collect::<Vec<_>>().join(",")),
        }
        Ok(())
    }

    pub async fn shares(&self, invocation: &Invocation) -> Result<Vec<Share>> {
        let request = with_globs_expanded(self.request.clone(), &invocation.caller).await?;
        invocation.service.divide(&invocation.caller, &self.selection, self.vendors.as_deref(), request).await
    }

    pub async fn turns(&self, invocation: &Invocation) -> Result<Vec<Turn>> {
        let shares = self.shares(invocation).await.map_err(Error::before_sending)?;
        invocation.service.prepare_turns(&invocation.caller, shares).await
    }
}

pub async fn with_globs_expanded(mut request: SendRequest, caller: &Caller) -> Result<SendRequest> {
    if !request.files.is_empty() {
        let (paths, allows_secrets, its_caller) = (request.files, request.input.allows_secrets, caller.clone());
        let expand = move || {
            let mut warnings = Vec::new();
            expand_globs(&paths, allows_secrets, &mut warnings).inspect(|_| its_caller.warn_all(warnings))
        };
        request.files = caller.blocking(expand).await?;
    }
    Ok(request)
}
