//! Each agent finishes a coding task through `serve`, with a scripted model that writes as models do.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::clients::{self, prompt_of};
use crate::relay::relay;
use crate::support::server::Server;
use crate::support::*;

const TASK: &str = "Rename total to amount.";
const DONE: &str = "Both files say amount now.";
/// What agents write in a request for a title, and what they get.
const HELPERS: [[&str; 2]; 2] = [[clients::TITLE, "A title"], ["title generator", "A title"]];

/// How an agent's tools read a file, and replace a text in it.
struct Tools {
    read: fn(&str) -> Value,
    edit: fn(&str, &str, &str) -> Value,
}

fn call(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

fn tools_of(agent: &str) -> Tools {
    match agent {
        "claude" => Tools {
            read: |path| call("Read", json!({ "file_path": path })),
            edit: |path, old, new| call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new })),
        },
        "codex" => Tools {
            read: |path| call("exec_command", json!({ "cmd": format!("cat {path}"), "max_output_tokens": 20_000 })),
            edit: |path, old, new| {
                call("exec_command", json!({ "cmd": format!("perl -pi -e 's/{old}/{new}/' {path}") }))
            },
        },
        "opencode" => Tools {
            read: |path| call("read", json!({ "filePath": path })),
            edit: |path, old, new| {
                let line =
                    std::fs::read_to_string(path).unwrap().lines().find(|line| line.contains(old)).unwrap().to_owned();
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {path}\n@@\n-{line}\n+{}\n*** End Patch",
                    line.replace(old, new)
                );
                call("apply_patch", json!({ "patchText": patch }))
            },
        },
        "dsh" => Tools {
            read: |path| call("read", json!({ "file_path": path })),
            edit: |path, old, new| call("edit", json!({ "file_path": path, "old_string": old, "new_string": new })),
        },
        _ => Tools {
            read: |path| call("read", json!({ "path": path })),
            edit: |path, old, new| call("edit", json!({ "path": path, "old": old, "new": new })),
        },
    }
}

fn block(call: Value) -> String {
    format!("```json\n{}\n```", json!({ "tool_calls": [call] }))
}

fn project(world: &World) -> [String; 2] {
    let filler: String = (0..40).map(|line| format!("# This is line {line} of the notes.\n")).collect();
    world.write("project/cart.py", format!("{filler}total = 0\nsum_of = 1\nlimit = 2\n"));
    world.write("project/shop.py", format!("{filler}total = 5\nsum_of = 6\nlimit = 7\n"));
    ["cart.py", "shop.py"].map(|name| world.path("project").join(name).to_string_lossy().into_owned())
}

#[track_caller]
fn assert_edited(world: &World, ran: &Ran) {
    assert!(ran.ok().stdout.contains(DONE), "{ran:?}");
    for file in ["project/cart.py", "project/shop.py"] {
        let text = String::from_utf8(world.read(file)).unwrap();
        assert!(text.contains("amount =") && text.contains("count =") && !text.contains("total"), "{file}: {ran:?}");
    }
}

fn is_helper(sent: &Value) -> bool {
    HELPERS.iter().any(|[words, _]| prompt_of(sent).contains(words))
}

fn bytes_of(sent: &Value) -> usize {
    let files = sent["files"].as_array().unwrap().iter().map(|file| file["size"].as_u64().unwrap() as usize);
    prompt_of(sent).len() + files.sum::<usize>()
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(entries) => entries
            .iter()
            .filter(|(key, _)| !["type", "role"].contains(&key.as_str()))
            .map(|(_, value)| text_bytes(value))
            .sum(),
        _ => 0,
    }
}

/// The tools and the texts of the longest request.
fn transcript_bytes(requests: &Receiver<String>) -> usize {
    let sent: String = std::iter::from_fn(|| requests.recv_timeout(Duration::from_secs(1)).ok()).collect();
    let bodies = sent
        .split("\r\n\r\n")
        .filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok());
    let bytes = |body: Value| {
        body["tools"].to_string().len()
            + ["system", "instructions", "messages", "input"].iter().map(|key| text_bytes(&body[key])).sum::<usize>()
    };
    bodies.map(bytes).max().unwrap()
}

fn finishes_in_one_chat(agent: &str, prompt: &str, script_of: impl Fn([String; 2]) -> Vec<String>) {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    let requests;
    (server.address, requests) = relay(server.address.clone());
    let script = script_of(project(&world));
    world.site.set(json!({ "replies": HELPERS, "script": script }));
    assert_edited(&world, &clients::start(agent, &world, &server, prompt).wait());

    let turns: Vec<Value> = world.site.submissions().into_iter().filter(|sent| !is_helper(sent)).collect();
    let chats: Vec<&Value> = turns.iter().map(|turn| &turn["url"]).collect();
    assert!(turns.len() == script.len() && chats.iter().all(|chat| *chat == chats[0]), "{chats:?}");
    let (typed, transcript) = (turns.iter().map(bytes_of).sum::<usize>(), transcript_bytes(&requests));
    println!("{agent}: {} turns, {typed} bytes typed, {transcript} in the transcript", turns.len());
    assert!(10 * typed <= 13 * transcript, "{typed} bytes typed for {transcript}");
}

fn with_tools(agent: &str) {
    let Tools { read, edit } = tools_of(agent);
    finishes_in_one_chat(agent, TASK, |[cart, shop]| {
        vec![
            format!("I will read the first file.\n\n{}\n\nThen I will know more.", block(read(&cart))),
            block(read(&shop)),
            format!(
                "One:\n\n{}\n\nAnd the other:\n\n{}",
                block(edit(&cart, "total", "amount")),
                block(edit(&shop, "total", "amount"))
            ),
            // This one is corrected.
            format!("```json\n{}\n```", edit(&cart, "sum_of", "count")),
            block(edit(&cart, "sum_of", "count")),
            block(edit(&shop, "sum_of", "count")),
            block(read(&shop)),
            DONE.into(),
        ]
    });
}

#[test]
fn claude_code_finishes_in_one_chat() {
    with_tools("claude");
}

#[test]
fn codex_finishes_in_one_chat() {
    with_tools("codex");
}

#[test]
fn opencode_finishes_in_one_chat() {
    with_tools("opencode");
}

#[test]
fn dsh_finishes_in_one_chat() {
    with_tools("dsh");
}

#[test]
fn the_ai_sdk_finishes_in_one_chat() {
    with_tools("ai-sdk");
}

#[test]
fn aider_finishes_in_one_chat() {
    let edit = |file: &str, old: &str, new: &str| {
        format!("{file}\n```python\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```")
    };
    let script = vec![
        "They hold three numbers each.".to_owned(),
        format!(
            "Both:\n\n{}\n\n{}",
            edit("cart.py", "total = 0", "amount = 0"),
            edit("shop.py", "total = 5", "amount = 5")
        ),
        edit("cart.py", "sum_of = 1", "count = 1"),
        "Only the shop is left.".to_owned(),
        edit("shop.py", "sum_of = 6", "count = 6"),
        DONE.to_owned(),
    ];
    let prompts =
        ["What do they hold?", TASK, "Rename sum_of in the cart.", "What is left?", "Do that.", "Is it done?"];
    finishes_in_one_chat("aider", &prompts.join("\n"), |_| script.clone());
}

/// The site's chat is full long before the window that the agent was told of.
fn survives_a_full_chat(agent: &str, logs: usize, summary_request: &str) {
    let (world, Tools { read, edit }) = (World::new(), tools_of(agent));
    let server = Server::start(&world, &[]);
    let [cart, shop] = project(&world);
    let mut script = Vec::new();
    for number in 0..logs {
        let lines: String =
            (0..400).map(|line| format!("Entry {line} of log {number} says that nothing has happened.\n")).collect();
        world.write(&format!("project/{number}.log"), lines);
        script.push(block(read(&world.path(&format!("project/{number}.log")).to_string_lossy())));
    }
    script.extend(
        [&cart, &shop]
            .iter()
            .flat_map(|file| [read(file), edit(file, "total", "amount"), edit(file, "sum_of", "count")].map(block)),
    );
    script.push(DONE.into());
    let replies = [[summary_request, "<summary>The logs have been read.</summary>"]];
    world.site.set(json!({ "replies": replies, "script": script, "chatLimit": 170_000 }));
    let ran = clients::start(agent, &world, &server, TASK).wait();
    assert_edited(&world, &ran);
    assert!(world.site.submissions().iter().any(|sent| sent["answer"] == replies[0][1]));
}

#[test]
fn claude_code_compacts_a_history_that_outgrows_the_site() {
    survives_a_full_chat("claude", 7, "create a detailed summary");
}

#[test]
fn codex_compacts_a_history_that_outgrows_the_site() {
    survives_a_full_chat("codex", 14, "CONTEXT CHECKPOINT COMPACTION");
}
