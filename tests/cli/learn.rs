//! `learn` on the simulated sites. tests/outside has it on apps that other people wrote.

use crate::support::*;

pub const EXAMPLE: &str = "https://chat.example/";
/// Slow enough for the signs of writing to be seen coming and going.
const FRAME_MS: u64 = 400;

pub fn world_with(mut switches: Value) -> World {
    let world = World::new();
    switches["frameMs"] = FRAME_MS.into();
    world.site.set(switches);
    world
}

pub fn learn(world: &World, url: &str, more: &[&str]) -> Ran {
    world.run(&[&["learn", url, "--timeout", "150s"], more].concat())
}

/// Asserts a whole answer, and a follow-up in the same chat that types only what is new.
#[track_caller]
pub fn converse(world: &World, vendor: &str) -> Ran {
    let say = |prompt: String| {
        let ran = world.query(vendor, &prompt, &["--conversation", vendor]);
        let submitted = world.site.submissions().into_iter().filter(|submitted| submitted["prompt"] == prompt);
        let [submitted] = &submitted.collect::<Vec<_>>()[..] else { panic!("not submitted once: {ran:?}") };
        assert_eq!((&ran.ok()["answerText"], &ran["warnings"]), (&submitted["answer"], &json!([])), "{vendor}");
        (ran, submitted["url"].clone())
    };
    let ((_, first), (ran, second)) = (say(format!("Hello {vendor}")), say(format!("And again, {vendor}")));
    assert_eq!(first, second);
    ran
}

fn learn_each_vendor(switches: Value) {
    let world = world_with(switches);
    std::thread::scope(|scope| {
        for layout in ["shell", "gemini", "grok", "muse", "claude"].map(Layout::named) {
            let world = &world;
            scope.spawn(move || {
                let name = format!("new-{}", layout.vendor);
                let learned = learn(world, layout.home, &["--name", &name]);
                assert!(learned.ok()["verified"] == true && learned.list("sessions").len() <= 4, "{learned:?}");
                assert!(converse(world, &name)["conversationUrl"].is_string(), "{learned:?}");
            });
        }
    });
}

#[test]
fn each_vendor_is_learned_from_nothing() {
    learn_each_vendor(json!({}));
}

#[test]
fn each_vendor_is_learned_with_every_hook_renamed() {
    learn_each_vendor(json!({ "rename": ["all"], "language": "fr" }));
}

#[test]
fn a_page_with_the_traps_of_other_apps_is_learned() {
    let world = world_with(json!({
        "fragmentRoutes": true, "showsTitles": true, "trustedOnly": true, "codeEditor": true, "markdownPrompts": true,
        "thinking": "Let me think about that.", "answer": "Here:\n\n```python\nif a:\n    b = 2\n```\n\n- one\n- two\n\nDone.",
    }));
    let learned = learn(&world, EXAMPLE, &[]);
    assert_eq!(learned.ok()["vendor"], "chat-example");
    assert_eq!(world.read("home/vendors/chat-example.toml"), learned.text("profile").as_bytes());
    for id in learned.list("sessions") {
        assert_eq!(world.run(&["sessions", "show", id.as_str().unwrap()]).ok()["status"], "complete");
    }
    let last = converse(&world, "chat-example");
    assert!(last.text("conversationUrl").starts_with("https://chat.example/#/c/"), "{last:?}");
    world.chrome.close(&world.chrome.tab_at(&last["conversationUrl"]));
    let reopened = world.answered(&world.query("chat-example", "Still there?", &["--conversation", "chat-example"]));
    assert_eq!(reopened["prompt"], "Still there?");
}

#[test]
fn a_plain_editor_and_answers_without_letters_are_learned() {
    let world = world_with(json!({ "editor": "plain", "answer": "🌸 🌸 🌸\n\n42\n\n🌸 7" }));
    learn(&world, EXAMPLE, &[]).ok();
    let prompt = "def area(r):\n    return  3\n\nThat is it";
    assert_eq!(world.answered(&world.query("chat-example", prompt, &[]))["prompt"], prompt);
}

#[test]
fn a_chat_in_a_frame_is_learned() {
    let world = world_with(json!({ "noUrl": true }));
    let html = "<h1>Help desk</h1><iframe id=helper src=/ style='width:90vw;height:80vh'></iframe>";
    world.site.ask("pages", json!({ "https://chat.example/help": { "html": html } }));
    let learned = learn(&world, "https://chat.example/help", &[]);
    assert!(learned.ok().text("profile").contains("frame = "), "{learned:?}");
    converse(&world, "chat-example");
}

#[test]
fn a_site_that_shows_no_ending_is_refused_unless_quiet_is_accepted() {
    let world = world_with(json!({ "remove": ["stop", "finished"] }));
    let earlier = format!("format = 1\nhosts = ['chat.example']\nnew-chat = '{EXAMPLE}'\n# Mine.\n");
    world.write("home/vendors/chat-example.toml", &earlier);
    let refused = learn(&world, EXAMPLE, &[]);
    refused.says(1, "provider.feature-missing", "--accept-quiet");
    assert_eq!(refused["error"]["evidence"]["part"], "finished");
    assert_eq!(world.read("home/vendors/chat-example.toml"), earlier.as_bytes());

    assert!(learn(&world, EXAMPLE, &["--accept-quiet", "2s"]).ok().warns("profile-replaced"));
    assert_eq!(world.read("home/vendors/chat-example.toml.bak"), earlier.as_bytes());
    let ran = world.query("chat-example", "Hello", &[]);
    world.answered(&ran);
    assert!(ran.warns("completion-unproven"), "{ran:?}");
}

#[test]
fn nothing_is_sent_or_saved_on_a_dry_run_or_where_there_is_no_chat() {
    let world = world_with(json!({}));
    let dry = learn(&world, EXAMPLE, &["--dry-run"]);
    assert_eq!((&dry.ok()["verified"], &dry["sessions"]), (&json!(false), &json!([])));
    assert!(["composer = ", "send-button = "].iter().all(|key| dry.text("profile").contains(key)), "{dry:?}");

    let sign_in = "<h1>Sign in</h1><form><input type=email><input type=password><button>Sign in</button></form>";
    world.site.ask("pages", json!({ "https://chat.example/wall": { "html": sign_in } }));
    let walled = learn(&world, "https://chat.example/wall", &[]);
    walled.fails(1, "provider.interstitial");
    assert!(walled.text("next").starts_with("web-ai open --url https://chat.example/wall"), "{walled:?}");

    let dialog = "<div role=dialog aria-modal=true style='position:fixed;inset:0;background:white'>New terms <button onclick=parentNode.remove()>OK</button></div>";
    world.site.set(json!({ "extra": dialog }));
    learn(&world, EXAMPLE, &[]).says(1, "provider.composer-not-visible", "covered");
    assert!(world.site.submissions().is_empty() && !world.path("home/vendors").exists());
}

#[test]
fn a_page_that_takes_no_prompt_costs_two_tries_and_saves_nothing() {
    let world = world_with(json!({ "ignoreClick": true }));
    let ignored = learn(&world, EXAMPLE, &[]);
    ignored.says(1, "provider.feature-missing", "kept the prompt");
    assert_eq!(ignored["error"]["evidence"]["sessions"].as_array().unwrap().len(), 2);
    assert!(!world.path("home/vendors").exists());
    world.chrome.await_tabs(1);
}

#[test]
fn a_bad_address_or_name_is_refused_before_any_browser_is_needed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/vendors/chat-example.toml",
        "format = 1\nhosts = ['example.test']\nnew-chat = 'https://example.test/'",
    );
    for (arguments, words) in [
        (&["chat.example"][..], "https://"),
        (&["file:///etc/hosts"], "no web address"),
        (&["https://ada:secret@chat.example/"], "password"),
        (&["https://claude.ai/new"], "built in"),
        (&[EXAMPLE], "another site's"),
        (&[EXAMPLE, "--name", "../up"], "cannot be a vendor's name"),
        (&[EXAMPLE, "--accept-quiet", "10ms"], "1s or more"),
    ] {
        let ran = sandbox.run(&[&["learn"], arguments].concat());
        assert!(ran.exit == Some(2) && ran.stdout.contains(words) && !ran.stdout.contains("secret"), "{ran:?}");
    }
}
