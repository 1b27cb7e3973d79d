//! `chat`: one `query` for each line that a person types, all in one conversation.

use std::io::IsTerminal;
use std::process::ExitCode;

use jiff::Timestamp;

use super::asking::{Args, Asking};
use super::line_editor::{Line, LineEditor};
use super::output::{Exit, Format, write_stderr};
use super::terminal::Terminal;
use super::terminal_modes::SavedModes;
use super::{Invocation, cannot_start, results};
use crate::base::error::{Class, Code, Result, Sent};
use crate::base::escape::shell_word;
use crate::base::home::expand_tilde;
use crate::service::Until;
use crate::service::send::{Destination, Input, Spec, check_name};
use crate::service::turns::{OfVendor, take_all};

const HELP: &str = "\
Enter sends, and Alt-Enter begins another line. Ctrl-C stops an answer, and Ctrl-D leaves.
/context PATH  inline a file, a folder or a glob in the next message
/file PATH     upload a file with the next message
/model LABEL   choose a model from the next message on
/new           begin another chat
/exit          leave
";

struct Chat<'a> {
    invocation: &'a Invocation,
    /// The next turn, but for its text.
    next: Asking,
    /// What `/new` goes back to.
    first_input: Input,
    has_sent: bool,
}

pub async fn run(args: Args, invocation: &Invocation, format: Format) -> Result<ExitCode> {
    if format == Format::Json || !std::io::stdin().is_terminal() {
        let message = "`chat` is for a person at a terminal; in a script, use `web-ai ask --conversation NAME`.";
        return Err(Code::Usage.because(message));
    }
    let next = Asking::of(args.into(), invocation)?;
    let Input { text, prompt, prompt_file, messages, .. } = &next.request.input;
    let has_opening = text.is_some() || prompt.is_some() || prompt_file.is_some() || messages.is_some();
    let Input { system, allows_secrets, numbers_lines, template, .. } = next.request.input.clone();
    let first_input = Input { system, allows_secrets, numbers_lines, template, ..Input::default() };
    let mut chat = Chat { invocation, next, first_input, has_sent: false };
    if matches!(chat.next.request.destination, Some(Destination::NewChat)) {
        chat.begin();
    }
    write_stderr(&format!("Chatting with {}. /help lists the commands, and Ctrl-D leaves.\n", chat.vendors().await?));

    let mut editor = LineEditor::new(invocation.service.recent_prompts(&invocation.caller).await?)?;
    let mut ending = if has_opening { chat.take_turn().await? } else { None };
    while ending.is_none() {
        ending = match editor.read().await? {
            Line::Ended(exit) => Some(exit),
            Line::Text(text) => chat.obey(text).await?,
        };
    }
    write_stderr(&invocation.with_short_ids(&chat.way_back()).await);
    Ok(ending.unwrap_or(Exit::Success).exit_status().into())
}

/// A path such as `/usr/bin` at the start of a message is no command.
fn command_in(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim().strip_prefix('/').filter(|rest| !rest.contains('\n'))?;
    let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
    name.chars().all(|c| c.is_ascii_lowercase()).then_some((name, value.trim()))
}

impl Chat<'_> {
    /// A temporary chat can be no conversation, since that would keep its texts.
    fn begin(&mut self) {
        let request = &mut self.next.request;
        let name = format!("chat-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"));
        request.destination =
            Some(if request.send.is_temporary { Destination::NewChat } else { Destination::Conversation(name) });
    }

    /// Finds a wrong vendor or session before the person has typed anything.
    async fn vendors(&self) -> Result<String> {
        let Invocation { service, caller, .. } = self.invocation;
        let mut titles = Vec::new();
        for share in self.next.shares(self.invocation).await? {
            titles.push(service.title_of(caller, &share).await?);
        }
        Ok(titles.join(" and "))
    }

    /// Gives the exit status if the chat is over.
    async fn obey(&mut self, line: String) -> Result<Option<Exit>> {
        let request = &mut self.next.request;
        // Terminals quote the path of a file that is dropped on them.
        let path = |text: &str| expand_tilde(text.trim_matches(['\'', '"']).as_ref());
        match command_in(&line) {
            None if line.trim().is_empty() => {}
            None => {
                request.input.text = Some(line);
                return self.take_turn().await;
            }
            Some(("exit" | "quit", "")) => return Ok(Some(Exit::Success)),
            Some(("context", text)) if !text.is_empty() => {
                request.input.context.push(Spec::named(path(text)?.to_string_lossy()))
            }
            Some(("file", text)) if !text.is_empty() => request.files.push(path(text)?),
            Some(("model", label)) if check_name(label).is_ok() => self.next.choose_model(label),
            Some(("new", "")) => {
                write_stderr(&self.invocation.with_short_ids(&self.way_back()).await);
                (self.next.request.input, self.has_sent) = (self.first_input.clone(), false);
                self.begin();
            }
            Some(("help", "")) => write_stderr(HELP),
            Some(_) => write_stderr(&format!("That is no command, and nothing was sent.\n{HELP}")),
        }
        Ok(None)
    }

    async fn take_turn(&mut self) -> Result<Option<Exit>> {
        let _modes = SavedModes::without_echo().map_err(cannot_start)?;
        let (invocation, progress) = self.invocation.anew();
        let mut terminal = Terminal::new(&invocation, progress).map_err(cannot_start)?;
        let turns = async { Ok(take_all(self.next.turns(&invocation).await?, Until::Answered).await) };
        let each: Result<Vec<OfVendor>> = terminal.supervise(turns).await;
        let failures = || each.iter().flatten().filter_map(|of| of.reply.as_ref().err()).chain(each.as_ref().err());
        let has = |class: Class| failures().any(|error| error.code.class() == class);
        let (is_interrupted, is_terminated) = (has(Class::Interrupted), has(Class::Terminated));
        let open = failures().filter_map(|error| error.session.clone()).filter(|note| note.is_open);
        let open: Vec<String> = open.map(|note| note.id).collect();
        self.go_on_after(each.as_deref().unwrap_or_default(), has(Class::Input));
        if is_interrupted && open.is_empty() {
            write_stderr("Interrupted.\n");
        } else if is_interrupted {
            self.stop(&open).await?;
        } else {
            let outcome =
                each.map_or_else(|error| invocation.failure(&error), |each| results::of_turns(each, &invocation));
            terminal.conclude(outcome.with_footer("\n".into()), Format::Text).await;
        }
        Ok(is_terminated.then_some(Exit::Failure(Class::Terminated)))
    }

    /// What was for one message is dropped once that has gone out, or once it has been found wrong.
    fn go_on_after(&mut self, each: &[OfVendor], is_input_wrong: bool) {
        let session_of = |of: &OfVendor| match &of.reply {
            Ok(reply) => Some(reply.session.session_id.clone()),
            Err(error) => error.session.as_ref().filter(|_| error.sent != Some(Sent::No)).map(|note| note.id.clone()),
        };
        let (request, sent) = (&mut self.next.request, each.iter().find_map(session_of));
        let Input { allows_secrets, numbers_lines, .. } = request.input;
        (request.input.prompt, request.input.prompt_file) = (None, None);
        let has_files = !request.files.is_empty() || !request.input.context.is_empty();
        if sent.is_none() && is_input_wrong && has_files {
            write_stderr("The next message goes without files, unless you add them with /context or /file.\n");
            (request.files, request.input.context) = Default::default();
        }
        let Some(id) = sent else { return };
        request.input = Input { allows_secrets, numbers_lines, ..Input::default() };
        (request.files, request.send.tool, self.has_sent) = (Vec::new(), None, true);
        if !matches!(request.destination, Some(Destination::Conversation(_))) {
            request.destination = (each.len() == 1).then_some(Destination::Session(id));
        }
    }

    /// Presses Stop on each page. Another Ctrl-C gives that up.
    async fn stop(&self, session_ids: &[String]) -> Result<()> {
        let (invocation, progress) = self.invocation.anew();
        let mut terminal = Terminal::new(&invocation, progress).map_err(cannot_start)?;
        let Invocation { service, caller, selection, .. } = &invocation;
        for id in session_ids {
            let outcome = match terminal.supervise(service.stop(caller, selection, Some(id))).await {
                Ok(reply) => results::of_session(reply, &invocation),
                Err(error) => invocation.failure(&error),
            };
            terminal.conclude(outcome.into_note().with_footer("\n".into()), Format::Text).await;
        }
        Ok(())
    }

    fn way_back(&self) -> String {
        let request = &self.next.request;
        let flag = match &request.destination {
            _ if !self.has_sent || request.send.is_temporary => return String::new(),
            Some(Destination::Conversation(name)) => format!("--conversation={}", shell_word(name)),
            Some(Destination::Session(id)) => format!("--session {id}"),
            _ => return String::new(),
        };
        format!("Go on later with `web-ai chat {flag}`.\n")
    }
}
