use std::path::{Path, PathBuf};

use super::Invocation;
use super::output::{self, Outcome};
use crate::base::error::Result;
use crate::base::home::expand_tilde;

const SKILL: &str = include_str!("../../../skills/web-ai/SKILL.md");

#[derive(clap::Args)]
pub struct Args {
    /// Write it to DIR/web-ai/SKILL.md instead of printing it [default: ~/.claude/skills and ~/.agents/skills, for the agents that you have]
    #[arg(long, value_name = "DIR")]
    install: Option<Option<PathBuf>>,
}

pub fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let folders = match args.install {
        None => return Ok(invocation.document(SKILL.into())),
        // Windows shells leave the tilde as it is.
        Some(Some(folder)) => vec![expand_tilde(&folder)?],
        Some(None) => agents_folders()?,
    };
    let mut text = String::new();
    for folder in folders.iter().map(|skills| skills.join("web-ai")) {
        let path = folder.join("SKILL.md");
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, SKILL));
        written.map_err(|cause| output::cannot_write(&path, &cause))?;
        text += &format!("Wrote {}\n", path.display());
    }
    Ok(invocation.document(text))
}

/// Claude Code reads its own folder, and Codex and others share one. With no sign of either, both are written.
fn agents_folders() -> Result<Vec<PathBuf>> {
    let in_home = |name: &str| expand_tilde(&Path::new("~").join(name));
    let moved = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|path| !path.is_empty());
    let (claude, shared) = (moved.map_or_else(|| in_home(".claude"), |path| Ok(path.into()))?, in_home(".agents")?);
    let folders = match (claude.is_dir(), shared.is_dir() || in_home(".codex")?.is_dir()) {
        (true, false) => vec![claude],
        (false, true) => vec![shared],
        _ => vec![claude, shared],
    };
    Ok(folders.into_iter().map(|folder| folder.join("skills")).collect())
}
