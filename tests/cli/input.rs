//! Bad input and limits. None of this needs a browser, and none may reach for one.

use crate::support::*;

const MIB: usize = 1 << 20;

fn sparse(sandbox: &Sandbox, name: &str, size: usize) {
    std::fs::File::create(sandbox.path(name)).unwrap().set_len(size as u64).unwrap();
}

/// A chat page of exactly this size. Like pages that are saved as one file, it is large for its inlined images.
fn saved_page(size: usize) -> String {
    let page = std::fs::read_to_string(repository().join("fixtures/pages/grok.html")).unwrap();
    let image = format!("<img hidden src=\"data:image/png;base64,{}\">", "iVBORw0K".repeat(MIB / 8));
    let page = page.clone() + &image.repeat((size - page.len()) / image.len());
    let padding = "\n".repeat(size - page.len());
    page + &padding
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("empty", "\u{feff} \r\n");
    sandbox.write("binary", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    sandbox.write("latin", b"one\ncaf\xe9");
    sandbox.write("words", "just words");
    sandbox.write("unnamed.html", "<html><body><textarea></textarea></body></html>");
    sandbox.write("bad.json", r#"[{"role":"user","content":"a"},{"role":"robot","content":"b"}]"#);
    for (line, code, words) in [
        ("doctor --vendor bard", "usage", "chatgpt, gemini, grok, muse, claude"),
        ("doctor --grace soon", "usage", "500ms"),
        ("doctor --feature sidebar", "usage", "send-button"),
        ("doctor --cdp 1 --user-data-dir d", "usage", "alone"),
        ("doctor --cdp nonsense", "usage", "no port"),
        ("dcotor", "usage", "dcotor"),
        ("doctor --html absent", "input.invalid", "does not exist"),
        ("doctor --html .", "input.invalid", "folder"),
        ("doctor --html empty", "input.invalid", "is empty"),
        ("doctor --html binary", "input.invalid", "is binary"),
        ("doctor --html words", "input.invalid", "no HTML"),
        ("query", "usage", "nothing to send"),
        ("query --prompt-file empty", "input.invalid", "is empty"),
        ("query --prompt-file latin", "input.invalid", "UTF-8 at line 2"),
        ("query --prompt - --context -", "usage", "only once"),
        ("query --messages bad.json", "input.invalid", "message 2, `role`"),
        ("query --prompt a --file absent", "input.invalid", "does not exist"),
        ("query --prompt a --file .", "input.invalid", "not a regular file"),
        ("query --prompt a --context absent", "input.invalid", "matches no file"),
        ("query --prompt a --url https://chatgpt.com/c/WEB:1", "input.invalid", "lasting"),
        ("query --prompt a --url https://x.com/i/grok?conversation=1", "input.invalid", "only doctor and status"),
        ("query --prompt a --session 01NONE", "session.not-found", "01NONE"),
        ("query --prompt a --url grok.com/c/1", "input.invalid", "https://"),
        ("query --prompt --again", "usage", "instead of a text"),
        ("query hello there", "usage", "in quotes"),
        ("doctor grok", "usage", "after --vendor"),
        ("doctor --capture words", "input.invalid", "is no capture"),
        ("repair --html unnamed.html", "usage", "add --vendor"),
        ("poll", "session.not-found", "No session is active"),
        ("sessions show 01NONE", "session.not-found", "sessions list"),
        ("repair --set composer=a[", "usage", "invalid selector"),
    ] {
        let ran = sandbox.run(&line.split(' ').collect::<Vec<_>>());
        ran.says(2, code, words);
        assert_eq!(ran["error"]["sent"] == "no", line.starts_with("query"), "{line}");
    }
    sandbox.shell("web-ai send --json --prompt $'\\xff'").says(2, "input.invalid", "UTF-8");
    sandbox.shell("web-ai query --prompt $UNSET --json").says(2, "usage", "instead of a text");
    sandbox.shell(": | web-ai query --json --prompt Review --context -").says(2, "input.invalid", "is empty");
    assert!(!sandbox.path("home").exists());
}

#[test]
fn each_limit_holds_from_both_sides_in_bounded_memory() {
    let sandbox = Sandbox::new();
    let passes = |line: &str| {
        // The data limit spares the address space that a browser reserves, and binds what we allocate.
        let ran = sandbox.shell(&format!("ulimit -t 100; ulimit -d 600000; web-ai {line} --json"));
        assert!(ran.json.is_object(), "{line}: {ran:?}");
        assert!(ran["ok"] == true || ran["error"]["errorCode"] == "input.too-large", "{line}: {ran:?}");
        ran["ok"] == true
    };
    for extra in [0, 1] {
        let padded = |start: &str, size: usize| start.to_owned() + &" ".repeat(size + extra - start.len());
        sandbox.write("prompt", padded("a", MIB));
        sandbox.write("messages", padded(r#"[{"role":"user","content":"a"}]"#, 8 * MIB));
        sandbox.write("home/vendors/grok.toml", padded("format = 1", MIB / 4));
        sandbox.write("page", saved_page(64 * MIB + extra));
        sparse(&sandbox, "file", 512 * MIB + extra);
        for line in [
            "render --prompt-file prompt",
            "render --prompt - < prompt",
            "render --messages messages",
            "vendors check grok",
            "render --prompt a --file file",
            &format!("render --prompt a{}", " --file prompt".repeat(20 + extra)),
        ] {
            assert_eq!(passes(line), extra == 0, "{line}");
        }
        // Chrome would inherit the limit.
        let report = sandbox.run(&["doctor", "--html", "page", "--timeout", "5m"]);
        match extra {
            0 => assert_eq!((&report.ok()["state"], &report["phase"]), (&json!("ok"), &json!("complete"))),
            _ => assert!(!passes("doctor --html page") && report.exit == Some(2)),
        }
    }
    assert!(!passes("render --prompt - < /dev/zero"));
}

#[test]
fn pipes_are_never_misread_or_waited_for_beyond_the_timeout() {
    let sandbox = Sandbox::new();
    sandbox.write("diff", "+ a line\r\n");
    assert_eq!(
        sandbox.shell("web-ai render --prompt Review --context - < diff").ok().stdout,
        "Review\n\nFile: (standard input)\n```\n+ a line\n```"
    );
    assert!(sandbox.shell("web-ai render --prompt Review --json < diff").ok().warns("stdin-ignored"));
    sandbox
        .shell("mkfifo open; web-ai render --prompt - --timeout 200ms --json <> open")
        .fails(4, "provider.poll-timeout");
    sandbox.write("long", "a".repeat(MIB));
    assert_eq!(sandbox.shell("web-ai render --prompt-file long | head -c 1").ok().stderr, "About 262144 tokens\n");
}

#[test]
fn context_is_ordered_fenced_and_accounted_for() {
    let sandbox = Sandbox::new();
    for (name, content) in [
        ("b.md", "```\nb\n```\n"),
        ("a/z.rs", "z"),
        (".gitignore", "built\n"),
        ("built/x", "x"),
        (".env", "K=1"),
        ("c.lock", "c"),
        ("d.png", "\0\0\0"),
    ] {
        sandbox.write(&format!("tree/{name}"), content);
    }
    sandbox.write("outside/secret.txt", "secret");
    std::os::unix::fs::symlink(sandbox.path("outside"), sandbox.path("tree/link")).unwrap();
    let rendered = sandbox.run(&[
        "render",
        "--prompt",
        "Review",
        "--context",
        "tree/**/*.rs",
        "--context",
        "tree",
        "--context",
        "!*.lock",
    ]);
    let expected = "Review\n\nFile: tree/.gitignore\n```\nbuilt\n```\n\nFile: tree/a/z.rs\n```\nz\n```\n\nFile: tree/b.md\n````\n```\nb\n```\n````";
    assert_eq!(rendered.ok()["text"], expected);
    let skipped =
        [(".env", "secret"), ("built", "ignored"), ("c.lock", "excluded"), ("d.png", "binary"), ("link", "symlink")];
    assert_eq!(
        rendered["context"]["skipped"],
        json!(skipped.map(|(name, reason)| json!({ "path": format!("tree/{name}"), "reason": reason })))
    );

    sandbox.write("tree/huge.txt", "a".repeat(3 * MIB));
    sandbox.run(&["render", "--prompt", "Review", "--context", "tree"]).says(
        2,
        "input.too-large",
        "tree/huge.txt (3 MiB)",
    );
}

#[test]
fn a_broken_profile_names_its_line_and_affects_no_other_vendor() {
    let sandbox = Sandbox::new();
    sandbox.write("home/vendors/grok.toml", "\u{feff}format = 1\r\n[selectors]\r\ncomposer = ['div[']\r\n");
    sandbox.run(&["doctor", "--vendor", "grok"]).says(2, "profile.invalid", "grok.toml:3:");
    sandbox.run(&["vendors", "check"]).says(2, "profile.invalid", "grok.toml:3:");
    sandbox.run(&["doctor", "--vendor", "claude"]).fails(3, "cdp.unreachable");
    assert!(sandbox.run(&["vendors", "list"]).ok().warns("profile.invalid"));
    sandbox.run(&["vendors", "reset", "grok"]).ok();
    assert_eq!(sandbox.run(&["vendors", "show", "grok"]).ok()["vendors"][0]["userProfile"], Value::Null);
    assert!(sandbox.path("home/vendors/grok.toml.bak").exists());
}

#[test]
fn input_that_would_never_end_or_take_for_ever_is_dealt_with_at_once() {
    let sandbox = Sandbox::new();
    let piped = sandbox.shell(
        "mkdir -p home/vendors; mkfifo home/vendors/grok.toml; timeout -s KILL 30 web-ai doctor --vendor grok --json",
    );
    piped.says(2, "profile.invalid", "not a regular file");
    assert!(sandbox.shell("timeout -s KILL 30 web-ai vendors list --json").ok().warns("profile.invalid"));

    sandbox.shell("mkdir browser; mkfifo home/sessions.db browser/DevToolsActivePort").ok();
    sandbox.shell("timeout -s KILL 30 web-ai doctor --session X --json").says(6, "state.io", "not a regular file");
    sandbox.shell("timeout -s KILL 30 web-ai doctor --json").fails(3, "cdp.unreachable");

    let mut transcript = json!({ "messages": [{ "role": "user", "content": "Hi" }] });
    (0..100_000).for_each(|number| transcript[format!("stray{number}")] = 1.into());
    sandbox.write("messages.json", transcript.to_string());
    let rendered = sandbox.shell("ulimit -t 20; web-ai render --messages messages.json --json");
    assert_eq!((&rendered.ok()["text"], rendered.list("warnings").len()), (&json!("Hi"), 21));
    assert_eq!(rendered["warnings"][20]["message"], "99980 more keys in the transcript are ignored.");
}

#[test]
fn a_file_in_two_encodings_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let appended = "and a second, longer line\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("notes.txt", b"first\n".iter().copied().chain(appended).collect::<Vec<u8>>());
    for flag in ["--prompt-file", "--messages"] {
        sandbox.run(&["render", flag, "notes.txt"]).says(2, "input.invalid", "UTF-16 without a byte order mark");
    }
    sandbox.run(&["render", "--prompt", "Hi", "--context", "notes.txt"]).says(
        2,
        "input.invalid",
        "notes.txt is binary",
    );
}
