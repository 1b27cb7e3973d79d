//! The flags that say what to type, and the reading of all that they name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Code, Result, Warning};
use crate::store::Message;
use crate::text_file::{self, is_stdin};
use crate::transcript::context::{self, Summary};
use crate::transcript::{self, TEXT_LIMIT, Transcript};
use crate::turn::Request;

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

impl Args {
    fn prompt_path(&self) -> Option<&Path> {
        self.prompt_file.as_deref().or(self.prompt.as_deref().map(Path::new).filter(|path| is_stdin(path)))
    }

    fn stdin_claims(&self) -> usize {
        let paths = [self.prompt_path(), self.messages.as_deref()]
            .into_iter()
            .flatten()
            .chain(self.context.iter().map(Path::new));
        paths.filter(|path| is_stdin(path) || *path == Path::new("/dev/stdin")).count()
    }

    /// Best asked late, so that a slow writer has had time to write.
    pub fn unclaimed_input(&self) -> Option<Warning> {
        #[cfg(unix)]
        let has_input = !std::io::IsTerminal::is_terminal(&std::io::stdin())
            && rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|bytes| bytes > 0);
        #[cfg(not(unix))]
        let has_input = false;
        let message = "Piped input was not used; claim it with `--prompt -` or `--context -`.";
        (has_input && self.stdin_claims() == 0).then(|| Warning::new("stdin-ignored", message))
    }

    fn read_prompt(&self) -> Result<Option<String>> {
        if let Some(path) = self.prompt_path() {
            let what = text_file::describe(if is_stdin(path) { "prompt" } else { "prompt file" }, path);
            // UTF-16 and CRLF make a file up to four times as large as the text in it.
            return text_file::read(path, &what, 4 * TEXT_LIMIT + 2).map(Some).map_err(|error| match error.code {
                Code::InputTooLarge => text_file::too_large(&what, TEXT_LIMIT),
                _ => error,
            });
        }
        // A prompt may start with a hyphen, so an unset shell variable would make the next flag the prompt.
        let is_flag = |text: &&str| {
            text.strip_prefix("--").is_some_and(|name| {
                name.starts_with(|c: char| c.is_ascii_lowercase())
                    && name.chars().all(|c| c.is_ascii_lowercase() || c == '-')
            })
        };
        if let Some(flag) = self.prompt.as_ref().and_then(|text| text.to_str()).filter(is_flag) {
            let flag = crate::redact::shorten(flag, 40);
            return Err(Code::Usage.because(format!(
                "--prompt is followed by {flag} instead of a text; give one, or use --prompt-file."
            )));
        }
        let invalid = || Code::InputInvalid.because("The prompt is not valid UTF-8; give it as UTF-8.");
        self.prompt.as_ref().map(|text| text.to_str().map(text_file::unix_newlines).ok_or_else(invalid)).transpose()
    }

    pub fn read_into(&self, request: &mut Request, warnings: &mut Vec<Warning>) -> Result<Option<Summary>> {
        if self.stdin_claims() > 1 {
            return Err(Code::Usage.because("Standard input can be read only once; give - to one flag."));
        }
        let prompt = self.read_prompt()?;
        if let Some(path) = &self.messages {
            let what = text_file::describe("transcript", path);
            request.transcript = Transcript::parse(&text_file::read(path, &what, transcript::LIMIT)?, &what, warnings)?;
            request.is_whole = true;
        } else if prompt.is_none() {
            return Err(Code::Usage.because("There is nothing to send; give --prompt, --prompt-file or --messages."));
        }
        let mut summary = None;
        if !self.context.is_empty() {
            let (text, found) = context::gather(&self.context, prompt.as_ref().map_or(0, String::len), warnings)?;
            (request.context, summary) = (text, Some(found));
        }
        if let Some(mut prompt) = prompt {
            // In a stored conversation the files are part of the turn, so that a replay has them too.
            if !request.is_whole && !prompt.trim().is_empty() {
                prompt += &std::mem::take(&mut request.context);
            }
            request.transcript.messages.push(Message::new("user", prompt));
        }
        Ok(summary)
    }
}

/// The summary of `--context` for standard error.
pub fn describe(summary: Option<&Summary>) -> String {
    let Some(Summary { included, skipped }) = summary else { return String::new() };
    let size = text_file::human_size(included.iter().map(|file| file.bytes).sum());
    let reasons: String = skipped.iter().take(10).map(|file| format!("  {}: {}\n", file.reason, file.path)).collect();
    format!("Context: {} included ({size}), {} skipped\n{reasons}", included.len(), skipped.len())
}
