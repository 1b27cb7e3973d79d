//! The model's own text, from the page's Copy button or its stream, and the drawing where neither can be trusted.

use crate::support::chrome::Remote;
use crate::support::desktop::{Desktop, with_own_chrome};
use crate::support::server::{Server, asking};
use crate::support::*;

const BARE: &str = "https://bare.example/";
const PROFILE: &str = r##"format = 1
hosts = ["bare.example"]
new-chat = "https://bare.example/"
settings = { finished-by = "stream", quiet = "3s" }
[selectors]
composer = ["#prompt"]
send-button = ["#send"]
response-feed = [".assistant"]
user-turn = [".user"]
answer-body = [".text"]
"##;
const STREAM: &str = r#"[stream]
path = "text"
take = "join"
when = "type=delta"
end = ["type=end"]"#;
/// The drawing makes `__init__` bold, and has no backslashes.
const ANSWER: &str = "## Plan\n\n* Edit __init__.py first.\n* Then check that \\(a < b\\) still holds for all of them.";
const AS_DRAWN: &str = "## Plan\n\n- Edit **init**.py first.\n- Then check that (a < b) still holds for all of them.";

#[track_caller]
fn assert_answer(ran: &Ran, source: &str, text: &str) {
    assert_eq!((ran.ok().text("answerSource"), ran.text("answerText")), (source, text), "{ran:?}");
    assert_eq!(ran["warnings"], json!([]));
}

#[track_caller]
fn assert_doubt(ran: &Ran, reason: &str) {
    assert_eq!(ran.fails(1, "provider.turn-failed")["evidence"]["reason"], reason, "{ran:?}");
}

fn learn_bare(world: &World, mut switches: Value, flags: &[&str]) -> Ran {
    switches["answer"] = ANSWER.into();
    world.site.set(switches);
    let learned = world.run(&[&["learn", BARE, "--name", "bare", "--timeout", "120s"], flags].concat());
    assert_eq!(learned.ok()["verified"], true);
    learned
}

#[test]
fn copy_gives_the_models_text_on_every_vendor() {
    let (world, answers) = (World::new(), hard_answers());
    let skins = ["shell", "gemini", "grok", "muse", "claude"];
    // Some renderers show a tag that they do not know, and some drop it.
    let cases = skins.into_iter().zip(answers.iter().cycle()).zip(["shown", "dropped"].into_iter().cycle());
    let start =
        |((skin, answer), tags)| (answer, world.start_case(skin, json!({ "answer": answer, "modelTags": tags })));
    for (answer, running) in cases.map(start).collect::<Vec<(&String, Running)>>() {
        assert_answer(&running.wait(), "copy", answer);
    }
}

#[test]
fn a_copy_that_is_not_the_answer_is_passed_over() {
    let world = World::new();
    let wrong = [
        ANSWER[..30].to_owned(),
        "Another turn's answer.".to_owned(),
        format!("The user wants a plan.\n\n{ANSWER}"),
        format!("{ANSWER}\u{e200}cite\u{e202}turn0search1\u{e201}"),
    ];
    for running in wrong.map(|copied| world.start_case("grok", json!({ "answer": ANSWER, "copied": copied }))) {
        assert_answer(&running.wait(), "drawn", AS_DRAWN);
    }
    let changed = [
        ("```\nif a:\n    b()\n```", "    b", "b"),
        ("x = -5 and a < b", "-", ""),
        ("Yes.", "Y", "<pad>No?</pad>\n\nY"),
    ];
    for (answer, right, wrong) in changed {
        let ran = world.start_case("grok", json!({ "answer": answer, "copied": answer.replace(right, wrong) })).wait();
        assert_answer(&ran, "drawn", answer);
    }
    let escaped = world.start_case("gemini", json!({ "answer": r#"{"user_id": 1}"# })).wait();
    assert_answer(&escaped, "drawn", r#"{"user_id": 1}"#);
}

#[test]
fn a_citation_keeps_its_address_whichever_witness_has_it() {
    let (world, answer) = (World::new(), "It is long. <a class=citation href=https://a.example/nile>1</a>");
    let (kept, lost) = ("It is long. [[1]](https://a.example/nile)", "It is long.");
    let [with_address, without] =
        [kept, lost].map(|copied| world.start_case("grok", json!({ "answer": answer, "copied": copied })));
    assert_answer(&with_address.wait(), "copy", kept);
    let drawn = without.wait();
    assert!(
        drawn.ok()["answerSource"] == "drawn" && drawn.text("answerText").contains("(https://a.example/nile)"),
        "{drawn:?}"
    );
}

#[test]
fn a_turn_of_several_messages_is_whole_whatever_its_buttons_copy() {
    let world = World::new();
    let switches = json!({ "answer": "First __this__.\n\nThen __that__.", "fault": "two-at-once" });
    let [each_has_one, last_only] = ["muse", "shell"].map(|skin| world.start_case(skin, switches.clone()));
    assert_answer(&each_has_one.wait(), "copy", "First __this__.\n\nThen __that__.");
    assert_answer(&last_only.wait(), "drawn", "First **this**.\n\nThen **that**.");
}

#[test]
fn a_page_that_confirms_a_copy_in_a_dialog_takes_a_follow_up() {
    let world = World::new();
    world.site.set(json!({ "answer": ANSWER, "copyBy": "alert" }));
    for prompt in ["One", "Two"] {
        assert_answer(&world.query("grok", prompt, &["--conversation", "c"]), "copy", ANSWER);
    }
}

#[test]
fn a_copy_that_has_more_than_the_page_is_a_doubt() {
    let (world, copied) = (World::new(), format!("{ANSWER}\n\nAnd here is the rest."));
    let ran = world.start_case("grok", json!({ "answer": ANSWER, "copied": copied })).wait();
    assert_doubt(&ran, "content-missing");
    assert_eq!(ran["partialText"], copied);
}

#[test]
fn copy_is_pressed_after_send_and_poll_but_not_in_a_tab_that_was_loaded_anew() {
    let world = World::new();
    world.site.set(json!({ "answer": ANSWER }));
    let [first, second] = ["One", "Two"].map(|prompt| world.run(&["send", "--vendor", "grok", "--prompt", prompt]));
    let tab = world.chrome.tab_at(&second.ok()["conversationUrl"]);
    world.chrome.visit(&tab, second.text("conversationUrl"));
    let poll = |sent: &Ran| world.run(&["poll", "--session", sent.ok().text("sessionId")]);
    assert_eq!((poll(&first).ok().text("answerText"), poll(&second).ok().text("answerText")), (ANSWER, AS_DRAWN));
}

#[test]
#[cfg(target_os = "linux")]
fn the_real_clipboard_is_written_only_when_a_person_presses_copy() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let desktop = Desktop::start(&sandbox, &site);
    let run = |arguments: &[&str]| Running::start(with_own_chrome(&sandbox, arguments)).wait();
    run(&["open", "--vendor", "grok", "--open-port"]).ok();
    let chrome = Remote::connect(&desktop.folder);
    // With these, no write that got past us could fail for want of a gesture or of the focus.
    chrome
        .call("Browser.grantPermissions", json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }));
    desktop.set_clipboard("The person's own");
    let ask = |way: &str| {
        site.set(json!({ "answer": ANSWER, "copyBy": way }));
        run(&["ask", way, "--vendor", "grok"])
    };
    for way in ["bound", "item", "command", "event", "frame"] {
        assert_answer(&ask(way), "copy", ANSWER);
    }
    let late = ask("late");
    assert_answer(&late, "drawn", AS_DRAWN);
    let tab = chrome.tab_at(&late["conversationUrl"]);
    chrome.call("Target.activateTarget", json!({ "targetId": tab }));
    chrome.until(&tab, "window.hasCopiedLate");
    assert_eq!(desktop.clipboard(), "The person's own");

    let place = "(({ x, y }) => ({ x: x + 5, y: y + 5 }))(document.querySelector('[aria-label=\"Copy response\"]').getBoundingClientRect())";
    let mut click = chrome.eval(&tab, place);
    for kind in ["mousePressed", "mouseReleased"] {
        (click["type"], click["button"], click["clickCount"]) = (kind.into(), "left".into(), 1.into());
        chrome.call_in(&tab, "Input.dispatchMouseEvent", click.clone());
    }
    eventually(|| (desktop.clipboard() == ANSWER).then_some(()));
}

#[test]
fn a_site_that_ends_an_answer_only_in_its_stream_and_unmounts_it_is_learned() {
    let world = World::new();
    let profile = learn_bare(&world, json!({ "unmountsAnswers": true }), &[]).text("profile").to_owned();
    assert!(profile.contains(STREAM) && profile.contains(r#"finished-by = "stream""#), "{profile}");
    assert_answer(&world.query("bare", "Hi", &[]), "stream", ANSWER);
}

#[test]
fn numbered_classes_portraits_and_the_ripple_of_a_click_are_seen_through() {
    let world = World::new();
    let profile = learn_bare(&world, json!({ "componentKit": true }), &[]).text("profile").to_owned();
    assert!(profile.contains(r#"streaming-indicator = ['button[aria-label^="Stop"]']"#), "{profile}");
    assert!(profile.contains(r#"response-feed = ['[class*="botEntry-"]']"#), "{profile}");
    let ran = world.query("bare", "Hi", &[]);
    assert_answer(&ran, "stream", ANSWER);
    assert!(!ran.warns("healed"), "{ran:?}");
}

#[test]
fn a_stream_gives_the_text_and_the_ending_of_a_page_that_shows_neither() {
    let world = World::new();
    world.write("home/vendors/bare.toml", format!("{PROFILE}{STREAM}"));
    world.site.set(json!({ "answer": ANSWER }));

    assert_answer(&world.query("bare", "Hi", &[]), "stream", ANSWER);
    assert_eq!(world.doctor("bare").ok()["witnesses"], json!(["stream", "drawn"]));

    let start = |fault: &str| world.start(&["ask", &format!("Go [fault {fault}]"), "--vendor", "bare"]);
    let cases =
        [("dies", "stream-cut"), ("error", "stream-cut"), ("frozen", "content-missing"), ("huge", "end-not-seen")];
    let running = cases.map(|(fault, reason)| (start(fault), reason));
    let called = mcp::call(&world, "ask", json!({ "prompt": "Called", "vendor": "bare" }));
    assert_eq!(
        (&called["structuredContent"]["answerSource"], &called["content"][0]["text"]),
        (&json!("stream"), &json!(ANSWER))
    );
    for (running, reason) in running {
        let ran = running.wait();
        assert_doubt(&ran, reason);
        assert!(ran.text("partialText").contains("init"), "{ran:?}");
    }
}

#[test]
fn an_earlier_profile_gains_both_witnesses_from_an_exercise() {
    let world = World::new();
    let learned = learn_bare(&world, json!({ "scrambled": true }), &["--accept-quiet", "2s"]);
    assert!(!learned.text("profile").contains("[stream]"), "{learned:?}");
    world.site.set(json!({ "answer": ANSWER, "bareCopy": "hover" }));
    assert_eq!(world.query("bare", "Hi", &[]).ok()["answerText"], AS_DRAWN);
    world.run(&["repair", "--vendor", "bare", "--exercise", "--apply", "--timeout", "120s"]).ok();
    assert_answer(&world.query("bare", "Again", &[]), "stream", ANSWER);
    assert_eq!(world.doctor("bare").ok()["witnesses"], json!(["stream", "copy", "drawn"]));
}

#[test]
fn copy_is_learned_where_it_has_no_label_or_shows_only_on_hover() {
    for kind in ["icon", "hover"] {
        let world = World::new();
        learn_bare(&world, json!({ "bareCopy": kind, "scrambled": true }), &["--accept-quiet", "2s"]);
        let ran = world.query("bare", "Hi", &[]);
        assert_eq!((ran.ok().text("answerSource"), ran.text("answerText")), ("copy", ANSWER), "{kind}");
    }
}

#[test]
fn serve_adds_no_escapes_to_a_drawn_answer() {
    let (world, answer) = (World::new(), "<block>no</block>\n\nsrc/a.py\n```python\nx = 1\n```");
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "answer": answer, "modelTags": "shown", "copied": "Something else" }));
    assert_eq!(server.chat(&asking("Is it safe?")).message()["content"], answer);
}

#[test]
fn the_model_that_answered_is_named_though_none_was_chosen() {
    let ran = World::new().query("grok", "Hi", &[]);
    assert_eq!((&ran.ok()["model"], &ran["answeredBy"]), (&Value::Null, &json!("Fast Plus")));
}

#[test]
fn a_profile_can_take_a_sites_own_line_out_of_its_copy() {
    let world = World::new();
    world.write("home/vendors/grok.toml", "format = 1\n[settings]\nprivate-text = ['\\n+Made with Grok$']\n");
    let copied = format!("{ANSWER}\n\nMade with Grok");
    assert_answer(&world.start_case("grok", json!({ "answer": ANSWER, "copied": copied })).wait(), "copy", ANSWER);
}
