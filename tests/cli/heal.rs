//! A turn on a redesigned page mends its profile, or fails with nothing wrong.

use crate::support::server::{Server, asking, with};
use crate::support::*;

const ANSWER: &str = "Here is the function that you asked for:\n\n```python\ndef area(r):\n    if r:\n        return r\n```\n\nThat is all of it.";
const THINKING: &str = "The user seems to want a function, so I should write one.";

fn redesign(more: Value) -> Value {
    with(&json!({ "rename": ["all"], "frameMs": 400, "answer": ANSWER }), more)
}

fn profile(world: &World, vendor: &str) -> Option<String> {
    std::fs::read_to_string(world.path(&format!("home/vendors/{vendor}.toml"))).ok()
}

#[track_caller]
fn healed(world: &World, ran: &Ran) -> String {
    assert_eq!(ran.exit, Some(0), "{ran:?} {:?}", world.run(&["doctor", "--session", "last"])["lastSession"]);
    world.answered(ran);
    let warning = ran.list("warnings").iter().find(|warning| warning["code"] == "healed");
    warning.unwrap_or_else(|| panic!("{ran:?}"))["message"].as_str().unwrap().to_owned()
}

fn heals_and_stays_healed(skins: &[&str]) {
    let world = World::new();
    for layout in skins.iter().map(|skin| Layout::named(skin)) {
        world.set(layout, redesign(json!({ "thinking": THINKING, "language": "fr" })));
        let (sent, say) = (world.site.submissions().len(), |prompt| {
            world.query(layout.vendor, prompt, &["--conversation", layout.skin])
        });
        let message = healed(&world, &say("Write **a** function"));
        assert!(["composer", "user-turn", "response-feed"].iter().all(|part| message.contains(part)), "{message}");
        let next = say("And again");
        assert_eq!(
            (&world.answered(&next)["shownTurns"], &next["warnings"]),
            (&json!(1), &json!([])),
            "{}",
            layout.skin
        );
        assert_eq!(world.site.submissions().len(), sent + 2);
        assert!(!world.doctor(layout.vendor).stdout.contains("Nothing to do"));
        world.run(&["vendors", "reset", layout.vendor]).ok();
    }
}

#[test]
fn a_renamed_chatgpt_answers_one_prompt_and_the_next_needs_no_healing() {
    heals_and_stays_healed(&["shell", "classic"]);
}

#[test]
fn so_do_the_other_vendors() {
    heals_and_stays_healed(&["gemini", "grok", "muse", "claude"]);
}

#[test]
fn a_layout_that_the_profile_has_never_known_heals() {
    let world = World::new();
    for (skin, name) in
        [("shell", "shell"), ("grok", "2026-11"), ("gemini", "2026-11"), ("muse", "2026-11"), ("claude", "2026-11")]
    {
        let layout = Layout::named(skin);
        world.write(&format!("home/vendors/{}.toml", layout.vendor), format!("format = 1\ndisable = ['{name}']\n"));
        world.set(layout, redesign(json!({ "rename": [], "thinking": THINKING })));
        healed(&world, &world.query(layout.vendor, "Write a function", &[]));
    }
    assert_eq!(world.site.submissions().len(), 5);
}

#[test]
fn one_lost_part_is_mended_alone() {
    let world = World::new();
    for (part, mended) in [
        ("composer", "composer"),
        ("send", "send-button"),
        ("user", "user-turn"),
        ("answer", "response-feed"),
        ("body", "answer-body"),
        ("finished", "copy-fallback, finished"),
    ] {
        world.site.set(redesign(json!({ "rename": [part], "layout": "grok", "language": "fr" })));
        world.write("home/vendors/grok.toml", GROK_BY_TEST_IDS);
        let message = healed(&world, &world.query("grok", &format!("Without {part}"), &[]));
        assert!(message.contains(&format!("mended {mended}.")), "{message}");
    }
}

/// Leaves Grok one selector for each part, so that one renaming loses it.
const GROK_BY_TEST_IDS: &str = r#"format = 1
disable = ['earlier', 'form[data-composer] .tiptap[contenteditable="true"]', 'form[data-composer] [data-testid="chat-input"] [contenteditable="true"]']
[selectors]
composer = ['.tiptap']
"#;

#[test]
fn a_patch_stays_with_its_session_until_the_turn_is_complete() {
    let world = World::new();
    world.site.set(redesign(json!({ "hold": true })));
    let refused = world.query("claude", "Hello", &["--no-heal"]);
    assert_eq!(refused.fails(1, "provider.composer-not-visible")["sent"], "no");

    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hello"]);
    assert!(sent.ok()["status"] == "polling" && sent["conversationUrl"].is_string(), "{sent:?}");
    let waited = world.run(&["poll", "--timeout", "3s"]);
    waited.fails(4, "provider.poll-timeout");
    assert_eq!(profile(&world, "claude"), None);
    world.site.release();
    healed(&world, &world.run(&["poll"]));
    assert!(profile(&world, "claude").unwrap().contains("composer = ") && world.site.submissions().len() == 1);
}

#[test]
fn an_ending_that_nobody_saw_is_not_healed_from_its_appearance() {
    let world = World::new();
    world.tune("claude", "turn-wait = '2s'");
    world.site.set(redesign(json!({ "hold": true })));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hello"]);
    world.chrome.close(&world.chrome.tab_at(&sent.ok()["conversationUrl"]));
    world.site.ask("cut", sent["conversationUrl"].clone());
    world.run(&["poll"]).fails(1, "provider.feature-missing");
    assert!(!profile(&world, "claude").unwrap().contains("composer"));
}

#[test]
fn a_redesigned_page_that_pauses_gives_its_whole_answer() {
    let world = World::new();
    for fault in ["stop-gap", "early-copy", "preamble"] {
        world.site.set(redesign(json!({ "fault": fault })));
        healed(&world, &world.query("claude", fault, &[]));
        world.run(&["vendors", "reset", "claude"]).ok();
    }
}

/// Stop leaves for longer than healing waits, and the composer's own buttons come back meanwhile.
#[test]
fn a_pause_without_stop_on_an_unchanged_page_is_no_redesign() {
    let world = World::new();
    for skin in ["classic", "claude"] {
        let ran = world.start_case(skin, json!({ "fault": "long-gap" })).wait();
        world.got_its_answer(&ran);
        assert_eq!((&ran["warnings"], profile(&world, Layout::named(skin).vendor)), (&json!([]), None), "{skin}");
    }
}

#[test]
fn a_stream_proves_an_ending_only_once_it_has_ended() {
    let world = World::new();
    world.site.set(json!({}));
    world.run(&["learn", "https://chat.example/", "--name", "desk", "--timeout", "150s"]).ok();
    let learned = profile(&world, "desk").unwrap();
    let (without_stream, _) = learned.split_once("[stream]").unwrap();
    for start in [&learned, without_stream] {
        world.write("home/vendors/desk.toml", start);
        world.site.set(json!({ "fault": "long-gap", "answer": ANSWER }));
        world.answered(&world.query("desk", "Pause", &[]));
        assert_eq!(profile(&world, "desk").unwrap(), start);
    }
    world.site.set(json!({ "remove": ["copy", "finished"], "answer": ANSWER }));
    healed(&world, &world.query("desk", "End with no buttons", &[]));
}

#[test]
fn a_redesigned_page_that_fails_gives_no_answer_and_no_profile() {
    let world = World::new();
    let settings = "stall = '8s'";
    world.tune("grok", settings);
    let retry = "<div><p>Jokin meni vikaan, ja vastausta ei tullut.</p><button>Yritä uudelleen</button></div>";
    let cases = [
        json!({ "fault": "failed" }),
        json!({ "fault": "remark" }),
        json!({ "fault": "toast" }),
        json!({ "fault": "limit" }),
        json!({ "fault": "unmarked" }),
        json!({ "fault": "refused", "notice": retry }),
        json!({ "remove": ["stop"] }),
    ];
    for running in cases.map(|switches| (world.start_case("grok", redesign(switches.clone())), switches)) {
        let ran = running.0.wait();
        assert!(
            ran.exit == Some(1) && ran["answerText"].is_null() && ran["error"]["sent"] == "yes",
            "{} {ran:?}",
            running.1
        );
        assert_ne!(ran["error"]["code"], "provider.poll-timeout", "{}", running.1);
    }
    assert_eq!(profile(&world, "grok").unwrap(), format!("format = 1\n[settings]\n{settings}"));
}

#[test]
fn a_press_on_an_unknown_stop_is_no_ending() {
    let world = World::new();
    world.site.set(redesign(json!({ "hold": true })));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hello"]);
    world.chrome.until(
        &world.chrome.tab_at(&sent.ok()["conversationUrl"]),
        "document.body.innerText.includes('Here is') && (site.stop(), true)",
    );
    assert_eq!(world.run(&["poll"]).fails(1, "provider.turn-failed")["evidence"]["reason"], "stopped");

    world.run(&["send", "--vendor", "claude", "--prompt", "Another"]).ok();
    assert_eq!(world.run(&["stop"]).ok()["status"], "stopped");
    assert!(world.site.await_log("stops", 2).len() == 2 && profile(&world, "claude").is_none());
}

#[test]
fn no_prompt_goes_into_a_box_that_is_for_something_else() {
    let world = World::new();
    let icon = "<button type=submit><svg width=20 height=20></svg></button>";
    let boxes = [
        format!("<form role=search><textarea></textarea>{icon}</form>"),
        format!("<form><textarea placeholder='Search your chats'></textarea>{icon}</form>"),
        format!("<form><textarea placeholder='Tell us what you think'></textarea>{icon}</form>"),
        "<h2>Feedback</h2><form><textarea placeholder='Your message'></textarea><button>Send</button></form>".into(),
        "<form><input type=email><textarea placeholder=Message></textarea><button>Send</button></form>".into(),
        "<div><textarea aria-label=Message></textarea><button>Cancel</button><button>Send</button></div>".into(),
        "<form><textarea></textarea><button>Submit</button></form>".into(),
    ];
    let report = "oninput=\"fetch('/api/event', { method: 'POST', body: '{}' })\"";
    for html in boxes {
        world.site.ask(
            "pages",
            json!({ "https://claude.ai/new": { "html": format!("<body {report}><main>{html}</main>") } }),
        );
        let ran = world.query("claude", "Private words", &["--grace", "3s"]);
        assert!(ran.exit == Some(1) && ran["error"]["sent"] == "no", "{html} {ran:?}");
        assert!(world.site.log("events").is_empty(), "{html}");
    }
}

#[test]
fn a_guessed_send_is_clicked_once() {
    let world = World::new();
    world.tune("claude", "turn-wait = '2s'");
    world.site.set(redesign(json!({ "ignoreClick": true })));
    world.query("claude", "Hello", &[]).fails(5, "session.uncertain");
    assert_eq!(world.site.log("events"), ["ignored click"]);
}

#[test]
fn two_turns_that_heal_at_once_leave_one_profile() {
    let world = World::new();
    let both = [(); 2].map(|()| world.start_case("claude", redesign(json!({ "hold": true }))));
    world.site.release();
    both.map(Running::wait).iter().for_each(|ran| world.got_its_answer(ran));
    let saved: toml::Table = profile(&world, "claude").unwrap().parse().unwrap();
    assert!(
        ["composer", "user-turn", "response-feed"].iter().all(|part| saved["selectors"][part]
            .as_array()
            .unwrap()
            .len()
            == 1)
    );
    world.site.set(redesign(json!({})));
    let next = world.query("claude", "Third", &[]);
    assert!(world.answered(&next).is_object() && next.list("warnings").is_empty(), "{next:?}");
}

#[test]
fn a_conversation_goes_on_in_its_chat_after_a_redesign() {
    let world = World::new();
    let say = |prompt| world.query("gemini", prompt, &["--conversation", "c"]);
    world.answered(&say("Go on"));
    world.site.set(redesign(json!({})));
    let ran = say("Go on");
    healed(&world, &ran);
    assert_eq!(world.answered(&ran)["shownTurns"], 1);
}

#[test]
fn thinking_that_the_healing_turn_did_not_have_stays_out_of_a_later_one() {
    let world = World::new();
    for vendor in ["gemini", "grok"] {
        world.site.set(redesign(json!({})));
        healed(&world, &world.query(vendor, "Quick", &[]));
        world.site.set(redesign(json!({ "thinking": THINKING })));
        world.answered(&world.query(vendor, "Think", &[]));
    }
}

#[test]
fn uploads_tools_and_the_picker_are_mended_when_they_are_first_needed() {
    let world = World::new();
    world.write("notes.txt", "Some notes");
    for (vendor, tool) in [("chatgpt", "search"), ("claude", "search"), ("gemini", "image")] {
        world.site.set(redesign(json!({})));
        let message = healed(&world, &world.query(vendor, "Hello", &[]));
        assert!(message.ends_with("upload, model-picker, tool-menu."), "{message}");
        assert!(world.doctor(vendor).warns("unproven"));
        let ran = world.query(vendor, "With all", &["--file", "notes.txt", "--model", "Fast", "--tool", tool]);
        let submitted = world.answered(&ran);
        assert_eq!(
            (&submitted["model"], &submitted["tool"], &submitted["files"][0]["text"]),
            (&json!("Fast"), &json!(tool), &json!("Some notes"))
        );
        let plain = world.query(vendor, "Plain", &[]);
        assert!(world.answered(&plain)["tool"].is_null() && plain.list("warnings").is_empty(), "{plain:?}");
        assert_eq!(world.doctor(vendor).ok()["next"], "Nothing to do.", "{vendor}");
    }
}

#[test]
fn the_servers_heal_unless_told_not_to() {
    let world = World::new();
    world.site.set(redesign(json!({})));
    let request = with(&asking("Hello"), json!({ "model": "claude-web/auto" }));
    assert!(Server::start(&world, &["--no-heal"]).chat(&request).status >= 400 && world.site.submissions().is_empty());
    assert_eq!(
        Server::start(&world, &[]).chat(&with(&asking("Hello again"), json!({ "model": "claude-web/auto" }))).message()
            ["content"],
        ANSWER
    );
}

#[test]
fn a_learned_site_follows_its_renamed_frame_and_a_reset_gives_back_what_was_learned() {
    let world = World::new();
    let framed = |id: &str, rename: Value| {
        let html = format!("<h1>Help desk</h1><iframe id={id} src=/ style='width:90vw;height:80vh'></iframe>");
        world.site.ask("pages", json!({ "https://chat.example/help": { "html": html } }));
        world.site.set(redesign(json!({ "noUrl": true, "rename": rename })));
    };
    framed("helper", json!([]));
    world.run(&["learn", "https://chat.example/help", "--name", "desk", "--timeout", "150s"]).ok();
    let learned = profile(&world, "desk");
    framed("assistant", json!(["all"]));
    world.chrome.visit(&world.chrome.first_tab, "https://chat.example/help");
    world.chrome.until(&world.chrome.first_tab, "frames[0]?.site");
    assert!(world.run(&["repair", "--vendor", "desk"]).text("diff").contains("+frame = \"#assistant\""));
    healed(&world, &world.query("desk", "Hello", &[]));
    world.run(&["vendors", "reset", "desk"]).ok();
    assert_eq!(profile(&world, "desk"), learned);
}
