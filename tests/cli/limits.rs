//! Input that is huge or malformed costs little memory and no other command its turn.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::server::{CHAT, Server};
use crate::support::*;

const MIB: usize = 1 << 20;
/// The data limit binds what we allocate, and not the address space that threads reserve.
const ONE_GIGABYTE: &str = "ulimit -d 1000000";

/// Calls one MCP tool with `params` exactly as they are written, which no SDK would allow.
pub fn call_through(mut server: Command, params: &str) -> Value {
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let mut input = server.stdin.take().unwrap();
    writeln!(input, r#"{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{hello}}}"#).unwrap();
    writeln!(input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#).unwrap();
    writeln!(input, r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#).unwrap();
    let reply = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    drop(input);
    server.wait().unwrap();
    serde_json::from_str(&reply).unwrap()
}

pub fn mcp_call(sandbox: &Sandbox, params: &str) -> Value {
    call_through(sandbox.command(&["mcp"]), params)
}

fn capped(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut shell = sandbox.prepare(Command::new("bash"));
    shell.args(["-c", &format!("{ONE_GIGABYTE}; exec \"$0\" {arguments}")]).arg(run::binary());
    shell
}

#[test]
fn a_flood_of_tiny_values_is_refused() {
    let sandbox = Sandbox::new();
    let server = Server::of(capped(&sandbox, "serve --json --listen 0"));
    let values = format!("[{}0]", "[],".repeat(10 * MIB));
    let call = json!({ "id": "1", "function": { "name": "f", "arguments": values } });
    for body in
        [format!(r#"{{"model":"grok","x":{values}}}"#), json!({ "messages": [{ "tool_calls": [call] }] }).to_string()]
    {
        server.request(&format!("POST {CHAT}"), &[], &body).wait().fails(413, "input.too-large");
    }
    assert_eq!(server.get("/v1/models").status, 200);
    let reply = call_through(
        capped(&sandbox, "mcp"),
        &format!(r#"{{"name":"ask","arguments":{{"x":[{}0]}}}}"#, "0,".repeat(7 * MIB)),
    );
    assert!(reply["id"] == 1 && reply["error"]["message"].to_string().contains("JSON values"), "{reply}");
}

#[test]
fn half_an_emoji_gets_a_reply() {
    let reply = mcp_call(&Sandbox::new(), r#"{"name":"sessions","arguments":{"search":"cut \ud83d"}}"#);
    assert_eq!(reply["result"]["structuredContent"]["sessions"], json!([]), "{reply}");
}

#[test]
fn a_huge_folder_is_refused_without_being_read() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "a line of text\n".repeat(MIB / 16));
    std::fs::create_dir(sandbox.path("huge")).unwrap();
    for number in 0..2200 {
        std::fs::hard_link(sandbox.path("text"), sandbox.path(&format!("huge/{number}.txt"))).unwrap();
    }
    let ran =
        sandbox.shell(&format!("{ONE_GIGABYTE}; web-ai render --json q --context huge || grep rchar /proc/$$/io >&2"));
    assert_eq!(ran["error"]["errorCode"], "input.too-large");
    // The shell's count includes the children that it has waited for.
    let read_bytes: usize = ran.stderr.trim().trim_start_matches("rchar: ").parse().unwrap();
    assert!(read_bytes < 30 * MIB, "{read_bytes}");
}

#[test]
fn an_answer_of_ten_megabytes_fits_in_fifteen_times_that() {
    let world = World::new();
    let paragraph =
        format!("{}It has **bold** words, and `code`.", "A sentence of plain words, as answers have. ".repeat(20));
    let answer = vec![paragraph; 10 * MIB / 920].join("\n\n");
    world.site.set(json!({ "answer": answer }));
    let ran = world.shell("ulimit -d 150000; web-ai ask Hi --vendor grok --timeout 5m --json");
    assert!(ran.ok()["answerText"] == answer);
}

#[test]
fn pruning_works_in_batches_and_keeps_what_it_has_done_when_time_runs_out() {
    let sandbox = Sandbox::new();
    sandbox.write("home/sessions.db", std::fs::read(repository().join("fixtures/store/version-1.db")).unwrap());
    let store = rusqlite::Connection::open(sandbox.path("home/sessions.db")).unwrap();
    let copy = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000), \
                ids(new) AS (SELECT printf('02%024d', n) FROM numbers) \
                INSERT INTO sessions SELECT NULL, new, vendor, status, created_ms, deadline_ms, new, NULL, NULL, \
                json_set(record, '$.id', new) FROM ids, sessions WHERE seq = 1";
    store.execute(copy, []).unwrap();
    let count = || store.query_row("SELECT count(*) FROM sessions", [], |row| row.get::<_, i64>(0)).unwrap();
    let (before, prune) = (count(), ["sessions", "prune", "--older-than", "0s", "--timeout"]);
    let cut_short = sandbox.run(&[&prune[..], &["2s"]].concat());
    assert_eq!(cut_short.fails(4, "provider.poll-timeout")["evidence"]["pruned"], before - count());

    let (left, running) = (count(), sandbox.start(&[&prune[..], &["5m"]].concat()));
    // Another reader gets its turn while most sessions are still there.
    assert!(eventually(|| Some(count()).filter(|&now| now < left)) > 1000);
    sandbox.run(&["sessions", "list"]).ok();
    assert!(running.wait().ok()["pruned"].as_i64() > Some(1000) && count() < 5);
}
