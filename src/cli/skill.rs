use std::path::PathBuf;

use super::Context;
use super::output::Outcome;
use crate::error::{Code, Result};

const SKILL: &str = include_str!("../../skills/web-ai/SKILL.md");

#[derive(clap::Args)]
pub struct Args {
    /// Write it to DIR/web-ai/SKILL.md instead of printing it
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let Some(skills) = args.install else { return Ok(context.document(SKILL.into())) };
    let folder = skills.join("web-ai");
    let path = folder.join("SKILL.md");
    let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, SKILL));
    written.map_err(|cause| {
        Code::InputInvalid.because(format!("Cannot write {} ({cause}); choose another folder.", path.display()))
    })?;
    Ok(context.document(format!("Wrote {}\n", path.display())))
}
