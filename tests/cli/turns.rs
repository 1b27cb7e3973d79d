use crate::support::*;

const RICH: &str = "# Title\n\nSome **bold**, *slanted*, ~~gone~~, `a_b` and [a link](https://a.example/x).\n\n\
    - one\n  - inner\n- two\n\n3. three\n4. four\n\n> quoted\n\n\
    ````python\ndef f():\n\treturn \"```\"  \n\n\n    <b>&amp;\n````\n\n| a   | b   |\n| --- | --- |\n| one | two |";

/// Muse's quiet time is real only in the tests that are about it.
pub fn hurry_muse(sandbox: &Sandbox) {
    sandbox.write(
        "home/vendors/muse.toml",
        "format = 1\n[settings]\nquiet = '300ms'\n[pace]\ninterval = '0'\nburst = 1\nper-minute = 9999",
    );
}

#[test]
fn every_layout_takes_a_prompt_exactly_and_gives_faithful_markdown() {
    let world = World::new();
    hurry_muse(&world);
    let prompt = "- item\r\n\r\n\r\n    indented  twice\n\ttab **bold** <b>&amp;</b> `code` 👩‍👩‍👧 日本語\n \nx";
    for layout in Layout::writable() {
        world.set(layout, json!({ "answer": RICH, "thinking": "Private thoughts" }));
        let ran = world.query(layout.vendor, prompt, layout.guest_flag());
        let submitted = world.answered(&ran);
        assert_eq!(
            (&submitted["prompt"], &submitted["url"]),
            (&json!(prompt.replace('\r', "")), &ran["conversationUrl"]),
            "{}",
            layout.skin
        );
        assert!(!ran.warns("content-missing"), "{ran:?}");
    }
    assert_eq!(world.site.submissions().len(), 8);
}

#[test]
fn large_and_piped_prompts_arrive_intact() {
    let world = World::new();
    let large: String = (0..4000)
        .map(|line| format!("{}line {line} {}\n", " ".repeat(line % 5), "word ".repeat(line % 17)))
        .collect::<String>()
        + "end";
    world.write("large.txt", &large);
    for layout in ["guest", "shell", "gemini"].map(Layout::named) {
        world.set(layout, json!({ "composerLimit": 1 << 20 }));
        assert!(
            world.answered(&world.run(&["query", "--vendor", layout.vendor, "--prompt-file", "large.txt"]))["prompt"]
                == large
        );
        assert_eq!(world.answered(&world.query(layout.vendor, "- **x**", &[]))["prompt"], "- **x**");
    }
    world.set(Layout::named("shell"), json!({}));
    let piped = world.shell("web-ai doctor --json | tee report.json | web-ai query --prompt -");
    let submitted = world.site.submissions().pop().unwrap();
    assert_eq!(submitted["prompt"].as_str().unwrap().as_bytes(), world.read("report.json"));
    assert_eq!(piped.ok().stdout.trim_end(), submitted["answer"]);
}

#[test]
fn no_false_signal_ends_the_wait_early() {
    let world = World::new();
    for layout in ["shell", "classic", "gemini", "grok", "claude"].map(Layout::named) {
        world.set(layout, json!({ "remount": true }));
        let start = |fault| {
            (
                fault,
                world.start(&[
                    "query",
                    "--vendor",
                    layout.vendor,
                    "--prompt",
                    &format!("[fault {fault}] {}", layout.skin),
                ]),
            )
        };
        for (fault, running) in ["pause", "stop-gap", "early-copy", "preamble", "slow-start"].map(start) {
            let ran = running.wait();
            let submitted =
                world.site.submissions().into_iter().find(|submitted| submitted["url"] == ran["conversationUrl"]);
            assert_eq!(ran.ok()["answerText"], submitted.unwrap()["answer"], "{} {fault}", layout.skin);
        }
    }
}

#[test]
fn the_answer_is_that_of_our_own_turn() {
    let world = World::new();
    let grok = Layout::named("grok");
    // The prompt leaves the page while its answer is written.
    world.set(grok, json!({ "fault": "long-tail", "unmountPrompt": true }));
    world.answered(&world.query("grok", "Same again", &[]));
    for switches in [json!({ "answer": "Yes" }), json!({ "mounted": 1 })] {
        let before = world.site.submissions().len();
        world.set(grok, switches);
        let first = world.query("grok", "Same again", &[]);
        let url = world.answered(&first)["url"].clone();
        // Only with an answer of its own can the second turn be told from the first.
        world.set(grok, json!({ "answer": "Yes, once more" }));
        let second = world.query("grok", "Same again", &["--session", first.text("sessionId")]);
        assert_eq!((&world.answered(&second)["url"], world.site.submissions().len()), (&url, before + 2));
        assert_ne!(second["sessionId"], first["sessionId"]);
    }
    // The person goes on in the same chat before we collect.
    world.set(grok, json!({}));
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Ours"]);
    let ours = world.site.submissions().pop().unwrap();
    let tab = world.chrome.tab_at(&ours["url"]);
    world.chrome.eval(&tab, "site.type('Ours'); site.submit()");
    assert_eq!(world.run(&["poll", "--session", sent.text("sessionId")]).ok()["answerText"], ours["answer"]);
}

#[test]
fn muse_replies_in_several_messages_and_keeps_its_stop_button() {
    let world = World::new();
    let running = ["several-messages", "stop-lingers"]
        .map(|fault| world.start(&["query", "--vendor", "muse", "--prompt", &format!("[fault {fault}]")]));
    for ran in running.map(Running::wait) {
        world.got_its_answer(&ran);
    }
}

#[test]
fn walls_limits_and_failed_turns_end_the_wait_with_their_own_error() {
    let world = World::new();
    for (vendor, fault, notice, code, kind) in [
        (
            "grok",
            "refused",
            "<div data-testid=usage-limit-notice>Limit</div>",
            "provider.interstitial",
            json!("rate-limited"),
        ),
        (
            "grok",
            "refused",
            "<div data-testid=anon-paywall-sign-up-card>Join</div>",
            "provider.interstitial",
            json!("login-required"),
        ),
        (
            "claude",
            "failed",
            "<div>Claude’s response was interrupted<button>Try again</button></div>",
            "provider.turn-failed",
            json!("error-banner"),
        ),
        ("gemini", "empty", "", "provider.empty-response", Value::Null),
    ] {
        world.site.set(json!({ "fault": fault, "notice": notice }));
        let ran = world.query(vendor, &format!("Hi {kind}"), &[]);
        let error = ran.fails(1, code);
        assert_eq!(
            (&error["evidence"]["kind"], &error["sent"], &ran["status"], &ran["answerText"]),
            (&kind, &json!("yes"), &json!("failed"), &Value::Null)
        );
        ran.says(1, code, &format!("web-ai doctor --session {}", ran.text("sessionId")));
        world.run(&["poll", "--session", ran.text("sessionId")]).fails(1, code);
        if code == "provider.turn-failed" {
            world.site.set(json!({}));
            world.answered(&world.query(vendor, "Once more", &["--session", ran.text("sessionId")]));
        }
    }
    let count = world.site.submissions().len();
    world.site.set(json!({ "refuse": "<div role=dialog>Too many requests</div>" }));
    assert_eq!(world.query("chatgpt", "Hi", &[]).fails(1, "provider.interstitial")["sent"], "no");
    world.site.set(json!({ "loadAfter": null }));
    let empty = world.query("grok", "Hi", &["--grace", "1s"]);
    assert_eq!(
        (&empty.fails(1, "provider.interstitial")["evidence"]["kind"], &empty["error"]["sent"]),
        (&json!("empty-shell"), &json!("no"))
    );
    assert_eq!(world.site.submissions().len(), count);
    for vendor in ["grok", "chatgpt"] {
        world.site.set(json!({ "loadAfter": 1500 }));
        world.answered(&world.query(vendor, "Slow", &[]));
    }
}

#[test]
fn a_persons_tabs_and_drafts_are_left_alone_and_ours_do_not_pile_up() {
    let world = World::new();
    world.show(Layout::named("claude"), json!({ "draft": "My own draft" }), json!([]));
    let before = world.chrome.in_front("[location.href, site.draft(), disturbances, document.visibilityState]");
    assert_eq!(world.query("claude", "Hi", &[]).fails(1, "provider.draft-present")["sent"], "no");
    assert_eq!(world.answered(&world.query("claude", "Hi", &["--replace-draft"]))["prompt"], "Hi");

    world.site.set(json!({}));
    let taken = world.chrome.tab_at(&world.query("claude", "Taken", &[])["conversationUrl"]);
    world.chrome.eval(&taken, "site.type('The person types here')");
    for number in 0..3 {
        world.answered(&world.query("claude", &format!("Question {number}"), &[]));
    }
    assert_eq!(world.chrome.eval(&taken, "site.draft()"), "The person types here");
    // The person's two, the failed send's, and the newest.
    eventually(|| (world.chrome.tabs().len() == 4).then_some(()));
    assert_eq!(world.chrome.in_front("[location.href, site.draft(), disturbances, document.visibilityState]"), before);
}

#[test]
fn doctor_reports_the_last_session_and_its_copy() {
    let world = World::new();
    world.site.set(json!({ "copied": "Unlike the page" }));
    let ran = world.query("claude", "Twelve chars", &["--allow-copy-markdown-fallback"]);
    assert_eq!(ran.ok().text("answerText"), "Unlike the page");
    let stored = world.read("home/sessions.db");
    let report = world.doctor("claude");
    let expected = json!({
        "sessionId": ran["sessionId"], "status": "complete", "deadlineAt": ran["deadlineAt"],
        "composerBefore": "div[contenteditable] 12 chars", "composerAfter": "div[contenteditable] 0 chars",
    });
    assert_eq!(
        (&report["lastSession"], &report["copyFallback"]["interceptedCopyStatus"]),
        (&expected, &json!("captured"))
    );
    assert!(world.read("home/sessions.db") == stored);
    world.site.set(json!({ "copyBy": "late", "answer": "Look: <canvas></canvas>\u{1b}[31m" }));
    let missed = world.query("claude", "Hi", &["--allow-copy-markdown-fallback"]);
    assert!(missed.ok().warns("copy-missed") && missed.warns("content-missing"), "{missed:?}");
    assert!(!world.run_text(&["poll", "--session", missed.text("sessionId")]).ok().stdout.contains('\u{1b}'));
}

#[test]
fn files_are_sent_only_once_every_upload_has_ended() {
    let world = World::new();
    world.write("notes é.txt", "12345");
    world.show(Layout::named("grok"), json!({}), json!([]));
    world.write("report.json", world.doctor("grok").stdout);
    let files = ["--file", "notes é.txt", "--file", "report.json"];
    world.site.set(json!({ "upload": { "markAfter": 2500, "doneAfter": 3800 } }));
    let running = ["chatgpt", "gemini", "grok", "claude"]
        .map(|vendor| world.start(&[&["query", "--vendor", vendor, "--prompt", "Read"][..], &files].concat()));
    running.map(Running::wait).iter().for_each(|ran| assert_eq!(ran.exit, Some(0), "{ran:?}"));
    for submitted in world.site.submissions() {
        assert_eq!(
            (&submitted["files"][0]["size"], &submitted["files"][1]["name"]),
            (&json!(5), &json!("report.json")),
            "{submitted}"
        );
    }
    world.site.set(json!({ "upload": { "doneAfter": null } }));
    let stuck = world.query("claude", "Stuck", &[&files[..], &["--upload-timeout", "1s"]].concat());
    assert_eq!(
        (&stuck.fails(1, "provider.attachment-failed")["sent"], world.site.submissions().len()),
        (&json!("no"), 4)
    );
    let tab = world.chrome.tab_at(&json!("https://claude.ai/new"));
    assert_eq!(
        world.chrome.eval(&tab, "[site.draft(), document.querySelector('[data-testid=file-thumbnail]')]"),
        json!(["", null])
    );
}

#[test]
fn models_are_chosen_by_exact_label_and_read_back() {
    let world = World::new();
    for (vendor, model, effort) in
        [("chatgpt", "fast", "Low"), ("gemini", "Classic 3", "High"), ("claude", "Fast", "High")]
    {
        let ran = world.query(vendor, "Hi", &["--model", model, "--effort", effort]);
        let submitted = world.answered(&ran);
        assert_eq!(
            (&ran["model"], &ran["effort"], &submitted["effort"]),
            (&submitted["model"], &json!(effort), &json!(effort))
        );
        assert!(ran.text("model").eq_ignore_ascii_case(model));
    }
    let offer = world.run(&["models", "--vendor", "gemini"]);
    let labels: Vec<&Value> = offer.list("models").iter().map(|model| &model["label"]).collect();
    assert_eq!(
        (json!(labels), &offer["current"], &offer["models"][2]["locked"]),
        (json!(["Fast", "Fast Plus", "Heavy", "Classic 3"]), &json!("Fast Plus"), &json!(true))
    );
    assert!(world.run(&["models", "--vendor", "muse"]).ok().warns("no-picker"));

    world.site.set(json!({ "pickerResets": 1 }));
    assert_eq!(world.answered(&world.query("grok", "Hi", &["--model", "Fast"]))["model"], "Fast");
    world.site.set(json!({ "pickerResets": 99 }));
    for (vendor, model, words) in [
        ("grok", "Fast", "did not stay"),
        ("grok", "Fas", "Fast, Fast Plus, Classic 3"),
        ("grok", "Heavy", "locked"),
        ("muse", "Fast", "no such choice"),
    ] {
        world.query(vendor, "Hi", &["--model", model]).says(1, "provider.model-mismatch", words);
    }
    assert_eq!(world.site.submissions().len(), 4);
}
