//! The manual and the skill say what the binary does.

use crate::support::*;

pub fn document(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn help_pages(sandbox: &Sandbox, command: &[&str], pages: &mut String) {
    let help = sandbox.run_text(&[command, &["--help"]].concat()).ok().stdout.clone();
    assert!(help.contains("Examples:\n"), "{command:?}");
    let is_shared = |section: &&str| !command.is_empty() && section.starts_with("Options of every command");
    let own = help.trim_end().split("\n\n").filter(|section| !is_shared(section)).collect::<Vec<_>>().join("\n\n");
    *pages += &format!("\n## {}\n\n```text\n{own}\n```\n", [&["web-ai"], command].concat().join(" "));
    let listed = help.split("Commands:\n").nth(1).unwrap_or_default().lines().take_while(|line| !line.is_empty());
    for name in listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
    {
        help_pages(sandbox, &[command, &[name]].concat(), pages);
    }
}

#[test]
fn the_generated_reference_and_schemas_are_current() {
    let sandbox = Sandbox::new();
    let mut pages = "# Commands\n\nGenerated from `--help`.\n".to_owned();
    help_pages(&sandbox, &[], &mut pages);
    assert_current("docs/commands.md", &pages);
    for name in
        "doctor reports status connect disconnect open quit session results sessions prune conversations chat render models learn serve repair vendors config templates template text error"
            .split(' ')
    {
        assert_current(&format!("docs/schemas/{name}.json"), &sandbox.run_text(&["schema", name]).ok().stdout);
    }
}

/// A row for each field or variant of a type, from its comment.
fn key_table(file: &str, declaration: &str) -> String {
    let (source, inner_capital) = (document(file), regex::Regex::new(r"\B[A-Z]").unwrap());
    let body = source.split_once(declaration).unwrap().1.split_once("\n}").unwrap().0;
    let (mut table, mut comment, mut renamed) = ("| Key | Meaning |\n|---|---|\n".to_owned(), Vec::new(), None);
    for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line.starts_with("//") {
            comment.push(line.trim_start_matches(['/', ' ']));
        } else if line.starts_with('#') {
            renamed = line.split_once("rename = ").and_then(|(_, rest)| rest.split('"').nth(1));
        } else {
            let name = line.trim_start_matches("pub ").split([':', ',']).next().unwrap();
            let key = inner_capital.replace_all(name, "-$0").replace('_', "-").to_lowercase();
            assert!(!comment.is_empty(), "{name} has no comment");
            table +=
                &format!("| `{}` | {} |\n", renamed.take().unwrap_or(&key), std::mem::take(&mut comment).join(" "));
        }
    }
    table
}

#[test]
fn the_generated_keys_of_profiles_are_current() {
    let mut page =
        "# Profile keys\n\nGenerated from the source. [Profiles](profiles.md) explains the file.\n".to_owned();
    for (heading, file, declaration) in [
        ("Top level", "src/profile/format.rs", "struct ProfileFile {"),
        ("Parts", "src/base/part.rs", "enum Part {"),
        ("Settings", "src/profile/format.rs", "struct Settings {"),
        ("Routes", "src/profile/format.rs", "struct Routes {"),
        ("Wording", "src/profile/format.rs", "enum Wording {"),
        ("Stream", "src/profile/format.rs", "struct StreamRule {"),
    ] {
        page += &format!("\n## {heading}\n\n{}", key_table(file, declaration));
    }
    assert_current("docs/profile-keys.md", &page);
}

#[test]
fn the_skill_and_completions_install() {
    let sandbox = Sandbox::new();
    sandbox.run(&["skill", "--install", "skills"]).ok();
    assert_eq!(sandbox.read("skills/web-ai/SKILL.md"), sandbox.run_text(&["skill"]).stdout.as_bytes());
    let complete = "source <(web-ai completions bash); COMP_WORDS=(web-ai query --vendor g); COMP_CWORD=3
                    _web__ai web-ai g --vendor; echo ${COMPREPLY[@]}";
    assert_eq!(sandbox.shell(complete).ok().stdout, "gemini grok\n");
    sandbox.run(&["man", "pages"]).ok();
    assert!(String::from_utf8(sandbox.read("pages/web-ai-query.1")).unwrap().contains(r"\-\-prompt"));
}

#[test]
fn the_skill_goes_to_the_agents_that_are_installed() {
    for (present, written) in [(".", ".agents .claude"), (".claude", ".claude"), (".codex", ".agents")] {
        let install = format!(
            "mkdir -p {present}; HOME=$PWD CLAUDE_CONFIG_DIR= web-ai skill --install >&2
             echo $(ls -d .[ac]*/skills/web-ai/SKILL.md | cut -d/ -f1)"
        );
        assert_eq!(Sandbox::new().shell(&install).ok().stdout.trim(), written);
    }
    Sandbox::new().shell("HOME=$PWD web-ai skill --install '~/a b'; test -f 'a b/web-ai/SKILL.md'").ok();
}

#[test]
fn the_text_report_puts_the_worst_first() {
    let sandbox = Sandbox::new();
    sandbox.write("page.html", document("fixtures/pages/grok.html").replace("model-select-trigger", "mode-chooser"));
    insta::assert_snapshot!(sandbox.run_text(&["doctor", "--html", "page.html"]).stdout);
}
