//! A prompt goes into the chat and the mode that were meant, or nowhere.

use crate::support::*;

#[track_caller]
fn assert_unsent(ran: &Ran, code: &str) {
    assert_eq!(ran.fails(1, code)["sent"], "no");
}

#[test]
fn a_new_chat_that_moves_into_a_project_gets_nothing() {
    let world = World::new();
    world.write("a.txt", "a");
    let (running, tab) = world.start_typing(&["ask", "Hi", "--vendor", "claude", "--file", "a.txt"]);
    world.chrome.eval(&tab, "history.pushState(null, '', '/project/7')");
    assert_unsent(&running.wait(), "provider.page-changed");

    let moved = json!({ "status": 302, "html": "", "headers": { "location": "/gem/7" } });
    world.site.ask("pages", json!({ "https://gemini.google.com/app": moved }));
    assert_unsent(&world.query("gemini", "Hi", &[]), "provider.page-changed");
    assert!(world.site.submissions().is_empty());
    assert_eq!(world.answered(&world.query("gemini", "Hi", &["--as-is"]))["path"], "/gem/7");
}

#[test]
fn an_address_that_shows_an_earlier_chat_gets_nothing() {
    let world = World::new();
    let turns = json!([{ "prompt": "What is the longest river?" }, { "prompt": "And the deepest lake?" }]);
    let existing = world.site.seed("chat.example", turns.clone());
    assert_unsent(&world.run(&["learn", &existing, "--name", "site"]), "provider.page-changed");

    world.site.set(json!({ "restores": { "url": world.site.seed("claude.ai", turns), "afterMs": 900 } }));
    assert_unsent(&world.run(&["ask", "Hi", "--url", "https://claude.ai/project/1"]), "provider.page-changed");
    assert_unsent(&world.run(&["learn", "https://chat.example/", "--name", "site"]), "provider.page-changed");
    assert!(world.site.submissions().is_empty());
}

#[test]
fn work_mode_and_a_lapsed_sign_in_are_refused() {
    let world = World::new();
    let work = "<div role=radio data-tpp-toggle-value=work aria-checked=true>Work</div>";
    world.site.set(json!({ "layout": "classic", "extra": work }));
    let refused = world.query("chatgpt", "Hi", &[]);
    assert_eq!(
        refused.fails(1, "provider.model-mismatch")["evidence"],
        json!({ "reason": "unasked-mode", "mode": "work" })
    );
    assert!(world.query("chatgpt", "Hi", &["--as-is"]).ok().warns("work-mode"));

    world.site.set(json!({ "layout": "guest" }));
    assert_eq!(
        world.query("chatgpt", "Hi", &[]).fails(1, "provider.interstitial")["evidence"]["kind"],
        "login-required"
    );
    assert_eq!(world.site.submissions().len(), 1);
    // Whoever has asked as a guest goes on as one.
    world.answered(&world.query("chatgpt", "Hi", &["--as-is"]));
    world.answered(&world.query("chatgpt", "Again", &[]));
}

#[test]
fn continue_follows_the_persons_newest_prompt_whether_or_not_it_was_collected() {
    let world = World::new();
    let mine = world.answered(&world.query("grok", "Mine", &[]));
    let asked =
        crate::limits::mcp_call(&world, r#"{"name":"ask","arguments":{"prompt":"An agent's","vendor":"grok"}}"#);
    assert_eq!(asked["result"]["structuredContent"]["status"], "complete");
    world.write("home/vendors/grok.toml", "format = 1\ndisable = ['[data-testid=\"response-footer-actions\"]']");
    world.site.set(json!({ "frameMs": 400 }));
    world.run(&["repair", "--vendor", "grok", "--exercise", "--apply", "--timeout", "150s"]).ok();
    assert!(world.site.submissions().len() > 2);
    world.site.set(json!({}));
    assert_eq!(world.answered(&world.run(&["ask", "-c", "More"]))["url"], mine["url"]);

    world.run(&["send", "Secret", "--vendor", "claude", "--temporary"]).ok();
    let temporary = world.site.submissions().pop().unwrap();
    assert_eq!(world.answered(&world.run(&["ask", "-c", "More secrets"]))["url"], temporary["url"]);
}

#[test]
fn a_follow_up_sees_what_another_device_has_added_and_joins_its_conversation() {
    let world = World::new();
    let first = world.query("grok", "One", &[]);
    world.site.ask("append", json!({ "url": first["conversationUrl"], "prompt": "From the phone" }));
    assert_eq!(world.answered(&world.run(&["ask", "-c", "Three"]))["shownTurns"], 2);

    let named = world.query("claude", "One", &["--conversation", "notes"]);
    let followed = world.run(&["ask", "Two", "--session", named.text("sessionId")]);
    assert_eq!(followed.ok()["conversationUrl"], named["conversationUrl"]);
    assert_eq!(world.run(&["conversations", "show", "notes"])["messages"][2]["content"], "Two");
}

#[test]
fn several_vendors_are_each_asked_once_when_the_command_is_repeated() {
    let world = World::new();
    world.tune("muse", "quiet = '1h'");
    let ask = |timeout| world.run(&["ask", "Hi", "--vendor", "grok,muse", "--timeout", timeout]);
    eventually(|| (ask("5s")["results"][0]["ok"] == true).then_some(()));
    world.tune("muse", "quiet = '1s'");
    ask("45s").ok();
    assert_eq!(world.site.submissions().len(), 2);
}

#[test]
fn a_replay_types_no_local_path_and_uploads_again_or_names_the_loss() {
    let world = World::new();
    world
        .site
        .ask("pages", json!({ "https://grok.com/data": { "html": "a,b", "headers": { "content-type": "text/csv" } } }));
    world.site.set(json!({ "answer": "See <a href=/data download=data.csv>it</a>." }));
    world.tune("grok", "upload-settle = '0'");
    for name in ["kept.txt", "edited.txt"] {
        world.write(name, name);
    }
    let first = world.query("grok", "One", &["--conversation", "c", "--file", "kept.txt", "--file", "edited.txt"]);
    world.write("edited.txt", "other");
    world.site.ask("delete", first.ok()["conversationUrl"].clone());
    world.site.set(json!({}));
    let second = world.query("grok", "Two", &["--conversation", "c"]);
    let replayed = world.answered(&second);
    let (prompt, files) = (replayed["prompt"].as_str().unwrap(), replayed["files"].as_array().unwrap());
    assert!(prompt.contains("See [it](data.csv).") && prompt.contains("edited.txt"), "{prompt}");
    assert!(files.len() == 1 && files[0]["name"] == "kept.txt" && second.warns("attachments-lost"), "{second:?}");
}

#[test]
fn a_draft_of_the_person_is_theirs_even_if_it_was_once_a_prompt() {
    let world = World::new();
    world.answered(&world.query("grok", "Go on", &[]));
    world.site.set(json!({ "draft": "Go on" }));
    assert_unsent(&world.query("grok", "Other", &[]), "provider.draft-present");
}
