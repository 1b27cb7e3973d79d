use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::repository;

/// `WEB_AI_BINARY` points the tests at an installed copy.
pub fn binary() -> PathBuf {
    std::env::var_os("WEB_AI_BINARY").map_or_else(|| env!("CARGO_BIN_EXE_web-ai").into(), PathBuf::from)
}

pub struct Running {
    child: Child,
    arguments: Vec<String>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let arguments = command.get_args().map(|argument| argument.to_string_lossy().into_owned()).collect();
        Self {
            child: command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(),
            arguments,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Returns once the command has said that it waits for the person.
    pub fn await_note(&mut self, words: &str) {
        let (stderr, mut said) = (self.child.stderr.as_mut().unwrap(), Vec::new());
        while !String::from_utf8_lossy(&said).contains(words) {
            let mut byte = [0];
            stderr.read_exact(&mut byte).unwrap_or_else(|_| panic!("it ended without `{words}`"));
            said.extend(byte);
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn kill(self) -> Ran {
        self.signal(Signal::KILL);
        self.wait()
    }

    /// Every JSON result of every test is checked against the envelope's rules and its published schema.
    pub fn wait(self) -> Ran {
        let output = self.child.wait_with_output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr).into_owned());
        let mut ran =
            Ran { exit: output.status.code(), json: serde_json::from_str(&stdout).unwrap_or_default(), stdout, stderr };
        if ran.exit.is_some() && self.arguments.iter().any(|argument| argument == "--json") {
            assert!(ran.stdout.lines().count() == 1 && ran.json["ok"] == (ran.exit == Some(0)), "{ran:?}");
            validate(schema_name(&self.arguments, &ran.json), &ran.json);
        }
        ran.json = if ran.exit.is_some() { ran.json } else { Value::Null };
        ran
    }
}

fn schema_name<'a>(arguments: &'a [String], output: &Value) -> &'a str {
    match (arguments[0].as_str(), arguments.get(1).map(String::as_str)) {
        _ if output["error"].is_object() => "error",
        _ if output["text"].is_string() && output["bytes"].is_null() => "text",
        _ if output["results"].is_array() => "results",
        _ if output["reports"].is_array() => "reports",
        ("read", _) | ("conversations", Some("show")) => "chat",
        ("send" | "poll" | "query" | "ask" | "stop" | "resume", _) | ("sessions", Some("show")) => "session",
        ("sessions", Some("prune" | "delete")) => "prune",
        ("templates", Some("show")) => "template",
        ("diagnose", _) => "doctor",
        (command, _) => command,
    }
}

/// A program that was written for the last release checks the output against that release's schema.
pub fn validate(name: &str, output: &Value) {
    static SCHEMAS: LazyLock<Mutex<HashMap<String, [jsonschema::Validator; 2]>>> = LazyLock::new(Mutex::default);
    let load = || {
        let own = Command::new(binary()).args(["schema", name]).output().unwrap().stdout;
        let released = match name {
            "connect" | "disconnect" | "config" | "templates" | "template" => b"true".to_vec(),
            _ => std::fs::read(repository().join(format!("fixtures/released-schemas/{name}.json"))).unwrap(),
        };
        [own, released].map(|schema| jsonschema::validator_for(&serde_json::from_slice(&schema).unwrap()).unwrap())
    };
    let mut schemas = SCHEMAS.lock().unwrap();
    let validators = schemas.entry(name.to_owned()).or_insert_with(load).iter();
    let faults: Vec<_> =
        validators.map(|schema| schema.validate(output).err().map(|fault| fault.to_string())).collect();
    drop(schemas);
    assert_eq!(faults, [None, None], "{output}");
}

pub struct Ran {
    /// `None` if it was killed.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub json: Value,
}

impl std::fmt::Debug for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {:?}: {:.2500} {}", self.exit, self.stdout, self.stderr)
    }
}

impl std::ops::Index<&str> for Ran {
    type Output = Value;
    fn index(&self, key: &str) -> &Value {
        &self.json[key]
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert_eq!(self.exit, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails(&self, exit: i32, code: &str) -> &Value {
        assert_eq!((self.exit, self.json["error"]["errorCode"].as_str()), (Some(exit), Some(code)), "{self:?}");
        &self.json["error"]
    }

    /// Like [`Self::fails`], and the message must hold `words`.
    #[track_caller]
    pub fn says(&self, exit: i32, code: &str, words: &str) {
        assert!(self.fails(exit, code)["message"].as_str().unwrap().contains(words), "no `{words}` in {self:?}");
    }

    #[track_caller]
    pub fn text(&self, key: &str) -> &str {
        self.json[key].as_str().unwrap_or_else(|| panic!("no {key} in {self:?}"))
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> &[Value] {
        self.json[key].as_array().unwrap_or_else(|| panic!("no list {key} in {self:?}"))
    }

    #[track_caller]
    pub fn warns(&self, code: &str) -> bool {
        assert!(include_str!("../../docs/errors.md").contains(&format!("| `{code}` |")), "there is no warning {code}");
        self.list("warnings").iter().any(|warning| warning["code"] == code)
    }

    #[track_caller]
    pub fn feature(&self, name: &str) -> &Value {
        self.list("features")
            .iter()
            .find(|feature| feature["feature"] == name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }

    /// One key of every feature, joined by spaces.
    pub fn each(&self, key: &str) -> String {
        self.list("features").iter().map(|feature| feature[key].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
    }
}
