//! Asking in few words, asking several vendors, and finding things again.

use crate::support::*;

#[test]
fn a_prompt_is_an_argument_and_takes_piped_input_as_context() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rs", "one");
    sandbox.write("b.rs", "two");
    let typed = |script: &str| sandbox.shell(script).ok().stdout.clone();
    let piped = "Review\n\nFile: (standard input)\n```\ndiff\n```";
    assert_eq!(typed("(sleep 0.2; echo diff) | web-ai render Review"), piped);
    assert_eq!(typed("echo diff | web-ai render Review --context -"), piped);
    assert_eq!(typed(r"printf '\xff\xfed\0i\0f\0f\0\r\0\n\0' | web-ai render Review"), piped);
    assert_eq!(typed("printf Hello | web-ai render"), "Hello");
    assert_eq!(typed("printf Hello | web-ai render -"), "Hello");
    assert_eq!(typed("web-ai render -- --odd"), "--odd");
    assert!(
        sandbox
            .shell("web-ai render Sum --context a.rs")
            .stderr
            .starts_with("Context: 1 included (3 bytes), 0 skipped\n")
    );
    assert_eq!(
        typed("web-ai render Sum --context *.rs"),
        "Sum\n\nFile: a.rs\n```\none\n```\n\nFile: b.rs\n```\ntwo\n```"
    );
    assert_eq!(typed(r#"printf 'a\nb\n' | while read line; do web-ai render --prompt "$line"; done"#), "ab");
    assert!(typed("web-ai render Hi --system 'Be brief'").contains("] system instructions\nBe brief\n"));

    assert!(sandbox.shell("true | web-ai render Review --json").ok().warns("stdin-empty"));
    let plain = sandbox.run(&["render", &"word".repeat(50)]);
    assert_eq!((&plain["estimatedTokens"], plain.list("warnings")), (&json!(50), &[][..]));
    sandbox.shell("true | web-ai ask --json").says(2, "usage", "nothing to send");
    sandbox.shell(r"printf 'a\0\0\0b' | web-ai ask Review --json").says(2, "input.invalid", "so it is binary");
    sandbox.run(&["ask", "--context", "a.rs", "Review"]).says(2, "usage", "before --context");
    sandbox.run(&["ask", "-c", "More"]).says(2, "session.not-found", "leave --continue out");
    sandbox.run(&["what is rust"]).says(2, "usage", "after `web-ai ask`");
    sandbox.shell("WEB_AI_VENDOR=gork web-ai ask Hi --json").says(2, "usage", "WEB_AI_VENDOR: There is no vendor");
    sandbox.run(&["read", "https://other.example/c/1"]).says(2, "input.invalid", "web-ai learn");
    let never_ends = "mkfifo open; exec 3<>open; web-ai ask Hi --timeout 3500ms --json <open";
    sandbox.shell(never_ends).says(4, "provider.poll-timeout", "piped input did not end");
}

#[test]
fn a_follow_up_goes_to_the_newest_answer_once_and_can_be_found_again() {
    let world = World::new();
    let first = world.shell("WEB_AI_VENDOR=claude web-ai ask '수도는 서울입니까? 100%_sure' --json");
    let url = world.answered(&first)["url"].clone();
    assert_eq!(first["vendor"], "claude");

    // The answer is stored but never reaches its reader, so it is the newest when the command runs again.
    world.shell("web-ai ask -c 'And 北京?' --system Brief >/dev/full || true");
    for rerun in [&["-c"][..], &["--session", "last"]] {
        world.shell(&format!("web-ai ask 'And 北京?' --system Brief {} >/dev/full || true", rerun.join(" ")));
    }
    let second = world.run(&["ask", "-c", "And 北京?", "--system", "Brief"]);
    assert!(second.warns("joined-session"));
    assert_eq!((&world.answered(&second)["url"], world.site.submissions().len()), (&url, 2));

    let prompts = |arguments: &[&str]| -> Vec<Value> {
        let listing = world.run(&[&["sessions"], arguments].concat());
        listing.ok().list("sessions").iter().map(|session| session["prompt"].clone()).collect()
    };
    assert_eq!(prompts(&["list"]), ["And 北京?", "수도는 서울입니까? 100%_sure"]);
    assert_eq!(prompts(&["search", "北京"]), ["And 北京?"]);
    assert_eq!(prompts(&["search", "서울", "%_S", "THAT is"]).len(), 1);
    assert_eq!((prompts(&["search", "that"]).len(), prompts(&["search", "that", "--vendor", "grok"]).len()), (2, 0));
    assert!(world.run(&["sessions", "search", "that", "--limit", "1"]).warns("more-found"));
    assert!(prompts(&["search", "Brief"]).is_empty());

    let shown = world.run(&["sessions", "show", "last"]);
    assert!(shown["sessionId"] == second["sessionId"] && shown.text("typedText").contains("Brief"));
    let prefix = first.text("sessionId")[..13].to_lowercase();
    assert_eq!(world.run(&["poll", "--session", &prefix])["answerText"], first["answerText"]);
    world.run(&["sessions", "show", "0"]).says(2, "session.target-ambiguous", &first.text("sessionId")[..10]);
    world.run(&["sessions", "show", ""]).fails(2, "session.not-found");
    assert_eq!(world.run(&["doctor", "--session", "last"])["lastSession"]["sessionId"], second["sessionId"]);

    world.run(&["sessions", "prune", "--older-than", "0s"]).ok();
    assert!(prompts(&["search", "서울"]).is_empty());
}

#[test]
fn several_vendors_answer_side_by_side_and_one_failure_spoils_no_other() {
    let world = World::new();
    world.run(&["ask", "Hi", "--vendor", "claude,gork"]).says(2, "usage", "gork");
    world.run(&["models", "--vendor", "claude,grok"]).says(2, "usage", "Only a prompt");
    world.run(&["doctor", "--all"]).fails(3, "cdp.no-tab");

    // Neither answer ends until both prompts are in.
    world.site.set(json!({ "hold": true }));
    let both = world.start(&["ask", "Hi", "--vendor", "claude, Gemini,claude"]);
    world.site.await_log("submissions", 2);
    world.site.release();
    let both = both.wait();
    for (result, vendor) in both.ok().list("results").iter().zip(["claude", "gemini"]) {
        let own = world.site.submissions().into_iter().find(|sent| sent["url"] == result["conversationUrl"]).unwrap();
        assert_eq!((&result["vendor"], &result["answerText"]), (&json!(vendor), &own["answer"]));
    }

    world.site.set(json!({ "answer": "Fine." }));
    world.site.ask("pages", json!({ "https://grok.com/": { "html": "<div class=g-recaptcha>Check</div>" } }));
    let mixed = world.shell("echo notes | web-ai ask Hi --vendor grok,claude");
    assert_eq!(mixed.stdout, "# Grok\n\n(No answer: provider.interstitial)\n\n# Claude\n\nFine.\n");
    assert!(mixed.exit == Some(1) && mixed.stderr.contains("error: grok: "), "{mixed:?}");
    assert_eq!(world.site.submissions().len(), 3);

    let all = world.run(&["doctor", "--all", "--grace", "0"]);
    let mut states: Vec<String> =
        all.list("reports").iter().map(|its| format!("{} {}", its["vendor"], its["ok"])).collect();
    states.sort();
    assert_eq!(
        (all.exit, states.join(", ").replace('"', "")),
        (Some(1), "claude true, gemini true, grok false".into())
    );
}

#[test]
fn a_conversation_is_shown_and_forked_to_another_vendor() {
    let world = World::new();
    world.site.set(json!({ "answer": "Blue." }));
    world.run(&["ask", "Colour?", "--vendor", "claude", "--conversation", "a", "--system", "Be brief"]).ok();
    world.run(&["conversations", "fork", "a", "b", "--vendor", "gemini"]).ok();
    world.run(&["conversations", "fork", "a", "b"]).says(2, "usage", "choose another name");
    world.run(&["conversations", "show", "c"]).fails(2, "session.not-found");
    assert_eq!(world.run(&["ask", "-c", "Sure?"])["conversation"], "a");

    let forked = world.answered(&world.run(&["ask", "Why?", "--conversation", "b"]));
    let typed = forked["prompt"].as_str().unwrap();
    assert!(["Be brief", "Colour?", "Blue."].iter().all(|part| typed.contains(part)) && !typed.contains("Sure?"));
    assert!(forked["url"].as_str().unwrap().contains("gemini"));
    assert_eq!(
        world.run_text(&["conversations", "show", "a"]).stdout,
        "## System\n\nBe brief\n\n## User\n\nColour?\n\n## Assistant\n\nBlue.\n\n## User\n\nSure?\n\n## Assistant\n\nBlue.\n"
    );
    let again = world.shell("web-ai conversations show b --json | web-ai render --messages - --prompt More --json");
    assert!(again.list("warnings").is_empty() && again.text("text").contains("] user\nWhy?\n"), "{again:?}");
}
