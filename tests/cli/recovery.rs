use rustix::process::Signal;

use crate::support::*;

fn held_session(world: &World, prompt: &str) -> Ran {
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", prompt]);
    assert_eq!(sent.ok()["status"], "polling");
    sent
}

#[test]
fn a_wait_that_is_cut_short_can_be_taken_up_again() {
    let mut world = World::new();
    let sent = held_session(&world, "Hold on");
    let timed_out = world.run(&["poll", "--timeout", "2s"]);
    timed_out.says(4, "provider.poll-timeout", sent.text("sessionId"));
    assert!(
        timed_out.text("partialText").starts_with("Answer 1")
            && timed_out["answerText"].is_null()
            && timed_out["status"] == "polling"
    );

    let tab = world.chrome.tab_at(&sent["conversationUrl"]);
    for (signal, exit) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
        let poll = world.start(&["poll"]);
        eventually(|| world.chrome.is_attached(&tab).then_some(()));
        poll.signal(signal);
        assert_eq!(poll.wait().fails(exit, "interrupted")["sent"], "yes");
    }
    world.chrome.block(&tab, "for (;;);");
    world.run(&["poll", "--timeout", "1s"]).fails(4, "provider.poll-timeout");

    world.restart_chrome();
    let poll = world.start(&["resume"]);
    let reopened = world.chrome.tab_at(&sent["conversationUrl"]);
    world.chrome.close(&reopened);
    world.site.release();
    world.answered(&poll.wait());
    world.chrome.stop();
    world.answered(&world.run(&["poll", "--session", sent.text("sessionId")]));
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn a_killed_query_joins_its_session_when_run_again() {
    let world = World::new();
    world.site.set(json!({ "keepsDrafts": true, "hold": true }));
    let arguments = |prompt| ["query", "--vendor", "claude", "--prompt", prompt];
    for (round, (prompt, event)) in
        [("While loading", "visits"), ("After the click", "submissions")].into_iter().enumerate()
    {
        let count = world.site.log(event).len();
        let query = world.start(&arguments(prompt));
        world.site.await_log(event, count + 1);
        query.kill();
        let again = world.start(&arguments(prompt));
        world.site.await_log("submissions", round + 1);
        world.site.release();
        let ran = again.wait();
        world.answered(&ran);
        assert_eq!((world.site.submissions().len(), ran.warns("joined-session")), (round + 1, event == "submissions"));
    }
    // Killed with its prompt typed: the site restores that draft, which must not pass for the person's.
    world.write("a.txt", "a");
    world.site.set(json!({ "keepsDrafts": true, "upload": { "doneAfter": null } }));
    let (query, _) = world.start_typing(&[&arguments("Left behind")[..], &["--file", "a.txt"]].concat());
    query.kill();
    assert_eq!(world.answered(&world.run(&arguments("Another")))["prompt"], "Another");
    assert!(!world.run(&arguments("Another")).ok().warns("joined-session"));
}

#[test]
fn a_tab_that_a_killed_process_left_blank_is_loaded() {
    let world = World::new();
    let sent = held_session(&world, "Hi");
    let blank_the_tab = || {
        let tab = world.chrome.tab_at(&sent["conversationUrl"]);
        world.chrome.call_in(&tab, "Page.navigate", json!({ "url": "about:blank#web-ai-1" }));
        world.chrome.tab_at(&json!("about:blank#web-ai-1"));
    };
    blank_the_tab();
    world.site.release();
    world.answered(&world.run(&["poll", "--grace", "5s"]));
    world.site.set(json!({}));
    blank_the_tab();
    let more = world.query("claude", "More", &["--session", sent.text("sessionId"), "--grace", "5s"]);
    assert_eq!(world.answered(&more)["url"], sent["conversationUrl"]);
}

#[test]
fn a_tab_that_crashes_while_the_answer_is_written_or_collected_is_replaced() {
    let world = World::new();
    let sent = held_session(&world, "Hold on");
    world.chrome.crash(&world.chrome.tab_at(&sent["conversationUrl"]));
    world.site.release();
    world.answered(&world.run(&["poll"]));

    world.site.ask("pages", json!({ "https://grok.com/a.txt": { "hang": true } }));
    world.site.set(json!({ "answer": "Take <a href=/a.txt download>this</a>." }));
    let sent = world.run(&["send", "A file", "--vendor", "grok"]);
    let events = world.site.log("events").len();
    let poll = world.start(&["poll"]);
    assert_eq!(world.site.await_log("events", events + 1)[events], "hanging");
    let file = json!({ "html": "Whole", "headers": { "content-type": "text/plain" } });
    world.site.ask("pages", json!({ "https://grok.com/a.txt": file }));
    world.chrome.crash(&world.chrome.tab_at(&sent["conversationUrl"]));
    assert_eq!(poll.wait().ok()["files"][0]["bytes"], 5);
    assert_eq!(world.site.submissions().len(), 2);
}

#[test]
fn an_unknown_outcome_is_never_resent() {
    let world = World::new();
    world.write("home/vendors/grok.toml", "format = 1\n[settings]\nturn-wait = '1s'");
    world.site.set(json!({ "ignoreClick": true }));
    let query = world.start(&["query", "--vendor", "grok", "--prompt", "Hi"]);
    world.site.await_log("events", 1);
    query.kill();
    assert_eq!(world.run(&["sessions", "list", "--status", "uncertain"]).list("sessions").len(), 1);
    let again = world.query("grok", "Hi", &[]);
    assert_eq!(
        (&again.fails(5, "session.uncertain")["sent"], &again["status"], world.site.log("events").len()),
        (&json!("unknown"), &json!("uncertain"), 1)
    );
    // The click takes effect after all.
    world.chrome.eval(&world.chrome.tab_at(&json!("https://grok.com/")), "config.ignoreClick = false; site.submit()");
    world.answered(&world.run(&["poll"]));
}

#[test]
fn an_unknown_outcome_whose_tab_is_gone_does_not_advise_another_poll() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    world.site.set(json!({ "ignoreClick": true }));
    assert_eq!(world.query("grok", "Hi", &[]).fails(5, "session.uncertain")["retryHint"], "poll");
    world.chrome.close(&world.chrome.tab_at(&json!("https://grok.com/")));
    let polled = world.run(&["poll"]);
    assert_eq!(polled.fails(5, "session.uncertain")["retryHint"], "ask-user");
    assert!(polled.stdout.contains("look for the prompt") && !polled.stdout.contains("web-ai poll"), "{polled:?}");
}

#[test]
fn an_unmarked_answer_is_a_missing_feature_and_is_collected_after_the_repair() {
    let world = World::new();
    world.write("home/vendors/grok.toml", "format = 1\n# Keep me\n[settings]\nstall = '1s'\n");
    world.site.set(json!({ "rename": ["finished"] }));
    let stalled = world.query("grok", "Hi", &["--no-heal"]);
    assert_eq!(
        (&stalled.fails(1, "provider.feature-missing")["evidence"]["part"], &stalled["status"]),
        (&json!("finished"), &json!("polling"))
    );
    let id = stalled.text("sessionId");
    assert_eq!(world.run(&["doctor", "--session", id]).feature("response-feed")["reason"], "last-send");
    assert_eq!(
        world.run(&["repair", "--session", id, "--apply"]).ok().text("next"),
        format!("web-ai poll --session {id}")
    );
    world.answered(&world.run(&["poll"]));
    assert!(String::from_utf8(world.read("home/vendors/grok.toml")).unwrap().contains("# Keep me"));
}

#[test]
fn stop_works_while_another_process_polls() {
    let world = World::new();
    let [first, second] = ["One", "Two"].map(|prompt| held_session(&world, prompt));
    world.run(&["stop"]).says(2, "session.target-ambiguous", first.text("sessionId"));
    let id = second.text("sessionId");
    world.run(&["poll", "--session", id, "--user-data-dir", "elsewhere"]).fails(2, "session.other-browser");
    let poll = world.start(&["poll", "--session", id]);
    assert_eq!(world.run(&["stop", "--session", id]).ok()["status"], "stopped");
    let polled = poll.wait();
    assert_eq!(
        (&polled.fails(1, "provider.turn-failed")["evidence"]["reason"], &polled["status"]),
        (&json!("stopped"), &json!("stopped"))
    );
    assert_eq!(world.site.await_log("events", 1), ["stop"]);
    assert!(world.run(&["stop", "--session", id]).ok().warns("already-ended"));
}

#[test]
fn ten_processes_each_get_their_own_answer() {
    let world = World::new();
    let start = |number: usize| {
        world.start(&[
            "query",
            "--vendor",
            ["claude", "gemini"][number % 2],
            "--prompt",
            &format!("Number {number}"),
            "--grace",
            "60s",
        ])
    };
    let results: Vec<Ran> = (0..10).map(start).collect::<Vec<_>>().into_iter().map(Running::wait).collect();
    let submissions = world.site.submissions();
    for (number, ran) in results.iter().enumerate() {
        let own: Vec<&Value> =
            submissions.iter().filter(|submitted| submitted["prompt"] == format!("Number {number}")).collect();
        assert_eq!((own.len(), &ran.ok()["answerText"]), (1, &own[0]["answer"]));
    }
}

#[test]
fn turns_of_one_chat_go_in_arrival_order_and_a_dead_waiter_leaves() {
    let world = World::new();
    let first = held_session(&world, "First");
    let store = rusqlite::Connection::open(world.path("home/sessions.db")).unwrap();
    let mut waiters = Vec::new();
    for prompt in ["Second", "Dies", "Third", "Fourth"] {
        waiters.push(world.start(&["query", "--session", first.text("sessionId"), "--prompt", prompt]));
        eventually(|| {
            (store.query_row("SELECT count(*) FROM queue", [], |row| row.get(0)) == Ok(waiters.len() as i64))
                .then_some(())
        });
    }
    waiters.remove(1).kill();
    world.site.set(json!({}));
    world.site.release();
    let results: Vec<Ran> = waiters.into_iter().map(Running::wait).collect();
    let submissions = world.site.submissions();
    assert_eq!(
        submissions.iter().map(|submitted| &submitted["prompt"]).collect::<Vec<_>>(),
        ["First", "Second", "Third", "Fourth"]
    );
    for (ran, submitted) in results.iter().zip(&submissions[1..]) {
        assert_eq!(
            (&ran.ok()["answerText"], &submitted["overlaps"], &submitted["url"]),
            (&submitted["answer"], &json!(false), &first["conversationUrl"])
        );
    }
}

#[test]
fn the_pace_holds_across_processes() {
    let world = World::new();
    world.write("home/vendors/muse.toml", "format = 1\n[pace]\ninterval = '1h'\nburst = 2\nper-minute = 20");
    let sends = ["A", "B"].map(|prompt| world.start(&["send", "--vendor", "muse", "--prompt", prompt]));
    sends.map(Running::wait).iter().for_each(|ran| assert_eq!(ran.exit, Some(0), "{ran:?}"));
    let third = world.run(&["send", "--vendor", "muse", "--prompt", "C", "--timeout", "4s"]);
    assert_eq!((&third.fails(4, "provider.poll-timeout")["sent"], world.site.submissions().len()), (&json!("no"), 2));
}

#[test]
fn a_stop_that_does_not_reach_the_site_leaves_the_session_open() {
    let mut world = World::new();
    let sent = held_session(&world, "Hold on");
    let tab = world.chrome.tab_at(&sent["conversationUrl"]);
    world.chrome.eval(&tab, "addEventListener('click', () => { for (;;); }, true)");
    let stop = world.run(&["stop", "--timeout", "4s"]);
    assert_eq!((&stop["ok"], &stop["status"]), (&json!(false), &json!("polling")), "{stop:?}");
    world.restart_chrome();
    world.site.release();
    world.answered(&world.run(&["poll"]));
}
