//! Each client with its default retries: whatever goes wrong, one prompt goes in, and no failure reads as a success.

use std::time::Duration;

use rustix::process::Signal;

use crate::clients::{self, SDK_CALLS, TITLE, prompt_of, turns};
use crate::relay::relay;
use crate::support::server::Server;
use crate::support::*;

const AGENTS: [&str; 3] = ["dsh", "codex", "claude"];

fn every_client() -> impl Iterator<Item = &'static str> {
    AGENTS.into_iter().chain(SDK_CALLS)
}

fn submissions_of(world: &World, prompt: &str) -> Vec<Value> {
    turns(world).into_iter().filter(|sent| prompt_of(sent).contains(prompt)).collect()
}

/// Returns once the client's turn is halfway through its answer, and its chat has an address.
fn await_held(world: &World, prompt: &str) -> Value {
    let sent = eventually(|| submissions_of(world, prompt).pop());
    let is_its = |session: &Value| session["conversationUrl"] == sent["url"];
    eventually(|| {
        world.run(&["sessions", "list", "--status", "polling"]).list("sessions").iter().any(is_its).then_some(())
    });
    sent
}

#[track_caller]
fn assert_answered_once(world: &World, ran: &Ran, prompt: &str) {
    let sent = submissions_of(world, prompt);
    assert_eq!(sent.len(), 1, "{prompt}");
    assert_eq!(ran.ok().stdout.trim(), sent[0]["answer"], "{prompt}");
}

#[test]
fn a_failed_turn_is_sent_once_and_fails() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "fault": "failed" }));
    for client in every_client() {
        let prompt = format!("Task of {client}.");
        let ran = clients::start(client, &world, &server, &prompt).wait();
        assert!(ran.exit != Some(0) && !ran.stdout.contains("Answer "), "{client}: {ran:?}");
        assert!((ran.stdout + &ran.stderr).contains("The site reports that the turn failed"), "{client}");
        assert_eq!(submissions_of(&world, &prompt).len(), 1, "{client}");
    }
}

#[test]
fn a_click_whose_outcome_is_unknown_is_made_once_and_fails() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "ignoreClick": true }));
    let running: Vec<_> =
        every_client().map(|client| (client, clients::start(client, &world, &server, client))).collect();
    for (client, running) in running {
        let ran = running.wait();
        assert!(ran.exit != Some(0) && (ran.stdout + &ran.stderr).contains("which waits for this turn"), "{client}");
    }
    // One more is for DSH's title.
    let sessions = world.run(&["sessions", "list"]);
    assert!(sessions.list("sessions").iter().all(|session| session["sent"] == "unknown"), "{sessions:?}");
    assert_eq!((world.site.log("events").len(), sessions.list("sessions").len()), (10, 10));
}

#[test]
fn a_turn_is_taken_up_after_serve_is_killed() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    world.site.set(json!({ "hold": true, "replies": [[TITLE, "A title"]] }));
    for client in every_client() {
        let prompt = format!("Task of {client}.");
        let running = clients::start(client, &world, &server, &prompt);
        await_held(&world, &prompt);
        server.restart(&world, Signal::KILL);
        world.site.release();
        let mut ran = running.wait();
        // The SDKs do not retry a stream that breaks off, so their caller does.
        if client.ends_with("-stream") {
            assert!(ran.exit != Some(0) && ran.stdout.is_empty(), "{client}: {ran:?}");
            ran = clients::start(client, &world, &server, &prompt).wait();
        }
        assert_answered_once(&world, &ran, &prompt);
    }
}

#[test]
fn a_client_that_times_out_joins_its_turn_and_one_that_leaves_has_it_stopped() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    let requests;
    (server.address, requests) = relay(server.address.clone());
    world.site.set(json!({ "hold": true, "replies": [[TITLE, "A title"]] }));
    // These limits are below the time between two signs of life.
    let impatient = |client: &str, prompt: &str| {
        let mut command = clients::command(client, &world, &server, prompt);
        match client {
            "dsh" => {
                let settings = String::from_utf8(world.read("user/dsh/cordis.patch.yml")).unwrap();
                let settings = settings.replace("streamIdleTimeoutMs: 1260000", "streamIdleTimeoutMs: 4000");
                world.write("user/dsh/cordis.patch.yml", settings);
            }
            "codex" => drop(command.args(["-c", "model_providers.web-ai.stream_idle_timeout_ms=4000"])),
            _ => drop(command.env("TIMEOUT_MS", "4000")),
        }
        command
    };
    for client in ["dsh", "codex", "chat", "responses", "messages"] {
        let prompt = format!("Task of {client}.");
        let running = Running::start(impatient(client, &prompt));
        await_held(&world, &prompt);
        let is_its = |request: &String| request.contains(&prompt) && !request.contains(TITLE);
        assert!(std::iter::from_fn(|| requests.recv_timeout(Duration::from_secs(60)).ok()).any(|sent| is_its(&sent)));
        world.site.release();
        assert_answered_once(&world, &running.wait(), &prompt);
    }

    let leaving = clients::start("chat", &world, &server, "Never mind.");
    let sent = await_held(&world, "Never mind.");
    leaving.kill();
    eventually(|| world.site.log("stops").contains(&sent["url"]).then_some(()));
    let late = clients::start("chat", &world, &server, "Never mind.").wait();
    assert!(late.exit != Some(0) && late.stderr.contains("stopped"), "{late:?}");
    assert_eq!(submissions_of(&world, "Never mind.").len(), 1);
}

#[test]
fn a_server_whose_client_has_left_stops_no_turn_that_another_server_waits_for() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let (first, second) = (Server::start(&world, &[]), Server::start(&world, &[]));
    let post = |server: &Server, prompt| server.post(server::CHAT, &server::asking(prompt));
    let left = post(&first, "Moved");
    await_held(&world, "Moved");
    let waiting = post(&second, "Moved");
    drop(left);
    // This one is left later and for good, so by the time of its Stop the first has had its turn.
    let abandoned = post(&first, "Abandoned");
    let stopped = await_held(&world, "Abandoned");
    drop(abandoned);
    assert_eq!(world.site.await_log("stops", 1), [submissions_of(&world, "Abandoned")[0]["url"].clone()], "{stopped}");
    world.site.release();
    assert_eq!(waiting.wait().message()["content"], submissions_of(&world, "Moved")[0]["answer"]);
}

#[test]
fn codex_loads_the_site_once_for_a_request_that_cannot_be_sent() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let mut codex = clients::command("codex", &world, &server, "Hi");
    // For a label that it knows, Codex declares its tools in an item of the history.
    codex.args(["--model", "chatgpt-web/gpt-5.6-sol"]);
    let ran = Running::start(codex).wait();
    assert!(ran.stderr.contains("is not in the picker") && world.site.log("visits").len() == 1, "{ran:?}");
}
