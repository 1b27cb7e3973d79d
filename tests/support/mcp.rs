use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Sandbox, Value, json};

/// Starts a server, makes one call, and gives its result.
pub fn call(sandbox: &Sandbox, tool: &str, arguments: Value) -> Value {
    call_with(sandbox.command(&["mcp"]), &[], tool, arguments)
}

/// The same from a client that has these `roots`.
pub fn call_with(mut server: Command, roots: &[PathBuf], tool: &str, arguments: Value) -> Value {
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let capabilities = if roots.is_empty() { json!({}) } else { json!({ "roots": {} }) };
    let roots: Value = roots.iter().map(|root| json!({ "uri": format!("file://{}", root.display()) })).collect();
    let mut input = server.stdin.take().unwrap();
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let reply = lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()).find(|line| {
        if line["method"] == "roots/list" {
            writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": line["id"], "result": { "roots": roots } })).unwrap();
        }
        line["id"] == 2 && line["method"].is_null()
    });
    drop(input);
    server.wait().unwrap();
    reply.unwrap()["result"].take()
}
