//! `web-ai mcp` with the official SDKs, one for each revision of the protocol.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::clients;
use crate::support::*;

/// fixtures/clients/mcp.js, with the folder `root` as its root.
pub struct Client {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    tools: Vec<Value>,
    results: HashMap<u64, Value>,
    calls: u64,
}

impl Client {
    pub fn start(world: &Sandbox, sdk: &str, flags: &[&str]) -> Self {
        world.write("root/.keep", "");
        let mut node = clients::isolated(world, "node");
        node.arg(clients::fixture("mcp.js")).arg(sdk).arg(world.path("root")).args(["web-ai", "mcp"]).args(flags);
        let mut process = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut client = Self { process, lines, tools: Vec::new(), results: HashMap::new(), calls: 0 };
        client.tools = serde_json::from_value(client.next()["tools"].take()).unwrap();
        client
    }

    fn next(&mut self) -> Value {
        let line: Value = serde_json::from_str(&self.lines.next().expect("the client ended").unwrap()).unwrap();
        self.results.extend(line["id"].as_u64().zip(line.get("result").cloned()));
        line
    }

    fn write(&mut self, line: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn begin(&mut self, name: &str, input: Value) -> u64 {
        self.calls += 1;
        self.write(json!({ "id": self.calls, "name": name, "input": input }));
        self.calls
    }

    fn result(&mut self, id: u64) -> Value {
        while !self.results.contains_key(&id) {
            self.next();
        }
        self.results[&id].clone()
    }

    fn await_progress(&mut self, id: u64, words: &str) {
        let is_it = |line: Value| {
            line["id"] == id && line["progress"]["message"].as_str().is_some_and(|text| text.contains(words))
        };
        while !is_it(self.next()) {
            assert_eq!(self.results.get(&id), None);
        }
    }

    /// Gives the structured result.
    #[track_caller]
    pub fn call(&mut self, name: &str, input: Value) -> Value {
        let id = self.begin(name, input);
        let mut result = self.result(id);
        assert_eq!(result["isError"], result["structuredContent"]["error"].is_object(), "{result}");
        result["structuredContent"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

fn asks_waits_and_diagnoses(sdk: &str) {
    let world = World::new();
    let mut client = Client::start(&world, sdk, &["--vendor", "grok"]);
    let hint = |tool: &Value| format!("{}={}", tool["name"].as_str().unwrap(), tool["annotations"]["readOnlyHint"]);
    let hints = client.tools.iter().map(hint).collect::<Vec<_>>().join(" ");
    assert_eq!(hints, "ask=false wait=false stop=false doctor=true repair=false sessions=true read=true models=false");
    assert!(client.tools.iter().all(|tool| tool["outputSchema"]["type"] == "object"));

    let first = client.begin("ask", json!({ "prompt": "-", "vendor": "Claude", "conversation": "c", "model": "Fast" }));
    let (first, sent) = (client.result(first), world.site.submissions().pop().unwrap());
    assert_eq!(
        (&first["content"][0]["text"], &first["structuredContent"]["answerText"]),
        (&sent["answer"], &sent["answer"])
    );
    assert_eq!((&sent["prompt"], &sent["model"]), (&json!("-"), &json!("Fast")));
    run::validate("session", &first["structuredContent"]);
    assert_eq!(client.call("ask", json!({ "prompt": "More", "conversation": "c" }))["conversationUrl"], sent["url"]);

    world.site.set(json!({ "hold": true }));
    let long = json!({ "prompt": "A long one", "waitSeconds": 0 });
    let (begun, repeated) = (client.call("ask", long.clone()), client.call("ask", long));
    assert_eq!((&begun["ok"], &begun["status"], &begun["vendor"]), (&json!(true), &json!("polling"), &json!("grok")));
    let session = json!({ "sessionId": begun["sessionId"] });
    let cancelled = client.begin("wait", session.clone());
    client.await_progress(cancelled, "writing");
    client.write(json!({ "id": cancelled, "cancel": true }));
    let brief = client.call("wait", json!({ "sessionId": repeated["sessionId"], "waitSeconds": 3 }));
    assert!(
        brief["status"] == "polling" && brief["answerText"].is_null() && brief["sessionId"] == begun["sessionId"],
        "{brief}"
    );
    let waiting = client.begin("wait", session.clone());
    assert_eq!(client.call("doctor", json!({}))["phase"], "streaming");
    assert_eq!(client.results.get(&waiting), None);
    world.site.release();
    let sent = world.site.submissions();
    assert_eq!((&client.result(waiting)["structuredContent"]["answerText"], sent.len()), (&sent[2]["answer"], 3));
    assert_eq!(client.call("sessions", session)["answerText"], sent[2]["answer"]);

    let stopped = client.call("ask", json!({ "prompt": "Never mind", "waitSeconds": 0 }));
    world.site.await_log("submissions", 4);
    assert_eq!(client.call("stop", json!({ "sessionId": stopped["sessionId"] }))["status"], "stopped");
    assert_eq!(client.call("sessions", json!({}))["sessions"].as_array().unwrap().len(), 4);
    assert_eq!(client.call("models", json!({}))["current"], "Fast Plus");

    world.site.set(json!({ "loadAfter": null }));
    let unsent =
        json!({ "sessionId": client.call("ask", json!({ "prompt": "Too slow", "waitSeconds": 0 }))["sessionId"] });
    for tool in ["stop", "wait"] {
        let session = client.call(tool, unsent.clone());
        assert_eq!((&session["status"], &session["sent"]), (&json!("stopped"), &json!("no")));
    }

    world.site.set(json!({}));
    let hasty = client.call("ask", json!({ "prompt": "Quick", "waitSeconds": 0 }));
    let look = json!({ "sessionId": hasty["sessionId"], "waitSeconds": 0 });
    let answer = eventually(|| client.call("wait", look.clone())["answerText"].as_str().map(str::to_owned));
    assert_eq!(answer, world.site.submissions()[4]["answer"]);
    let failed = client.call("ask", json!({ "prompt": "[fault failed] Try" }));
    assert_eq!(
        (&failed["error"]["errorCode"], &failed["error"]["sent"]),
        (&json!("provider.turn-failed"), &json!("yes"))
    );
    for (tool, input) in
        [("ask", json!({})), ("ask", json!({ "prompt": "a", "extra": 1 })), ("doctor", json!({ "waitSeconds": -1 }))]
    {
        assert_eq!(client.call(tool, input)["error"]["errorCode"], "usage");
    }
    let unknown = client.begin("nothing", json!({}));
    assert!(client.result(unknown)["thrown"].as_str().unwrap().contains("no tool"));
}

fn reads_only_where_it_may(sdk: &str) {
    let world = World::new();
    for name in ["project/a.txt", "project/.env", "root/b.txt", "allowed/c.txt", "outside/d.txt"] {
        world.write(name, format!("Text of {name}"));
    }
    world.write("project/innocent.txt", "-----BEGIN OPENSSH PRIVATE KEY-----");
    std::os::unix::fs::symlink(world.path("outside"), world.path("project/link")).unwrap();
    world.write("home/.keep", "");
    let mut client = Client::start(
        &world,
        sdk,
        &["--allow-path", "../allowed", "--allow-path", "../home", "--allow-path", "../browser"],
    );
    let asked = client
        .call("ask", json!({ "prompt": "Read", "context": [".", world.path("root")], "files": ["../allowed/c.txt"] }));
    let sent = world.site.submissions().pop().unwrap();
    let texts: Vec<&str> = clients::prompt_of(&sent).lines().filter_map(|line| line.strip_prefix("Text of ")).collect();
    assert_eq!((texts, &sent["files"][0]["name"]), (vec!["root/b.txt", "project/a.txt"], &json!("c.txt")), "{asked}");

    let outside =
        ["../outside/d.txt", "../outside/none.txt", "link/d.txt", "link", "link/*", "../*/d.txt", "/dev/stdin"];
    let refusals = outside.map(|path| (path, "outside")).into_iter().chain([("-", "standard input")]);
    let refusals =
        refusals.chain([("../home/sessions.db", "own data"), (".env", "credentials"), ("innocent.txt", "private key")]);
    for (path, words) in refusals {
        for key in ["context", "files"] {
            let error = client.call("ask", json!({ "prompt": "Read", key: [path] }))["error"].take();
            assert!(
                error["message"].as_str().unwrap().contains(words) && error["sent"] == "no",
                "{key} {path}: {error}"
            );
        }
    }
    world.write("browser/Default/notes.txt", "Text of the browser");
    world.write("home/chrome/notes.txt", "Text of web-ai's browser");
    for (key, path) in [
        ("context", "../home/**/notes.txt"),
        ("context", "../browser/*/notes.txt"),
        ("files", "../browser/Default/notes.txt"),
    ] {
        assert_eq!(client.call("ask", json!({ "prompt": "Read", key: [path] }))["error"]["errorCode"], "input.invalid");
    }
    assert_eq!(client.call("doctor", json!({ "html": "link/d.txt" }))["error"]["errorCode"], "input.invalid");
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn the_sdk_of_2025_asks_waits_and_diagnoses() {
    asks_waits_and_diagnoses("1");
}

#[test]
fn the_sdk_of_2026_asks_waits_and_diagnoses() {
    asks_waits_and_diagnoses("2");
}

#[test]
fn tools_read_only_the_folders_that_they_were_given() {
    ["1", "2"].into_iter().for_each(reads_only_where_it_may);
}

#[test]
fn repair_writes_only_with_apply() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({ "rename": ["picker"] }), json!([{ "prompt": "Hi" }]));
    let mut client = Client::start(&world, "1", &["--vendor", "grok"]);
    assert_ne!(client.call("doctor", json!({}))["state"], "ok");
    assert_eq!(client.call("repair", json!({}))["proposals"][0]["feature"], "model-picker");
    assert!(!world.path("home/vendors/grok.toml").exists());
    assert_eq!(client.call("repair", json!({ "apply": true }))["doctor"]["state"], "ok");
    assert!(world.path("home/vendors/grok.toml").exists());
}

#[test]
fn a_tool_is_chosen_and_the_chat_is_found_and_read_again() {
    let world = World::new();
    let mut client = Client::start(&world, "1", &[]);
    let asked = client.call("ask", json!({ "prompt": "News of 서울", "vendor": "claude", "tool": "search" }));
    assert_eq!(world.site.submissions()[0]["tool"], "search");
    assert_eq!(client.call("sessions", json!({ "search": "서울" }))["sessions"][0]["sessionId"], asked["sessionId"]);
    assert_eq!(
        client.call("read", json!({ "url": asked["conversationUrl"] }))["messages"],
        json!([{ "role": "user", "content": "News of 서울" }, { "role": "assistant", "content": asked["answerText"] }])
    );
    let kept = client.call("ask", json!({ "prompt": "Secret", "temporary": true, "conversation": "c" }));
    assert_eq!((&kept["error"]["errorCode"], world.site.submissions().len()), (&json!("usage"), 1));
}

#[test]
fn an_ask_that_is_cancelled_before_the_click_sends_nothing() {
    let world = World::new();
    world.write("root/a.txt", "a");
    world.site.set(json!({ "upload": { "doneAfter": null } }));
    let mut client = Client::start(&world, "1", &[]);
    let id =
        client.begin("ask", json!({ "prompt": "Never mind", "vendor": "grok", "files": [world.path("root/a.txt")] }));
    client.await_progress(id, "uploading");
    let tab = world.chrome.tab_at(&json!("https://grok.com/"));
    client.write(json!({ "id": id, "cancel": true }));
    let is_taken_back = || world.chrome.tabs().iter().all(|open| open.0 != tab);
    eventually(|| is_taken_back().then_some(()));
    assert!(world.site.submissions().is_empty());
}
