//! Tools, research, temporary chats, other start pages, and `read`.

use crate::files::card;
use crate::support::server::{Server, asking, with};
use crate::support::*;

/// The tool that a person would find switched on in a new chat of their own.
fn persons_tool(world: &World, skin: &str) -> Value {
    world.show(Layout::named(skin), json!({}), json!([]));
    world.chrome.in_front("site.tool()")
}

#[test]
fn a_tool_is_on_for_our_prompt_and_for_no_other() {
    let world = World::new();
    for (skin, tool) in [("shell", "image"), ("classic", "search"), ("gemini", "image"), ("claude", "search")] {
        let layout = Layout::named(skin);
        world.set(layout, json!({}));
        let ran = world.query(layout.vendor, "A fox\n\nin snow", &["--tool", tool]);
        let sent = world.answered(&ran);
        assert_eq!(
            (&sent["tool"], &sent["prompt"], &ran["tool"]),
            (&json!(tool), &json!("A fox\n\nin snow"), &json!(tool)),
            "{skin}"
        );
        assert_eq!((ran.list("warnings"), persons_tool(&world, skin)), (&[][..], Value::Null), "{skin}");
        assert_eq!(world.answered(&world.run(&["ask", "-c", "Thanks"]))["tool"], Value::Null, "{skin}");
    }
    for prompt in ["Researchers say so. True?", "Research is hard"] {
        world.answered(&world.query("claude", prompt, &[]));
    }
    world.run(&["send", "Not waited for", "--vendor", "claude", "--tool", "search"]).ok();
    assert_eq!(persons_tool(&world, "claude"), Value::Null);

    // A remembered tool is switched off, whether or not the page has a chip for it.
    for (tool, has_chip) in [("image", false), ("research", false), ("image", true)] {
        world.show(Layout::named("gemini"), json!({ "toolChip": has_chip }), json!([]));
        world.chrome.in_front(&format!("localStorage.tool = '{tool}'"));
        let plain = world.query("gemini", "Plain", &[]);
        assert!(world.answered(&plain)["tool"].is_null() && plain.warns("tool-switched-off"), "{plain:?}");
    }
    world.chrome.in_front("localStorage.tool = 'image'");
    assert_eq!(world.answered(&world.query("gemini", "Plain", &["--as-is"]))["tool"], "image");

    // So is our own, which stays on for as long as its research lasts.
    world.site.set(json!({}));
    world.run(&["send", "Rivers", "--vendor", "claude", "--tool", "research"]).ok();
    assert_eq!(world.answered(&world.query("claude", "Plain", &[]))["tool"], Value::Null);
}

#[test]
fn nothing_is_sent_without_the_mode_that_was_asked_for() {
    let world = World::new();
    for (skin, flags) in [
        ("grok", "--tool image"),
        ("gemini", "--tool search"),
        ("muse", "--temporary"),
        ("guest", "--tool search"),
        ("guest", "--temporary"),
    ] {
        world.set(Layout::named(skin), json!({}));
        let ran = world.query(Layout::named(skin).vendor, "Hi", &flags.split(' ').collect::<Vec<_>>());
        let error = ran.fails(1, "provider.feature-missing");
        assert_eq!((&error["evidence"]["reason"], &error["sent"]), (&json!("unsupported"), &json!("no")));
    }
    for (skin, switches, reason) in [
        ("shell", json!({ "lacksTool": "search" }), "not-offered"),
        ("classic", json!({ "ignoresTool": true }), "not-chosen"),
        ("claude", json!({ "ignoresTool": true }), "not-chosen"),
    ] {
        world.set(Layout::named(skin), switches);
        let ran = world.query(Layout::named(skin).vendor, "Hi", &["--tool", "search"]);
        assert_eq!(ran.fails(1, "provider.model-mismatch")["evidence"]["reason"], reason);
    }
    // The tool is on by the time that the model turns out to be wrong.
    world.site.set(json!({}));
    world.query("claude", "Hi", &["--tool", "search", "--model", "None such"]).fails(1, "provider.model-mismatch");
    assert_eq!(persons_tool(&world, "claude"), Value::Null);
    assert_eq!(world.doctor("claude")["modes"], json!(["search", "research", "temporary"]));

    world.site.set(json!({ "ignoresTemporary": true, "draft": "You're incognito" }));
    for vendor in ["claude", "gemini"] {
        world.query(vendor, "Secret", &["--temporary", "--replace-draft"]).says(
            1,
            "provider.feature-missing",
            "does not show that the chat is temporary",
        );
    }
    assert!(world.site.submissions().is_empty());
}

#[test]
fn a_temporary_chat_lives_in_its_tab() {
    let world = World::new();
    for vendor in ["chatgpt", "claude", "gemini", "grok"] {
        let first = world.query(vendor, "Secret", &["--temporary"]);
        let sent = world.answered(&first);
        let second = world.run(&["ask", "-c", "More"]);
        let followed = world.answered(&second);
        assert_eq!(
            (&sent["isTemporary"], &followed["url"], &second["temporary"]),
            (&json!(true), &sent["url"], &json!(true)),
            "{vendor}"
        );
        assert!(
            first["conversationUrl"].is_null()
                && second["conversationUrl"].is_null()
                && first.list("warnings").is_empty(),
            "{first:?}"
        );
    }
    world.chrome.close(&world.chrome.tab_at(&json!("https://grok.com/c#private")));
    world.run(&["ask", "-c", "Still there?"]).fails(1, "provider.chat-missing");
    world.query("grok", "Plain", &[]).ok();
    world.run(&["ask", "-c", "Secret", "--temporary"]).says(2, "usage", "not a temporary one");
    assert_eq!(world.site.submissions().len(), 9);
}

#[test]
fn a_chat_can_begin_in_a_project_an_assistant_or_a_second_account() {
    let world = World::new();
    let redirect = |to: &str| json!({ "status": 302, "html": "", "headers": { "location": to } });
    world.site.ask("pages", json!({ "https://chatgpt.com/g/g-1": redirect("/g/g-1-poet"), "https://gemini.google.com/u/2/app": redirect("/u/0/app") }));
    for (url, path) in [
        ("https://claude.ai/project/1", "/project/1"),
        ("https://chatgpt.com/g/g-1", "/g/g-1-poet"),
        ("https://gemini.google.com/u/1/app", "/u/1/app"),
    ] {
        assert_eq!(world.answered(&world.run(&["ask", "Hi", "--url", url]))["path"], path);
    }
    world.run(&["ask", "Hi", "--url", "https://gemini.google.com/u/2/app"]).fails(1, "provider.chat-missing");
    world.run(&["ask", "Hi", "--url", "https://chatgpt.com/g/g-1?q=Other"]).says(2, "input.invalid", "has a query");
    assert_eq!(world.site.submissions().len(), 3);
}

const FINDINGS: &str = "Rivers carry silt to the sea, where it settles in layers. ";

#[test]
fn research_in_a_nested_frame_outlives_its_stub_a_timeout_and_its_tab() {
    let world = World::new();
    let show = |state: &str| {
        let follows = "<body><script>let last; setInterval(async () => { const html = await (await fetch('/state')).text(); if (html !== last) document.body.innerHTML = last = html; }, 200)</script>";
        let host = "https://connector_openai_deep_research.web-sandbox.oaiusercontent.com";
        let pages = json!({ format!("{host}/"): { "html": "<iframe src=/inner></iframe>" }, format!("{host}/inner"): { "html": follows }, format!("{host}/state"): { "html": state } });
        world.site.ask("pages", pages);
    };
    let frame = "<div data-mcp-app-frame><iframe title='Deep research' src='https://connector_openai_deep_research.web-sandbox.oaiusercontent.com/'></iframe></div>";
    show("<section><h2>Plan</h2><ul><li>Read</li></ul><button>Start</button></section>");
    world.site.set(
        json!({ "answer": "Deep Research has started working on it.", "fault": "noted", "later": frame, "notice": "" }),
    );
    let stub = world.run(&["send", "Rivers", "--tool", "research"]);
    let poll = |timeout| world.run(&["poll", "--timeout", timeout]);
    poll("4s").fails(4, "provider.poll-timeout");
    assert_eq!(world.site.submissions()[0]["tool"], "research");
    world.site.release();
    poll("3s").fails(4, "provider.poll-timeout");
    show(&format!("<p class=loading-shimmer>Reading</p><p>Research completed in theory. {}</p>", FINDINGS.repeat(50)));
    poll("5s").fails(4, "provider.poll-timeout");

    world.chrome.close(&world.chrome.tab_at(&stub["conversationUrl"]));
    show(&format!(
        "<p>Research completed in 9m</p><h1>Rivers</h1><p>{} <a href='https://a.example/silt'>Source</a></p>",
        FINDINGS.repeat(5)
    ));
    let report = poll("45s");
    let expected =
        format!("Research completed in 9m\n\n# Rivers\n\n{}[Source](https://a.example/silt)", FINDINGS.repeat(5));
    assert_eq!((&report.ok()["answerText"], report.list("warnings")), (&json!(expected), &[][..]));
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn a_research_plan_waits_for_the_person_and_its_report_keeps_its_sources() {
    let world = World::new();
    let plan = "<div><p>I will read about rivers first.</p><button>Edit plan</button><button part=post>Start research</button></div>";
    world.site.set(json!({ "answer": "Here is my plan.", "fault": "noted", "notice": plan }));
    let waiting = world.query("gemini", "Rivers", &["--tool", "research"]);
    assert_eq!(waiting.fails(1, "provider.interstitial")["evidence"]["kind"], "approval-required");
    assert_eq!(world.site.submissions()[0]["tool"], "research");

    let sources = "setTimeout(() => this.parentElement.insertAdjacentHTML('beforeend', '<a data-test-id=browse-web-item-link href=https://a.example/>A</a><a data-test-id=browse-web-item-link href=https://b.example/>B</a>'), 2000)";
    let panel = format!(
        "<deep-research-immersive-panel><thinking-panel>Thinking</thinking-panel><div id=extended-response-markdown-content><h1>Rivers</h1>\
         <p>They are wet.<sup data-turn-source-index=2></sup></p></div><img hidden src=data:, onerror=\"{sources}\"></deep-research-immersive-panel>"
    );
    let running = card("immersive-entry-chip", "Researching 9 websites", "<thinking-panel>Thinking</thinking-panel>");
    world.site.set(json!({ "answer": "I am on it.", "fault": "noted", "notice": running, "later": card("immersive-entry-chip", "Rivers", &panel) }));
    let tab = world.chrome.tab_at(&waiting["conversationUrl"]);
    world.chrome.until(
        &tab,
        "[...document.querySelectorAll('button')].find((b) => b.textContent === 'Start research').click() ?? true",
    );
    world.site.await_log("submissions", 2);
    world.run(&["poll", "--timeout", "4s"]).fails(4, "provider.poll-timeout");
    world.site.release();
    let report = world.run(&["poll"]);
    assert_eq!(
        (&report.ok()["answerText"], report.list("warnings")),
        (&json!("# Rivers\n\nThey are wet. [2](https://b.example/)"), &[][..])
    );
    assert_eq!(persons_tool(&world, "gemini"), Value::Null);
}

#[test]
fn research_ends_in_an_artifact_or_says_that_it_never_began() {
    let world = World::new();
    let report = card(
        "div data-sheet-kind=md",
        "Rivers",
        "<div role=region aria-label='Artifact panel'><p>Wet. <a class=group/tag href=https://a.example/>A</a></p></div>",
    );
    let status = |text: &str| format!("<button><div>Rivers</div><div>{text}</div></button>");
    world.site.set(json!({ "answer": "On it.", "fault": "noted", "notice": status("12 sources and counting"), "later": format!("{report}<div role=status>Research complete</div>") }));
    // Nobody asked for the tool here: the site says by itself that it does research.
    world.run(&["send", "Rivers", "--vendor", "claude"]).ok();
    world.run(&["poll", "--timeout", "4s"]).fails(4, "provider.poll-timeout");
    world.site.release();
    assert_eq!(world.run(&["poll"]).ok()["answerText"], "On it.\n\nWet. [A](https://a.example/)");

    world.tune("claude", "stall = '3s'");
    world.site.set(json!({ "answer": "Which rivers?" }));
    let question = world.query("claude", "Lakes", &["--tool", "research"]);
    assert_eq!(
        (&question.fails(1, "provider.turn-failed")["evidence"]["reason"], &question["partialText"]),
        (&json!("research-not-started"), &json!("Which rivers?"))
    );
    assert!(question.warns("tool-left-on"));
    let reply = world.run(&["ask", "Never mind", "--session", "last"]);
    assert_eq!((&world.answered(&reply)["tool"], persons_tool(&world, "claude")), (&Value::Null, Value::Null));
    assert_eq!(world.run(&["stop"]).ok()["status"], "stopped");
}

/// Seeds a chat whose prompts repeat, and gives its address and its messages.
fn long_chat(world: &World, skin: &str, exchanges: usize, list: Value) -> (String, Value) {
    let prompt = |number: usize| {
        if number.is_multiple_of(3) { format!("Part {number}:\n  *a* <b>") } else { "Go on".to_owned() }
    };
    let answer = |number: usize| {
        format!("**Answer {number}**{}", "\n\nMore.".repeat(if number % 50 == 7 { 60 } else { number % 3 }))
    };
    let turns: Vec<Value> =
        (0..exchanges).map(|number| json!({ "prompt": prompt(number), "answer": answer(number) })).collect();
    let pair = |number| {
        [
            json!({ "role": "user", "content": prompt(number) }),
            json!({ "role": "assistant", "content": answer(number) }),
        ]
    };
    world.set(Layout::named(skin), json!({ "virtual": list }));
    (world.site.seed(Layout::named(skin).host(), json!(turns)), (0..exchanges).flat_map(pair).collect())
}

#[test]
fn a_virtualised_chat_of_500_turns_is_read_whole_and_in_order() {
    let world = World::new();
    for (skin, exchanges, list) in [
        ("shell", 500, json!({ "perLoad": 25, "loadMs": 100, "isReversed": true, "stalls": true })),
        ("claude", 40, json!({ "perLoad": 16, "loadMs": 3000 })),
        ("gemini", 12, Value::Null),
    ] {
        let (url, messages) = long_chat(&world, skin, exchanges, list);
        let read = world.run(&["read", "--url", &url, "--timeout", "5m"]);
        assert_eq!(
            (&read.ok()["partial"], read.list("warnings"), read.list("messages").len()),
            (&json!(false), &[][..], 2 * exchanges),
            "{skin}"
        );
        assert_eq!(read["messages"], messages, "{skin}");
    }
    world.chrome.await_tabs(1);
    assert_eq!(world.site.submissions().len(), 0);
}

#[test]
fn what_stands_for_earlier_turns_is_pressed_or_makes_the_chat_partial() {
    let world = World::new();
    let cases = [
        ("<button>Show earlier messages</button>", true),
        ("<button>Näytä aiemmat viestit</button>", false),
        ("<div class=chat-spinner style=height:9px></div>", false),
    ];
    for (top, is_whole) in cases {
        let (url, messages) = long_chat(&world, "claude", 9, json!({ "perLoad": 3, "loadMs": 50, "top": top }));
        let read = world.run(&["read", &url, "--timeout", if is_whole { "45s" } else { "12s" }]);
        assert_eq!((read.exit == Some(0), &read["partial"]), (is_whole, &json!(!is_whole)), "{read:?}");
        assert_eq!(read.list("messages"), &messages.as_array().unwrap()[if is_whole { 0 } else { 12 }..]);
    }
}

#[test]
fn research_that_ends_in_an_alert_has_no_report() {
    let world = World::new();
    world.tune("chatgpt", "stall = '1s'");
    let plan = format!("<h2>Plan</h2><p>{}</p><div role=alert>Tutkimus keskeytyi</div>", FINDINGS.repeat(50));
    let frame = format!("<iframe title='Deep research' srcdoc='{plan}'></iframe>");
    world.site.set(json!({ "answer": "Deep Research has started.", "fault": "noted", "notice": frame }));
    let ran = world.query("chatgpt", "Rivers", &[]);
    assert_eq!(
        ran.fails(1, "provider.turn-failed")["evidence"],
        json!({ "reason": "notice-at-end", "siteText": "Tutkimus keskeytyi" })
    );
}

#[test]
fn a_chat_that_cannot_be_read_whole_is_partial_or_an_error() {
    let world = World::new();
    let (url, messages) = long_chat(&world, "grok", 40, json!({ "perLoad": 10, "loadMs": 50, "hangs": true }));
    let read = world.run(&["read", &url, "--timeout", "90s"]);
    assert!(read.exit == Some(1) && read["partial"] == true && read.warns("partial"), "{read:?}");
    assert_eq!(read.list("messages"), &messages.as_array().unwrap()[40..]);
    world.site.set(json!({}));
    let with_blank =
        "<div data-testid=user-message>One</div><div data-testid=assistant-message style=height:9px></div>";
    world.site.ask("pages", json!({ &url: { "html": format!("<div>{with_blank}</div>") } }));
    assert!(world.run(&["read", &url, "--allow-partial"]).ok()["warnings"].to_string().contains("a turn stayed empty"));
    world.run(&["read", "--url", "https://grok.com/c/gone"]).fails(1, "provider.chat-missing");
    world.run(&["read", "--url", "https://grok.com/"]).fails(2, "input.invalid");
}

#[test]
fn a_model_of_serve_can_name_a_tool() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let ask = |model: &str| server.chat(&with(&asking("A fox"), json!({ "model": model })));
    let answered = ask("claude-web/auto:search");
    let sent = world.site.submissions().remove(0);
    assert_eq!((&answered.message()["content"], &sent["tool"]), (&sent["answer"], &json!("search")));
    assert!(ask("grok:image").body.contains("unsupported"));
    assert_eq!(world.site.submissions().len(), 1);
}
