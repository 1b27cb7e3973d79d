//! The one place that writes results: the JSON envelope, the text form and the exit status.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Class, Code, Error, Sent};
use crate::base::escape::{for_terminal, json_line};
use crate::base::remedy;
use crate::base::warning::Warning;
use crate::front::advice::Audience;
use crate::front::envelope::{Envelope, Failed};
use crate::service::Receipt;

#[derive(Serialize, JsonSchema)]
pub struct Document {
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// The command worked, and found the page broken or blocked.
    Finding,
    Failure(Class),
}

impl Exit {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Finding | Self::Failure(Class::Page) => 1,
            Self::Failure(Class::Input) => 2,
            Self::Failure(Class::Browser) => 3,
            Self::Failure(Class::Timeout) => 4,
            Self::Failure(Class::Uncertain) => 5,
            Self::Failure(Class::Store) => 6,
            Self::Failure(Class::Interrupted) => 130,
            Self::Failure(Class::Terminated) => 143,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

pub struct Printed {
    pub exit: ExitCode,
    /// Empty unless the result has really been written.
    pub receipts: Vec<Receipt>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    json: String,
    stdout: String,
    stderr: String,
    exit_status: u8,
    /// The text is ours, so the session ids in it may be shortened.
    names_sessions: bool,
    /// The text is the user's own, and is altered only for a terminal.
    is_verbatim: bool,
    /// For a person: it follows the text, on standard error if that is a terminal.
    footer: String,
    #[serde(skip)]
    receipts: Vec<Receipt>,
}

impl Outcome {
    pub fn new(ending: Exit, body: impl Serialize, text: String, warnings: Vec<Warning>) -> Self {
        let stderr = warnings.iter().map(|warning| format!("warning: {}\n", warning.message)).collect();
        Self { stderr, ..Self::whole(ending, &Envelope { ok: ending == Exit::Success, body, warnings }, text) }
    }

    /// For a value that has `ok` and `warnings` of its own.
    pub fn whole(ending: Exit, value: &impl Serialize, text: String) -> Self {
        let (stderr, footer, receipts, is_verbatim, names_sessions) = Default::default();
        let (json, exit_status) = (json_line(value), ending.exit_status());
        Self { json, stdout: text, stderr, exit_status, names_sessions, is_verbatim, footer, receipts }
    }

    pub fn failure(error: &Error, vendor: Option<String>, audience: &Audience, warnings: Vec<Warning>) -> Self {
        let (line, body) = (error_line(None, error, audience), Failed::of(error, vendor, audience));
        let outcome = Self::new(Exit::Failure(error.code.class()), body, String::new(), warnings);
        Self { stderr: outcome.stderr.clone() + &line, ..outcome }
    }

    /// For a command that has not got as far as choosing a vendor or a browser.
    pub fn early_failure(error: &Error) -> Self {
        Self::failure(error, None, &Audience::CommandLine(Default::default()), Vec::new())
    }

    pub fn verbatim(self) -> Self {
        Self { is_verbatim: true, ..self }
    }

    pub fn naming_sessions(self) -> Self {
        Self { names_sessions: true, ..self }
    }

    pub fn with_text(self, text: String) -> Self {
        Self { stdout: text, ..self }
    }

    /// Moves its text to standard error.
    pub fn into_note(self) -> Self {
        Self { stderr: self.stderr + &self.stdout, stdout: String::new(), ..self }
    }

    /// Those of our own texts that go to a terminal.
    pub fn texts_for_person(&mut self) -> Vec<&mut String> {
        let (stdout, stderr) = (self.names_sessions && io::stdout().is_terminal(), io::stderr().is_terminal());
        let texts = [(&mut self.stdout, stdout), (&mut self.stderr, stderr), (&mut self.footer, stderr)];
        texts.into_iter().filter_map(|(text, is_for_person)| is_for_person.then_some(text)).collect()
    }

    #[cfg(unix)]
    pub fn is_ok(&self) -> bool {
        self.exit_status == 0
    }

    pub fn take_receipts(&mut self) -> Vec<Receipt> {
        std::mem::take(&mut self.receipts)
    }

    /// Adds a line for standard error in the text form.
    pub fn with_note(self, note: &str) -> Self {
        Self { stderr: format!("{note}{}", self.stderr), ..self }
    }

    pub fn with_footer(self, footer: String) -> Self {
        Self { footer, ..self }
    }

    pub fn with_receipt(mut self, receipt: Option<Receipt>) -> Self {
        self.receipts.extend(receipt);
        self
    }

    pub fn print(self, format: Format) -> Printed {
        let mut stdout = io::stdout().lock();
        let text = match format {
            Format::Json => self.json,
            Format::Text if self.is_verbatim && !stdout.is_terminal() => self.stdout,
            Format::Text => for_terminal(&self.stdout),
        };
        if format == Format::Text {
            write_stderr(&self.stderr);
        }
        let (exit_status, receipts) = match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Ok(()) => (self.exit_status, self.receipts),
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => (self.exit_status, Vec::new()),
            Err(cause) => {
                write_stderr(&format!("error: Cannot write the result ({cause}).\n"));
                (Exit::Failure(Class::Store).exit_status(), Vec::new())
            }
        };
        if format == Format::Text && io::stderr().is_terminal() {
            write_stderr(&self.footer);
        }
        Printed { exit: exit_status.into(), receipts }
    }
}

/// `name` tells it from the failures of other vendors.
pub fn error_line(name: Option<&str>, error: &Error, audience: &Audience) -> String {
    let name = name.map(|name| format!("{name}: ")).unwrap_or_default();
    format!("error: {name}{} [{}]\n", audience.error(error), error.code)
}

pub fn cannot_write(path: &std::path::Path, cause: &std::io::Error) -> Error {
    Code::InputInvalid.because(format!("Cannot write {} ({cause}); choose another folder.", path.display()))
}

pub fn write_stderr(text: &str) {
    // There is nowhere left to report a failure of this.
    io::stderr().write_all(for_terminal(text).as_bytes()).ok();
}

/// Help and version are results too, and with `--json` a usage error is an object like any other.
pub fn usage(error: &clap::Error, format: Format) -> ExitCode {
    let text = error.render().to_string();
    if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        return Outcome::new(Exit::Success, Document { text: text.clone() }, text, Vec::new()).print(format).exit;
    }
    let cause = match text.strip_prefix("error: ") {
        Some(rest) => rest.split("\n\n").next().unwrap_or(rest).split_whitespace().collect::<Vec<_>>().join(" "),
        None => "A command is missing".into(),
    };
    let tip = tip(error);
    let cause = format!(
        "{}{}",
        crate::base::redact::shorten(&cause, 600),
        tip.map(|tip| format!(" ({tip})")).unwrap_or_default()
    );
    let text = text.replacen('\n', &tip.map_or("\n".into(), |tip| format!("; {tip}\n")), 1);
    let mut failure = Code::Usage.because(cause).then_run(remedy::Command::Help);
    failure.sent = std::env::args_os()
        .any(|argument| ["send", "query", "ask"].iter().any(|name| argument == *name))
        .then_some(Sent::No);
    Outcome { stderr: text, ..Outcome::early_failure(&failure) }.print(format).exit
}

/// What was probably left out before a bare word.
fn tip(error: &clap::Error) -> Option<&'static str> {
    if error.get(ContextKind::InvalidSubcommand).is_some_and(|name| name.to_string().contains(' ')) {
        return Some("a prompt goes after `web-ai ask`");
    }
    let word = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
    let tip = std::env::args_os().find_map(|argument| match argument.to_str()? {
        "send" | "query" | "ask" | "render" | "chat" => Some("put the whole prompt in quotes"),
        "poll" | "stop" => Some("a session's id goes after --session"),
        "doctor" | "status" | "open" | "models" | "repair" => Some("a vendor's name goes after --vendor"),
        _ => None,
    });
    tip.filter(|_| !word.starts_with('-'))
}

/// The width of standard output, if that is a terminal.
pub fn terminal_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// Rows as columns of equal width.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}  ", cell.replace('\n', " "))).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
