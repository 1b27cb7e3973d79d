//! Reads all that a request names as its text: a prompt, a transcript and context files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::context_files::{self, Summary, Wanted};
use super::replay::{Content, Lines};
use super::template::Texts;
use super::walk::Spec;
use super::{TEXT_LIMIT, Transcript, secrets};
use crate::base::error::{Code, Result};
use crate::base::remedy::Remedy;
use crate::base::text::{self, is_stdin};
use crate::base::warning::Warning;
use crate::store::Message;

/// In each of these but `text`, `-` is standard input.
#[derive(Debug, Clone, Default)]
pub struct Input {
    /// A prompt that is taken as it is.
    pub text: Option<String>,
    pub prompt: Option<OsString>,
    pub prompt_file: Option<PathBuf>,
    pub messages: Option<PathBuf>,
    pub context: Vec<Spec>,
    pub system: Option<String>,
    /// Standard input is no terminal and no flag names it. It is the prompt if there is none, and otherwise context.
    pub takes_piped: bool,
    /// Files and folders that `context` must leave out, with their links resolved.
    pub private: Vec<PathBuf>,
    /// A file in one of these folders is labelled by its path from there.
    pub roots: Vec<PathBuf>,
    pub allows_secrets: bool,
    pub numbers_lines: bool,
    /// The prompt is its input.
    pub template: Option<Texts>,
    /// It says what form the answer must have, and follows the prompt.
    pub instruction: Option<String>,
}

/// An [`Input`] that has been read, and can go to any site.
#[derive(Clone)]
pub struct Read {
    content: Content,
    has_several_lines: bool,
    pub summary: Option<Summary>,
}

impl Read {
    pub fn content(&self, lines: Lines) -> Result<Content> {
        if lines == Lines::One && self.has_several_lines {
            let message = "This site's composer takes one line";
            return Err(Code::InputInvalid.because(message).remedy(Remedy::WriteOnOneLine));
        }
        Ok(Content { lines, ..self.content.clone() })
    }
}

impl Input {
    fn prompt_path(&self) -> Option<&Path> {
        self.prompt_file.as_deref().or(self.prompt.as_deref().map(Path::new).filter(|path| is_stdin(path)))
    }

    /// How many of the sources are standard input.
    pub fn stdin_claims(&self) -> usize {
        let paths = [self.prompt_path(), self.messages.as_deref()]
            .into_iter()
            .flatten()
            .chain(self.context.iter().map(|spec| Path::new(&spec.text)));
        paths.filter(|path| is_stdin(path) || *path == Path::new("/dev/stdin")).count()
    }

    fn read_prompt(&self) -> Result<Option<String>> {
        match &self.text {
            Some(text) if text.contains('\0') => {
                return Err(Code::InputInvalid.because("The prompt holds a NUL character, which cannot be typed."));
            }
            Some(text) => return Ok(Some(text::unix_newlines(text))),
            None => {}
        }
        if let Some(path) = self.prompt_path() {
            return read_prompt_file(path).map(Some);
        }
        // A prompt may start with a hyphen, so an unset shell variable would make the next flag the prompt.
        let is_flag = |text: &&str| {
            text.strip_prefix("--").is_some_and(|name| {
                name.starts_with(|c: char| c.is_ascii_lowercase())
                    && name.chars().all(|c| c.is_ascii_lowercase() || c == '-')
            })
        };
        if let Some(flag) = self.prompt.as_ref().and_then(|text| text.to_str()).filter(is_flag) {
            let flag = crate::base::redact::shorten(flag, 40);
            return Err(Code::Usage
                .because(format!("The prompt is the flag {flag} instead of a text"))
                .remedy(Remedy::GivePrompt));
        }
        let invalid = || Code::InputInvalid.because("The prompt is not valid UTF-8; give it as UTF-8.");
        self.prompt.as_ref().map(|text| text.to_str().map(text::unix_newlines).ok_or_else(invalid)).transpose()
    }

    fn refuse_secret(&self, what: &str, file: Option<&Path>, text: &str) -> Result<()> {
        if self.allows_secrets {
            return Ok(());
        }
        let by_name = file.is_some_and(secrets::has_secret_name).then_some(secrets::Secret::FILE);
        by_name.or_else(|| secrets::in_text(text)).map_or(Ok(()), |secret| Err(secret.refuse(what)))
    }

    /// Blocks until every file, and standard input if it is wanted, has been read.
    pub fn read(&self, warnings: &mut Vec<Warning>) -> Result<Read> {
        if self.stdin_claims() > 1 {
            return Err(Code::Usage.because("Standard input can be read only once; give - to one flag."));
        }
        let (mut prompt, mut piped) = (self.read_prompt()?, None);
        match &prompt {
            _ if !self.takes_piped => {}
            None if !self.template.as_ref().is_some_and(|texts| texts.prompt.is_some() && !texts.takes_input()) => {
                prompt = Some(read_prompt_file(Path::new("-"))?).filter(|text| !text.trim().is_empty());
            }
            _ => piped = context_files::read_piped(warnings)?,
        }
        let mut system = self.system.clone();
        if let Some(texts) = &self.template {
            if texts.takes_input() && prompt.as_deref().is_none_or(|input| input.trim().is_empty()) {
                return Err(
                    Code::Usage.because("The template has $input, and there is none; give a prompt or pipe a text in.")
                );
            }
            system = system.or(texts.system_with(prompt.as_deref()));
            prompt = texts.prompt_with(prompt.as_deref());
        }
        let has_several_lines = prompt.as_ref().is_some_and(|prompt| prompt.trim_end_matches('\n').contains('\n'));
        let mut content = Content::default();
        if let Some(path) = &self.messages {
            let what = text::describe("transcript", path);
            let text = text::read(path, &what, super::LIMIT)?;
            content.transcript = Transcript::parse(&text, &what, warnings)?;
            self.refuse_secret(&what, Some(path), &content.transcript.system)?;
            for (message, number) in content.transcript.messages.iter().zip(1..) {
                self.refuse_secret(&format!("Message {number} of the transcript"), None, &message.content)?;
            }
            content.is_whole = true;
        } else if prompt.is_none() {
            return Err(Code::Usage.because("There is nothing to send").remedy(Remedy::GivePrompt));
        }
        if let Some(system) = system.as_deref().filter(|system| !system.trim().is_empty()) {
            let both = format!("{}\n\n{}", text::unix_newlines(system), content.transcript.system);
            content.transcript.system = both.trim_end().to_owned();
        }
        self.refuse_secret("The prompt", self.prompt_path(), prompt.as_deref().unwrap_or_default())?;
        self.refuse_secret("The system text", None, system.as_deref().unwrap_or_default())?;
        let mut summary = None;
        if !self.context.is_empty() || piped.is_some() {
            let used = prompt.as_ref().map_or(0, String::len);
            let (text, found) = context_files::gather(
                &Wanted {
                    context: &self.context,
                    private: &self.private,
                    roots: &self.roots,
                    allows_secrets: self.allows_secrets,
                    numbers_lines: self.numbers_lines,
                },
                piped,
                used,
            )?;
            (content.context, summary) = (text, Some(found));
        }
        if let Some(instruction) = &self.instruction {
            let asking = prompt.as_mut().filter(|prompt| !prompt.trim().is_empty()).unwrap_or(&mut content.context);
            *asking += &format!("\n\n{instruction}");
        }
        if let Some(mut prompt) = prompt {
            // In a stored conversation the files are part of the turn, so that a replay has them too.
            if !content.is_whole && !prompt.trim().is_empty() {
                content.question = Some(prompt.clone());
                prompt += &std::mem::take(&mut content.context);
            }
            content.transcript.messages.push(Message::new("user", prompt));
        }
        Ok(Read { content, has_several_lines, summary })
    }
}

fn read_prompt_file(path: &Path) -> Result<String> {
    let what = text::describe(if is_stdin(path) { "prompt" } else { "prompt file" }, path);
    // UTF-16 and CRLF make a file up to four times as large as the text in it.
    text::read(path, &what, 4 * TEXT_LIMIT + 2).map_err(|error| match error.code {
        Code::InputTooLarge => text::too_large(&what, TEXT_LIMIT),
        _ => error,
    })
}
