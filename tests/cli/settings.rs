//! `config.toml` and templates.

use crate::support::*;

#[test]
fn a_flag_wins_over_a_variable_and_that_over_the_file() {
    let sandbox = Sandbox::new();
    let text = "# Mine\r\nvendor = 'Grok'\r\nbrowser = '~/work'\r\ntimeout = 90\r\nhealing = false\r\n[vendors.claude]\r\nmodel = 'Fast'\r\n";
    sandbox.write("home/config.toml", format!("\u{feff}{text}"));
    let shown = |before: &str, flags: &str| {
        let ran = sandbox.shell(&format!("unset WEB_AI_USER_DATA_DIR; {before} web-ai config show --json {flags}"));
        run::validate("config", &ran.ok().json);
        let line = |entry: &Value| format!("{} {} {}\n", entry["key"], entry["value"], entry["origin"]);
        ran.list("settings")
            .iter()
            .map(line)
            .collect::<String>()
            .replace(sandbox.path("").to_str().unwrap(), "")
            .replace('"', "")
    };
    assert_eq!(
        shown("", ""),
        "vendor grok home/config.toml:2\nbrowser user/work home/config.toml:3\ntimeout 1m 30s home/config.toml:4\n\
         healing false home/config.toml:5\nvendors.claude.model Fast home/config.toml:7\n"
    );
    let variables = "WEB_AI_VENDOR=muse WEB_AI_CDP=1";
    assert!(shown(variables, "").starts_with("vendor muse WEB_AI_VENDOR\nbrowser 127.0.0.1:1 WEB_AI_CDP\n"));
    let by_flags = "vendor claude --vendor\nbrowser 127.0.0.1:2 --cdp\ntimeout 3s --timeout\n";
    assert!(shown(variables, "--vendor claude --cdp 2 --timeout 3").starts_with(by_flags));

    // A file in the working folder is nobody's configuration.
    sandbox.write("config.toml", "vendor = 'gemini'");
    assert!(shown("", "").starts_with("vendor grok"));
}

#[test]
fn a_wrong_file_names_its_line_and_nothing_is_sent() {
    let sandbox = Sandbox::new();
    for (file, text, words) in [
        ("templates/t.toml", "\npromt = 'a'", "t.toml:2: unknown field `promt`"),
        ("templates/t.toml", "\n\nprompt = \"a", "t.toml:3: "),
        ("templates/t.toml", "prompt = 'a'\nvendor = 'grok,gork'", "t.toml:2: There is no vendor `gork`"),
        ("templates/t.toml", "prompt = '$a'\n[defaults]\nb = 'c'", "t.toml:3: `b` is no parameter"),
        ("templates/t.toml", "", "t.toml:1: the template is empty"),
        ("config.toml", "vendor =\u{a0}'grok'", "U+00A0"),
        ("config.toml", "vendor = “grok”", "has `“`"),
        ("config.toml", "\nvendr = 'grok'", "config.toml:2: unknown field `vendr`"),
        ("config.toml", "\n\nvendor = 'gork'", "config.toml:3: There is no vendor `gork`"),
        ("config.toml", "healing = true\n[vendors.gork]", "config.toml:2: There is no vendor `gork`"),
        ("config.toml", "[vendors.grok]\nmodel = ''", "config.toml:2: expected one line"),
        ("config.toml", "timeout = 'soon'", "config.toml:1: expected a duration"),
        ("config.toml", "browser = 'chrome-work'", "or the full path of a data folder"),
    ] {
        sandbox.write(&format!("home/{file}"), text);
        let ran = sandbox.run(&["ask", "Hi", "-t", "t"]);
        ran.says(2, "input.invalid", words);
        assert!(ran["error"]["sent"] == "no" && ran["error"]["evidence"]["line"].is_number(), "{ran:?}");
    }
}

#[test]
fn a_template_fills_in_flags_and_its_values_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("style.md", "one\ntwo\n");
    sandbox.write("home/templates/review.toml", "prompt = 'Review this.'\ncontext = 'style.md'");
    sandbox.write(
        "home/templates/Say.toml",
        "prompt = '''\nSay $input\nin $language, ${how}ly'''\n[defaults]\nhow = 'brief'",
    );
    sandbox.write("home/templates/curt.toml", "system = 'Be curt'");
    sandbox.write("home/templates/broken.toml", "prompt = 1");
    let typed = |script: &str| sandbox.shell(script).ok().stdout.clone();
    assert_eq!(
        typed("echo diff | web-ai render -t review --line-numbers"),
        "Review this.\n\nFile: (standard input)\n```\n1 | diff\n```\n\nFile: style.md\n```\n1 | one\n2 | two\n```"
    );
    assert!(typed("web-ai render -t review Briefly").starts_with("Review this.\n\nBriefly\n\nFile: style.md"));
    assert_eq!(
        typed("printf '$how $$' | web-ai render -t say -p 'language=$input=\"`x`'"),
        "Say $how $$\nin $input=\"`x`, briefly"
    );
    assert!(typed("web-ai render -t curt Hi").contains("instructions\nBe curt\n"));
    assert!(!typed("web-ai render -t curt Hi -s 'Be kind'").contains("curt"));

    sandbox.run(&["ask", "Hi", "-t", "say"]).says(2, "usage", "Say.toml:3: $language has no value; add -p language=");
    sandbox.run(&["ask", "Hi", "-t", "say", "-p", "lang=x"]).says(
        2,
        "usage",
        "no parameter `lang`; it has how, language",
    );
    sandbox.shell("true | web-ai ask -t say -p language=x --json").says(2, "usage", "has $input, and there is none");
    sandbox.run(&["ask", "Hi", "-t", "../templates/curt"]).says(2, "input.invalid", "choose broken, curt, review, say");
    let listed = sandbox.run(&["templates", "list"]);
    assert!(listed.ok().list("templates").len() == 3 && listed["warnings"].to_string().contains("broken.toml:1"));
    assert_eq!(sandbox.run(&["templates", "show", "say"])["parameters"], json!({ "how": "brief", "language": null }));
}

#[test]
fn a_new_chat_gets_the_usual_model_and_a_chat_keeps_its_own() {
    let world = World::new();
    world.write(
        "home/config.toml",
        "vendor = 'gemini'\nhealing = false\n[vendors.gemini]\nmodel = 'fast'\neffort = 'High'",
    );
    world.write("home/templates/old.toml", "vendor = 'gemini/Classic 3'");
    let chosen = |arguments: &[&str]| {
        let ran = world.run(&[&["ask", "Hi"], arguments].concat());
        let sent = world.answered(&ran);
        (sent["model"].as_str().unwrap().to_owned(), ran["effort"].clone())
    };
    assert_eq!(chosen(&[]), ("Fast".into(), json!("High")));
    assert_eq!(chosen(&["-t", "old"]), ("Classic 3".into(), Value::Null));
    assert_eq!(chosen(&["-t", "old", "-m", "Fast Plus"]).0, "Fast Plus");
    assert_eq!(world.run(&["ask", "-c", "More", "-t", "old"]).ok()["model"], Value::Null);

    let partly = world.run(&["ask", "Hi", "-m", "classic"]);
    partly.says(1, "provider.model-mismatch", "the one label that fits is `Classic 3`");
    world.site.set(json!({ "rename": ["all"] }));
    assert_eq!((world.run(&["ask", "Hi"]).exit, world.site.submissions().len()), (Some(1), 4));
}

#[test]
fn no_advice_is_the_command_that_failed_or_a_flag_that_it_lacks() {
    let sandbox = Sandbox::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let advice = |script: &str, words: &str| {
        let ran = sandbox.shell(&format!("unset WEB_AI_USER_DATA_DIR; {script} --json"));
        ran.says(3, "cdp.unreachable", words);
        assert!(ran["next"].is_null() && !ran.stdout.contains("web-ai open"), "{ran:?}");
    };
    advice(&format!("WEB_AI_CDP={port} web-ai open"), "unset WEB_AI_CDP");
    advice(&format!("WEB_AI_CDP={port} web-ai ask Hi"), "unset WEB_AI_CDP");
    advice(&format!("web-ai open --cdp {port}"), "leave --cdp out");
    sandbox.write("home/config.toml", format!("browser = {port}"));
    advice("web-ai doctor", "config.toml:1");

    sandbox.write("home/vendors/grok.toml", "format = 1\nnonsense = 1");
    assert!(!sandbox.run(&["vendors", "check", "grok"]).stdout.contains("vendors check"));
    assert_eq!(sandbox.run(&["doctor", "--vendor", "grok"])["next"], "web-ai vendors check grok");

    sandbox.write("a.py", "pass");
    let misplaced = sandbox.shell("echo notes | web-ai ask --context a.py 'Find the bug' --json");
    misplaced.says(2, "usage", "put it before --context: 'Find the bug' --context a.py");
}
