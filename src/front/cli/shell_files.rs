//! Completions and man pages, made from the definitions of the commands.

use std::path::Path;

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;

use super::output::{self, Outcome};
use super::{Cli, Invocation};
use crate::base::error::Result;

/// The script names the vendors that exist now, learned ones included.
pub fn completions(shell: clap_complete::Shell, invocation: &Invocation) -> Result<Outcome> {
    let vendors = PossibleValuesParser::new(invocation.service.vendor_names()?);
    let mut command = Cli::command().mut_arg("vendor", |vendor| vendor.value_parser(vendors));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "web-ai", &mut script);
    // For bash, clap_complete 4.6 spells the hyphen in our name in two ways, and then completes no command's flags.
    Ok(invocation.document(String::from_utf8_lossy(&script).replace("web__subcmd__ai", "web__ai")))
}

pub fn man_pages(folder: &Path, invocation: &Invocation) -> Result<Outcome> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.map_err(|cause| output::cannot_write(folder, &cause))?;
    Ok(invocation.document(format!("Wrote the man pages to {}\n", folder.display())))
}
