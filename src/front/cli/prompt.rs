//! The flags that say what to type.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::base::error::{Code, Result};
use crate::base::escape::shell_word;
use crate::base::redact::shorten;
use crate::base::text;
use crate::base::warning::{Warning, WarningCode};
use crate::service::send::{Input, Spec, Summary};
use crate::service::sessions::SessionView;

#[derive(Clone, clap::Args)]
#[group(id = "text")]
pub struct Args {
    /// The prompt. Piped input is added as context, or is the prompt if there is none
    #[arg(value_name = "PROMPT", conflicts_with_all = ["prompt", "prompt_file"])]
    argument: Option<String>,
    /// The text to type, or - for standard input; other piped input is left unread
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "prompt_file")]
    prompt: Option<OsString>,
    /// Read the text from a file
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
    /// A transcript: a JSON array, JSON Lines or {"messages":[…]} of {role, content}
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    #[command(flatten)]
    paths: PathFlags,
    /// Instructions that are typed before the prompt, and kept by a conversation
    #[arg(long, short, value_name = "TEXT")]
    system: Option<String>,
    /// Number the lines of the context
    #[arg(long)]
    line_numbers: bool,
    /// Fill in flags from templates/NAME.toml in WEB_AI_HOME; the prompt or piped text is its $input
    #[arg(long, short, value_name = "NAME")]
    pub template: Option<String>,
    /// Give the template's $KEY a value (repeatable)
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = parameter, requires = "template")]
    pub param: Vec<(String, String)>,
    /// Send keys and credentials files too
    #[arg(long)]
    allow_secrets: bool,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), value.into())).ok_or("expected KEY=VALUE")
}

/// It exists, or is one word with the signs of a path or a glob.
fn is_path(value: &Path) -> bool {
    let text = value.to_string_lossy();
    let has_signs = text.contains(['/', '\\', '*']) || value.extension().is_some_and(|extension| !extension.is_empty());
    value.exists() || value.is_absolute() || (has_signs && !text.contains(char::is_whitespace))
}

impl Args {
    fn has_prompt(&self) -> bool {
        self.argument.is_some() || self.prompt.is_some() || self.prompt_file.is_some()
    }

    /// `--file` takes all that a shell makes of a glob, and so also a prompt that follows it.
    pub fn take_uploads(&mut self) -> Vec<PathBuf> {
        let mut uploads = std::mem::take(&mut self.paths.uploads);
        let is_prompt =
            |values: &&mut Vec<PathBuf>| values.len() > 1 && values.last().is_some_and(|last| !is_path(last));
        if let Some(values) = uploads.iter_mut().find(is_prompt).filter(|_| !self.has_prompt()) {
            self.argument = values.pop().map(|text| text.to_string_lossy().into_owned());
        }
        uploads.concat()
    }

    /// `--context` takes a prompt that follows it too. That is not guessed at, since a mistyped path would be sent.
    pub fn check_context(&self) -> Result<()> {
        let [paths @ .., last] = &self.paths.context[..] else { return Ok(()) };
        let is_path = last.text == "-" || is_path(last.text.as_ref());
        if self.has_prompt() || self.messages.is_some() || !last.is_listed || last.exclusion().is_some() || is_path {
            return Ok(());
        }
        let (prompt, first) = (shell_word(&shorten(&last.text, 200)), paths.first().map_or("", |path| &path.text));
        let more = if paths.len() > 1 { " …" } else { "" };
        Err(Code::Usage.because(format!(
            "--context took {prompt} for a path, and there is no such file; if it is the prompt, put it before \
             --context: {prompt} --context {}{more}",
            shell_word(first)
        )))
    }
}

/// Written out, because the derived form does not keep which values followed one flag.
#[derive(Clone)]
struct PathFlags {
    context: Vec<Spec>,
    uploads: Vec<Vec<PathBuf>>,
}

impl clap::Args for PathFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name| Arg::new(name).long(name).value_name("PATH").num_args(1..).action(ArgAction::Append);
        command
            .arg(
                flag("context").short('f').help("Inline files, folders, globs or - for standard input; !GLOB excludes"),
            )
            .arg(flag("file").value_parser(clap::value_parser!(PathBuf)).help("Upload files or globs with the prompt"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for PathFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut specs = Vec::new();
        for values in matches.get_occurrences::<String>("context").into_iter().flatten() {
            let values: Vec<Spec> = values.map(Spec::named).collect();
            let is_listed = values.iter().filter(|spec| spec.exclusion().is_none()).count() > 1;
            specs.extend(values.into_iter().map(|spec| Spec { is_listed, ..spec }));
        }
        let uploads = matches.get_occurrences::<PathBuf>("file").into_iter().flatten();
        Ok(Self { context: specs, uploads: uploads.map(|values| values.cloned().collect()).collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flag| *self = flag)
    }
}

impl From<Args> for Input {
    fn from(args: Args) -> Self {
        let Args { argument, prompt, prompt_file, messages, paths: PathFlags { context, .. }, system, .. } = args;
        // A loop that reads lines may call these flags, and must keep its input.
        let leaves_stdin = argument.is_none() && (prompt.is_some() || prompt_file.is_some() || messages.is_some());
        let (text, prompt) = match argument {
            Some(dash) if dash == "-" => (None, Some(dash.into())),
            text => (text, prompt),
        };
        let input = Self {
            text,
            prompt,
            prompt_file,
            messages,
            context,
            system,
            allows_secrets: args.allow_secrets,
            numbers_lines: args.line_numbers,
            ..Self::default()
        };
        Self { takes_piped: !leaves_stdin && input.stdin_claims() == 0 && is_stdin_piped(), ..input }
    }
}

/// A device is a terminal, or stands for no input at all.
fn is_stdin_piped() -> bool {
    #[cfg(unix)]
    return rustix::fs::fstat(std::io::stdin())
        .is_ok_and(|stat| !rustix::fs::FileType::from_raw_mode(stat.st_mode).is_char_device());
    #[cfg(not(unix))]
    return !std::io::IsTerminal::is_terminal(&std::io::stdin());
}

/// A warning if piped input went unused. Call it after the command, so that a slow writer has had time to write.
pub fn unclaimed_stdin(input: &Input) -> Option<Warning> {
    #[cfg(unix)]
    let has_input = !std::io::IsTerminal::is_terminal(&std::io::stdin())
        && rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|bytes| bytes > 0);
    #[cfg(not(unix))]
    let has_input = false;
    let message = "Piped input was not used; claim it with `--prompt -` or `--context -`, or drop the word --prompt.";
    (has_input && !input.takes_piped && input.stdin_claims() == 0).then(|| WarningCode::StdinIgnored.because(message))
}

/// The summary of `--context` for standard error.
pub fn describe(summary: Option<&Summary>) -> String {
    let Some(Summary { included, skipped, .. }) = summary else { return String::new() };
    let size = text::human_size(included.iter().map(|file| file.bytes).sum());
    // Every secret is named, however many other files were skipped.
    let (secrets, others): (Vec<_>, Vec<_>) = skipped.iter().partition(|file| file.reason == "secret");
    let reasons: String = secrets
        .iter()
        .chain(others.iter().take(10))
        .map(|file| format!("  {}: {}\n", file.reason, file.path))
        .collect();
    format!("Context: {} included ({size}), {} skipped\n{reasons}", included.len(), skipped.len())
}

pub fn describe_tokens(tokens: usize) -> String {
    format!("About {tokens} token{}\n", if tokens == 1 { "" } else { "s" })
}

/// What went out, for standard error.
pub fn describe_sent(session: &SessionView) -> String {
    describe(session.context.as_ref()) + &session.estimated_tokens.map(describe_tokens).unwrap_or_default()
}
