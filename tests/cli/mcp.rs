//! `web-ai mcp` by plain JSON-RPC. The official SDKs are in `tests/outside`.

use crate::support::mcp::call;

use crate::support::server::{CHAT, Server, asking};
use crate::support::*;

#[test]
fn a_turn_is_asked_answered_and_found_again() {
    let world = World::new();
    let asked = call(&world, "ask", json!({ "prompt": "Hi", "vendor": "grok" }));
    let (session, sent) = (&asked["structuredContent"], world.site.submissions());
    run::validate("session", session);
    assert_eq!(
        (&asked["content"][0]["text"], &session["answerText"], sent.len()),
        (&sent[0]["answer"], &sent[0]["answer"], 1)
    );
    let found = call(&world, "sessions", json!({ "sessionId": session["sessionId"] }));
    assert_eq!(found["structuredContent"]["answerText"], sent[0]["answer"]);
}

#[test]
fn each_front_end_gives_the_advice_that_its_caller_can_follow() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "fault": "remark" }));
    let (served, typed) = (server.post(CHAT, &asking("Served")), world.start(&["ask", "Typed", "--vendor", "grok"]));
    let called = call(&world, "ask", json!({ "prompt": "Called", "vendor": "grok" }));
    typed.wait().says(1, "provider.turn-failed", "--allow-partial takes it");
    let served = served.wait();
    served.fails(422, "provider.turn-failed");
    let message = called["structuredContent"]["error"]["message"].as_str().unwrap();
    assert!(message.contains("`partialText` has what there is") && message.contains("call `doctor`"), "{message}");
    for said in [called.to_string(), served.body] {
        assert!(!said.contains(" --"), "{said}");
    }
}

#[test]
fn a_large_folder_of_a_root_gives_a_small_result_that_can_be_followed_up() {
    let world = World::new();
    (0..1500).for_each(|number| world.write(&format!("project/src/deep/{number}.txt"), "a"));
    world.write("project/src/.env", "A=1");
    world.write("project/src/project", "Excluded, unlike the root of that name");
    world.write("user/src/decoy.txt", "Of the home folder");
    let mut server = world.command(&["mcp"]);
    server.current_dir(world.path("user"));
    let arguments = json!({ "vendor": "grok", "prompt": "Review", "context": ["src", "!7*.txt", "!project"] });
    let result = mcp::call_with(server, &[world.path("project")], "ask", arguments)["structuredContent"].take();
    assert!(result.to_string().len() < 5000 && result["advice"].to_string().contains(".env is a secret"), "{result}");
    assert_eq!((&result["context"]["includedCount"], &result["context"]["skippedCount"]), (&json!(1389), &json!(113)));
    assert!(world.site.submissions()[0]["prompt"].to_string().contains("File: src/deep/1499.txt"));

    let next = mcp::call(&world, "ask", json!({ "prompt": "More", "sessionId": result["sessionId"] }));
    assert_eq!(next["structuredContent"]["conversationUrl"], result["conversationUrl"], "{next}");
}

#[test]
fn a_server_whose_environment_is_stripped_has_the_store_and_the_browser_of_the_shell() {
    let world = World::new();
    let asked = world.query("grok", "From the shell", &[]);
    let mut server = world.command(&["mcp"]);
    server.env_clear().env("HOME", world.path("user"));
    let result = mcp::call_with(server, &[], "ask", json!({ "prompt": "More", "sessionId": asked.ok()["sessionId"] }));
    assert_eq!(result["structuredContent"]["answerText"], world.site.submissions()[1]["answer"], "{result}");
}

#[test]
fn a_sandbox_is_named_and_chrome_is_not_blamed() {
    let (sandbox, port) =
        (Sandbox::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let mut command = sandbox.command(&["status", "--json", "--cdp", &port.to_string()]);
    command.env("CODEX_SANDBOX_NETWORK_DISABLED", "1");
    let ran = Running::start(command).wait();
    assert!(
        ran.fails(3, "cdp.unreachable")["evidence"]["reason"] == "sandbox" && !ran.stdout.contains("web-ai open"),
        "{ran:?}"
    );
}
