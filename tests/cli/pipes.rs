//! `-x`, `--schema` and globs of uploads.

use crate::support::*;

const SCHEMA: &str = r#"{"type":"object","required":["people"]}"#;

#[test]
fn only_the_code_is_printed_or_nothing_is() {
    let world = World::new();
    let code = "def f():\n\treturn '<b>\\n'  # __init__\n";
    world.site.set(
        json!({ "script": [format!("Sure! Here it is:\n\n```python\n{code}```\n\n```sh\nrun\n```"), "No.", "No."] }),
    );
    assert_eq!(world.run_text(&["ask", "-x", "Code", "--vendor", "grok"]).ok().stdout, code);
    assert_eq!(world.run(&["poll", "-x", "--session", "last"])["extractedText"], code);

    let none = world.run_text(&["ask", "-x", "Prose", "--vendor", "grok"]);
    assert!(none.exit == Some(1) && none.stdout.is_empty() && none.stderr.contains("sessions show"), "{none:?}");
    // Its hint is to send again, so that must not give the stored answer.
    let again = world.run(&["ask", "-x", "Prose", "--vendor", "grok"]);
    assert_eq!(again.fails(1, "provider.invalid-reply")["evidence"]["reason"], "no-code-block");
    assert_eq!(world.site.submissions().len(), 3);

    let temporary = world.run(&["ask", "-x", "Unkept", "--vendor", "grok", "--temporary"]);
    world.answered(&world.shell(&format!("{} --json", temporary.text("next"))));
}

#[test]
fn json_is_checked_and_corrected_once_even_across_a_rerun() {
    let world = World::new();
    world.write("people.json", format!("\u{feff}{SCHEMA}"));
    let json = r#"{"people":["Zoë"],"id":123456789012345678901234567890}"#;
    world.site.set(
        json!({ "script": ["```json\n{}\n```", format!("Here:\n\n```json\n{json}\n```"), "One", "Two", "Never"] }),
    );
    world.shell("web-ai ask --schema people.json Who --vendor grok >/dev/full || true");
    assert_eq!(world.shell("web-ai ask --schema people.json Who --vendor grok").ok().stdout, format!("{json}\n"));
    let sent = world.site.submissions();
    assert!(sent.len() == 2 && sent[0]["url"] == sent[1]["url"], "{sent:?}");
    assert!(
        sent[0]["prompt"].as_str().unwrap().ends_with(SCHEMA) && sent[1]["prompt"].to_string().contains("required")
    );

    let wrong = world.run(&["ask", "--schema", "people.json", "Who", "--vendor", "grok"]);
    wrong.says(1, "provider.invalid-reply", "not valid JSON");
    assert_eq!((world.site.submissions().len(), world.run(&["poll", "--all"]).list("results").len()), (4, 0));

    for (text, words) in [("{\n\"type\": }", "line 2"), (r#"{"type":"objekt"}"#, "cannot be used")] {
        world.write("people.json", text);
        world.run(&["ask", "--schema", "people.json", "Who"]).says(2, "input.invalid", words);
    }
}

#[test]
fn uploads_may_be_globs_of_ours_or_of_the_shell() {
    let world = World::new();
    ["a.txt", "b.txt", ".env"].iter().for_each(|name| world.write(&format!("notes/{name}"), "A=1"));
    let uploaded = |ran: &Ran| -> Vec<Value> {
        let sent = world.answered(ran);
        assert_eq!(sent["prompt"], "Read these");
        sent["files"].as_array().unwrap().iter().map(|file| file["name"].clone()).collect()
    };
    let ours = world.run(&["ask", "Read these", "--file", "notes/*", "--vendor", "grok"]);
    assert!(uploaded(&ours) == ["a.txt", "b.txt"] && ours.warns("file-skipped"), "{ours:?}");
    assert_eq!(
        uploaded(&world.shell("web-ai ask --file notes/*.txt 'Read these' --vendor grok --json")),
        ["a.txt", "b.txt"]
    );
    world.shell("echo Read | web-ai ask --file notes/a.txt typo.pdf --json").says(2, "input.invalid", "typo.pdf");
    world.run(&["ask", "Read", "--file", "*.png"]).says(2, "input.invalid", "matches no file");
}
