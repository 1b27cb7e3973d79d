use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::output::Outcome;
use super::{Context, poll, prompt};
use crate::chrome::BrowserId;
use crate::duration;
use crate::error::{Code, Result, Sent};
use crate::profile::{Profile, web_url};
use crate::store::Store;
use crate::transcript::context::Summary;
use crate::turn::replay::{self, Plan};
use crate::turn::{Attachment, Destination, Driver, Request, Until};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub text: prompt::Args,
    /// Upload a file with the prompt (repeatable)
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Continue this session's chat
    #[arg(long, value_name = "ID", conflicts_with_all = ["url", "conversation"])]
    session: Option<String>,
    /// Continue the chat at this address
    #[arg(long, value_name = "CHAT_URL", conflicts_with = "conversation")]
    url: Option<String>,
    /// Keep a named thread, and send only what its chat lacks
    #[arg(long, value_name = "NAME", value_parser = name)]
    conversation: Option<String>,
    /// Choose the model by its exact label; without this the picker is never touched
    #[arg(long, value_name = "LABEL", value_parser = name)]
    model: Option<String>,
    /// Choose the reasoning level by its exact label
    #[arg(long, value_name = "LABEL", value_parser = name)]
    effort: Option<String>,
    /// Send even if the same request is under way, or its answer was never delivered
    #[arg(long)]
    again: bool,
    /// Overwrite a draft that the site has restored
    #[arg(long)]
    replace_draft: bool,
    /// How long the session counts as active
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "2h")]
    deadline: Duration,
    /// How long uploads may take
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "5m")]
    upload_timeout: Duration,
    #[command(flatten)]
    waiting: poll::Waiting,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);
    is_valid.then(|| text.to_owned()).ok_or("expected one line of 1 to 200 bytes")
}

/// A request with all of its input read and checked.
pub struct Prepared {
    pub request: Request,
    /// What would be typed as things stand. A conversation's turn that is under way may yet change it.
    pub plan: Result<Plan>,
    pub summary: Option<Summary>,
    pub profile: Rc<Profile>,
    bound_browser: Option<BrowserId>,
}

/// Neither writes anything nor touches a browser.
pub async fn prepare(args: &Args, context: &Context) -> Result<Prepared> {
    let store =
        if args.session.is_some() || args.conversation.is_some() { Store::if_present(&context.home)? } else { None };
    let find_session = |id: &String| store.as_ref().ok_or_else(|| Store::no_session(id))?.session(id);
    let session = args.session.as_ref().map(find_session).transpose()?;
    let stored = store
        .as_ref()
        .zip(args.conversation.as_ref())
        .map(|(store, name)| store.conversation(name))
        .transpose()?
        .flatten();
    let bound = session
        .as_ref()
        .map(|session| (&session.vendor, &session.browser))
        .or(stored.as_ref().map(|stored| (&stored.vendor, &stored.browser)));
    let profile = context
        .profile(bound.map(|(vendor, _)| vendor.clone()).or(context.vendor_at(args.url.as_deref())?).as_deref())?;

    let destination = match (&session, &args.url, &args.conversation) {
        (Some(session), ..) => Destination::Session(session.id.clone()),
        (_, Some(url), _) => Destination::Url(chat_url(&profile, url)?),
        (.., Some(name)) => Destination::Conversation(name.clone()),
        _ => Destination::NewChat,
    };
    let mut request = Request {
        destination,
        model: args.model.clone(),
        effort: args.effort.clone(),
        again: args.again,
        replace_draft: args.replace_draft,
        lifetime: args.deadline,
        upload_timeout: args.upload_timeout,
        ..Request::default()
    };
    let (text, files) = (args.text.clone(), args.file.clone());
    let (request, summary, warnings) = context
        .blocking(move || {
            let mut warnings = Vec::new();
            let summary = text.read_into(&mut request, &mut warnings)?;
            request.files = Attachment::check_all(&files)?;
            Ok((request, summary, warnings))
        })
        .await?;
    context.warn(warnings);
    let plan = match replay::plan(&request, stored.as_ref(), true) {
        Err(error) if stored.is_none() || error.code != Code::InputTooLarge => return Err(error),
        plan => plan,
    };
    Ok(Prepared { request, plan, summary, profile, bound_browser: bound.map(|(_, browser)| browser.clone()) })
}

fn chat_url(profile: &Profile, url: &str) -> Result<String> {
    let refuse = |why: String| Code::InputInvalid.because(format!("--url {why}; give the address of a chat."));
    match profile.lasting_url(url) {
        None if web_url(url).is_none() => Err(refuse("does not start with https://".into())),
        Some(url) if profile.layouts_at(&url).iter().all(|layout| layout.behaviour.read_only) => {
            Err(refuse("is on a site whose turns cannot be told apart, so only doctor and status work there".into()))
        }
        lasting => lasting.ok_or_else(|| refuse(format!("is not the lasting address of a {} chat", profile.title))),
    }
}

/// `send`, or with `awaits_answer`, `query`.
pub async fn run(args: Args, context: &Context, awaits_answer: bool) -> Result<Outcome> {
    let ready = async {
        let prepared = prepare(&args, context).await?;
        let browser = context.browser(prepared.bound_browser.as_ref())?;
        Ok((Driver::new(&context.home, Store::open(&context.home)?, prepared.profile.clone(), browser), prepared))
    };
    let (mut driver, prepared) = ready.await.map_err(|mut error: crate::error::Error| {
        error.sent = Some(Sent::No);
        error
    })?;
    args.waiting.configure(&mut driver);
    let result = context.bounded(async {
        driver.send(&prepared.request).await?;
        if awaits_answer { driver.follow(Until::Answered).await } else { Ok(()) }
    });
    let result = result.await;
    context.warn(args.text.unclaimed_input());
    let note = prompt::describe(prepared.summary.as_ref());
    Ok(poll::conclude(driver, result, awaits_answer, prepared.summary, context).await?.with_note(&note))
}
