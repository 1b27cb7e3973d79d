//! `mcp`: its flags. Standard output carries the protocol, so there is no result to print.

use std::path::PathBuf;
use std::process::ExitCode;

use super::interrupts::Interrupts;
use super::{Invocation, cannot_start};
use crate::base::error::{Code, Result};
use crate::base::text;
use crate::front::mcp::{self, Options};
use crate::service::Source;

#[derive(clap::Args)]
pub struct Args {
    /// Let tools read this folder too, besides the working folder and the client's roots (repeatable)
    #[arg(long, value_name = "DIR")]
    allow_path: Vec<PathBuf>,
    /// Send prompts even if the page is in a mode that they did not ask for
    #[arg(long)]
    as_is: bool,
    #[command(flatten)]
    pub heal: super::settings::Heal,
}

pub async fn run(Args { allow_path: mut folders, as_is, .. }: Args, invocation: &Invocation) -> Result<ExitCode> {
    if let Some(missing) = folders.iter().find(|folder| !folder.exists()) {
        return Err(Code::Usage.because(format!("--allow-path {} does not exist; correct it.", missing.display())));
    }
    let working = std::env::current_dir().map_err(|cause| text::unreadable("The working folder", &cause))?;
    // Editors and desktop apps start their servers in the home folder or above it, which nobody means to share.
    let real_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let holds_home =
        real_home.zip(working.canonicalize().ok()).is_some_and(|(home, working)| home.starts_with(working));
    folders.extend((working.parent().is_some() && !holds_home).then_some(working));
    let Invocation { service, caller, selection, .. } = invocation;
    let selection = selection.clone().for_server(Source::Mcp);
    service.check_model(caller, &selection, "auto")?;
    let mut interrupts = Interrupts::listen().map_err(cannot_start)?;
    let options = Options { service: service.clone(), selection, folders, timeout: invocation.timeout, as_is };
    mcp::serve(options, async {
        interrupts.next().await;
    })
    .await
    .map(|()| ExitCode::SUCCESS)
}
