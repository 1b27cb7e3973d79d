//! A running `web-ai serve`, and a plain HTTP client that can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Sandbox, run};

pub const CHAT: &str = "/v1/chat/completions";

pub struct Server {
    process: Child,
    /// As `127.0.0.1:PORT`.
    pub address: String,
    pub token: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let listen: &[&str] = if flags.contains(&"--listen") { &[] } else { &["--listen", "127.0.0.1:0"] };
        Self::of(sandbox.command(&[&["serve", "--json", "--timeout", "100s"], listen, flags].concat()))
    }

    pub fn of(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let listening: Value = serde_json::from_str(&line).unwrap();
        run::validate("serve", &listening);
        let address = listening["baseUrl"].as_str().unwrap().trim_start_matches("http://").trim_end_matches("/v1");
        let token =
            listening["tokenFile"].as_str().map(|file| std::fs::read_to_string(file).unwrap().trim().to_owned());
        Self { process, address: address.to_owned(), token: token.unwrap_or_default() }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Gives its exit status, and all that it wrote after its first line.
    pub fn end(&mut self, signal: Signal) -> (Option<i32>, String) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        let mut output = String::new();
        self.process
            .stdout
            .take()
            .unwrap()
            .chain(self.process.stderr.take().unwrap())
            .read_to_string(&mut output)
            .unwrap();
        (self.process.wait().unwrap().code(), output)
    }

    /// Ends it, and starts another on the same port.
    pub fn restart(&mut self, sandbox: &Sandbox, signal: Signal) {
        self.end(signal);
        *self = Self::start(sandbox, &["--listen", &self.address]);
    }

    /// Sends these bytes as they are.
    pub fn raw(&self, bytes: impl AsRef<[u8]>) -> Pending {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(110))).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        Pending(BufReader::new(stream))
    }

    /// `headers` replace those of a proper request, and an empty value leaves one out.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Pending {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let proper = [("Host", &*self.address), ("Authorization", &bearer), ("Content-Length", &length)];
        let all: HashMap<&str, &str> = proper.iter().chain(headers).copied().collect();
        let lines: String = all
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        self.raw(format!("{line} HTTP/1.1\r\n{lines}Connection: close\r\n\r\n{body}"))
    }

    pub fn get(&self, path: &str) -> Response {
        self.request(&format!("GET {path}"), &[], "").wait()
    }

    pub fn post(&self, path: &str, body: &Value) -> Pending {
        self.request(&format!("POST {path}"), &[], &body.to_string())
    }

    pub fn chat(&self, body: &Value) -> Response {
        self.post(CHAT, body).wait()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// A request to Grok with one prompt.
pub fn asking(prompt: &str) -> Value {
    json!({ "model": "grok-web/auto", "messages": [{ "role": "user", "content": prompt }] })
}

/// `request` with these keys set.
pub fn with(request: &Value, keys: Value) -> Value {
    let mut request = request.clone();
    request.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    request
}

/// `request` with these messages added.
pub fn extended(request: &Value, messages: Value) -> Value {
    let all = [request["messages"].as_array().unwrap().clone(), messages.as_array().unwrap().clone()].concat();
    with(request, json!({ "messages": all }))
}

/// An answer that ends in these tool calls.
pub fn calling(calls: Value) -> String {
    format!("Let me look.\n\n```json\n{}\n```", json!({ "tool_calls": calls }))
}

/// A request that has been sent. Dropping it closes the connection.
pub struct Pending(BufReader<TcpStream>);

impl Pending {
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Reads the status and the headers. The status is 0 if the server closed the connection without any.
    pub fn head(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).map_or(0, |status| status.parse().unwrap());
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()));
        let headers = std::iter::from_fn(|| header(self.line())).collect();
        Response { status, headers, body: String::new(), json: Value::Null }
    }

    /// The next piece of a streamed body, which is empty at its end.
    pub fn chunk(&mut self) -> String {
        let mut chunk = vec![0; usize::from_str_radix(&self.line(), 16).unwrap()];
        self.0.read_exact(&mut chunk).unwrap();
        self.line();
        String::from_utf8(chunk).unwrap()
    }

    pub fn rest(mut self, mut response: Response) -> Response {
        if response.headers.contains_key("transfer-encoding") {
            response.body = std::iter::repeat_with(|| self.chunk()).take_while(|chunk| !chunk.is_empty()).collect();
        } else {
            self.0.read_to_string(&mut response.body).unwrap();
        }
        Response { json: serde_json::from_str(&response.body).unwrap_or_default(), ..response }
    }

    pub fn wait(mut self) -> Response {
        let head = self.head();
        self.rest(head)
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HashMap<String, String>,
    pub body: String,
    pub json: Value,
}

impl Response {
    /// The assistant's message of a chat completion.
    #[track_caller]
    pub fn message(&self) -> &Value {
        assert_eq!(self.status, 200, "{self:?}");
        &self.json["choices"][0]["message"]
    }

    /// Only a status that clients retry may ask for a retry.
    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> &Value {
        assert_eq!((self.status, self.json["error"]["code"].as_str()), (status, Some(code)), "{self:?}");
        assert_eq!(self.headers["x-should-retry"], [408, 429, 503, 504].contains(&status).to_string());
        &self.json["error"]
    }

    /// The data of each event of a stream, but for `[DONE]`.
    pub fn events(&self) -> Vec<Value> {
        self.body.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
    }
}
