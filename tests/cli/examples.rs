//! Runs the manual's examples, so that stale output fails. `WEB_AI_UPDATE_DOCS=1` writes the present output in.
//!
//! Each `console` block of a page is run in order. A comment on the line before a block can prepare for it:
//! `<!-- sites: JSON -->` sets the sites' switches, `<!-- file: PATH -->` saves the block, and `<!-- not run: WHY -->`.

use std::sync::LazyLock;

use regex::Regex;

use crate::manual::document;
use crate::support::server::with;
use crate::support::*;

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^(?:<!-- ([a-z ]+): ([^\n]*) -->\n)?```(\w+)\n(.*?)^```\n").unwrap());

const REPLIES: [(&str, &str); 9] = [
    ("Who is named", "```json\n{\"people\": [\"Ada Lovelace\"]}\n```"),
    ("ISO week", "Sure! Here it is:\n\n```python\ndef monday(week):\n    return date.fromisoformat(week + '-1')\n```"),
    ("Review", "`rivers[2]` is out of bounds."),
    ("Find the bug", "`rivers[2]` is out of bounds."),
    ("migration", "Only if the column is nullable."),
    ("a third day", "Day 3: Melk to Vienna."),
    ("Danube", "Day 1: Passau to Linz. Day 2: Linz to Melk."),
    ("longest", "The Nile, at about 6,650 km."),
    ("rivers", "The Nile, the Amazon and the Danube."),
];

fn pages() -> Vec<String> {
    let names = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = names.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    docs.chain(["README.md", "CHANGELOG.md", "skills/web-ai/SKILL.md"].map(String::from)).collect()
}

/// Without what differs from run to run: ids, chats' addresses, times, and the widths of columns.
fn lasting(text: &str) -> String {
    static PASSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b0[0-9A-Z]{9,25}\b|[0-9a-f]{8}(…|-[0-9a-f-]{27})|\d{4}-\d\d-\d\d[T ][\d:.]+Z| +").unwrap()
    });
    PASSING.replace_all(text, " ").into_owned()
}

fn output_of(world: &World, command: &str) -> String {
    let output = world.shell(&format!("export CLAUDE_CONFIG_DIR=; exec 2>&1; {command}")).stdout;
    let places = [("home", "~/.local/share/web-ai"), ("browser", "~/.config/chromium"), ("user", "~")];
    places.iter().fold(output, |text, (name, usual)| text.replace(world.path(name).to_str().unwrap(), usual))
}

fn run_examples(page: &str) {
    let (world, usual) = (World::new(), json!({ "replies": REPLIES }));
    world.write(
        "src/main.rs",
        "fn main() {\n    let rivers = [\"Nile\", \"Amazon\"];\n    println!(\"{}\", rivers[2]);\n}\n",
    );
    world.write("src/.env", "A=1");
    world.write("notes.md", "Ada Lovelace wrote the first program.");
    world.write("people.json", r#"{"type":"object","required":["people"]}"#);
    world.shell("git init -q; git add -N src/main.rs").ok();
    let show = |switches: Value| {
        world.site.set(with(&usual, switches));
        world.chrome.visit(&world.chrome.first_tab, Layout::named("grok").home);
        world.chrome.until(&world.chrome.first_tab, "window.site");
    };
    show(json!({}));
    let text = document(page);
    let current = BLOCK.replace_all(&text, |block: &regex::Captures| {
        let (kind, value) = (block.get(1).map(|kind| kind.as_str()), block.get(2).map_or("", |value| value.as_str()));
        match kind {
            Some("sites") => show(serde_json::from_str(value).unwrap()),
            Some("file") => world.write(&format!("home/{value}"), &block[4]),
            _ => {}
        }
        if &block[3] != "console" || kind == Some("not run") {
            return block[0].to_owned();
        }
        let run = |example: &str| {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let output = output_of(&world, command);
            let is_same = lasting(output.trim_end()) == lasting(shown.trim_end());
            format!("$ {}\n", format!("{command}\n{}", if is_same { shown } else { &output }).trim_end())
        };
        let examples: String = format!("\n{}", &block[4]).split("\n$ ").skip(1).map(run).collect();
        block[0].replacen(&block[4], &examples, 1)
    });
    assert_current(page, &current);
}

#[test]
fn the_readme_shows_what_the_commands_print() {
    run_examples("README.md");
}

#[test]
fn so_does_every_page_of_the_manual() {
    let has_examples = |page: &String| BLOCK.captures_iter(&document(page)).any(|block| &block[3] == "console");
    pages()
        .into_iter()
        .filter(|page| page.starts_with("docs/"))
        .filter(has_examples)
        .for_each(|page| run_examples(&page));
}

#[test]
fn the_skills_commands_work() {
    let (world, skill) = (World::new(), document("skills/web-ai/SKILL.md"));
    world.write("src/main.rs", "fn main() {}");
    let commands: Vec<&str> = skill.lines().map(str::trim).filter(|line| line.starts_with("web-ai ")).collect();
    assert!(commands.len() >= 6);
    for command in commands {
        world.shell(&format!("SESSION_ID=last; {command}")).ok();
    }
}

#[test]
fn the_demo_asks_diagnoses_and_heals() {
    let mut demo = Sandbox::new().prepare(std::process::Command::new(repository().join("scripts/demo")));
    demo.current_dir(repository()).env("WEB_AI_BINARY", run::binary());
    let ran = Running::start(demo).wait();
    let mut rest = ran.ok().stdout.as_str();
    for words in ["the Danube.", "OK  grok", "was not found", "FAIL  grok", "this turn mended", "6,650 km"] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no `{words}` in {ran:?}")).1;
    }
}

#[test]
fn every_command_that_the_manual_names_has_its_flags_and_every_link_its_target() {
    let (sandbox, mut commands) = (Sandbox::new(), std::collections::BTreeSet::new());
    let command = Regex::new(r"(?m)(?:^ *|`|\| |\$ |\$\()web-ai ([a-z][^`|>#)\n]*)").unwrap();
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    for page in pages().iter().filter(|page| !page.ends_with("commands.md")) {
        let text = document(page);
        commands.extend(command.captures_iter(&text).map(|found| found[1].trim().to_owned()));
        for found in link.captures_iter(&text) {
            let here = repository().join(page);
            let target = if found[1].is_empty() { here } else { here.with_file_name(&found[1]) };
            assert!(target.exists(), "{page}: {}", &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let anchor_of = |line: &str| {
                line.replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "")
                    .trim()
                    .replace(' ', "-")
                    .to_lowercase()
            };
            let headings = std::fs::read_to_string(target).unwrap();
            assert!(
                headings.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str()),
                "{page}: {}",
                &found[0]
            );
        }
    }
    // The parser finds an unknown flag before it comes to the last one.
    let is_command = |line: &&String| line.contains(" -");
    assert!(commands.iter().filter(is_command).count() > 40);
    for line in commands.iter().filter(is_command) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("{line}"));
        let ran = sandbox.run_text(&words.iter().map(String::as_str).chain(["--help"]).collect::<Vec<_>>());
        assert_eq!(ran.exit, Some(0), "{line}: {ran:?}");
    }
}
