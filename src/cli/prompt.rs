//! The flags that say what to type.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::Warning;
use crate::service::send::{Input, Summary};
use crate::text_file;

#[derive(Clone, clap::Args)]
#[group(id = "text")]
pub struct Args {
    /// The text to type, or - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "prompt_file")]
    prompt: Option<OsString>,
    /// Read the text from a file
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
    /// A transcript: a JSON array, JSON Lines or {"messages":[…]} of {role, content}
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Inline a file, a folder, a glob or - for standard input; !GLOB excludes (repeatable)
    #[arg(long, value_name = "PATH")]
    context: Vec<String>,
}

impl From<Args> for Input {
    fn from(Args { prompt, prompt_file, messages, context }: Args) -> Self {
        Self { prompt, prompt_file, messages, context, ..Self::default() }
    }
}

/// A warning if piped input went unused. Call it after the command, so that a slow writer has had time to write.
pub fn unclaimed_stdin(input: &Input) -> Option<Warning> {
    #[cfg(unix)]
    let has_input = !std::io::IsTerminal::is_terminal(&std::io::stdin())
        && rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|bytes| bytes > 0);
    #[cfg(not(unix))]
    let has_input = false;
    let message = "Piped input was not used; claim it with `--prompt -` or `--context -`.";
    (has_input && input.stdin_claims() == 0).then(|| Warning::new("stdin-ignored", message))
}

/// The summary of `--context` for standard error.
pub fn describe(summary: Option<&Summary>) -> String {
    let Some(Summary { included, skipped }) = summary else { return String::new() };
    let size = text_file::human_size(included.iter().map(|file| file.bytes).sum());
    let reasons: String = skipped.iter().take(10).map(|file| format!("  {}: {}\n", file.reason, file.path)).collect();
    format!("Context: {} included ({size}), {} skipped\n{reasons}", included.len(), skipped.len())
}
