use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use super::repository;

/// The simulated sites of fixtures/site.
pub struct Site {
    pub port: u16,
    process: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl Site {
    pub fn start() -> Self {
        assert!(repository().join("node_modules/esbuild").exists(), "run scripts/test, or `npm ci` first");
        let mut node = Command::new("node");
        node.arg(repository().join("fixtures/site/server.js")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = node.spawn().expect("the tests need Node.js");
        let (mut output, mut port) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut port).unwrap();
        Self { port: port.trim().parse().expect("the sites did not start"), process: Mutex::new((child, output)) }
    }

    pub fn ask(&self, command: &str, input: Value) -> Value {
        let (child, output) = &mut *self.process.lock().unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!([command, input])).unwrap();
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the sites gave no answer")
    }

    pub fn set(&self, switches: Value) {
        self.ask("set", switches);
    }

    pub fn seed(&self, host: &str, turns: Value) -> String {
        self.ask("seed", json!({ "host": host, "turns": turns })).as_str().unwrap().to_owned()
    }

    pub fn log(&self, list: &str) -> Vec<Value> {
        self.await_log(list, 0)
    }

    pub fn await_log(&self, list: &str, count: usize) -> Vec<Value> {
        serde_json::from_value(self.ask("await", json!([list, count]))).unwrap()
    }

    pub fn submissions(&self) -> Vec<Value> {
        self.log("submissions")
    }

    /// Lets every held answer run to its end.
    pub fn release(&self) {
        self.ask("release", Value::Null);
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let child = &mut self.process.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()).0;
        child.kill().and_then(|()| child.wait()).unwrap();
    }
}
