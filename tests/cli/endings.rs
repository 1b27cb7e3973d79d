//! Part of an answer is never the answer, however the turn ends.

use crate::support::endings::{Case, ERROR_CARD, GERMAN_ERROR, KINDS};
use crate::support::server::with;
use crate::support::*;

/// Its address gives nothing.
const IMAGE: &str = "<img alt='Generated image' src=/gone.png width=200 height=200>";

#[track_caller]
fn assert_partial(ran: &Ran, code: &str) {
    assert_eq!((&ran.fails(1, code)["sent"], &ran["answerText"]), (&json!("yes"), &Value::Null));
    assert!(ran.text("partialText").starts_with("Answer") && !ran.text("partialText").contains("all."), "{ran:?}");
}

#[test]
fn paragraphs_that_are_drawn_frame_by_frame_after_the_marker_are_waited_for() {
    let world = World::new();
    let answer = (1..=40).map(|number| format!("Paragraph {number}")).collect::<Vec<_>>().join("\n\n");
    // The tab slows down only some seconds after it has loaded.
    let switches = json!({ "fault": "late-frames", "answer": answer, "frameMs": 2000 });
    for running in ["shell", "grok"].map(|skin| world.start_case(skin, switches.clone())) {
        world.got_its_answer(&running.wait());
    }
}

#[test]
fn a_turn_that_reads_as_finished_before_it_starts_is_waited_for() {
    let world = World::new();
    world.got_its_answer(&world.start_case("shell", json!({ "fault": "false-finish" })).wait());
}

#[test]
fn an_answer_that_the_person_stops_is_partial_even_with_nobody_watching() {
    let world = World::new();
    crate::turns::hurry_muse(&world);
    for layout in ["classic", "grok", "muse", "guest"].map(Layout::named) {
        world.set(layout, json!({ "hold": true, "provisionalIds": layout.skin == "grok" }));
        let sent =
            world.run(&["send", "--vendor", layout.vendor, "--prompt", "Hi", "--conversation", layout.skin, "--as-is"]);
        let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
        world.chrome.until(&tab, "document.body.textContent.includes('Answer')");
        world.chrome.eval(&tab, "site.stop()");
        let polled = world.run(&["poll"]);
        assert_partial(&polled, "provider.turn-failed");
        assert_eq!((&polled["status"], &polled["error"]["evidence"]["reason"]), (&json!("stopped"), &json!("stopped")));
        assert_eq!(world.run(&["conversations", "list"])["conversations"][0]["messages"], 1);
    }
}

#[test]
fn stopping_a_later_turn_does_not_undo_ours() {
    let world = World::new();
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Ours"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    world.chrome.until(&tab, "document.body.textContent.includes('That is all')");
    world.site.set(json!({ "hold": true }));
    world.chrome.eval(&tab, "site.type('Theirs'); void site.submit()");
    world.chrome.until(&tab, "document.body.textContent.includes('Answer 2')");
    world.chrome.eval(&tab, "site.stop()");
    assert_eq!(world.run(&["poll"]).ok()["answerText"], world.site.submissions()[0]["answer"]);
}

/// Runs them side by side.
fn check_in_a_browser(world: &World, cases: &[Case]) {
    let start = |case: &Case| {
        if case.switches["refuse"].is_null() {
            return world.start_case(case.layout.skin, case.switches.clone());
        }
        // There is no submission to wait for, so such a case comes last.
        world.site.set(case.switches.clone());
        world.start(&["ask", "Hi", "--vendor", case.layout.vendor])
    };
    for (case, running) in cases.iter().zip(Vec::from_iter(cases.iter().map(start))) {
        let ran = running.wait();
        case.check(&ran.json);
        if let Some(code) = ran["error"]["errorCode"].as_str() {
            ran.fails(if code.starts_with("input") { 2 } else { 1 }, code);
        }
        if let Some(words) = ran["error"]["evidence"]["siteText"]
            .as_str()
            .filter(|_| ran["error"]["evidence"]["reason"] == "notice-at-end")
        {
            let report = world.run(&["doctor", "--session", ran.text("sessionId")]);
            assert!(!report.stdout.contains(words), "{report:?}");
        }
    }
}

#[test]
fn one_ending_of_each_kind_is_judged_as_the_table_says() {
    check_in_a_browser(&World::new(), &KINDS.map(|(_, cases)| cases().remove(0)));
}

#[test]
fn every_other_ending_is_judged_as_the_table_says() {
    for (_, cases) in KINDS {
        check_in_a_browser(&World::new(), &cases()[1..]);
    }
}

#[test]
fn an_error_in_an_earlier_turn_is_reported_and_fails_no_later_one() {
    let world = World::new();
    for notice in [GERMAN_ERROR, ERROR_CARD] {
        let failed = json!([{ "prompt": "Old", "fault": "failed", "notice": notice }]);
        world.show(Layout::named("classic"), json!({}), failed.clone());
        assert_eq!(world.doctor("chatgpt")["interstitial"]["kind"], "error-banner");
        world.answered(&world.query("chatgpt", "New", &["--url", &world.site.seed("chatgpt.com", failed)]));
    }
}

#[test]
fn a_turn_that_offers_to_continue_can_be_stopped() {
    let world = World::new();
    let offered = world.start_case("grok", json!({ "fault": "cut-short" })).wait();
    assert_eq!(world.run(&["stop", "--session", offered.text("sessionId")]).ok()["status"], "stopped");
}

#[test]
fn code_of_which_only_a_window_is_drawn_is_read_whole_or_fails() {
    let world = World::new();
    let lines = |count| (1..=count).map(|number| format!("    line {number}")).collect::<Vec<_>>().join("\n");
    let whole =
        json!({ "codeEditor": true, "answer": format!("Here:\n\n```python\n{}\n```", lines(400)), "frameMs": 500 });
    let drawn = world.start_case("classic", with(&whole, json!({ "copied": "Something else" }))).wait();
    world.got_its_answer(&drawn);
    let ran = world.start_case("classic", whole).wait();
    world.got_its_answer(&ran);
    assert_eq!(ran["answerSource"], "copy");
    let tab = world.chrome.tab_at(&ran["conversationUrl"]);
    assert_eq!(world.chrome.eval(&tab, "document.querySelectorAll('.cm-line').length < 200"), true);

    let as_editor = lines(40).replace('\n', "</div><div class=cm-line>");
    for (skin, answer) in [
        (
            "shell",
            format!(
                "<div class=cm-editor><div class=cm-content><div class=cm-line>{as_editor}</div><div class=cm-gap></div></div></div>"
            ),
        ),
        (
            "claude",
            format!(
                "<pre style='max-height:300px;overflow:auto'><code>{}</code><div style='height:6000px'></div></pre>",
                lines(40)
            ),
        ),
        (
            "guest",
            format!(
                "<div style='height:300px;overflow:auto'><div style='height:8000px'><pre>{}</pre></div></div>",
                lines(40)
            ),
        ),
    ] {
        let cut = world.start_case(skin, json!({ "answer": answer, "copied": "Copied" })).wait();
        assert_eq!(cut.fails(1, "provider.turn-failed")["evidence"]["reason"], "code-not-drawn");
        assert!(cut.text("partialText").contains("    line 40"), "{cut:?}");
        assert!(world.shell(&format!("{} --json", cut.text("next"))).ok().text("answerText").starts_with("Copied"));
    }
}

#[test]
fn an_answer_that_is_only_a_dead_image_is_named_and_not_sent_again() {
    let world = World::new();
    let gallery = format!("<div data-testid=generated-image-gallery><button>{IMAGE}</button></div>");
    let cases = [
        ("classic", json!({ "fault": "no-text", "notice": format!("<h4 class=sr-only>ChatGPT said:</h4>{IMAGE}") })),
        ("shell", json!({ "fault": "no-text", "notice": gallery })),
        ("gemini", json!({ "fault": "empty", "answer": "" })),
    ];
    let [classic, shell, empty] = cases.map(|(skin, switches)| world.start_case(skin, switches)).map(Running::wait);
    for ran in [classic, shell, world.query("chatgpt", "Case 0", &[])] {
        let error = ran.fails(1, "provider.empty-response");
        assert_eq!(
            (&error["retryHint"], &error["evidence"]["missing"]),
            (&json!("ask-user"), &json!(["an image (its server answered 404)"]))
        );
        assert!(ran.warns("content-missing"));
    }
    let id = world.query("chatgpt", "Case 1", &[])["sessionId"].clone();
    assert!(world.run(&["doctor", "--session", id.as_str().unwrap()]).text("next").contains("see it in the tab"));
    assert_eq!((&empty["error"]["retryHint"], world.site.submissions().len()), (&json!("send-again"), 3));
}

#[test]
fn rival_answers_are_left_to_the_person_and_the_chosen_one_is_collected() {
    let world = World::new();
    let rivals = |attribute: &str| {
        let rival = |text| {
            format!(
                "<div {attribute} class=rival><div data-message-author-role=assistant><div class=markdown><p>{text}</p></div></div></div>"
            )
        };
        rival("Left") + &rival("Right")
    };
    for (fault, notice) in [
        ("refused", rivals("data-paragen-root")),
        ("no-text", rivals("data-paragen-root")),
        ("no-text", format!("<div style=display:flex>{}</div>", rivals(""))),
    ] {
        let ran = world.start_case("classic", json!({ "fault": fault, "notice": notice })).wait();
        assert_eq!(ran.fails(1, "provider.turn-failed")["evidence"]["reason"], "rival-answers");
        if fault == "no-text" {
            let choose = "document.querySelector('.rival').remove(); document.querySelector('section:last-child').append(document.querySelector('section:last-child > div'))";
            world.chrome.eval(&world.chrome.tab_at(&ran["conversationUrl"]), choose);
            assert_eq!(world.run(&["poll", "--session", ran.text("sessionId")]).ok()["answerText"], "Right");
        }
    }
}

/// Chrome ends a screencast with the `Page` domain, and a background tab then stops drawing.
#[test]
fn reading_an_image_leaves_the_tab_drawing() {
    let world = World::new();
    world.site.set(json!({ "fault": "noted", "notice": IMAGE }));
    let log = world.shell("WEB_AI_LOG=trace web-ai ask Hi --vendor grok").ok().stderr.clone();
    let since_screencast = log.rsplit_once("method=Page.startScreencast").unwrap().1;
    assert!(
        log.contains("method=Page.getResourceContent") && !since_screencast.contains("method=Page.disable"),
        "{log}"
    );
}
