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
