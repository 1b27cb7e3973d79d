//! Keys and credentials files stay on this machine unless the caller says otherwise.

use crate::support::*;

/// The samples are put together here, so that this file is not itself taken for a secret.
const VALUE: &str = "Zx81Kq0PmN4vT7bYc2LwR9dHs5Ue3JgA6fXo";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p/notes.txt", format!("Deploy with:\n\n-----BEGIN RSA {} KEY-----\n{VALUE}{VALUE}\n", "PRIVATE"));
    sandbox.write("p/main.py", format!("import os\nTOKEN = 'ghp_{VALUE}'\n"));
    sandbox.write("p/.kube/config", format!("token: {VALUE}"));
    sandbox.write("p/.env", format!("PASSWORD={VALUE}"));
    sandbox.write("p/.env.example", "PASSWORD=");
    sandbox.write("p/profile/Local State", "{}");
    sandbox.write("p/profile/Default/Preferences", VALUE);
    sandbox
}

#[test]
fn a_folder_or_a_glob_skips_and_names_them() {
    let sandbox = project();
    for context in [".", "'**'", "* .env* .kube"] {
        let ran = sandbox.shell(&format!("cd p; web-ai render --json --prompt q --context {context}"));
        let skipped =
            ran.ok()["context"]["skipped"].as_array().unwrap().iter().filter(|file| file["reason"] == "secret");
        let skipped: Vec<&Value> = skipped.map(|file| &file["path"]).collect();
        assert_eq!(skipped[..4], [".env", ".kube/config", "main.py", "notes.txt"], "{context}");
        assert!(skipped[4].as_str().unwrap().starts_with("profile"), "{context}");
        assert!(!ran.stdout.contains(VALUE) && ran.text("text").contains(".env.example"));
    }
    assert!(sandbox.run(&["render", "q", "--context", "p", "--allow-secrets"]).text("text").contains("ghp_"));
}

#[test]
fn one_that_is_named_or_piped_is_refused_with_its_place() {
    let sandbox = project();
    sandbox.write("chat.json", json!([{ "role": "user", "content": format!("ghp_{VALUE}") }]).to_string());
    for (line, place) in [
        ("web-ai render --json q --context p/main.py", "p/main.py holds an API key at line 2"),
        ("web-ai render --json q --context p/.env", "p/.env holds credentials"),
        ("web-ai render --json q --file p/notes.txt", "p/notes.txt holds a private key at line 3"),
        ("web-ai render --json --prompt-file p/.env", "holds credentials"),
        ("web-ai render --json --messages chat.json", "Message 1 of the transcript holds an API key"),
        ("web-ai render --json < p/main.py", "The prompt holds an API key at line 2"),
        ("(git diff --no-index /dev/null p/.env || true) | web-ai render --json q", "the diff of a secret file"),
    ] {
        let ran = sandbox.shell(line);
        ran.says(2, "input.invalid", place);
        assert!(!ran.stdout.contains(VALUE));
        sandbox.shell(&format!("{line} --allow-secrets")).ok();
    }
}

#[test]
fn a_label_does_not_say_where_a_file_is() {
    let sandbox = Sandbox::new();
    for name in ["alice/one.txt", "alice/src/deep/two.txt", "work/.keep"] {
        sandbox.write(name, "text");
    }
    let ran = sandbox.shell("cd work; web-ai render --json q --context $OLDPWD/alice/one.txt --context ../alice/src");
    let labels: Vec<&str> = ran.ok().text("text").lines().filter_map(|line| line.strip_prefix("File: ")).collect();
    assert_eq!(labels, ["src/deep/two.txt", "one.txt"]);
}

#[test]
fn mcp_reads_neither_the_home_folder_nor_any_browsers_data() {
    let sandbox = project();
    sandbox.write("plain.txt", "text");
    let refusal = |home: &str, file: &str| {
        let mut command = sandbox.command(&["mcp"]);
        command.env("HOME", sandbox.path(home));
        let reply = crate::limits::call_through(
            command,
            &json!({ "name": "ask", "arguments": { "prompt": "q", "files": [file] } }).to_string(),
        );
        reply["result"]["structuredContent"]["error"]["message"].as_str().unwrap().to_owned()
    };
    assert!(refusal("", "plain.txt").contains("is outside") && refusal("p", "plain.txt").contains("is outside"));
    assert!(refusal("nowhere", "p/profile/Default/Preferences").contains("a browser's own data"));
}
