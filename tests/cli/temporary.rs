//! What was meant to be passing leaves the disk.

use crate::limits::mcp_call;
use crate::support::server::{CHAT, Server};
use crate::support::*;

fn is_on_disk(world: &World, word: &str) -> bool {
    world.read("home/sessions.db").windows(word.len()).any(|window| window == word.as_bytes())
}

#[test]
fn a_temporary_chat_is_hidden_and_is_erased_on_delivery_or_at_its_deadline() {
    let world = World::new();
    let sent = world.run(&["send", "Quokka", "--vendor", "claude", "--temporary"]);
    let id = sent.ok().text("sessionId");
    assert!(is_on_disk(&world, "Quokka") && world.run(&["sessions", "search", "Quokka"]).list("sessions").is_empty());
    for (name, arguments) in
        [("sessions", json!({})), ("sessions", json!({ "sessionId": id })), ("wait", json!({ "sessionId": "last" }))]
    {
        let reply = mcp_call(&world, &json!({ "name": name, "arguments": arguments }).to_string());
        assert!(reply["result"].is_object() && !reply.to_string().contains("Quokka"), "{reply}");
    }
    world.answered(&world.run(&["poll"]));
    assert!(!is_on_disk(&world, "Quokka"));
    world.run(&["poll", "--session", id]).says(2, "session.not-found", "was temporary");

    world.run(&["send", "Wombat", "--vendor", "grok", "--temporary", "--deadline", "2s"]).ok();
    eventually(|| (world.run(&["sessions", "list"]).exit == Some(0) && !is_on_disk(&world, "Wombat")).then_some(()));
}

#[test]
fn the_uploads_of_a_killed_server_are_swept() {
    let world = World::new();
    world.site.set(json!({ "upload": { "doneAfter": null } }));
    let mut server = Server::start(&world, &[]);
    let file =
        json!({ "type": "file", "file": { "filename": "a.txt", "file_data": "data:text/plain;base64,UXVva2th" } });
    let _client = server.post(CHAT, &json!({ "model": "grok", "messages": [{ "role": "user", "content": [file] }] }));
    let count = || world.path("home/uploads").read_dir().map_or(0, Iterator::count);
    eventually(|| (count() == 1).then_some(()));
    server.end(rustix::process::Signal::KILL);
    world.write("home/uploads/mine/a.txt", "Not web-ai's");
    world.answered(&world.query("claude", "Hi", &[]));
    assert!(count() == 1 && world.path("home/uploads/mine/a.txt").exists());
}
