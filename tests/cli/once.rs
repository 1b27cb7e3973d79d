//! No prompt goes twice, and no result advises it.

use crate::support::*;

#[test]
fn a_browser_and_a_chat_are_the_same_by_whatever_name() {
    let mut world = World::new();
    let port = world.chrome.port.to_string();
    let first = world.run(&["send", "--vendor", "grok", "--prompt", "One", "--cdp", &port, "--conversation", "A"]);
    let (id, url) = (first.ok().text("sessionId"), first.text("conversationUrl"));
    assert_eq!(world.query("grok", "One", &["--conversation", "A"]).ok()["sessionId"], id);
    for (prompt, sent_by, rerun_by) in [
        ("Two", ["--url", url], ["--conversation", "A"]),
        ("Three", ["--conversation", "A"], ["--url", url]),
        ("Four", ["--session", id], ["--url", url]),
    ] {
        let sent = world.run(&[&["send", "--prompt", prompt][..], &sent_by].concat());
        assert_eq!(world.query("grok", prompt, &rerun_by).ok()["sessionId"], sent.ok()["sessionId"]);
    }
    assert_eq!(world.run(&["conversations", "list"])["conversations"][0]["messages"], 8);

    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Five", "--cdp", &port]);
    world.restart_chrome();
    assert_eq!(world.query("grok", "Five", &[]).ok()["sessionId"], sent["sessionId"]);
    assert_eq!(world.site.submissions().len(), 5);
}

#[test]
fn the_same_words_in_another_chat_or_after_the_deadline_are_sent() {
    let world = World::new();
    let send = |more: &[&str]| world.run(&[&["send", "--vendor", "grok", "--prompt", "Go on"], more].concat());
    let first = send(&["--deadline", "1ms"]);
    assert!(send(&[]).ok().warns("sent-before"));
    let elsewhere = world.site.seed("grok.com", json!([{ "prompt": "Old" }]));
    for url in [first.text("conversationUrl"), &elsewhere] {
        assert!(!send(&["--url", url]).ok().warns("joined-session"));
    }
    let follow_up = |before: Ran| send(&["--session", before.text("sessionId")]);
    assert!(!follow_up(follow_up(send(&["--url", &elsewhere]))).ok().warns("joined-session"));
    assert_eq!(world.site.submissions().len(), 6);
}

#[test]
fn a_failure_that_nobody_has_heard_of_is_told_before_the_prompt_goes_again() {
    let world = World::new();
    world
        .site
        .set(json!({ "fault": "failed", "hold": true, "notice": "<div data-testid=usage-limit-notice>Limit</div>" }));
    let first = world.run(&["send", "--vendor", "grok", "--prompt", "One"]);
    world.site.set(json!({}));
    world.site.release();
    world.answered(&world.query("grok", "Two", &["--session", first.text("sessionId")]));
    let rerun = world.query("grok", "One", &[]);
    assert_eq!(
        (&rerun.fails(1, "provider.interstitial")["retryHint"], &rerun["sessionId"]),
        (&json!("wait-and-retry"), &first["sessionId"])
    );
    assert_eq!(world.answered(&world.query("grok", "One", &[]))["prompt"], "One");
}

#[test]
fn a_lost_connection_is_waited_out_and_never_closes_the_session() {
    let world = World::new();
    world.got_its_answer(&world.start_case("classic", json!({ "fault": "reconnecting" })).wait());
    world.tune("chatgpt", "stall = '1s'");
    let unlisted =
        json!({ "fault": "reconnecting", "hold": true, "notice": "<div role=alert>接続が中断されました。</div>" });
    for switches in [json!({ "fault": "reconnecting", "hold": true }), unlisted] {
        let ran = world.start_case("shell", switches).wait();
        assert_eq!(
            (&ran.fails(1, "provider.turn-failed")["retryHint"], &ran["status"]),
            (&json!("poll"), &json!("polling"))
        );
        world.site.release();
        world.answered(&world.run(&["poll"]));
    }
}

#[test]
fn the_test_turn_of_a_repair_is_a_session() {
    let world = World::new();
    assert_eq!(world.run(&["repair", "--vendor", "grok", "--exercise", "--apply"]).ok()["warnings"], json!([]));
    assert_eq!(world.run(&["sessions", "list"])["sessions"][0]["status"], "complete");

    world.site.set(json!({ "hold": true }));
    let running = world.start(&["repair", "--vendor", "grok", "--exercise", "--apply"]);
    eventually(|| world.run(&["sessions", "list", "--status", "polling"]).list("sessions").first().cloned());
    running.signal(rustix::process::Signal::INT);
    let cut = running.wait();
    assert_eq!(cut.fails(130, "interrupted")["sent"], "yes");
    world.site.release();
    world.answered(&world.run(&["poll", "--session", cut.text("sessionId")]));
}

#[test]
fn a_refused_prompt_stays_out_of_the_transcript() {
    let world = World::new();
    let say = |prompt| world.query("chatgpt", prompt, &["--conversation", "A"]);
    for (refused, next) in [("Secret one", "First"), ("Secret two", "Second")] {
        world.site.set(json!({ "refuse": "<div role=dialog>Too many requests</div>" }));
        assert_eq!(say(refused).fails(1, "provider.interstitial")["sent"], "no");
        world.site.set(json!({}));
        assert_eq!(world.answered(&say(next))["prompt"], next);
    }
}

#[test]
fn an_answer_that_nobody_polled_in_time_still_reaches_the_transcript() {
    let world = World::new();
    world.run(&["send", "--vendor", "claude", "--conversation", "A", "--prompt", "One", "--deadline", "1ms"]).ok();
    assert_eq!(world.answered(&world.query("claude", "Two", &["--conversation", "A"]))["prompt"], "Two");
    assert_eq!(world.run(&["conversations", "list"])["conversations"][0]["messages"], 4);
}

#[test]
fn a_conversation_that_is_too_large_to_replay_goes_on() {
    let world = World::new();
    let guest = Layout::named("guest");
    let run = |command, prompt| world.run(&[command, "--conversation", "A", "--prompt-file", prompt]);
    for name in ["a", "b"] {
        world.write(name, format!("{name} {}", "word ".repeat(120_000)));
    }
    ["c", "d"].into_iter().for_each(|name| world.write(name, name));
    world.set(guest, json!({ "composerLimit": 1 << 20 }));
    let url = world.answered(&run("query", "a"))["url"].clone();
    run("send", "b").ok();
    assert!(run("query", "b").ok().warns("joined-session"));

    world.set(guest, json!({ "refuse": "<div role=dialog>Too many requests</div>" }));
    assert_eq!(run("query", "c").fails(1, "provider.interstitial")["sent"], "no");
    world.set(guest, json!({ "fault": "refused", "notice": "<div>Too many requests</div>" }));
    assert_eq!(run("query", "c").fails(1, "provider.interstitial")["sent"], "yes");
    world.set(guest, json!({}));
    let kept = run("query", "d");
    assert_eq!(
        (&world.answered(&kept)["url"], kept.warns("chat-kept"), world.site.submissions().len()),
        (&url, true, 4)
    );

    world.set(Layout::named("classic"), json!({}));
    world.site.ask("delete", url);
    run("query", "c").says(2, "input.too-large", "another conversation");
}
