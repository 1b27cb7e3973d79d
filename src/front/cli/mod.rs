//! The command line. Each command parses its flags, calls the service and renders the result, and decides nothing.

mod agent_config;
mod asking;
mod background;
mod chat;
mod config;
mod connect;
mod conversations;
mod doctor;
#[cfg(test)]
mod error_tables;
mod interrupts;
mod invocation;
mod learn;
mod line_editor;
mod log;
mod mcp;
mod models;
mod notify;
mod open;
mod output;
mod poll;
mod prompt;
mod quit;
mod read;
mod repair;
mod results;
mod schema;
mod send;
mod serve;
mod sessions;
mod settings;
mod shell_files;
#[cfg(unix)]
mod shell_settings;
mod skill;
mod source;
mod spinner;
mod spinner_screen;
mod status;
mod templates;
mod terminal;
mod terminal_modes;
mod vendors;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;

use self::invocation::Invocation;
use self::output::{Format, Outcome};
use self::settings::{Globals, Heal};
use self::terminal::Terminal;
use crate::base::error::{Code, Error, Result};
use crate::front::advice::CommandLine;
use crate::service::holder;

const LONG_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const SHORT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// One slow write must not hold up the other turns, and the allocator keeps freed memory for each further thread.
const SERVER_THREADS: usize = 4;

/// Drive ChatGPT, Gemini, Grok, Muse and Claude through your own Chrome, and learn what broke when a page changes
#[derive(Parser)]
#[command(name = "web-ai", bin_name = "web-ai", version, max_term_width = 110)]
#[command(
    after_help = "Examples:\n  web-ai connect\n  web-ai ask --vendor grok 'Name three rivers'\n  web-ai doctor --vendor grok --json"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Say which part of a vendor's page broke, and what to do next
    #[command(alias = "diagnose")]
    #[command(
        after_help = "Examples:\n  web-ai doctor --vendor grok --json\n  web-ai doctor --vendor claude --html saved.mhtml"
    )]
    Doctor(doctor::Args),
    /// Take one quick look: is the vendor's tab ready, busy or blocked
    #[command(after_help = "Examples:\n  web-ai status --vendor gemini --json")]
    Status(status::Args),
    /// Use your everyday Chrome, Chromium, Edge or Brave from now on, with one approval for each time that it is started
    #[command(after_help = "Examples:\n  web-ai connect\n  web-ai connect --user-data-dir ~/.config/microsoft-edge")]
    Connect,
    /// End the connection to your everyday browser, and stop using it by default
    #[command(after_help = "Examples:\n  web-ai disconnect")]
    Disconnect,
    /// Start web-ai's own Chrome if needed, and show the vendor's page so that you can sign in
    #[command(
        after_help = "Examples:\n  web-ai open --vendor claude --wait\n  web-ai open --user-data-dir ~/chrome-work\n  web-ai open --headless --url http://localhost:7860"
    )]
    Open(open::Args),
    /// Quit the Chrome that `open` started
    #[command(after_help = "Examples:\n  web-ai quit")]
    Quit,
    /// Send a prompt, and return once it is on the page
    #[command(after_help = "Examples:\n  web-ai send --vendor grok --prompt-file question.md --json")]
    Send(asking::Args),
    /// Wait for a session's answer, and print it as Markdown
    #[command(aliases = ["resume", "reattach"], after_help = "Examples:\n  web-ai poll --timeout 90s --json\n  web-ai poll --all")]
    Poll(poll::Args),
    /// Send a prompt and wait for its answer
    #[command(visible_alias = "ask")]
    #[command(
        after_help = "Examples:\n  git diff | web-ai ask -t review\n  web-ai ask -c 'And the tests?'\n  web-ai ask -x 'A Python function that parses ISO weeks' > weeks.py\n  web-ai ask 'Find the bug' -f src/*.rs --vendor grok,claude\n  web-ai ask --background --notify --tool research 'Survey solid-state batteries'\n  web-ai query --conversation plan --messages transcript.json --json"
    )]
    Query(asking::QueryArgs),
    /// Hold a conversation at the terminal, with line editing and history
    #[command(after_help = "Examples:\n  web-ai chat --vendor claude\n  web-ai chat -c")]
    Chat(asking::Args),
    /// Press the page's Stop button for a session
    #[command(after_help = "Examples:\n  web-ai stop")]
    Stop(poll::Which),
    /// Print what `send` would type, with no browser
    #[command(aliases = ["context-render", "context-dry-run"])]
    #[command(after_help = "Examples:\n  web-ai render Review --context src '!*.lock'")]
    Render(asking::Args),
    /// Print one of your chats on a site, whole, as Markdown or with --json as a transcript
    #[command(after_help = "Examples:\n  web-ai read --url https://claude.ai/chat/0b1c2d3e > chat.md")]
    Read(read::Args),
    /// List the labels that the vendor's model picker offers
    #[command(after_help = "Examples:\n  web-ai models --vendor gemini")]
    Models,
    /// List, search, show or delete stored sessions
    #[command(subcommand, after_help = "Examples:\n  web-ai sessions list --since 2d --source cli --here")]
    Sessions(sessions::Command),
    /// List, show, fork or forget named conversations
    #[command(subcommand, after_help = "Examples:\n  web-ai conversations list")]
    Conversations(conversations::Command),
    /// Show the defaults that config.toml in WEB_AI_HOME can set
    #[command(subcommand, after_help = "Examples:\n  web-ai config show")]
    Config(config::Command),
    /// List or show the prompt templates that -t takes
    #[command(subcommand, after_help = "Examples:\n  web-ai templates list")]
    Templates(templates::Command),
    /// Make a profile for any chat page, by sending it up to five test prompts
    #[command(
        after_help = "Examples:\n  web-ai learn https://chat.deepseek.com/\n  web-ai learn http://localhost:7860 --name lab"
    )]
    Learn(learn::Args),
    /// Be a model for any agent or SDK, behind OpenAI's and Anthropic's HTTP APIs
    #[command(after_help = "Examples:\n  web-ai serve\n  web-ai serve --vendor gemini --listen 127.0.0.1:0 --json")]
    Serve(serve::Args),
    /// Be a set of tools for an MCP client, on standard input and output
    #[command(after_help = "Examples:\n  claude mcp add web-ai -- web-ai mcp\n  web-ai mcp --allow-path ~/papers")]
    Mcp(mcp::Args),
    /// Find new selectors for a redesigned page, and save them in your profile
    #[command(
        after_help = "Examples:\n  web-ai repair --vendor grok\n  web-ai repair --vendor grok --exercise --apply\n  web-ai repair --vendor grok --set 'composer=#ask' --apply"
    )]
    Repair(repair::Args),
    /// Inspect, check or reset vendor profiles
    #[command(subcommand, after_help = "Examples:\n  web-ai vendors show grok")]
    Vendors(vendors::Command),
    /// Print or install the skill that teaches an agent to use web-ai
    #[command(after_help = "Examples:\n  web-ai skill --install\n  web-ai skill --install .claude/skills")]
    Skill(skill::Args),
    /// Print the JSON Schema of a command's output
    #[command(after_help = "Examples:\n  web-ai schema doctor")]
    Schema(schema::Args),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(web-ai completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(after_help = "Examples:\n  web-ai man ~/.local/share/man/man1")]
    Man { dir: PathBuf },
}

/// Runs the command that the process's arguments name, and gives its exit status.
pub fn run() -> ExitCode {
    // A holder is no command for people, and keeps in memory whatever code it has run, so it avoids the parser.
    if let Some(job) = holder::Job::of_this_process() {
        let held = async { holder::run(&job).await.map(|()| ExitCode::SUCCESS) };
        return block_on(&mut Builder::new_current_thread(), held, Format::Text);
    }
    // Bad usage may keep the parser from seeing the flag.
    let names_json = std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json");
    let parsed =
        Cli::command().try_get_matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, name_of(&matches))));
    let is_json = names_json || parsed.as_ref().is_ok_and(|(cli, _)| cli.globals.json);
    let format = if is_json { Format::Json } else { Format::Text };
    let (cli, name) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return output::usage(&error, format),
    };
    let mut runtime = Builder::new_current_thread();
    if matches!(cli.command, Command::Serve(_)) {
        runtime.max_blocking_threads(SERVER_THREADS);
    }
    block_on(&mut runtime, run_command(cli, name, format), format)
}

/// Such as `sessions show`, whichever alias was typed.
fn name_of(matches: &ArgMatches) -> String {
    let path = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    path.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

fn flags_of(name: &str) -> Vec<String> {
    let mut root = Cli::command();
    root.build();
    let command = name.split(' ').try_fold(&root, |command, name| command.find_subcommand(name));
    command
        .into_iter()
        .flat_map(clap::Command::get_arguments)
        .filter_map(clap::Arg::get_long)
        .map(str::to_owned)
        .collect()
}

fn block_on(runtime: &mut Builder, work: impl Future<Output = Result<ExitCode>>, format: Format) -> ExitCode {
    let ended = runtime.enable_all().build().map_err(cannot_start).and_then(|runtime| {
        let ended = runtime.block_on(work);
        // A name lookup or a read of standard input may still be blocking a thread.
        runtime.shutdown_background();
        ended
    });
    ended.unwrap_or_else(|error| Outcome::early_failure(&error).print(format).exit)
}

fn cannot_start(cause: std::io::Error) -> Error {
    Code::StateIo.because(format!("Cannot start ({cause}); try again."))
}

impl Command {
    fn default_timeout(&self) -> Duration {
        match self {
            Self::Repair(args) if args.exercise => LONG_TIMEOUT,
            Self::Send(_) | Self::Poll(_) | Self::Query(_) | Self::Chat(_) | Self::Learn(_) => LONG_TIMEOUT,
            Self::Connect | Self::Open(_) | Self::Serve(_) | Self::Mcp(_) => LONG_TIMEOUT,
            // It shows the one that matters.
            Self::Config(_) => LONG_TIMEOUT,
            _ => SHORT_TIMEOUT,
        }
    }

    fn heal(&self) -> Option<&Heal> {
        match self {
            Self::Send(args) | Self::Chat(args) => Some(&args.waiting.heal),
            Self::Query(args) => Some(&args.send.waiting.heal),
            Self::Poll(args) => Some(&args.waiting.heal),
            Self::Serve(args) => Some(&args.heal),
            Self::Mcp(args) => Some(&args.heal),
            _ => None,
        }
    }
}

/// Fails only if the command could not begin. Any other failure is printed here.
async fn run_command(Cli { command, globals }: Cli, name: String, format: Format) -> Result<ExitCode> {
    #[cfg(unix)]
    if matches!(command, Command::Mcp(_)) {
        shell_settings::restore()?;
    }
    log::begin()?;
    let sends = matches!(command, Command::Send(_) | Command::Query(_));
    let line = CommandLine { name, flags_of: Some(flags_of), ..CommandLine::default() };
    let (invocation, progress) = Invocation::new(&globals, command.heal(), command.default_timeout(), line)
        .map_err(|error| if sends { error.before_sending() } else { error })?;
    let takes_prompt = sends || matches!(command, Command::Chat(_) | Command::Render(_));
    if !takes_prompt && invocation.settings.has_vendor_list() {
        let message =
            "Only a prompt can go to several vendors or name a model; name one vendor, or use `doctor --all`.";
        return Err(Code::Usage.because(message));
    }
    #[cfg(unix)]
    let uses_browser = sends || matches!(command, Command::Connect | Command::Open(_));
    // These have no one result, and their timeout is that of each request.
    let command = match command {
        Command::Serve(args) => return Box::pin(serve::run(args, &invocation, format)).await,
        Command::Mcp(args) => return Box::pin(mcp::run(args, &invocation)).await,
        Command::Chat(args) => {
            let ended = Box::pin(chat::run(args, &invocation, format)).await;
            return Ok(ended.unwrap_or_else(|error| invocation.failure(&error).print(format).exit));
        }
        Command::Query(args) if args.background && background::is_collector() => {
            return Box::pin(background::collect(args, &invocation, progress)).await.map(|()| ExitCode::SUCCESS);
        }
        command => command,
    };
    let mut terminal = Terminal::new(&invocation, progress).map_err(cannot_start)?;
    let outcome = terminal.supervise(dispatch(command, &invocation)).await;
    #[cfg(unix)]
    if uses_browser
        && outcome.as_ref().is_ok_and(Outcome::is_ok)
        && let Err(error) = shell_settings::note()
    {
        // A home folder that cannot be written is usual in a container, and only `mcp` would miss the note.
        tracing::warn!("{error}");
    }
    Ok(terminal.conclude(outcome.unwrap_or_else(|error| invocation.failure(&error)), format).await)
}

async fn dispatch(command: Command, invocation: &Invocation) -> Result<Outcome> {
    match command {
        Command::Doctor(args) => doctor::run(args, invocation).await,
        Command::Status(args) => status::run(args, invocation).await,
        Command::Open(args) => open::run(args, invocation).await,
        Command::Connect => connect::connect(invocation).await,
        Command::Disconnect => connect::disconnect(invocation).await,
        Command::Quit => quit::run(invocation).await,
        Command::Send(args) => send::send(args, invocation).await,
        Command::Query(args) if args.background => background::start().await,
        Command::Query(args) => send::query(args, invocation).await,
        Command::Poll(args) => poll::run(args, invocation).await,
        Command::Stop(which) => poll::stop(which, invocation).await,
        Command::Render(args) => send::render(args, invocation).await,
        Command::Read(args) => read::run(args, invocation).await,
        Command::Models => models::run(invocation).await,
        Command::Sessions(command) => sessions::run(command, invocation).await,
        Command::Conversations(command) => conversations::run(command, invocation).await,
        Command::Learn(args) => learn::run(args, invocation).await,
        Command::Serve(_) | Command::Mcp(_) | Command::Chat(_) => unreachable!("these have no one result"),
        Command::Config(command) => config::run(command, invocation),
        Command::Templates(command) => templates::run(command, invocation),
        Command::Repair(args) => repair::run(args, invocation).await,
        Command::Vendors(command) => vendors::run(command, invocation),
        Command::Skill(args) => skill::run(args, invocation),
        Command::Schema(args) => Ok(schema::run(&args, invocation)),
        Command::Completions { shell } => shell_files::completions(shell, invocation),
        Command::Man { dir } => shell_files::man_pages(&dir, invocation),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::remedy::{Argument, Remedy};
    use crate::front::advice::Audience;

    #[test]
    fn advice_names_only_the_flags_of_the_running_command() {
        let advice = |name: &str, remedy| {
            let line = CommandLine { name: name.into(), flags_of: Some(flags_of), ..CommandLine::default() };
            Audience::CommandLine(line).error(&Code::Usage.because("No").remedy(remedy))
        };
        assert_eq!(advice("query", Remedy::ReplaceDraft), "No; send or clear it, or add --replace-draft.");
        assert_eq!(advice("learn", Remedy::ReplaceDraft), "No; send or clear it in the tab.");
        assert_eq!(advice("poll", Remedy::SendAnew), "No.");
        assert_eq!(advice("models", Remedy::Add(Argument::Vendor)), "No; add --vendor.");
        assert_eq!(advice("sessions search", Remedy::Change(Argument::Limit)), "No; give another --limit.");
        assert_eq!(advice("poll", Remedy::LeaveOut(Argument::Tool)), "No.");
        assert!(advice("repair", Remedy::AcceptQuiet).contains("`learn --accept-quiet 10s`"));
    }
}
