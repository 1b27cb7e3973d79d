//! A real pseudo-terminal, which `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use super::{Sandbox, eventually};

pub struct Terminal {
    script: Child,
    shown: Arc<Mutex<Vec<u8>>>,
    /// So much of it has been awaited.
    read: usize,
}

impl Terminal {
    /// Runs a command line in which `web-ai` is the binary under test.
    pub fn start(sandbox: &Sandbox, line: &str) -> Self {
        let mut script = sandbox.with_binary(Command::new("script"));
        script.args(["-qefc", &format!("stty rows 30 cols 100; {line}"), "/dev/null"]);
        script.env("TERM", "xterm").env("SHELL", "/bin/bash").stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut script, shown) = (script.spawn().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, its_shown) = (script.stdout.take().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut piece) {
                its_shown.lock().unwrap().extend(&piece[..count]);
            }
        });
        Self { script, shown, read: 0 }
    }

    /// Gives what has been shown from the last awaited words up to these.
    pub fn await_text(&mut self, words: &str) -> String {
        let text = eventually(|| {
            let new = String::from_utf8_lossy(&self.shown.lock().unwrap()[self.read..]).into_owned();
            new.find(words).map(|at| new[..at + words.len()].to_owned())
        });
        self.read += text.len();
        text
    }

    pub fn press(&mut self, keys: &str) {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Types at the next prompt. A line editor asks for bracketed paste as it begins to read.
    pub fn enter(&mut self, keys: &str) {
        self.await_text("\x1b[?2004h");
        self.press(keys);
    }

    pub fn exit_status(mut self) -> Option<i32> {
        eventually(|| self.script.try_wait().unwrap()).code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The terminal showed: {:?}", String::from_utf8_lossy(&self.shown.lock().unwrap()));
        }
        self.script.kill().and_then(|()| self.script.wait()).unwrap();
    }
}
