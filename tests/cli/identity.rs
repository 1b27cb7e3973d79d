//! Our turn is the one that appeared with our click, however the site draws it and whatever else looks like it.

use crate::support::*;

#[test]
fn a_chat_that_the_person_opens_in_our_tab_is_not_ours() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    world.site.set(json!({ "ignoreClick": true }));
    for (theirs, loads_anew) in [("Tune a piano", true), ("Say no", false), ("no", false), ("no", true)] {
        let personal = world.site.seed("grok.com", json!([{ "prompt": theirs }]));
        let lost = world.query("grok", "no", &["--again"]);
        lost.fails(5, "session.uncertain");
        let tab = world.chrome.tab_at(&json!("https://grok.com/"));
        if loads_anew {
            world.chrome.visit(&tab, &personal);
        } else {
            world.chrome.eval(&tab, &format!("site.openChat({})", json!(personal)));
        }
        world.chrome.until(&tab, "document.body.textContent.includes('That is all')");
        let polled = world.run(&["poll", "--session", lost.text("sessionId")]);
        polled.fails(5, "session.uncertain");
        assert!(polled["conversationUrl"].is_null());
    }
}

#[test]
fn a_chat_with_the_same_prompt_is_not_our_addressless_turn_under_a_new_id() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    let personal = world.site.seed("grok.com", json!([{ "prompt": "Hi" }]));
    world.site.set(json!({ "noUrl": true }));
    world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]).ok();
    world
        .chrome
        .eval(&world.chrome.tab_at(&json!("https://grok.com/")), &format!("site.openChat({})", json!(personal)));
    world.run(&["poll"]).fails(1, "provider.chat-missing");
}

#[test]
fn an_older_turn_with_the_same_text_does_not_replace_a_known_id() {
    let world = World::new();
    let others = (0..24).map(|number| json!({ "prompt": format!("Question {number}") }));
    let turns: Vec<Value> = [json!({ "prompt": "Next part", "answer": "Old" })].into_iter().chain(others).collect();
    let sent = world.run(&["send", "--url", &world.site.seed("grok.com", json!(turns)), "--prompt", "Next part"]);
    world.chrome.close(&world.chrome.tab_at(&sent.ok()["conversationUrl"]));
    world.site.set(json!({ "historyMs": 200 }));
    world.answered(&world.run(&["poll"]));
}

#[test]
fn a_later_turn_with_the_same_text_does_not_stand_in_for_ours() {
    let world = World::new();
    // Healing begins well within this time, and must not take the later turn either.
    world.tune("grok", "turn-wait = '3s'");
    let repeat_and_poll = |switches: Value, typing: &str| {
        world.site.set(switches);
        let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Next part", "--again"]);
        let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
        let next = format!("Answer {}", world.site.submissions().len() + 1);
        world.chrome.until(&tab, "document.body.textContent.includes('That is all')");
        world.chrome.eval(&tab, &format!("(async () => {{ {typing}; await site.submit() }})()"));
        world.chrome.until(&tab, &format!("/{next}[^]*That is all/.test(document.body.textContent)"));
        world.run(&["poll", "--session", sent.text("sessionId")])
    };
    let known = repeat_and_poll(json!({ "mounted": 1 }), "site.type('Next part')");
    assert_eq!(known.fails(1, "provider.turn-failed")["retryHint"], "ask-user");
    let keys = "document.querySelector('[contenteditable=true]').focus(); document.execCommand('insertText', false, 'Next part'); await new Promise(setTimeout)";
    // A suggestion's button sends a prompt with no typing.
    for typing in [keys, "site.type('Next part')"] {
        let redesigned = repeat_and_poll(json!({ "mounted": 1, "rename": ["all"] }), typing);
        let texts = (&redesigned["answerText"], &redesigned["partialText"]);
        assert_eq!((redesigned.exit, texts), (Some(1), (&Value::Null, &Value::Null)), "{redesigned:?}");
    }
}

#[test]
fn a_provisional_id_is_followed_to_the_lasting_one() {
    let world = World::new();
    world.site.set(json!({ "provisionalIds": true, "hold": true }));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]);
    world.site.release();
    world.answered(&world.run(&["poll"]));
    world.site.set(json!({}));
    world.answered(&world.query("grok", "Hi", &["--session", sent.text("sessionId")]));
}

#[test]
fn a_provisional_id_that_changed_while_the_tab_was_closed_is_found_by_its_place() {
    let world = World::new();
    world.tune("grok", "turn-wait = '3s'");
    let mut flags = vec!["--vendor".to_owned(), "grok".to_owned()];
    // The second turn has the same text as the first.
    for _ in 0..2 {
        world.site.set(json!({ "provisionalIds": true, "hold": true }));
        let sent = world.run(&["send", "--prompt", "Hi", "--again", &flags[0], &flags[1]]);
        world.chrome.close(&world.chrome.tab_at(&sent.ok()["conversationUrl"]));
        world.site.release();
        let answer = world.run(&["poll"]).ok()["answerText"].clone();
        assert_eq!(answer, world.site.submissions().last().unwrap()["answer"]);
        flags = vec!["--session".to_owned(), sent.text("sessionId").to_owned()];
    }
}

#[test]
fn a_provisional_id_that_changed_while_the_person_had_the_tab_elsewhere_is_found_by_its_place() {
    let world = World::new();
    world.tune("claude", "turn-wait = '2s'");
    let personal = world.site.seed("claude.ai", json!([{ "prompt": "Hi", "answer": "Personal" }]));
    world.site.set(json!({ "provisionalIds": true, "hold": true }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    world.chrome.eval(&tab, &format!("site.openChat({})", json!(personal)));
    world.chrome.until(&tab, "document.body.textContent.includes('Personal')");
    world.site.release();
    world.answered(&world.run(&["poll"]));
    assert_eq!(world.chrome.tab_at(&json!(personal)), tab);
}

#[test]
fn our_prompt_is_recognised_however_it_is_drawn() {
    let world = World::new();
    world.write("sample.py", "def area(r):\n    return 3.14 * r ** 2\n");
    let [signs, more_signs] = [400, 4000].map(|count| format!("{}\nWhat is this?", "=-".repeat(count / 2)));
    for layout in ["classic", "grok"].map(Layout::named) {
        world.set(layout, json!({ "markdownPrompts": layout.skin == "classic" }));
        let first = world.query(layout.vendor, "Review", &["--context", "sample.py", "--conversation", layout.skin]);
        let url = world.answered(&first)["url"].clone();
        for prompt in [&signs, &more_signs, "1. See [this](https://a.example/x)\n2. ![](https://a.example/y)", "---"] {
            assert_eq!(
                world.answered(&world.query(layout.vendor, prompt, &["--conversation", layout.skin]))["url"],
                url
            );
        }
    }
}
