use super::Context;
use super::output::Outcome;
use crate::error::Result;
use crate::service::open::{DefaultFolder, Request};

#[derive(clap::Args)]
pub struct Args {
    /// Return only once the page is ready, which may mean once you have signed in
    #[arg(long)]
    wait: bool,
    /// Start your everyday browser with a debugging port, through which any local program can act as you
    #[arg(long)]
    allow_default_folder: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let default_folder = if args.allow_default_folder { DefaultFolder::Allow } else { DefaultFolder::Refuse };
    let request = Request { wait: args.wait, default_folder };
    let opened = context.service.open(&context.caller, &context.selection, request).await?;
    let (title, flags) = (&opened.title, context.selection.flags(&opened.vendor));
    let text = match args.wait {
        true => format!("{title} is ready.\n"),
        false => format!("{title} is open. Sign in there if it asks, then run `web-ai doctor {flags}`.\n"),
    };
    Ok(context.success(opened, text))
}
