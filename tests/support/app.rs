//! A chat app of fixtures/apps, made with somebody else's framework, on a loopback port.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::{Ran, Sandbox, eventually, repository};

pub const APPS: [&str; 6] = ["gradio", "chainlit", "streamlit", "shiny", "panel", "nicegui"];

/// scripts/install-more-apps installs these, which only the benchmarks use.
pub const MORE_APPS: [&str; 3] = ["llama", "nanobot", "copilotkit"];

/// The same script installs these, on which `learn` is measured.
pub const OTHER_APPS: [&str; 14] = [
    "gptme",
    "ragbits",
    "wave",
    "taipy",
    "llamaindex",
    "writer",
    "dash",
    "n8n",
    "modelscope",
    "sillytavern",
    "nicechat",
    "patternfly",
    "llms",
    "solara",
];

pub struct App {
    pub name: String,
    pub url: String,
    /// Its working folder.
    pub folder: Sandbox,
    port: u16,
    process: Child,
}

/// The Python environments that scripts/test-outside installs.
fn program(environment: &str, name: &str) -> PathBuf {
    let path = repository().join("target/apps").join(environment).join("bin").join(name);
    assert!(path.exists(), "{} is missing; run scripts/test-outside", path.display());
    path
}

/// `year` is empty for today's versions.
fn command(name: &str, year: &str, port: u16) -> Command {
    let program = |environment: &str, name| program(&format!("{environment}{year}"), name);
    let (program, flags) = match name {
        "chainlit" => (program("chainlit", "chainlit"), format!("run --headless --host 127.0.0.1 --port {port}")),
        "streamlit" => (
            program("main", "streamlit"),
            format!(
                "run --server.headless true --server.address 127.0.0.1 --server.port {port} \
                 --browser.gatherUsageStats false --server.fileWatcherType none"
            ),
        ),
        _ => (program("main", "python"), String::new()),
    };
    let mut command = Command::new(program);
    command.args(flags.split_whitespace()).arg(repository().join(format!("fixtures/apps/{name}_app.py")));
    command
}

/// An app takes seconds to start. A port that the system had handed out could go to another socket in that time, so
/// this one is below that range.
fn free_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || 20_000 + (std::process::id() % 100) as u16 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed);
    std::iter::repeat_with(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

impl App {
    pub fn start(name: &str) -> Self {
        Self::start_on(name, "", free_port())
    }

    /// The app as its framework drew it in October 2024. scripts/install-more-apps installs those versions.
    pub fn start_old(name: &str) -> Self {
        Self::start_on(name, "-2024", free_port())
    }

    /// Puts today's version in this one's place.
    pub fn upgrade(self) -> Self {
        let (name, port) = (self.name.clone(), self.port);
        drop(self);
        eventually(|| TcpStream::connect(("127.0.0.1", port)).err());
        Self::start_on(&name, "", port)
    }

    fn start_on(name: &str, year: &str, port: u16) -> Self {
        let folder = Sandbox::new();
        folder.write("prompts.jsonl", "");
        let output = File::create(folder.path("output")).unwrap();
        let mut command = command(name, year, port);
        command.env("PORT", port.to_string()).env("PROMPT_LOG", folder.path("prompts.jsonl"));
        command.env("PYTHONPATH", repository().join("fixtures/apps")).env("PYTHONDONTWRITEBYTECODE", "1");
        command.current_dir(folder.path("")).process_group(0);
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let mut app = Self {
            name: name.to_owned(),
            url: format!("http://127.0.0.1:{port}/"),
            process: command.spawn().unwrap(),
            folder,
            port,
        };
        eventually(|| {
            let has_ended = app.process.try_wait().unwrap().is_some();
            assert!(!has_ended, "{name} ended: {}", String::from_utf8_lossy(&app.folder.read("output")));
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        app
    }

    /// What the model was asked: `prompt`, `earlierPrompts` in the same chat, its `answer`, and its `seconds`.
    pub fn turns(&self) -> Vec<Value> {
        let log = String::from_utf8(self.folder.read("prompts.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// What became of one prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Whole,
    Failed,
    /// It exited with 0 and another text, went into the wrong chat, or reached the model twice.
    Wrong,
}

impl App {
    /// A drawing may lose the language of a block of code and the padding of a table, and nothing else.
    pub fn judge(&self, ran: &Ran, prompt: &str, earlier_prompts: usize) -> Outcome {
        let is_ours = |turn: &Value| {
            turn["prompt"].as_str().is_some_and(|its| its.trim_end().ends_with(prompt) && its.len() < 200)
        };
        let turns: Vec<Value> = self.turns().into_iter().filter(is_ours).collect();
        let words = |text: &str| {
            let text = text.replace("```python", "```");
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
        };
        let is_whole = |turn: &Value| {
            let (answer, text) = (turn["answer"].as_str().unwrap(), ran.text("answerText"));
            let has_code =
                answer.lines().filter(|line| line.starts_with("    ")).all(|line| text.lines().any(|own| own == line));
            words(answer) == words(text) && has_code && turn["earlierPrompts"] == earlier_prompts
        };
        match &turns[..] {
            [] | [_] if ran.exit != Some(0) => Outcome::Failed,
            [turn] if is_whole(turn) => Outcome::Whole,
            _ => Outcome::Wrong,
        }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        // An app that failed to start is gone already.
        kill_process_group(Pid::from_child(&self.process), Signal::KILL).ok();
        self.process.wait().unwrap();
    }
}
