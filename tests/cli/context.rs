//! `--context` sends no file that Git or the caller keeps out.

use crate::support::*;

/// Neither Git nor web-ai may see the settings of whoever runs the test.
const OWN_HOME: &str = "export HOME=$PWD XDG_CONFIG_HOME=$PWD/config GIT_CONFIG_NOSYSTEM=1";

fn included(ran: &Ran) -> Vec<&str> {
    let files = ran["context"]["included"].as_array().map_or(&[][..], Vec::as_slice);
    files.iter().map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn a_folder_gives_exactly_the_files_that_git_lists() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "*.rs\nbin\\\n");
    sandbox.write("config/git/ignore", "*.swp\n");
    let rules = "src/local.cfg\r\n/top.txt\r\nbin\\\r\n{{name}}/\r\n*.log\r\n!keep.log\r\nprivate/\r\nkey[[:digit:]]\r\na/**/z.txt\r\n";
    sandbox.write("repo/.gitignore", [b"\xef\xbb\xbf*.tmp\r\n# caf\xe9\r\n", rules.as_bytes()].concat());
    sandbox.write("repo/src/.gitignore", "/only-here\n!b.log\n");
    sandbox.write("repo/.ignore", "!*.log\nmain.rs\n");
    for name in "top.txt a.tmp a.log keep.log key1 keyx mine.txt {{name}}/x name/x bin/x private/x a/b/z.txt a/b/y.txt \
                 src/main.rs src/main.swp src/local.cfg src/top.txt src/only-here src/b.log src/deep/only-here src/deep/c.log"
        .split_whitespace()
    {
        sandbox.write(&format!("repo/{name}"), "text");
    }
    sandbox.shell(&format!("{OWN_HOME}; git init -q repo; echo mine.txt >> repo/.git/info/exclude")).ok();
    for name in ["nested/A.LOG", "nested/b.tmp", "nested/c.txt", "nested/d.txt"] {
        sandbox.write(name, "text");
    }
    sandbox.write("nested/.own", "*.log\nc.txt\n");
    let configure = "git init -q; git config core.excludesFile .own; git config core.ignoreCase true";
    let configured =
        sandbox.shell(&format!("{OWN_HOME}; cd nested; {configure}; web-ai render --json --prompt q --context ."));
    assert_eq!(included(&configured), [".own", "b.tmp", "d.txt"]);
    // The root's rules are left out of the comparison: they are not UTF-8, and so are not sent.
    for (folder, spec) in
        [(".", "."), (".", "./src/"), ("src", "."), ("src", "deep"), ("src/deep", "."), ("a", "b"), ("private", ".")]
    {
        let start = format!("{OWN_HOME}; cd repo/{folder}");
        let git = sandbox.shell(&format!(
            "{start}; git ls-files --cached --others --exclude-standard {spec} ':(top,exclude).gitignore'"
        ));
        let ours = sandbox.shell(&format!("{start}; web-ai render --json --prompt q --context {spec}"));
        assert_eq!(included(&ours), git.ok().stdout.lines().collect::<Vec<_>>(), "{folder} {spec}: {ours:?}");
    }
}

#[test]
fn an_exclusion_is_a_path_as_well_as_a_glob() {
    let sandbox = Sandbox::new();
    for name in ["app/[id]/p.tsx", "app/[id]/q.css", "app/i/p.tsx"] {
        sandbox.write(name, "text");
    }
    let absolute = format!("!{}", sandbox.path("app/[id]/p.tsx").display());
    for exclusion in ["!app/[id]/p.tsx", "!./app/i/../[id]/p.tsx", &absolute] {
        let ran = sandbox.run(&["render", "--prompt", "q", "--context", "app", "--context", exclusion]);
        assert_eq!(included(&ran), ["app/[id]/q.css", "app/i/p.tsx"], "{exclusion}");
    }
    let render =
        |specs: [&str; 2]| sandbox.run(&["render", "--prompt", "q", "--context", specs[0], "--context", specs[1]]);
    assert_eq!(included(&render(["app/[id]/*", "!app/[id]/*.tsx"])), ["app/[id]/q.css"]);
    render(["app", "!typo"]).says(2, "input.invalid", "!typo excludes nothing");
}

#[test]
fn gits_own_settings_hold_also_for_a_glob_that_the_shell_has_expanded() {
    let sandbox = Sandbox::new();
    for name in ["repo/a.txt", "repo/b.log", "repo/c.log", "repo/build/d.txt", "repo/:odd.txt"] {
        sandbox.write(name, "text");
    }
    sandbox.write("my rules", "*.log\nbuild/\n");
    sandbox.write("more", "[core]\n\texcludesFile = \"~/my rules\" # A comment.\n");
    sandbox.write(".gitconfig", "[include]\n\tpath = more\n");
    let render = |context: &str| {
        sandbox.shell(&format!(
            "{OWN_HOME}; cd repo; git init -q; git add -f c.log; web-ai render --json q --context {context}"
        ))
    };
    for context in [".", "*", "'**'"] {
        assert_eq!(included(&render(context)), [":odd.txt", "a.txt", "c.log"], "{context}");
    }
    assert_eq!(included(&render("b.log --context build")), ["b.log", "build/d.txt"]);
}
