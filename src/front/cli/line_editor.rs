//! Reads a person's messages, with line editing and history.

use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, Cmd, Config, Editor, KeyCode, KeyEvent, Modifiers};

use super::cannot_start;
use super::interrupts::Interrupts;
use super::output::{Exit, write_stderr};
use super::terminal_modes::SavedModes;
use crate::base::error::{Class, Code, Error, Result};

const REMEMBERED_LINES: usize = 1000;

pub enum Line {
    Text(String),
    Ended(Exit),
}

pub struct LineEditor {
    /// A thread has it while a line is read.
    editor: Option<Editor<(), DefaultHistory>>,
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Code::InputInvalid.because(format!("The terminal cannot be read ({cause})."))
}

impl LineEditor {
    pub fn new(history: Vec<String>) -> Result<Self> {
        // The prompt sign and the typing go to the terminal, also when the answers go to a file.
        let config = Config::builder().behavior(Behavior::PreferTerm).auto_add_history(true);
        let config = config.max_history_size(REMEMBERED_LINES).map_err(unusable)?.build();
        let mut editor = Editor::with_config(config).map_err(unusable)?;
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        history.into_iter().try_for_each(|line| editor.add_history_entry(line).map(drop)).map_err(unusable)?;
        Ok(Self { editor: Some(editor) })
    }

    /// Ctrl-C drops what has been typed, and a second one in a row ends the chat.
    pub async fn read(&mut self) -> Result<Line> {
        let Some(mut editor) = self.editor.take() else { return Ok(Line::Ended(Exit::Success)) };
        let mut interrupts = Interrupts::listen().map_err(cannot_start)?;
        // On a signal, the thread cannot be woken to undo its raw mode.
        let _modes = SavedModes::new().map_err(unusable)?;
        let reading = tokio::task::spawn_blocking(move || {
            let mut line = editor.readline("> ");
            if matches!(line, Err(ReadlineError::Interrupted)) {
                write_stderr("Press Ctrl-C again, or Ctrl-D, to leave.\n");
                line = editor.readline("> ");
            }
            (editor, line)
        });
        let (editor, line) = tokio::select! {
            read = reading => read.map_err(unusable)?,
            interrupt = interrupts.next() => return Ok(Line::Ended(Exit::Failure(interrupt.code().class()))),
        };
        self.editor = Some(editor);
        match line {
            Ok(text) => Ok(Line::Text(text)),
            Err(ReadlineError::Eof) => Ok(Line::Ended(Exit::Success)),
            Err(ReadlineError::Interrupted) => Ok(Line::Ended(Exit::Failure(Class::Interrupted))),
            Err(cause) => Err(unusable(cause)),
        }
    }
}
