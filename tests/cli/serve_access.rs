//! What `serve` refuses. There is no browser here, so a request that got through would fail as `cdp.unreachable`.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::server::*;
use crate::support::*;

const POST: &str = "POST /v1/chat/completions";

#[test]
fn it_wants_its_token_its_own_name_and_no_foreign_page() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &["--allow-origin", "http://App.test:80/", "--allow-host", "box.test"]);
    let body = asking("A private prompt").to_string();
    let send = |headers: &[(&str, &str)]| server.request(POST, headers, &body).wait();
    for token in ["", "Bearer", "Bearer wrong", &server.token, &format!("Bearer {}0", server.token)] {
        assert_eq!(send(&[("Authorization", token)]).fails(401, "http.unauthorized")["sent"], "no");
    }
    for path in ["/v1/models", "/api/browser/web-ai/diagnose", "/nowhere"] {
        server.request(&format!("GET {path}"), &[("Authorization", "")], "").wait().fails(401, "http.unauthorized");
    }
    for origin in ["https://other.test", "null", "http://app.test:81"] {
        send(&[("Origin", origin)]).fails(403, "http.foreign-origin");
    }
    for host in ["other.test", "localhost.other.test", "192.0.2.1", "other.test@localhost", ""] {
        send(&[("Host", host)]).fails(403, "http.foreign-host");
    }
    let key = [("Authorization", ""), ("x-api-key", server.token.as_str())];
    for headers in [&key[..], &[("Host", "localhost:1")], &[("Host", "[::1]:1")], &[("Host", "Box.test:1")]] {
        assert_eq!(send(headers).fails(503, "cdp.unreachable")["sent"], "no");
    }
    let page = [("Origin", "http://app.test"), ("Authorization", ""), ("Access-Control-Request-Headers", "x-api-key")];
    let preflight = server.request("OPTIONS /v1/models", &page, "").wait();
    assert_eq!((preflight.status, &*preflight.headers["access-control-allow-origin"]), (204, "http://app.test"));
    send(&page).fails(401, "http.unauthorized");
    assert_eq!(server.end(Signal::TERM), (Some(0), String::new()));
}

#[test]
fn its_log_on_a_terminal_holds_no_token_and_no_prompt() {
    let sandbox = Sandbox::new();
    let script = "script -qefc 'echo $$ >pid; exec web-ai serve --listen 0' log </dev/null >/dev/null &
        timeout 60 sh -c 'until grep -qs Models log; do sleep 0.05; done'
        url=$(grep -o 'http://[0-9.:]*/v1' log)
        for key in wrong-key $(cat home/token.key); do
          node -e 'fetch(process.argv[1], { method: `POST`, headers: { \"x-api-key\": process.argv[2] }, body: process.argv[3] })' \
            $url/chat/completions $key '{\"model\":\"auto\",\"messages\":[{\"role\":\"user\",\"content\":\"Private\"}]}'
        done
        kill $(cat pid); wait; cat log";
    let log = sandbox.shell(script).ok().stdout.clone();
    let token = String::from_utf8(sandbox.read("home/token.key")).unwrap();
    assert!(log.contains("http.unauthorized") && log.contains("failed: cdp.unreachable"), "{log}");
    assert!(["wrong-key", token.trim(), "Private"].iter().all(|secret| !log.contains(secret)), "{log}");
}

#[test]
fn the_token_is_made_once_for_its_owner_alone() {
    let sandbox = Sandbox::new();
    let first = Server::start(&sandbox, &[]);
    assert!(first.token.len() >= 32 && first.token == Server::start(&sandbox, &[]).token);
    assert_ne!(first.token, Server::start(&Sandbox::new(), &[]).token);
    assert_eq!(sandbox.path("home/token.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut command = sandbox.command(&["serve", "--json", "--listen", "0"]);
    command.env("WEB_AI_TOKEN", "mine");
    let mut server = Server::of(command);
    for (token, status) in [(first.token.as_str(), 401), ("mine", 200)] {
        server.token = token.into();
        assert_eq!(server.get("/v1/models").status, status);
    }

    sandbox.run(&["serve", "--listen", &first.address]).says(2, "usage", "--listen");
    sandbox.run(&["serve", "--listen", "0.0.0.0:0"]).says(2, "usage", "--allow-remote");
    sandbox.run(&["serve", "--listen", "0", "--vendor", "nobody"]).says(2, "usage", "no vendor");
    sandbox.write("home/token.key", "\n");
    sandbox.run(&["serve", "--listen", "0"]).says(2, "input.invalid", "token file");
}

#[test]
fn a_bad_request_is_named_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write("home/vendors/broken.toml", "format = ");
    let server = Server::start(&sandbox, &[]);
    let stalled = server.request(POST, &[("Content-Length", "100")], "{");
    let headless = server.raw(format!("{POST} HTTP/1.1\r\nHost: loc"));

    let large = " ".repeat((32 << 20) + 1);
    server.request(POST, &[], &large).wait().fails(413, "input.too-large");
    let chunked = format!("{:x}\r\n{large}\r\n0\r\n\r\n", large.len());
    let in_pieces = [("Content-Length", ""), ("Transfer-Encoding", "chunked")];
    server.request(POST, &in_pieces, &chunked).wait().fails(413, "input.too-large");
    for body in ["", "{\"model\":", "[]", &"[".repeat(100_000)] {
        server.request(POST, &[], body).wait().fails(400, "input.invalid");
    }
    assert_eq!(server.raw("\0nonsense\r\n\r\n").wait().status, 400);

    let part = |part: Value| json!({ "messages": [{ "role": "user", "content": [part] }] });
    let image = |url: &str| part(json!({ "type": "image_url", "image_url": { "url": url } }));
    for (keys, words) in [
        (json!({ "model": null }), "`model`"),
        (json!({ "n": 2 }), "`n`"),
        (json!({ "functions": [{ "name": "f" }] }), "`tools`"),
        (json!({ "logprobs": true }), "`logprobs`"),
        (json!({ "modalities": ["text", "audio"] }), "`modalities`"),
        (json!({ "stream": "yes" }), "`stream`"),
        (json!({ "messages": [] }), "nothing to answer"),
        (
            json!({ "messages": [{ "role": "user", "content": "a" }, { "role": "assistant", "content": "b" }] }),
            "nothing to",
        ),
        (json!({ "messages": [{ "role": "user", "content": 7 }] }), "`messages[0].content`"),
        (json!({ "messages": [{ "role": "robot", "content": "a" }] }), "`messages[0].role`"),
        (json!({ "tool_choice": "required" }), "`tool_choice`"),
        (part(json!({ "type": "input_audio" })), "input_audio"),
        (image("file:///nowhere/a.png"), "`data:`"),
        (image("https://images.invalid/a.png"), "`data:`"),
        (image("data:image/png;base64,!!"), "base64"),
        (json!({ "max_tokens": 0 }), "`max_tokens`"),
        (json!({ "reasoning_effort": "huge" }), "`reasoning_effort`"),
        (json!({ "stop": [1] }), "`stop[0]`"),
        (json!({ "tools": [{ "type": "code_interpreter" }] }), "`code_interpreter`"),
        (json!({ "response_format": { "type": "json_schema", "schema": { "type": 7 } } }), "the response format"),
    ] {
        let response = server.chat(&with(&asking("Hi"), keys));
        assert!(response.fails(400, "input.invalid")["message"].as_str().unwrap().contains(words), "{response:?}");
    }
    let too_long = with(&asking(&"a".repeat((1 << 20) + 1)), json!({ "stream": true }));
    assert_eq!(server.chat(&too_long).fails(400, "context_length_exceeded")["errorCode"], "input.too-large");
    server.chat(&with(&asking("Hi"), json!({ "model": "gpt-5" }))).fails(404, "usage");
    server.chat(&with(&asking("Hi"), json!({ "model": "broken" }))).fails(400, "profile.invalid");
    let stateful = json!({ "model": "auto", "input": "Hi", "previous_response_id": "resp_1" });
    server.post("/v1/responses", &stateful).wait().fails(400, "input.invalid");
    server.get(CHAT).fails(405, "http.method");
    server.get("/v2").fails(404, "http.not-found");

    stalled.wait().fails(408, "http.unfinished");
    assert_eq!(headless.wait().status, 0);
    let models = server.get("/v1/models").json["data"].take();
    let ids: Vec<&str> = models.as_array().unwrap().iter().map(|model| model["id"].as_str().unwrap()).collect();
    assert_eq!(ids, ["chatgpt", "gemini", "grok", "muse", "claude"].map(|vendor| format!("{vendor}-web/auto")));
    assert_eq!(sandbox.run(&["sessions", "list"])["sessions"], json!([]));
}
