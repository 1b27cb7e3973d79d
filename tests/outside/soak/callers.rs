//! What an agent does by each way: repeat the same request until it has an answer, or is told not to.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::RwLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::plan::{Dice, Turn, Way};
use crate::support::server::{CHAT, Server};
use crate::support::*;
use crate::{clients, mcp};

const ATTEMPTS: u64 = 8;

/// What the caller was told in the end.
#[derive(Debug, Default)]
pub struct Outcome {
    pub answer: Option<String>,
    /// The error's code, with its reason if it has one.
    pub cause: String,
    pub message: String,
    pub is_said_unsent: bool,
    pub told_at: Option<Instant>,
    may_retry: bool,
}

impl Outcome {
    /// From a result of the command line or of an MCP tool, which is null if the caller was killed.
    pub fn of(result: &Value) -> Self {
        let error = &result["error"];
        let (code, is_said_unsent) = (error["errorCode"].as_str().unwrap_or("killed"), error["sent"] == "no");
        let may_pass = code.starts_with("cdp.") || ["killed", "provider.poll-timeout"].contains(&code);
        let reason = [&error["evidence"]["reason"], &error["evidence"]["kind"]].into_iter().find_map(Value::as_str);
        Self {
            answer: result["answerText"].as_str().filter(|_| result["ok"] == true).map(str::to_owned),
            cause: format!("{code} {}", reason.unwrap_or_default()).trim().to_owned(),
            message: error["message"].as_str().unwrap_or_default().to_owned(),
            may_retry: is_said_unsent || may_pass || code == "provider.interstitial",
            is_said_unsent,
            told_at: None,
        }
    }

    fn answered(answer: &str) -> Self {
        Self { answer: Some(answer.to_owned()), ..Self::default() }
    }
}

pub struct Caller<'a> {
    sandbox: &'a Sandbox,
    server: &'a RwLock<Server>,
    mcp: Option<mcp::Client>,
    /// The thread so far, as a client of `serve` keeps it.
    messages: Vec<Value>,
}

impl<'a> Caller<'a> {
    pub fn new(sandbox: &'a Sandbox, server: &'a RwLock<Server>) -> Self {
        Self { sandbox, server, mcp: None, messages: Vec::new() }
    }

    pub fn take_all(&mut self, seed: u64, thread: Vec<Turn>) -> Vec<(Turn, Outcome)> {
        self.messages.clear();
        thread.into_iter().map(|turn| (turn.clone(), self.take(&turn, Dice::new(seed, turn.number)))).collect()
    }

    fn take(&mut self, turn: &Turn, mut dice: Dice) -> Outcome {
        self.messages.push(json!({ "role": "user", "content": turn.prompt() }));
        let mut attempt = 1;
        let outcome = loop {
            let is_killed = attempt < 3 && dice.roll(3) == 0;
            let lifetime = is_killed.then(|| Duration::from_millis(1 + dice.roll(4000)));
            let outcome = match turn.way {
                Way::Query | Way::Conversation | Way::App => self.by_command(turn, lifetime),
                Way::Serve => self.by_http(turn, lifetime),
                Way::Sdk => self.by_sdk(turn),
                Way::Mcp => self.by_mcp(turn, lifetime),
            };
            if outcome.answer.is_some() || !outcome.may_retry || attempt == ATTEMPTS {
                break Outcome { told_at: Some(Instant::now()), ..outcome };
            }
            sleep(Duration::from_millis(500 * attempt));
            attempt += 1;
        };
        self.messages.extend(outcome.answer.iter().map(|answer| json!({ "role": "assistant", "content": answer })));
        outcome
    }

    fn by_command(&self, turn: &Turn, lifetime: Option<Duration>) -> Outcome {
        let (prompt, name) = (turn.prompt(), turn.first.to_string());
        let mut arguments = vec!["query", "--vendor", turn.vendor, "--prompt", &prompt, "--timeout", "90s"];
        if turn.way != Way::Query {
            arguments.extend(["--conversation", &name]);
        }
        let running = self.sandbox.start(&arguments);
        let ran = match lifetime.map(sleep) {
            Some(()) => running.kill(),
            None => running.wait(),
        };
        // A process can be killed between printing its answer and ending.
        Outcome::of(&serde_json::from_str(&ran.stdout).unwrap_or_default())
    }

    fn by_http(&self, turn: &Turn, lifetime: Option<Duration>) -> Outcome {
        let body = json!({ "model": format!("{}-web/auto", turn.vendor), "messages": self.messages }).to_string();
        let (address, token) = self.server.read().map(|server| (server.address.clone(), server.token.clone())).unwrap();
        let head = format!("Host: {address}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
        let mut reply = String::new();
        // The server may be down or killed, and whatever has arrived by then is judged.
        let _broken = TcpStream::connect(&address).and_then(|mut stream| {
            stream.set_read_timeout(lifetime)?;
            write!(stream, "POST {CHAT} HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n{body}")?;
            stream.read_to_string(&mut reply)
        });
        let (head, body) = reply.split_once("\r\n\r\n").unwrap_or_default();
        let Ok(body) = serde_json::from_str::<Value>(body) else { return Outcome::of(&Value::Null) };
        match body["choices"][0]["message"]["content"].as_str() {
            Some(answer) => Outcome::answered(answer),
            None => Outcome {
                cause: body["error"]["code"].as_str().unwrap().to_owned(),
                message: body["error"]["message"].to_string(),
                may_retry: head.contains("x-should-retry: true"),
                ..Outcome::default()
            },
        }
    }

    /// An SDK tries three times and never after a stream has broken, so its caller tries again too.
    fn by_sdk(&self, turn: &Turn) -> Outcome {
        let call = clients::SDK_CALLS[turn.number as usize % clients::SDK_CALLS.len()];
        let running = clients::start(call, self.sandbox, &self.server.read().unwrap(), &turn.prompt());
        match running.wait() {
            Ran { exit: Some(0), stdout, .. } => Outcome::answered(stdout.trim_end()),
            // Repeating a request that has failed for good must be harmless.
            Ran { stderr, .. } => Outcome {
                cause: "the SDK threw".into(),
                message: stderr,
                may_retry: !turn.is_meant_to_fail(),
                ..Outcome::default()
            },
        }
    }

    fn by_mcp(&mut self, turn: &Turn, lifetime: Option<Duration>) -> Outcome {
        let sdk = ["1", "2"][turn.number as usize % 2];
        let client = self.mcp.get_or_insert_with(|| mcp::Client::start(self.sandbox, sdk, &[]));
        let wait = lifetime.map_or(20, |lifetime| lifetime.as_secs());
        let ask = json!({ "prompt": turn.prompt(), "vendor": turn.vendor, "conversation": turn.first.to_string(), "waitSeconds": wait });
        let mut result = client.call("ask", ask);
        if lifetime.is_some() && result["ok"] == true && result["status"] == "polling" {
            // The agent is restarted, and has forgotten the session's id.
            self.mcp = None;
            return Outcome::of(&Value::Null);
        }
        while result["ok"] == true && result["status"] == "polling" {
            result = client.call("wait", json!({ "sessionId": result["sessionId"] }));
        }
        Outcome::of(&result)
    }
}
