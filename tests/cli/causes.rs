//! Before a part is called missing, the page gets its say.

use crate::doctor::complete;
use crate::support::*;

const SIGNED_OUT: &str = "<button data-testid=login-button>Log in</button><input type=file accept='image/*'>";

#[test]
fn a_guest_has_no_upload_rather_than_a_broken_one() {
    let world = World::new();
    world.show(Layout::named("classic"), json!({ "remove": ["upload"], "extra": SIGNED_OUT }), json!([]));
    let report = world.doctor("chatgpt");
    assert_eq!((&report.ok()["state"], &report.feature("upload")["reason"]), (&json!("ok"), &json!("signed-out")));
    world.write("a.txt", "a");
    assert_eq!(
        world.query("chatgpt", "Hi", &["--file", "a.txt"]).fails(1, "provider.attachment-failed")["retryHint"],
        "login"
    );
}

#[test]
fn what_saving_a_page_loses_is_no_fault_of_the_page() {
    let world = World::new();
    world.show(Layout::named("classic"), json!({}), complete());
    world.chrome.in_front("document.querySelector('[type=file]').hidden = true");
    let archive = world.chrome.call_in(&world.chrome.first_tab, "Page.captureSnapshot", json!({}));
    world.write("page.mhtml", archive["data"].as_str().unwrap());
    assert_eq!(world.run(&["doctor", "--html", "page.mhtml"]).ok().feature("upload")["reason"], "not-saved");

    let twin = "const picker = document.querySelector('header button'); picker.after(picker.cloneNode(true)); document.body.innerHTML";
    let html = world.chrome.in_front(twin);
    assert_eq!(world.doctor("chatgpt").feature("model-picker")["reason"], "ambiguous");
    for (head, state) in
        [("", "ok"), ("<style>p{}</style><link rel=stylesheet href=/gone.css>", "ok"), ("<style>p{}</style>", "warn")]
    {
        world.write("page.html", format!("{head}{}", html.as_str().unwrap()));
        let report = world.run(&["doctor", "--vendor", "chatgpt", "--html", "page.html"]);
        assert_eq!(
            (&report["state"], report.warns("styles-missing")),
            (&json!(state), state == "ok"),
            "{head}: {report:?}"
        );
    }
}

#[test]
fn images_and_empty_messages_are_answers_too() {
    let world = World::new();
    let (classic, image) = (Layout::named("classic"), "<img alt=Cat src=/cat.png>");
    world.show(classic, json!({}), json!([{ "prompt": "Draw", "fault": "no-text", "notice": image }]));
    let report = world.doctor("chatgpt");
    assert_eq!((&report.ok()["state"], &report.feature("response-feed")["state"]), (&json!("ok"), &json!("ok")));

    world.show(classic, json!({}), json!([{ "prompt": "Draw" }]));
    let more = format!("{image}<div data-message-author-role=assistant></div>");
    world.chrome.in_front(&format!(
        "document.querySelector('.markdown').parentElement.insertAdjacentHTML('afterend', {})",
        json!(more)
    ));
    assert_eq!(world.doctor("chatgpt")["state"], "ok");
}

#[test]
fn a_page_full_of_answers_is_no_new_chat_at_any_address() {
    let world = World::new();
    for count in [2, 22] {
        let turns = json!(vec![json!({ "prompt": "A question" }); count]);
        world.show(
            Layout::named("classic"),
            json!({ "rename": ["user", "answer", "body", "copy", "finished"] }),
            turns,
        );
        let strip =
            "document.querySelectorAll('[data-testid^=copy]').forEach((button) => delete button.dataset.testid)";
        world.chrome.in_front(&format!("{strip}; history.replaceState(null, '', '/talk/1')"));
        world.write("page.html", world.chrome.in_front("document.documentElement.outerHTML").as_str().unwrap());
        for report in [world.doctor("chatgpt"), world.run(&["doctor", "--vendor", "chatgpt", "--html", "page.html"])] {
            assert_eq!(
                (&report["phase"], &report.feature("response-feed")["state"]),
                (&json!("unknown"), &json!("fail")),
                "{count}"
            );
        }
    }
    let welcome = "<div><h1>What can I help with?</h1><p>Ask anything.</p><p>It can make mistakes.</p></div>";
    world.show(Layout::named("classic"), json!({ "extra": welcome }), json!([]));
    assert_eq!(world.doctor("chatgpt").ok()["phase"], "new-chat");
}

#[test]
fn a_permission_card_ends_the_wait_and_the_answer_is_collected_after_it() {
    let world = World::new();
    for (skin, card) in [
        ("shell", "<div data-testid=tool-approval-card><button>Salli</button></div>"),
        ("claude", "<div>Kalender lesen?<button>Ablehnen</button><button>Einmal erlauben</button></div>"),
    ] {
        let ran = world.start_case(skin, json!({ "fault": "asking", "notice": card })).wait();
        assert_eq!(ran.fails(1, "provider.interstitial")["evidence"]["kind"], "approval-required");
        world.site.release();
        world.answered(&world.run(&["poll"]));
    }
}

#[test]
fn a_dialog_that_the_picker_raises_is_blamed_instead_of_its_menu() {
    let world = World::new();
    for (words, kind) in [("Too many requests", "rate-limited"), ("Liian monta pyyntöä.", "error-banner")] {
        world.site.set(json!({ "pickerRaises": format!("<div role=dialog>{words}<button>OK</button></div>") }));
        let ran = world.query("chatgpt", "Hi", &["--model", "Fast"]);
        assert_eq!(
            (&ran.fails(1, "provider.interstitial")["evidence"]["kind"], &ran["error"]["sent"]),
            (&json!(kind), &json!("no"))
        );
    }
}

#[test]
fn a_tab_that_left_a_chat_with_no_address_says_so() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    world.site.set(json!({ "noUrl": true, "hold": true }));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Hi"]);
    world.chrome.visit(&world.chrome.tab_at(&json!("https://grok.com/")), "https://grok.com/");
    world.run(&["poll"]).says(1, "provider.chat-missing", "has left");
    world.query("grok", "More", &["--session", sent.text("sessionId")]).fails(1, "provider.chat-missing");
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn an_ignored_click_says_where_the_text_is_and_the_next_prompt_leaves_it_there() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    let url = world.site.seed("grok.com", json!([{ "prompt": "Old" }]));
    world.site.set(json!({ "ignoreClick": true }));
    let lost = world.query("grok", "First", &["--url", &url]);
    lost.says(5, "session.uncertain", "still in the composer");
    world.query("grok", "Second", &["--url", &url]).says(1, "provider.draft-present", lost.text("sessionId"));
    let tab = world.chrome.tab_at(&json!(url));
    assert_eq!(world.chrome.eval(&tab, "site.draft()"), "First");
    world.site.set(json!({}));
    world.run(&["stop"]).ok();
    assert_eq!(world.answered(&world.query("grok", "Second", &["--url", &url]))["prompt"], "Second");
}

#[test]
fn a_page_that_asks_before_unloading_neither_stalls_a_follow_up_nor_comes_to_the_front() {
    let world = World::new();
    world.site.set(json!({ "asksBeforeUnload": true }));
    let say = |prompt| world.answered(&world.query("claude", prompt, &["--conversation", "A", "--timeout", "25s"]));
    assert_eq!(say("One")["url"], say("Two")["url"]);
    assert_eq!(world.chrome.in_front("document.visibilityState"), "visible");
}

#[test]
fn an_effort_is_read_from_the_status_that_describes_its_slider() {
    let world = World::new();
    world.site.set(json!({ "sliderPrefix": "5.6 Sol " }));
    assert_eq!(world.answered(&world.query("chatgpt", "Hi", &["--effort", "High"]))["effort"], "High");
    let offer = world.run(&["models"]);
    let efforts: Vec<Value> =
        offer.list("efforts").iter().map(|effort| json!([effort["label"], effort["current"]])).collect();
    assert_eq!(json!(efforts), json!([["Low", false], ["Medium", true], ["High", false]]));
}

#[test]
fn what_send_warns_of_stays_with_the_session() {
    let world = World::new();
    let switch = |chat, work| {
        format!(
            "<div><button role=radio aria-checked={chat}>Chat</button><button role=radio aria-checked={work}>Work</button></div>"
        )
    };
    let smaller = "<div role=alert>Responses will use another model</div>";
    for (skin, extra, code) in [
        ("classic", SIGNED_OUT, "signed-out"),
        ("shell", smaller, "limit-notice"),
        ("classic", &switch(false, true), "work-mode"),
        ("gemini", "<button data-test-id=deselect-drawer-item-gem-button>Deep Research</button>", "tool-active"),
    ] {
        let layout = Layout::named(skin);
        world.set(layout, json!({ "extra": extra }));
        let sent = world.run(&["send", "--vendor", layout.vendor, "--prompt", code, "--as-is"]);
        world.set(layout, json!({}));
        world.chrome.close(&world.chrome.tab_at(&sent["conversationUrl"]));
        for ran in [&sent, &world.run(&["poll"]), &world.run(&["sessions", "show", sent.text("sessionId")])] {
            assert!(ran.ok().warns(code), "{code}: {ran:?}");
        }
    }
    world.site.set(json!({ "extra": switch(true, false) }));
    assert_eq!(world.query("chatgpt", "Hi", &[]).ok()["warnings"], json!([]));
}
