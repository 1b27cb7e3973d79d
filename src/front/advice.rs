//! Words the core's remedies for one kind of caller. Only a person at the command line is told of flags.

use crate::base::error::Error;
use crate::base::escape::shell_word;
use crate::base::remedy::{Advice, Argument, Command, PageChoice, Remedy, RepairCommand};
use crate::base::warning::Warning;
use crate::service::config::Origin;
use crate::service::doctor::Report;
use crate::service::repair::Repaired;

#[derive(Debug, Clone)]
pub enum Audience {
    CommandLine(CommandLine),
    Mcp,
    Http,
}

/// The command that is running. No advice may name a flag that it lacks, or have it run again as it is.
#[derive(Debug, Clone, Default)]
pub struct CommandLine {
    /// Such as `poll` or `sessions show`.
    pub name: String,
    /// Gives the long flags of the command with a name. Few results need them, and they take time to gather.
    pub flags_of: Option<fn(&str) -> Vec<String>>,
    /// A suggested command needs this to reach the same browser. It is empty, or begins with a space.
    pub browser_flag: String,
    /// What has named the browser, if that was by an address.
    pub address_origin: Option<Origin>,
}

impl CommandLine {
    /// A flag inside backticks is part of another command.
    fn has_flags_in(&self, advice: &str) -> bool {
        let words = advice.split('`').step_by(2).flat_map(|text| text.split([' ', ',', ':']));
        let named: Vec<&str> = words.filter_map(|word| word.strip_prefix("--")).collect();
        let Some(flags_of) = self.flags_of.filter(|_| !named.is_empty()) else { return true };
        let flags = flags_of(&self.name);
        named.iter().all(|name| flags.iter().any(|flag| flag == name))
    }

    /// `open` cannot start a browser at an address, so this takes the place of advising it.
    fn instead_of_opening(&self, next: Option<&Command>) -> Option<String> {
        let undo = match self.address_origin.as_ref().filter(|_| next == Some(&Command::StartBrowser(None)))? {
            Origin::Variable(name) => format!("unset {name}"),
            Origin::File(place) => format!("take `browser` out of {place}"),
            Origin::Flag(flag) if self.name == "open" => format!("leave {flag} out"),
            Origin::Flag(_) | Origin::Default => return None,
        };
        Some(format!("start Chrome with that debugging port, or {undo} so that web-ai finds or starts a browser"))
    }
}

impl Audience {
    fn pick<T>(&self, command_line: T, mcp: T, http: T) -> T {
        match self {
            Self::CommandLine(_) => command_line,
            Self::Mcp => mcp,
            Self::Http => http,
        }
    }

    fn is_command_line(&self) -> bool {
        self.pick(true, false, false)
    }

    /// Gives the message with its advice and the site's own words.
    pub fn error(&self, error: &Error) -> String {
        self.sentence(&error.message, error.remedy.as_ref(), error.next.as_ref()) + &error.quote()
    }

    pub fn warnings(&self, warnings: Vec<Warning>) -> Vec<Warning> {
        let worded = |mut warning: Warning| {
            if warning.remedy.is_some() || warning.next.is_some() {
                warning.message =
                    self.sentence(&warning.message, warning.remedy.take().as_ref(), warning.next.take().as_ref());
            }
            warning
        };
        warnings.into_iter().map(worded).collect()
    }

    pub fn report(&self, report: Report) -> Report {
        Report { next: self.advice(&report.advice), warnings: self.warnings(report.warnings.clone()), ..report }
    }

    pub fn repaired(&self, repaired: Repaired) -> Repaired {
        let doctor = repaired.doctor.map(|report| self.report(report).fitted());
        Repaired { next: self.advice(&repaired.advice), doctor, ..repaired }
    }

    /// On the command line, a command that stands alone is ready to run.
    pub fn advice(&self, Advice { message, remedy, next }: &Advice) -> String {
        match next.as_ref().filter(|_| message.is_empty() && self.is_command_line()) {
            // This one has a placeholder in it.
            Some(command @ Command::Repair(RepairCommand { page: PageChoice::Saved { .. }, .. })) => {
                format!("Run `{}` with the same file.", self.command_line(command))
            }
            Some(command) => self.command_line(command),
            None => self.sentence(message, remedy.as_ref(), next.as_ref()),
        }
    }

    /// Gives the `next` of a failure.
    pub fn next(&self, error: &Error) -> Option<String> {
        let command = error.next.as_ref().filter(|command| self.can_help(command))?;
        Some(self.advice(&Advice::default().then_run(command.clone())))
    }

    fn can_help(&self, command: &Command) -> bool {
        let Self::CommandLine(running) = self else { return true };
        // A second run of these goes on where the first ended, or has other arguments.
        let may_repeat =
            matches!(command, Command::Poll(_) | Command::PollWithCopy(_) | Command::Repair(_) | Command::Status(_));
        let is_running = format!("{} ", self.command_line(command)).starts_with(&format!("web-ai {} ", running.name));
        (may_repeat || !is_running) && running.instead_of_opening(Some(command)).is_none()
    }

    /// A command that lacks a flag of the remedy gets the words for a caller without flags.
    fn fitting(&self, remedy: &Remedy) -> String {
        match (self, self.remedy(remedy), remedy) {
            (Self::CommandLine(running), words, _) if running.has_flags_in(&words) => words,
            (Self::CommandLine(_), _, Remedy::Add(_) | Remedy::Change(_) | Remedy::LeaveOut(_)) => String::new(),
            (Self::CommandLine(_), ..) => Self::Http.remedy(remedy),
            (_, words, _) => words,
        }
    }

    fn sentence(&self, message: &str, remedy: Option<&Remedy>, next: Option<&Command>) -> String {
        let instead = if let Self::CommandLine(running) = self { running.instead_of_opening(next) } else { None };
        let clauses = [
            message.trim_end_matches('.').to_owned(),
            instead.or(remedy.map(|remedy| self.fitting(remedy))).unwrap_or_default(),
            next.filter(|command| self.can_help(command)).map(|command| self.command(command)).unwrap_or_default(),
        ];
        let mut sentence = clauses.into_iter().filter(|clause| !clause.is_empty()).collect::<Vec<_>>().join("; ");
        if let Some(first) = sentence.get_mut(..1).filter(|_| message.is_empty()) {
            first.make_ascii_uppercase();
        }
        sentence + "."
    }

    /// It is empty if this audience has no such way.
    fn remedy(&self, remedy: &Remedy) -> String {
        let by_audience = |command_line: &str, mcp: &str, http: &str| self.pick(command_line, mcp, http).to_owned();
        let with_flag = |command_line: &str, others: &str| by_audience(command_line, others, others);
        let look_first = "look for the prompt on the site before you send it anew";
        match remedy {
            Remedy::Repeat => {
                by_audience("run the same command again", "make the same call again", "send the same request again")
            }
            Remedy::RepeatForLonger => by_audience(
                "run the command again with a longer --timeout",
                "call again with a larger `waitSeconds`",
                "send the same request again",
            ),
            Remedy::RepeatWhatFailed => with_flag("run your command again", "repeat what failed"),
            Remedy::PollAgain => by_audience("then poll again", "then call `wait`", "then send the same request again"),
            Remedy::AllowPartial => {
                by_audience("--allow-partial takes it as it is", "`partialText` has what there is", "")
            }
            Remedy::SendAnew => by_audience("add --again to send it anew", "set `again` to send it anew", ""),
            Remedy::LookBeforeSendingAnew => format!("{look_first}{}", self.pick(" with --again", " with `again`", "")),
            Remedy::ReplaceDraft => {
                with_flag("send or clear it, or add --replace-draft", "send or clear it in the tab")
            }
            Remedy::SettleDraftOf(id) => by_audience(
                &format!("send it in the tab, give it up with `web-ai stop --session {id}`, or add --replace-draft"),
                "send it in the tab, or give that session up with `stop`",
                "send or clear it in the tab",
            ),
            Remedy::SwitchOffOrSendAsIs => with_flag("switch that off, or add --as-is", "switch that off on the site"),
            Remedy::SignInOrSendAsIs => with_flag("sign in again, or add --as-is to ask as a guest", "sign in again"),
            Remedy::ChooseListedModel => {
                format!("choose a label that `{}models` lists for this vendor", self.pick("web-ai ", "", "web-ai "))
            }
            Remedy::ReplyWithTool => by_audience(
                "reply with --session and --tool",
                "reply in the tab, or ask again with `tool`",
                "reply in the tab",
            ),
            Remedy::InlineFile => by_audience(
                "inline the text with --context",
                "give the text in `context`",
                "put the text into a message",
            ),
            Remedy::UploadInstead => by_audience("upload such files with --file", "upload such files with `files`", ""),
            Remedy::AllowSecrets => with_flag("take that out, or add --allow-secrets", "take that out"),
            Remedy::ExcludeLargest(files) => {
                format!(
                    "leave out the largest files with {}: {files}",
                    self.pick("--context '!PATH'", "`!PATH`", "`!PATH`")
                )
            }
            Remedy::NameEachFile => {
                with_flag("mend that, or give each file a --context of its own", "mend that, or name each file")
            }
            Remedy::WriteOnOneLine => {
                format!("write the prompt on one, and give the rest with {}", self.argument(Argument::Context))
            }
            Remedy::GivePrompt => with_flag("give a prompt, or --prompt-file or --messages", "give a prompt"),
            Remedy::GiveValue(name) => format!("add -p {name}=VALUE, or write $$ there for a dollar sign"),
            Remedy::ShortenTranscript => with_flag(
                "give a shorter one with --messages, or begin another conversation",
                "begin another conversation",
            ),
            Remedy::CloseInput => with_flag("close it, or give the prompt with --prompt", ""),
            Remedy::AllowFolder => "ask the user to allow its folder, as `web-ai help mcp` describes".into(),
            Remedy::LearnSite => {
                format!(
                    "{} a site with `web-ai learn URL`",
                    self.pick("or add", "or the user can add", "or the user can add")
                )
            }
            Remedy::RenameOr(command) => {
                format!("{}, or {}", self.remedy(&Remedy::Change(Argument::Name)), self.command(command))
            }
            Remedy::AcceptQuiet => {
                with_flag("with `learn --accept-quiet 10s`, text that stands still for that long counts as whole", "")
            }
            Remedy::StartHeadless => with_flag("where it can show no window, use `web-ai open --headless`", ""),
            Remedy::AcceptHeadless => with_flag("--headless accepts it as it is", ""),
            Remedy::ConnectOrStart => by_audience(
                "use your everyday one with `web-ai connect`, or let web-ai start its own",
                "the user can lend theirs with `web-ai connect`",
                "the user can lend theirs with `web-ai connect`",
            ),
            Remedy::UpdateOrOpenPort => {
                with_flag("update it, or on a machine that only you use run `web-ai open --open-port`", "update it")
            }
            Remedy::UseDataFolder(None) => with_flag("in that case try --user-data-dir instead of --cdp", ""),
            Remedy::UseDataFolder(Some(folder)) => {
                with_flag(&format!("use --user-data-dir {} instead", shell_word(folder)), "")
            }
            Remedy::UseDataFolderIn(folder) => with_flag(&format!("or give --user-data-dir a folder in {folder}"), ""),
            Remedy::UseBrowser { is_folder, name } => {
                with_flag(&format!("use `{}`", browser_flag(*is_folder, name).trim_start()), "")
            }
            Remedy::UsePort => with_flag(
                "use --cdp with the port that chrome://inspect/#remote-debugging shows, usually --cdp 9222",
                "this server must be given the browser's port",
            ),

            Remedy::Add(argument) => format!("add {}", self.argument(*argument)),
            Remedy::Change(argument) => format!("give another {}", self.argument(*argument)),
            Remedy::LeaveOut(argument) => format!("leave {} out", self.argument(*argument)),
            Remedy::IfItStays(command) => format!("if this stays, {}", self.command(command)),
        }
    }

    fn argument(&self, argument: Argument) -> String {
        let key = if argument == Argument::Session { "sessionId".into() } else { argument.to_string() };
        self.pick(format!("--{argument}"), format!("`{key}`"), format!("the {argument}"))
    }

    /// Gives a clause that has the command run.
    fn command(&self, command: &Command) -> String {
        let by_user = |what: &str, name: &str| format!("ask the user to {what} with `web-ai {name}`");
        let to_command = |subject: &str, name: &str| format!("ask the user to run `web-ai {name}` for {subject}");
        let by_session = |tool: &str, id: &str| format!("call `{tool}` with the sessionId {id}");
        match (command, self) {
            (_, Self::CommandLine(_)) | (Command::Help | Command::Stop(_) | Command::ForgetConversation(_), _) => {
                format!("run `{}`", self.command_line(command))
            }
            (Command::OpenVendor(Some(site)) | Command::OpenUrl(site), _) => to_command(site, "open"),
            (Command::OpenVendor(None) | Command::StartBrowser(_), _) => by_user("open the browser", "open"),
            (Command::Quit, _) => by_user("end the browser", "quit"),
            (Command::Disconnect, _) => by_user("give up their browser", "disconnect"),
            (Command::CheckVendor(_), _) => by_user("check the profile", "vendors check"),
            (Command::ListConversations, _) => by_user("list them", "conversations list"),
            (Command::PollWithCopy(id), _) => format!("ask the user to copy the answer from the tab of session {id}"),
            (Command::Status(_), Self::Mcp) => "leave `tab` out".into(),
            (Command::Doctor(id), Self::Mcp) => by_session("doctor", id),
            (Command::Poll(id), Self::Mcp) => by_session("wait", id),
            (Command::ShowSession(id), Self::Mcp) => by_session("sessions", id),
            (Command::ListSessions, Self::Mcp) => "call `sessions`".into(),
            (Command::Repair(RepairCommand { vendor, page, exercise, apply, set }), Self::Mcp) => {
                let page = match page {
                    PageChoice::OfVendor => format!("the vendor {vendor}"),
                    PageChoice::Tab(id) => format!("the vendor {vendor} and the tab {id}"),
                    PageChoice::Session(id) => format!("the sessionId {id}"),
                    PageChoice::Saved { .. } => format!("the vendor {vendor} and the same `html`"),
                };
                let more = [(set.is_some(), ", `set`"), (*exercise, ", `exercise`"), (*apply, ", `apply`")];
                format!("call `repair` with {page}{}", those_that_hold(&more))
            }
            (Command::Poll(_), Self::Http) => "repeat the request, which waits for this turn and sends nothing".into(),
            (Command::Status(_), Self::Http) => by_user("look at the tab", "status"),
            (Command::Doctor(id), Self::Http) => to_command(&format!("session {id}"), "doctor"),
            (Command::ShowSession(id), Self::Http) => by_user("read the answer", &format!("sessions show {id}")),
            (Command::ListSessions, Self::Http) => by_user("look for it", "sessions list"),
            (Command::Repair(repair), Self::Http) => to_command(&repair.vendor, "repair"),
        }
    }

    fn command_line(&self, command: &Command) -> String {
        let browser = if let Self::CommandLine(running) = self { running.browser_flag.as_str() } else { "" };
        let arguments = match command {
            Command::OpenVendor(vendor) => format!("open{}{browser}", flag("vendor", vendor.as_deref())),
            Command::OpenUrl(url) => format!("open{}{browser}", flag("url", Some(url))),
            Command::StartBrowser(folder) => format!("open{}", flag("user-data-dir", folder.as_deref())),
            Command::Quit => format!("quit{browser}"),
            Command::Disconnect => "disconnect".into(),
            Command::Status(vendor) => format!("status --vendor {vendor}{browser} --json"),
            Command::Doctor(id) => format!("doctor --session {id}"),
            Command::Poll(id) => format!("poll --session {id}"),
            Command::PollWithCopy(id) => format!("poll --session {id} --allow-copy-markdown-fallback"),
            Command::ListSessions => "sessions list".into(),
            Command::ShowSession(id) => format!("sessions show {id}"),
            Command::ListConversations => "conversations list".into(),
            Command::Stop(id) => format!("stop --session {id}"),
            Command::ForgetConversation(name) if name.starts_with('-') => {
                format!("conversations forget -- {}", shell_word(name))
            }
            Command::ForgetConversation(name) => format!("conversations forget {}", shell_word(name)),
            Command::CheckVendor(vendor) => format!("vendors check {vendor}"),
            Command::Help => "--help".into(),
            Command::Repair(RepairCommand { vendor, page, exercise, apply, set }) => {
                let page = match page {
                    PageChoice::OfVendor => String::new(),
                    PageChoice::Tab(id) => flag("tab", Some(id)),
                    PageChoice::Session(id) => flag("session", Some(id)),
                    PageChoice::Saved { url } => format!(" --html FILE{}", flag("url", url.as_deref())),
                };
                let set = set.map(|part| format!(" --set {part}=SELECTOR")).unwrap_or_default();
                let more = those_that_hold(&[(*exercise, " --exercise"), (*apply, " --apply")]);
                format!("repair --vendor {vendor}{browser}{page}{set}{more}")
            }
        };
        format!("web-ai {arguments}")
    }
}

fn those_that_hold(texts: &[(bool, &str)]) -> String {
    texts.iter().filter(|(holds, _)| *holds).map(|(_, text)| *text).collect()
}

/// It begins with a space, and is empty without a value.
fn flag(name: &str, value: Option<&str>) -> String {
    let written =
        |value: &str| format!(" --{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_word(value));
    value.map(written).unwrap_or_default()
}

pub fn browser_flag(is_folder: bool, name: &str) -> String {
    flag(if is_folder { "user-data-dir" } else { "cdp" }, Some(name))
}
