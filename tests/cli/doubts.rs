//! An ending that healthy answers lack is a failure, and what every answer has is none.

use crate::support::server::{Server, asking};
use crate::support::*;

#[track_caller]
fn assert_in_doubt(ran: &Ran, reason: &str) {
    assert_eq!(ran.fails(1, "provider.turn-failed")["evidence"]["reason"], reason, "{ran:?}");
    assert!(ran["answerText"].is_null() && ran.text("partialText").starts_with("Answer"), "{ran:?}");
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
