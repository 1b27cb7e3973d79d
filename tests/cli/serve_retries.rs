//! However a request to `serve` ends, sending it again puts no second prompt into the account.

use rustix::process::Signal;

use crate::support::server::*;
use crate::support::*;

fn streamed(request: &Value) -> Value {
    with(request, json!({ "stream": true }))
}

fn await_status(world: &World, session: &str, status: &str) {
    eventually(|| (world.run(&["sessions", "show", session])["status"] == status).then_some(()));
}

/// Gives the session of a turn that is halfway through its answer, and the client that waits for it.
fn start_held(world: &World, server: &Server, request: &Value) -> (String, Pending, Response) {
    world.site.set(json!({ "hold": true }));
    let mut client = server.post(CHAT, &streamed(request));
    let head = client.head();
    let session = head.headers["x-web-ai-session"].clone();
    await_status(world, &session, "polling");
    (session, client, head)
}

#[test]
fn a_retry_joins_the_turn_or_takes_its_answer_until_that_is_delivered() {
    let world = World::new();
    let (server, other_server) = (Server::start(&world, &[]), Server::start(&world, &[]));
    let request = asking("Once");
    let (session, client, _) = start_held(&world, &server, &request);
    drop(client);
    let mut joined = [&server, &other_server].map(|server| server.post(CHAT, &streamed(&request)));
    assert!(joined.iter_mut().all(|client| client.head().headers["x-web-ai-session"] == session));
    drop(joined);
    world.site.release();
    await_status(&world, &session, "complete");
    world.answered(&world.run(&["poll", "--session", &session]));

    world.site.set(json!({}));
    let taken = server.chat(&with(&request, json!({ "temperature": 1 })));
    let anew = server.chat(&request);
    let answers: Vec<Value> = world.site.submissions().iter().map(|sent| sent["answer"].clone()).collect();
    assert_eq!(answers, [taken, anew].map(|response| response.message()["content"].clone()));
}

#[test]
fn a_reply_that_was_never_read_is_given_again_to_a_key_or_to_an_sdks_retry() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    let post = |server: &Server, header, prompt| {
        server.request(&format!("POST {CHAT}"), &[header], &asking(prompt).to_string()).wait()
    };
    let (key, retry) = (("Idempotency-Key", "a"), ("X-Stainless-Retry-Count", "1"));
    let (keyed, plain) = (post(&server, key, "At noon"), post(&server, ("X-Stainless-Retry-Count", "0"), "At two"));
    server.restart(&world, Signal::TERM);
    assert_eq!(post(&server, key, "At noon").message(), keyed.message());
    assert_eq!(post(&server, retry, "At two").message(), plain.message());
    post(&server, key, "At one").fails(400, "input.invalid");
    assert_eq!(world.site.submissions().len(), 2);
    assert_ne!(post(&server, ("Idempotency-Key", "b"), "At noon").message(), keyed.message());
}

#[test]
fn a_failure_is_given_again_with_a_status_that_says_whether_to_retry() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let failed = asking("[fault failed] Try");
    let first = server.chat(&failed).fails(422, "provider.turn-failed").clone();
    assert!(first["sent"] == "yes" && first["sessionId"].is_string(), "{first}");
    assert_eq!(server.chat(&failed).fails(422, "provider.turn-failed"), &first);
    let as_claude_code =
        server.request(&format!("POST {CHAT}"), &[("X-Claude-Code-Session-Id", "1")], &failed.to_string());
    as_claude_code.wait().fails(502, "provider.turn-failed");
    let failed = streamed(&asking("[fault failed] Stream"));
    let [first, again] = [(); 2].map(|()| server.chat(&failed));
    assert!(first.body.contains("event: error\n") && !first.body.contains(r#""finish_reason":""#), "{first:?}");
    assert_eq!(first.events().pop(), again.events().pop());

    world.site.set(json!({ "fault": "refused", "notice": "<div role=alert>Too many requests</div>" }));
    let limited = with(&asking("More"), json!({ "model": "chatgpt" }));
    for _ in 0..2 {
        let response = server.chat(&limited);
        assert_eq!(response.fails(429, "provider.interstitial")["sent"], "yes");
        assert_eq!(response.headers["retry-after"], "600");
    }
    let request = streamed(&json!({ "model": "chatgpt", "input": "More" }));
    let error = server.post("/v1/responses", &request).wait().events().pop().unwrap()["response"]["error"].take();
    assert!(
        error["code"] == "rate_limit_exceeded" && error["message"].to_string().contains("try again in 600s"),
        "{error}"
    );
    assert_eq!(world.site.submissions().len(), 3);

    world.site.ask("pages", json!({ "https://claude.ai/new": { "reset": true } }));
    let unloaded = with(&asking("Later"), json!({ "model": "claude" }));
    assert_eq!(server.chat(&streamed(&unloaded)).fails(503, "provider.interstitial")["sent"], "no");
    world.site.ask(
        "pages",
        json!({ "https://claude.ai/new": { "html": "<script>history.replaceState(0, '', '?slow')</script>" } }),
    );
    let crashing = server.post(CHAT, &unloaded);
    world.chrome.crash(&world.chrome.tab_at(&json!("https://claude.ai/new?slow")));
    let crashed = crashing.wait();
    assert!(crashed.fails(503, "provider.interstitial")["message"].to_string().contains("crashed"));
    world.site.ask("pages", json!({}));
    world.site.set(json!({}));
    assert_eq!(server.chat(&unloaded).message()["content"], world.site.submissions()[3]["answer"]);
}

#[test]
fn a_turn_outlives_its_server() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    for (signal, prompt) in [(Signal::TERM, "Terminated"), (Signal::KILL, "Killed")] {
        let (session, client, head) = start_held(&world, &server, &asking(prompt));
        server.restart(&world, signal);
        if signal == Signal::TERM {
            let error = client.rest(head).events().pop().unwrap()["error"].take();
            assert_eq!((&error["code"], &error["sent"]), (&json!("interrupted"), &json!("yes")));
        }
        world.site.release();
        let sent = world.answered(&world.run(&["poll", "--session", &session]));
        assert_eq!(server.chat(&asking(prompt)).message()["content"], sent["answer"]);
    }
    assert_eq!((world.site.submissions().len(), world.site.log("stops").len()), (2, 0));
}

#[test]
fn the_sixty_fifth_waiting_request_is_turned_away() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let (_, first, head) = start_held(&world, &server, &asking("Crowd"));
    let join = |_| {
        let mut client = server.post(CHAT, &streamed(&asking("Crowd")));
        assert_eq!(client.head().status, 200);
        client
    };
    let _others: Vec<Pending> = (1..64).map(join).collect();
    let refused = server.chat(&asking("One more"));
    assert!(
        refused.fails(429, "http.too-many-requests")["sent"] == "no" && refused.headers.contains_key("retry-after")
    );
    world.site.release();
    assert!(first.rest(head).body.contains("That is all.") && world.site.submissions().len() == 1);
}

#[test]
fn a_timeout_can_be_retried_and_an_unknown_outcome_is_never_unavailable() {
    let world = World::new();
    let server = Server::of(world.command(&["serve", "--json", "--listen", "0", "--timeout", "8s"]));
    world.site.set(json!({ "hold": true }));
    assert_eq!(server.chat(&asking("Slow")).fails(504, "provider.poll-timeout")["sent"], "yes");
    world.site.release();
    assert_eq!(server.chat(&asking("Slow")).message()["content"], world.site.submissions()[0]["answer"]);

    world.site.set(json!({ "ignoreClick": true }));
    let server = Server::start(&world, &[]);
    let pending = server.post(CHAT, &asking("Lost"));
    world.site.await_log("events", 1);
    world.chrome.close(&world.chrome.tab_at(&json!("https://grok.com/")));
    let lost = pending.wait();
    assert!(lost.json["error"]["sent"] == "unknown" && lost.status != 503, "{lost:?}");
}
