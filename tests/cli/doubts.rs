//! An ending that healthy answers lack is a failure, and what every answer has is none.

use crate::support::server::{Server, asking};
use crate::support::*;

const FLOATING: &str = "style='position:fixed;top:0;right:0'";

#[track_caller]
fn assert_in_doubt(ran: &Ran, reason: &str) {
    assert_eq!(ran.fails(1, "provider.turn-failed")["evidence"]["reason"], reason, "{ran:?}");
    assert!(ran["answerText"].is_null() && ran.text("partialText").starts_with("Answer"), "{ran:?}");
}

#[test]
fn a_statement_a_toast_a_failed_state_or_a_cursor_fails_the_turn() {
    let world = World::new();
    let under = |notice: &str| json!({ "fault": "failed", "notice": notice });
    let modal = format!("<div {FLOATING} role=dialog><p>The connection to the model was lost: error 7</p></div>");
    let limit = format!("<div {FLOATING} role=alert>Error 429: rate limit exceeded</div>");
    let cases = [
        ("shell", json!({ "fault": "remark" }), "The response was interrupted"),
        ("gemini", under("<div>Vastaus jäi valitettavasti kesken</div>"), "Vastaus jäi valitettavasti kesken"),
        ("grok", under("<span>Abgebrochen</span>"), "Abgebrochen"),
        ("grok", under("<span>Session expired</span>"), "Session expired"),
        ("classic", json!({ "fault": "stopped-thinking" }), "Stopped thinking"),
        ("claude", json!({ "fault": "toast" }), "Yhteys katkesi"),
        (
            "grok",
            json!({ "fault": "failed", "notice": "", "extraAtEnd": modal }),
            "The connection to the model was lost: error 7",
        ),
        ("grok", json!({ "fault": "failed", "notice": "", "extraAtEnd": limit }), "Error 429: rate limit exceeded"),
        ("claude", json!({ "fault": "failed-state" }), ""),
        ("gemini", json!({ "answer": "Answer so far ▌" }), ""),
        ("grok", json!({ "answer": "Answer so far <span class=blinking-cursor></span>" }), ""),
    ];
    for (running, words) in cases.map(|(skin, switches, words)| (world.start_case(skin, switches), words)) {
        let ran = running.wait();
        assert_in_doubt(&ran, "notice-at-end");
        assert_eq!(ran["error"]["evidence"]["siteText"].as_str().unwrap_or_default(), words);
        assert!(ran["error"]["message"].as_str().unwrap().contains(words));
        let report = world.run(&["doctor", "--session", ran.text("sessionId")]);
        assert!(words.is_empty() || !report.stdout.contains(words), "{report:?}");
    }
}

#[test]
fn a_footer_good_news_or_an_upsell_fails_nothing() {
    let world = World::new();
    let under = |notice: &str| json!({ "fault": "noted", "notice": notice });
    let upsell = format!(
        "<div {FLOATING} role=dialog><p>Is your prompt too long for one message? Get Plus.</p><button>Later</button></div>"
    );
    let cases = [
        ("grok", under("<div>model · 6s</div>")),
        ("shell", json!({ "fault": "footer" })),
        ("gemini", under("<div>Answered by a large model in 2.4 s</div><button>Explain error handling</button>")),
        ("grok", under(&"<button><div>Compare the two</div><div>in a table</div></button>".repeat(2))),
        ("grok", json!({ "answer": "A chart:\n\n```\nA ████\nB ██▌\n```" })),
        ("claude", json!({ "fault": "saved-toast" })),
        ("classic", json!({ "extraAtEnd": upsell })),
        // The prompt has its own Copy button, and there is neither an answer nor Stop for a while.
        ("classic", json!({ "fault": "long-start" })),
        ("grok-earlier", json!({ "fault": "long-start" })),
    ];
    for running in cases.map(|(skin, switches)| world.start_case(skin, switches)) {
        let ran = running.wait();
        world.got_its_answer(&ran);
        assert_eq!(ran["warnings"], json!([]));
    }
    let throttled = world.start_case("shell", json!({ "fault": "throttled" })).wait();
    world.got_its_answer(&throttled);
    assert!(throttled.warns("limit-notice"));
}

#[test]
fn learn_notes_what_every_answer_of_a_site_ends_with() {
    let world = World::new();
    let ending = |fault: &str, more: &str| {
        let notice = format!("<div>Generated text may contain errors.</div>{more}");
        world.site.set(json!({ "fault": fault, "notice": notice, "frameMs": 400 }));
    };
    ending("noted", "");
    world.run(&["learn", "https://chat.example/", "--name", "site", "--timeout", "150s"]).ok();
    let healthy = world.query("site", "Hi", &[]);
    assert!(healthy.ok().text("answerText").starts_with("Answer 4") && healthy["warnings"] == json!([]), "{healthy:?}");
    ending("failed", "<div>The response was interrupted</div>");
    assert_in_doubt(&world.query("site", "Again", &[]), "notice-at-end");
}

#[test]
fn a_text_in_doubt_is_given_only_on_request_and_never_as_whole() {
    let world = World::new();
    world.site.set(json!({ "fault": "remark" }));
    let server = Server::start(&world, &[]);
    let served = server.post(server::CHAT, &asking("Served"));
    let taken = world.query("grok", "Hi", &["--allow-partial", "--conversation", "notes"]);
    assert_eq!(
        (&taken.ok()["partial"], &taken["answerText"], &taken["status"]),
        (&json!(true), &Value::Null, &json!("failed"))
    );
    assert!(taken.warns("partial") && taken.text("partialText").starts_with("Answer"));
    assert_eq!(world.run(&["conversations", "list"])["conversations"][0]["messages"], 1);
    let id = taken.text("sessionId");
    assert_in_doubt(&world.run(&["poll", "--session", id]), "notice-at-end");
    let printed = world.run_text(&["poll", "--session", id, "--allow-partial"]);
    assert_eq!(printed.ok().stdout.trim_end(), taken.text("partialText").trim_end());
    served.wait().fails(422, "provider.turn-failed");
}

#[test]
fn a_chat_whose_last_answer_failed_is_read_as_partial() {
    let world = World::new();
    let cut = world.start_case("grok", json!({ "fault": "remark" })).wait();
    let read = world.run(&["read", "--url", cut.text("conversationUrl")]);
    assert!(read.exit == Some(1) && read["partial"] == true && read.list("messages").len() == 2, "{read:?}");
}

#[test]
fn a_toast_that_came_and_went_unwatched_still_counts() {
    let world = World::new();
    world.site.set(json!({ "hold": true, "extraAtEnd": "<div id=toast role=alert>Yhteys katkesi.</div>" }));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    world.site.release();
    world.chrome.until(&tab, "window.toast");
    world.chrome.eval(&tab, "toast.remove()");
    assert_in_doubt(&world.run(&["poll"]), "notice-at-end");
}

#[test]
fn a_toast_that_the_answer_outgrew_counts_when_it_comes_again_at_the_end() {
    let world = World::new();
    let toast = "<div id=toast role=alert>Yhteys katkesi.</div>";
    world.site.set(json!({ "hold": true, "extraAtEnd": toast }));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    world.chrome.eval(&tab, &format!("document.body.insertAdjacentHTML('beforeend', '{toast}')"));
    world.chrome.eval(&tab, "toast.remove()");
    world.run(&["poll", "--timeout", "1s"]).fails(4, "provider.poll-timeout");
    world.site.release();
    assert_in_doubt(&world.run(&["poll"]), "notice-at-end");
}

#[test]
fn after_a_reload_an_answer_must_have_grown() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let seen_half = |prompt: &str| {
        let sent = world.run(&["send", "--vendor", "grok", "--prompt", prompt]);
        let poll = || world.run(&["poll", "--session", sent.text("sessionId"), "--timeout", "1s"]);
        eventually(|| poll()["partialText"].as_str().filter(|text| !text.is_empty()).map(drop));
        let tab = world.chrome.tab_at(&sent["conversationUrl"]);
        (sent, tab)
    };
    let poll = |sent: &Ran| world.start(&["poll", "--session", sent.text("sessionId")]);
    let [(closed, closed_tab), (left, left_tab), (grown, grown_tab)] = ["One", "Two", "Three"].map(seen_half);
    world.chrome.close(&closed_tab);
    world.chrome.close(&grown_tab);
    // The same without a new document: the person looks at another chat, and comes back.
    world.chrome.eval(&left_tab, &format!("site.openChat({})", closed["conversationUrl"]));
    for cut in [&closed, &left] {
        world.site.ask("cut", cut["conversationUrl"].clone());
    }
    world.chrome.eval(&left_tab, &format!("site.openChat({})", left["conversationUrl"]));
    for running in [&closed, &left].map(poll) {
        assert_in_doubt(&running.wait(), "end-not-seen");
    }
    world.site.release();
    let whole = poll(&grown).wait();
    world.got_its_answer(&whole);
    assert!(whole.warns("end-not-seen"));
}

#[test]
fn a_wait_that_ends_in_the_quiet_time_after_a_reload_puts_nothing_in_doubt() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]);
    let poll_until =
        |words| eventually(|| world.run(&["poll", "--timeout", "2s"]).stdout.contains(words).then_some(()));
    poll_until("Answer 1");
    world.chrome.close(&world.chrome.tab_at(&sent["conversationUrl"]));
    world.site.release();
    world.tune("grok", "quiet = '30s'");
    poll_until("That is all.");
    world.tune("grok", "");
    world.answered(&world.run(&["poll"]));
}

#[test]
fn rows_documents_and_frames_that_cannot_be_read_fail_the_turn() {
    let world = World::new();
    let beside = |notice: &str| json!({ "fault": "noted", "notice": notice });
    let paragraph = "<p>A paragraph of a text that the model wrote beside its message.</p>";
    let cases = [
        ("grok", json!({ "fault": "few-rows" }), "rows of a table"),
        ("claude", beside("<div role=button><div class=artifact-block-cell>Report</div></div>"), "document"),
        ("grok", beside("<div role=button><div>Quarterly report</div><div>Document</div></div>"), "document"),
        ("shell", beside("<iframe title='A map'></iframe>"), "iframe"),
        ("gemini", beside(&format!("<div><h2>Title</h2>{paragraph}{paragraph}</div>")), "text outside"),
    ];
    for (running, what) in cases.map(|(skin, switches, what)| (world.start_case(skin, switches), what)) {
        let ran = running.wait();
        assert_in_doubt(&ran, "content-missing");
        assert!(ran["error"]["evidence"]["missing"].to_string().contains(what), "{ran:?}");
    }
}

#[test]
fn what_belongs_to_the_answer_is_in_it_and_thinking_is_not() {
    let world = World::new();
    let beside = |notice: &str| json!({ "answer": "Here.", "fault": "noted", "notice": notice });
    let document = "<div id=textdoc-message-1><div><button>Edit</button></div><div><h1>Plan</h1><p>Go north for a while.</p></div></div>";
    let step = "<div data-timeline-text><div class=standard-markdown><p>Let me think.</p></div></div>\n\nHere.";
    let choices = "Which?\n\n<div data-copy-exclude><button>Tea</button><button>Coffee</button></div>";
    let components = "<div data-dil-response><p data-d-component=text>A <span data-d-default-strong>b</span> \
        <span data-d-font-style=italic>c</span><span data-d-component=popover-trigger role=button><span>Node.js</span><span>+1</span></span></p></div>";
    let cases = [
        ("classic", beside(document), "Here.\n\n# Plan\n\nGo north for a while."),
        ("claude", json!({ "answer": step }), "Here."),
        ("muse", json!({ "answer": choices }), "Which?\n\n- Tea\n- Coffee"),
        ("shell", json!({ "answer": components }), "A **b** *c* (Node.js+1)"),
        ("gemini", beside("<canvas width=200 height=200></canvas>"), "Here.\n\n[embedded content (canvas): not saved]"),
    ];
    for (running, expected) in cases.map(|(skin, switches, expected)| (world.start_case(skin, switches), expected)) {
        assert_eq!(running.wait().ok()["answerText"], expected);
    }
}
