//! Real pages that other people saved. They are not part of the project; `WEB_AI_CAPTURES` names their folder.

use crate::support::*;

fn page(vendor: &str, file: &str) -> (String, &'static str) {
    let home = LAYOUTS
        .iter()
        .find(|layout| if file.contains("x-com") { layout.skin == "x" } else { layout.vendor == vendor })
        .unwrap()
        .home;
    (std::fs::read_to_string(captures().join(vendor).join(file)).unwrap(), home)
}

/// The features that each page really holds, by their initials: composer, Send, model picker, upload, feed, Copy, Stop.
const HOLDS: [(&str, &str); 19] = [
    ("shell-2026-11-turn", "f c"),
    ("shell-2026-10-stop-button", "x"),
    ("shell-2026-09-ko-conversation", "e m u f c"),
    ("shell-2026-09-composer-filled-attached", "e s m u"),
    ("classic-2026-07-long-code", "e u f c"),
    ("classic-2026-07-logged-out-share-shell", "m u"),
    ("classic-2026-07-formatting", "e u f c"),
    ("classic-2026-05-markdown", "e m u f c"),
    ("classic-2025-06-full-page", "e m u f c"),
    ("2026-05-markdown", "e m u f c"),
    ("2026-10-en-empty-composer", "e m u"),
    ("2026-07-en-table", "e m u f c"),
    ("2026-05-en-complete", "e s m u f c"),
    ("2026-03-zh-streaming", "e m u f x"),
    ("2025-08-en-loading", "e s u"),
    ("2026-03-en-five-turns", "e s m u f c"),
    ("2026-03-en-two-turns-fragment", "f c"),
    ("2025-07-en-x-com", "e s m u f c"),
    ("2026-10-en-one-turn", "f c"),
];

#[test]
#[cfg_attr(not(captures), ignore = "needs WEB_AI_CAPTURES")]
fn what_each_real_page_holds_is_found() {
    let world = World::new();
    for capture in drift::real_pages() {
        let (html, home) = page(capture.vendor, &capture.file);
        world.show_html(home, &html);
        let report = world.doctor(capture.vendor);
        let found = report
            .list("features")
            .iter()
            .zip("e s m u f c x".split(' '))
            .filter(|(feature, _)| feature["selectorMatches"] != json!([]));
        let found = found.map(|(_, initial)| initial).collect::<Vec<_>>().join(" ");
        let expected = HOLDS.iter().find(|(name, _)| capture.file == format!("{name}.html")).unwrap().1;
        assert_eq!(
            (found.as_str(), &report["dom"]["selectorCounts"]["response-feed"]),
            (expected, &json!(capture.answers)),
            "{}",
            capture.file
        );
        assert_eq!(
            report["interstitial"]["kind"],
            if capture.file.contains("share-shell") { "loading" } else { "none" },
            "{}",
            capture.file
        );
    }
    let challenge = captures().join("cloudflare/2026-05-chatgpt-branded-as-served.html");
    assert_eq!(
        world.run(&["doctor", "--html", challenge.to_str().unwrap()])["interstitial"]["kind"],
        "cloudflare-challenge"
    );
    world.show_html("https://chatgpt.com/", &std::fs::read_to_string(challenge).unwrap());
    assert_eq!(world.doctor("chatgpt")["interstitial"]["kind"], "cloudflare-challenge");
}

/// Sends a prompt that the saved page also shows, then swaps the saved page in as the chat that `poll` finds.
/// The session is made to forget its turn's id and length, as if it had been killed before it saw the turn.
fn answer_of(world: &World, vendor: &str, file: &str, prompt_selector: &str) -> Ran {
    let (html, home) = page(vendor, file);
    world.show_html(home, &html);
    let prompt = world.chrome.in_front(&format!("document.querySelector('{prompt_selector}').textContent.trim()"));
    world.site.ask("pages", json!({}));
    let sent = world.run(&["send", "--vendor", vendor, "--prompt", prompt.as_str().unwrap(), "--again"]);
    world.site.ask("pages", json!({ sent.ok().text("conversationUrl"): { "html": html } }));
    world.chrome.close(&world.chrome.tab_at(&sent["conversationUrl"]));
    let forget = "UPDATE sessions SET record = json_set(record, '$.turnId', NULL, '$.answerId', NULL, '$.unfinishedLetters', NULL)";
    rusqlite::Connection::open(world.path("home/sessions.db")).unwrap().execute(forget, []).unwrap();
    world.run(&["poll", "--session", sent.text("sessionId")])
}

#[test]
#[cfg_attr(not(captures), ignore = "needs WEB_AI_CAPTURES")]
fn real_answers_become_faithful_markdown() {
    let world = World::new();
    crate::turns::hurry_muse(&world);
    let classic = "[data-message-author-role=user] .whitespace-pre-wrap";
    let cases: [(&str, &str, &str, &[&str]); 9] = [
        (
            "chatgpt",
            "classic-2026-07-formatting",
            classic,
            &[
                "## Fictional Widget Factory",
                "```python\nfactory = \"Fictional\"\nwidgets",
                "\n    print(w)\n",
                "```json\n{",
                "$E = mc^2$",
                "$$\\sum_{i=1}^{3} i = 6$$",
                "| Alpha ",
                "  - Tested daily",
            ],
        ),
        ("chatgpt", "classic-2026-07-long-code", classic, &["x_159 = 159\nx_160 = 160\n```"]),
        ("chatgpt", "classic-2026-05-markdown", classic, &["```elixir\n", "Euler’s Identity", "| Denmark"]),
        (
            "chatgpt",
            "shell-2026-09-ko-conversation",
            "[data-user-message-bubble]",
            &["첨부된 `fixture-note.txt` 파일 확인. (fixture-note)"],
        ),
        (
            "claude",
            "2026-05-markdown",
            "[data-testid=user-message]",
            &[
                "```elixir\ndefmodule Hello do\n  def world",
                "end\n\nHello.world()\n```",
                "[link to example.com](https://www.example.com/)",
                "$$e^{i\\pi} + 1 = 0$$",
            ],
        ),
        (
            "gemini",
            "2026-05-en-complete",
            ".query-text-line",
            &["**bold text**", "```elixir\nIO.puts(\"Hello, World!\")\n```", "$$e^{i\\pi} + 1 = 0$$", "| Denmark"],
        ),
        ("gemini", "2026-07-en-table", ".query-text-line", &["Vortical Leverage", "| ---"]),
        ("grok", "2026-03-en-five-turns", ".message-bubble", &["I'm Grok 4. 😄"]),
        (
            "muse",
            "2026-10-en-one-turn",
            "[data-message-role=user] p",
            &[
                "1. **The river picks up a load.**",
                "```python\nimport random\n\nW, H = 41, 18\n",
                "\n    while True:\n",
            ],
        ),
    ];
    for (vendor, name, prompt_selector, pieces) in cases {
        let ran = answer_of(&world, vendor, &format!("{name}.html"), prompt_selector);
        let answer = ran.ok().text("answerText");
        // That one has a file card.
        assert_eq!(ran.warns("content-missing"), name == "2026-07-en-table", "{name}: {ran:?}");

        for piece in pieces {
            assert!(answer.contains(piece), "{name} lacks {piece:?}:\n{answer}");
        }
        for furniture in ["said", "responded", "Identified markdown", "Copy", "real-time"] {
            assert!(!answer.contains(furniture), "{name} has {furniture:?}:\n{answer}");
        }
    }
}

#[test]
#[cfg_attr(not(captures), ignore = "needs WEB_AI_CAPTURES")]
fn a_real_chat_whose_turns_no_profile_matches_is_no_new_chat() {
    let world = World::new();
    for capture in drift::real_pages().iter().filter(|page| page.answers > 0 && page.vendor != "muse") {
        // Muse's profile knows none of these pages.
        world.show_html("https://muse.ai/", &page(capture.vendor, &capture.file).0);
        let report = world.doctor("muse");
        let is_long = !capture.file.starts_with("shell-");
        assert!(report["phase"] != "new-chat" || !is_long, "{}: {report:?}", capture.file);
    }
}

#[test]
#[cfg_attr(not(captures), ignore = "needs WEB_AI_CAPTURES")]
fn a_real_chat_is_read_with_every_answer() {
    let world = World::new();
    let mut chats = drift::real_pages();
    chats.retain(|chat| chat.answers > 0 && !chat.file.contains("x-com") && !chat.file.contains("streaming"));
    let url_of = |chat: &drift::RealPage| {
        let (_, path) = [("gemini", "app"), ("claude", "chat"), ("muse", "thread")]
            .into_iter()
            .find(|(vendor, _)| *vendor == chat.vendor)
            .unwrap_or(("", "c"));
        let host = LAYOUTS.iter().find(|layout| layout.vendor == chat.vendor).unwrap().host();
        format!("https://{host}/{path}/{}", chat.file)
    };
    let pages = chats.iter().map(|chat| (url_of(chat), json!({ "html": page(chat.vendor, &chat.file).0 })));
    world.site.ask("pages", pages.collect::<serde_json::Map<_, _>>().into());
    for some in chats.chunks(6) {
        let running: Vec<Running> = some.iter().map(|chat| world.start(&["read", "--url", &url_of(chat)])).collect();
        for (chat, read) in some.iter().zip(running.into_iter().map(Running::wait)) {
            let roles: Vec<&Value> = read.ok().list("messages").iter().map(|message| &message["role"]).collect();
            assert_eq!(roles, ["user", "assistant"].repeat(chat.answers as usize), "{}", chat.file);
            // That one has a file card, and a spinner in its sidebar.
            let lacks_a_file = read["warnings"].to_string().contains("lacks a file");
            assert!(read["partial"] == false && lacks_a_file == (chat.file == "2026-07-en-table.html"), "{read:?}");
        }
    }
}
