//! `chat`: one `query` for each line that a person types, all in one conversation.

use std::io::IsTerminal;
use std::process::ExitCode;

use jiff::Timestamp;

use super::asking::{Args, Asking, with_globs_expanded};
use super::line_editor::{Line, LineEditor};
use super::output::{Exit, Format, write_stderr};
use super::results::OnFailure;
use super::terminal::Terminal;
use super::terminal_modes::SavedModes;
use super::{Invocation, cannot_start, results};
use crate::base::error::{Class, Code, Result, Sent};
use crate::base::escape::shell_word;
use crate::base::home::expand_tilde;
use crate::service::Until;
use crate::service::comparison::{Share, conversation_of};
use crate::service::send::{Destination, Input, SendRequest, Spec, check_name};
use crate::service::turns::{OfVendor, Turn, take_all};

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
    /// One for each vendor, with its own chat and model.
    shares: Vec<Share>,
    /// The next message, but for its text.
    message: SendRequest,
    /// What `/new` goes back to.
    first_input: Input,
    /// The conversation that the person can name to come back.
    name: Option<String>,
    has_sent: bool,
}

pub async fn run(args: Args, invocation: &Invocation, format: Format) -> Result<ExitCode> {
    if format == Format::Json || !std::io::stdin().is_terminal() {
        let message = "`chat` is for a person at a terminal; in a script, use `web-ai ask --conversation NAME`.";
        return Err(Code::Usage.because(message));
    }
    let mut asking = Asking::of(args.into(), invocation)?;
    let message = asking.request.clone();
    let Input { text, prompt, prompt_file, messages, system, allows_secrets, numbers_lines, template, .. } =
        message.input.clone();
    let has_opening = text.is_some() || prompt.is_some() || prompt_file.is_some() || messages.is_some();
    let first_input = Input { system, allows_secrets, numbers_lines, template, ..Input::default() };
    // Globs are expanded when their message goes.
    asking.request.files.clear();
    let (mut shares, mut titles) = (asking.shares(invocation).await?, Vec::new());
    for share in &mut shares {
        titles.push(invocation.service.bind(&invocation.caller, share).await?);
    }
    let mut chat = Chat { invocation, shares, message, first_input, name: None, has_sent: false };
    match &asking.request.destination {
        Some(Destination::NewChat) => chat.begin(),
        Some(Destination::Conversation(name)) => chat.name = Some(name.clone()),
        _ => {}
    }
    write_stderr(&format!("Chatting with {}. /help lists the commands, and Ctrl-D leaves.\n", titles.join(" and ")));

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
        let name = format!("chat-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"));
        for Share { name: part, request, .. } in &mut self.shares {
            let conversation = Destination::Conversation(conversation_of(&name, part.as_deref()));
            request.destination = Some(if request.send.is_temporary { Destination::NewChat } else { conversation });
        }
        self.name = Some(name);
    }

    async fn turns(&self, Invocation { service, caller, .. }: &Invocation) -> Result<Vec<Turn>> {
        let SendRequest { input, files, send, .. } = with_globs_expanded(self.message.clone(), caller).await?;
        let with_message = |mut share: Share| {
            (share.request.input, share.request.files, share.request.send.tool) =
                (input.clone(), files.clone(), send.tool);
            share
        };
        service.prepare_turns(caller, self.shares.iter().cloned().map(with_message).collect()).await
    }

    /// Gives the exit status if the chat is over.
    async fn obey(&mut self, line: String) -> Result<Option<Exit>> {
        let request = &mut self.message;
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
            Some(("model", label)) if check_name(label).is_ok() => {
                self.shares.iter_mut().for_each(|share| share.request.send.model = Some(label.to_owned()));
            }
            Some(("new", "")) => {
                write_stderr(&self.invocation.with_short_ids(&self.way_back()).await);
                (self.message.input, self.has_sent) = (self.first_input.clone(), false);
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
        let turns = async { Ok(take_all(self.turns(&invocation).await?, Until::Answered).await) };
        let each: Result<Vec<OfVendor>> = terminal.supervise(turns).await;
        let failures = || each.iter().flatten().filter_map(|of| of.reply.as_ref().err()).chain(each.as_ref().err());
        let has = |class: Class| failures().any(|error| error.code.class() == class);
        let (is_interrupted, is_terminated) = (has(Class::Interrupted), has(Class::Terminated));
        let open = failures().filter_map(|error| error.session.clone()).filter(|note| note.is_open);
        let open: Vec<String> = open.map(|note| note.id).collect();
        self.go_on_after(each.as_deref().unwrap_or_default(), has(Class::Input));
        let outcome = match each {
            Ok(mut each) => {
                each.retain(|of| !of.reply.as_ref().is_err_and(|error| error.code == Code::Interrupted));
                (!each.is_empty()).then(|| results::of_turns(each, OnFailure::DeliverAnswers, &invocation))
            }
            Err(error) => (!is_interrupted).then(|| invocation.failure(&error)),
        };
        // The turn's own caller may have been interrupted, and could then store nothing.
        let (invocation, progress) = self.invocation.anew();
        let mut terminal = Terminal::new(&invocation, progress).map_err(cannot_start)?;
        if let Some(outcome) = outcome {
            terminal.conclude(outcome.with_footer("\n".into()), Format::Text).await;
        }
        match &open[..] {
            _ if !is_interrupted => {}
            [] => write_stderr("Interrupted.\n"),
            open => stop(open, &mut terminal, &invocation).await,
        }
        Ok(is_terminated.then_some(Exit::Failure(Class::Terminated)))
    }

    /// What was for one message is dropped once that has gone out, or once it has been found wrong.
    fn go_on_after(&mut self, each: &[OfVendor], is_input_wrong: bool) {
        let session_of = |of: &OfVendor| match &of.reply {
            Ok(reply) => Some(reply.session.session_id.clone()),
            Err(error) => error.session.as_ref().filter(|_| error.sent != Some(Sent::No)).map(|note| note.id.clone()),
        };
        let (request, mut is_sent) = (&mut self.message, false);
        for (share, id) in self.shares.iter_mut().zip(each).filter_map(|(share, of)| Some((share, session_of(of)?))) {
            is_sent = true;
            if !matches!(share.request.destination, Some(Destination::Conversation(_))) {
                share.request.destination = Some(Destination::Session(id));
            }
        }
        let Input { allows_secrets, numbers_lines, .. } = request.input;
        (request.input.prompt, request.input.prompt_file) = (None, None);
        let has_files = !request.files.is_empty() || !request.input.context.is_empty();
        if !is_sent && is_input_wrong && has_files {
            write_stderr("The next message goes without files, unless you add them with /context or /file.\n");
            (request.files, request.input.context) = Default::default();
        }
        if is_sent {
            request.input = Input { allows_secrets, numbers_lines, ..Input::default() };
            (request.files, request.send.tool, self.has_sent) = (Vec::new(), None, true);
        }
    }

    fn way_back(&self) -> String {
        let flag = match (&self.name, &self.shares[..]) {
            _ if !self.has_sent || self.shares.iter().any(|share| share.request.send.is_temporary) => {
                return String::new();
            }
            (Some(name), _) => format!("--conversation={}", shell_word(name)),
            (None, [only]) => match &only.request.destination {
                Some(Destination::Conversation(name)) => format!("--conversation={}", shell_word(name)),
                Some(Destination::Session(id)) => format!("--session {id}"),
                _ => return String::new(),
            },
            (None, _) => return String::new(),
        };
        format!("Go on later with `web-ai chat {flag}`.\n")
    }
}

/// Presses Stop on each page. Another Ctrl-C gives that up.
async fn stop(session_ids: &[String], terminal: &mut Terminal<'_>, invocation: &Invocation) {
    let Invocation { service, caller, selection, .. } = invocation;
    for id in session_ids {
        let outcome = match terminal.supervise(service.stop(caller, selection, Some(id))).await {
            Ok(reply) => results::of_session(reply, invocation),
            Err(error) => invocation.failure(&error),
        };
        terminal.conclude(outcome.into_note().with_footer("\n".into()), Format::Text).await;
    }
}
