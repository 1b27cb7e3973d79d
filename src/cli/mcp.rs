//! `mcp`: its flags. Standard output carries the protocol, so there is no result to print.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::signals::Signals;
use super::{Context, cannot_start};
use crate::error::{Code, Result};
use crate::mcp::{self, Options};
use crate::text_file;

#[derive(clap::Args)]
pub struct Args {
    /// Let tools read this folder too, besides the working folder and the client's roots (repeatable)
    #[arg(long, value_name = "DIR")]
    allow_path: Vec<PathBuf>,
}

pub async fn run(Args { allow_path: mut folders }: Args, context: &Context, timeout: Duration) -> Result<ExitCode> {
    if let Some(missing) = folders.iter().find(|folder| !folder.exists()) {
        return Err(Code::Usage.because(format!("--allow-path {} does not exist; correct it.", missing.display())));
    }
    let working = std::env::current_dir().map_err(|cause| text_file::unreadable("The working folder", &cause))?;
    // Desktop apps start their servers in the root folder, which nobody means to share.
    folders.extend(working.parent().is_some().then_some(working));
    let Context { service, caller, selection } = context;
    let selection = selection.clone().with_vendor_as_default();
    service.check_model(caller, &selection, "auto")?;
    let mut signals = Signals::listen().map_err(cannot_start)?;
    let options = Options { service: service.clone(), selection, folders, timeout };
    mcp::serve(options, async {
        signals.next().await;
    })
    .await
    .map(|()| ExitCode::SUCCESS)
}
