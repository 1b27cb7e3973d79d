use crate::doctor::complete;
use crate::support::drift::{self, Subject, Tally};
use crate::support::*;

#[test]
fn renamed_features_are_found_again_and_removed_ones_are_not_invented() {
    let world = World::new();
    let (mut renamed, mut removed) = (Tally::default(), Tally::default());
    for subject in Subject::simulated() {
        drift::measure(&world, &subject, "translated", None, &mut renamed);
    }
    for skin in ["shell", "gemini"] {
        drift::measure(&world, &Subject::Simulated(Layout::named(skin), "draft"), "removed", None, &mut removed);
    }
    assert!(renamed.wrong == 0 && renamed.right >= 9 * renamed.abstained && renamed.right > 60, "{renamed:#?}");
    assert_eq!((removed.wrong, removed.abstained), (0, 12), "{removed:#?}");
}

#[test]
fn following_next_unattended_mends_a_redesign() {
    let world = World::new();
    for (vendor, rename) in [
        ("claude", json!(["composer"])),
        ("grok", json!(["send"])),
        ("gemini", json!(["user", "answer", "body"])),
        ("chatgpt", json!(["all"])),
        ("claude", json!(["all"])),
        ("muse", json!(["all"])),
    ] {
        world.write(&format!("home/vendors/{vendor}.toml"), "format = 1\n[settings]\nturn-wait = '2s'\n");
        world.site.set(json!({ "rename": rename, "language": "fr", "frameMs": 400 }));
        let prompt = format!("Hello after {rename}");
        let mut steps = vec![world.query(vendor, &prompt, &["--no-heal"])];
        assert_ne!(steps[0].exit, Some(0), "{rename}");
        while let Some(next) = steps.last().unwrap()["next"].as_str().filter(|next| next.starts_with("web-ai ")) {
            steps.push(world.shell(&format!("{next} --json")));
            assert!(steps.len() < 6, "{steps:#?}");
        }
        let is_answered = steps.last().unwrap()["answerText"].is_string();
        let ran = if is_answered { steps.pop().unwrap() } else { world.query(vendor, &prompt, &["--no-heal"]) };
        assert_eq!(ran.exit, Some(0), "{rename}: {steps:#?} {ran:?}");
        assert_eq!(world.answered(&ran)["prompt"], prompt);
        assert_eq!(world.site.submissions().iter().filter(|submitted| submitted["prompt"] == prompt && submitted["url"].as_str().unwrap().contains(vendor)).count(), 1);
    }
}

#[test]
fn nothing_is_written_or_clicked_without_apply() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({ "rename": ["all"], "keepsDrafts": true }), json!([]));
    let looked = world.run(&["repair", "--vendor", "grok"]);
    assert!(
        looked.ok().text("diff").contains("+composer = [")
            && looked.list("unseen").iter().any(|gap| gap["feature"] == "send-button"),
        "{looked:?}"
    );
    let exercised = world.run(&["repair", "--vendor", "grok", "--exercise"]);
    assert!(
        exercised.ok().list("proposals").iter().any(|proposal| proposal["feature"] == "send-button"),
        "{exercised:?}"
    );
    assert!(!world.path("home/vendors").exists() && world.site.submissions().is_empty());
    assert_eq!(world.chrome.in_front("[localStorage.draft, disturbances]"), json!(["", []]));

    world.show(Layout::named("grok"), json!({ "remove": ["picker"] }), json!([]));
    let hopeless = world.run(&["repair", "--vendor", "grok"]);
    assert_eq!(
        (hopeless.exit, &hopeless["proposals"], &hopeless["unresolved"][0]["feature"]),
        (Some(1), &json!([]), &json!("model-picker"))
    );
}

#[test]
fn parts_that_are_unseen_for_one_reason_share_a_line() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    let text = world.run_text(&["repair", "--vendor", "grok"]).stdout;
    let lines: Vec<&str> = text.lines().filter(|line| line.contains("no finished answer was recognised")).collect();
    assert!(matches!(lines[..], [line] if line.starts_with("Not seen: response-feed, user-turn, ")), "{text}");
}

#[test]
fn a_supplied_selector_is_verified_first() {
    let world = World::new();
    world.show(Layout::named("claude"), json!({ "rename": ["composer"] }), complete());
    for (set, words) in [
        ("composer=#none", "matches nothing"),
        ("composer=main", "no text editor"),
        ("send-button=button", "exactly one"),
        ("response-feed=main", "more than"),
    ] {
        world.run(&["repair", "--vendor", "claude", "--set", set, "--apply"]).says(2, "input.invalid", words);
    }
    let exercise = |set| world.run(&["repair", "--vendor", "claude", "--exercise", "--apply", "--set", set]);
    exercise("send-button=.typo").says(2, "input.invalid", "matches nothing");
    assert!(!world.path("home/vendors").exists() && world.site.submissions().is_empty());
    let late = exercise("copy-fallback=.typo");
    assert_eq!((late.exit, &late["unresolved"][0]["feature"]), (Some(1), &json!("copy-fallback")), "{late:?}");
    world.run(&["vendors", "reset", "claude"]).ok();
    let applied = world.run(&[
        "repair",
        "--vendor",
        "claude",
        "--set",
        r#"composer=[role="textbox"]:not([title='"'])"#,
        "--apply",
    ]);
    assert_eq!((&applied.ok()["applied"], &applied["doctor"]["state"]), (&json!(true), &json!("ok")));
    assert_eq!(world.doctor("claude").ok()["userProfile"], true);
}

#[test]
fn the_documented_profile_adds_a_vendor() {
    let world = World::new();
    let manual = std::fs::read_to_string(repository().join("docs/profiles.md")).unwrap();
    world.write("home/vendors/example.toml", manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    world.run(&["vendors", "check", "example"]).ok();
    world.answered(&world.query("example", "Hi", &[]));
    assert_eq!(world.doctor("example").ok().each("state"), "ok idle unsupported unsupported ok unsupported idle");
}

#[test]
fn an_edit_that_is_made_while_repair_runs_is_kept() {
    let world = World::new();
    world.site.set(json!({ "rename": ["all"], "hold": true, "frameMs": 400 }));
    let running = world.start(&["repair", "--vendor", "claude", "--exercise", "--apply"]);
    world.site.await_log("submissions", 1);
    let profile = || String::from_utf8(world.read("home/vendors/claude.toml")).unwrap();
    assert!(!world.path("home/vendors/claude.toml").exists(), "nothing is saved before it is proved");
    let edited = "# Mine.\nformat = 1\n\n[wording]\nerror = ['Kaputt']\n";
    world.write("home/vendors/claude.toml", edited);
    world.site.set(json!({ "rename": ["all"], "frameMs": 400 }));
    world.site.release();
    running.wait().ok();
    let saved = profile();
    assert!(edited.lines().all(|line| saved.contains(line)) && saved.contains("response-feed"), "{saved}");
}
