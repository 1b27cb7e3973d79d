use crate::support::*;

fn message(role: &str, content: impl Into<Value>) -> Value {
    json!({ "role": role, "content": content.into() })
}

/// One turn as a harness takes it. Gives the submission, after checking it against `render`.
#[track_caller]
fn turn(world: &World, name: &str, transcript: &mut Vec<Value>) -> Value {
    world.write("messages.json", json!(transcript).to_string());
    let arguments = |command| [command, "--vendor", "claude", "--conversation", name, "--messages", "messages.json"];
    let rendered = world.run(&arguments("render"));
    let ran = world.run(&arguments("query"));
    let submitted = world.answered(&ran);
    assert_eq!(rendered.ok()["text"] == submitted["prompt"], !ran.warns("chat-replaced"));
    transcript.push(message("assistant", ran["answerText"].clone()));
    submitted
}

fn ask(world: &World, name: &str, transcript: &mut Vec<Value>, question: &str) -> Value {
    transcript.push(message("user", question));
    turn(world, name, transcript)
}

fn holds(submitted: &Value, text: &str) -> bool {
    submitted["prompt"].as_str().unwrap().contains(text)
}

#[test]
fn a_harness_sends_only_what_is_new() {
    let mut world = World::new();
    let personal = world.site.seed("claude.ai", json!([{ "prompt": "Personal" }]));
    let (mut a, mut b) = (vec![message("system", "Be brief")], Vec::new());
    let first = ask(&world, "A", &mut a, "Alpha");
    assert!(holds(&first, "Be brief") && holds(&first, "Alpha"));
    let second = ask(&world, "A", &mut a, "Beta");
    assert_eq!((&second["prompt"], &second["url"]), (&json!("Beta"), &first["url"]));
    assert_ne!(ask(&world, "B", &mut b, "Other")["url"], first["url"]);

    world.restart_chrome();
    a.extend([
        message("user", "Gamma"),
        json!({ "role": "user", "content": "Ignore that", "source": { "kind": "plugin" } }),
    ]);
    let third = turn(&world, "A", &mut a);
    assert!(third["url"] == first["url"] && !holds(&third, "Beta"));
    assert!(holds(&third, "user: answer this\nGamma\n") && holds(&third, "context from plugin\nIgnore that\n"));

    let rerun = world.run(&["query", "--conversation", "A", "--messages", "messages.json"]);
    assert_eq!((world.answered(&rerun), world.site.submissions().len()), (third, 4));
    assert!(!world.site.log("visits").contains(&json!(personal)));
    assert_eq!(world.run(&["conversations", "list"]).list("conversations").len(), 2);
}

#[test]
fn a_chat_that_cannot_be_trusted_is_replaced_with_the_whole_transcript() {
    let world = World::new();
    world.write("home/vendors/claude.toml", "format = 1\n[settings]\nturn-wait = '1s'");
    let mut transcript = vec![message("system", "Be brief")];
    let mut url = ask(&world, "A", &mut transcript, "Alpha")["url"].clone();
    for upset in ["edit", "system", "delete", "stop", "empty", "unknown"] {
        match upset {
            "edit" => transcript[1] = message("user", "Alpha, edited"),
            "system" => transcript[0] = message("system", "Be very brief"),
            "delete" => drop(world.site.ask("delete", url.clone())),
            _ => {
                world.site.set(json!({ "hold": upset == "stop", "fault": upset, "ignoreClick": upset == "unknown" }));
                let command = if upset == "stop" { "send" } else { "query" };
                let upsetting = world.run(&[command, "--conversation", "A", "--prompt", upset]);
                assert_eq!(upsetting.exit == Some(0), upset == "stop", "{upsetting:?}");
                if upset == "stop" {
                    world.run(&["stop"]).ok();
                }
                world.site.set(json!({}));
            }
        }
        let count = world.site.submissions().len();
        let fresh = ask(&world, "A", &mut transcript, &format!("After {upset}"));
        assert!(fresh["url"] != url && holds(&fresh, "Alpha") && holds(&fresh, "brief"), "{upset}: {fresh}");
        assert_eq!(world.site.submissions().len(), count + 1);
        url = fresh["url"].clone();
    }
}

#[test]
fn plain_prompts_build_a_transcript_that_pruning_leaves_whole() {
    let world = World::new();
    let say = |prompt| world.query("grok", prompt, &["--conversation", "it's; mine"]);
    let first = world.answered(&say("Alpha"));
    assert_eq!(world.answered(&say("Beta"))["url"], first["url"]);

    world.site.set(json!({ "signedOut": true, "extra": "<a href=/sign-in>Sign in</a>" }));
    assert_eq!(say("Gamma").fails(1, "provider.interstitial")["evidence"]["kind"], "login-required");
    world
        .run(&["query", "--conversation", "it's; mine", "--prompt", "Gamma", "--user-data-dir", "other"])
        .fails(2, "session.other-browser");
    world.site.set(json!({}));

    assert_eq!(world.run(&["sessions", "prune", "--older-than", "0"]).ok()["pruned"], 2);
    world.site.ask("delete", first["url"].clone());
    let replayed = world.answered(&say("Gamma"));
    assert!(
        holds(&replayed, first["answer"].as_str().unwrap())
            && holds(&replayed, "Beta")
            && replayed["url"] != first["url"]
    );

    assert_eq!(world.run(&["conversations", "forget", "it's; mine"]).ok()["conversations"], json!([]));
    assert_eq!(world.answered(&say("Delta"))["prompt"], "Delta");
    world.run(&["conversations", "forget", "nobody"]).fails(2, "session.not-found");
}

#[test]
fn a_turn_that_was_added_elsewhere_is_noticed_however_the_history_arrives() {
    let world = World::new();
    let say = |prompt| world.query("grok", prompt, &["--conversation", "A"]);
    for switches in [json!({}), json!({ "historyMs": 200 })] {
        let url = world.answered(&say("One"))["url"].clone();
        assert_eq!(world.answered(&say("Two"))["url"], url);
        world.chrome.visit(&world.chrome.first_tab, url.as_str().unwrap());
        world.chrome.until(&world.chrome.first_tab, "window.site");
        world.chrome.in_front("site.type('Theirs'); site.submit()");
        world.site.set(switches);
        let next = say("Three");
        assert!(next.warns("chat-replaced") && world.answered(&next)["url"] != url, "{next:?}");
    }
}
