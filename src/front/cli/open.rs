use super::Invocation;
use super::output::Outcome;
use crate::base::error::Result;
use crate::base::escape::shell_word;
use crate::service::open::{Debugging, DefaultFolder, OpenRequest, Window};

#[derive(clap::Args)]
pub struct Args {
    /// Show this page instead of a vendor's, such as one that you are about to `learn`
    #[arg(long)]
    url: Option<String>,
    /// Return only once the page is ready, which may mean once you have signed in
    #[arg(long)]
    wait: bool,
    /// Start the browser without a window, for a self-hosted chat that needs no sign-in; `quit` ends it
    #[arg(long)]
    headless: bool,
    /// Give the browser a debugging port that asks nobody, from now on; every user and program on the machine can then act as you
    #[arg(long)]
    open_port: bool,
    /// Undo --open-port for this browser
    #[arg(long, conflicts_with_all = ["open_port", "allow_default_folder"])]
    no_open_port: bool,
    /// Start your everyday browser with a debugging port, through which any local program can act as you
    #[arg(long)]
    allow_default_folder: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let default_folder = if args.allow_default_folder { DefaultFolder::Allow } else { DefaultFolder::Refuse };
    let window = if args.headless { Window::Headless } else { Window::Visible };
    let debugging = args.open_port.then_some(Debugging::OpenPort).or(args.no_open_port.then_some(Debugging::Private));
    let request = OpenRequest { url: args.url.clone(), wait: args.wait, default_folder, window, debugging };
    let opened = invocation.service.open(&invocation.caller, &invocation.selection, request).await?;
    let (title, flags) = (&opened.title, format!("--vendor {}{}", &opened.vendor, invocation.command.browser_flag));
    let next = match args.url.filter(|_| !opened.has_profile) {
        Some(url) => format!("web-ai learn {}{}", shell_word(&url), invocation.command.browser_flag),
        None => format!("web-ai doctor {flags}"),
    };
    let text = match args.wait {
        true => format!("{title} is ready.\n"),
        false if args.headless => format!("{title} is open without a window. Run `{next}`.\n"),
        false => format!("{title} is open. Sign in there if it asks, then run `{next}`.\n"),
    };
    Ok(invocation.success(opened, text))
}
