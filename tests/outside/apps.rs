//! Chat apps that other people wrote.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::app::App;
use crate::support::server::{Server, asking, extended, with};
use crate::support::*;

/// A black PNG of 200 by 100 pixels.
const PICTURE: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAMgAAABkAQAAAADr/UKmAAAAGUlEQVR42u3BgQAAAADDoPlTH+AKVQEAwBsKKAAB54Y7KQAAAABJRU5ErkJggg==";
const CODE: &str = "def area(r):\n    return 3 * r ** 2  # <b>not bold</b>\n";

/// Asserts that the command brought back the model's last answer, and gives that turn.
#[track_caller]
fn answered(app: &App, ran: &Ran) -> Value {
    let turn = app.turns().pop().unwrap();
    let mut expected = turn["answer"].as_str().unwrap().to_owned();
    // NiceGUI has no witness but its drawing, which has lost the code's language and the table's spacing.
    if app.name == "nicegui" {
        let table = ["| --- | --- |\n| Nile | 6650 |", "| ----- | ------ |\n| Nile  | 6650   |"];
        expected = expected.replace("```python", "```").replace(table[0], table[1]);
    }
    assert_eq!((ran.ok().text("answerText"), &ran["warnings"]), (expected.as_str(), &json!([])));
    turn
}

/// From nothing but an address to a whole answer, a follow-up in the same chat, and a file as context.
fn learn_and_use(name: &str) -> (World, App) {
    let (world, app) = (World::new(), App::start(name));
    let learned = world.run(&["learn", &app.url, "--name", "app", "--timeout", "120s"]);
    assert_eq!((&learned.ok()["verified"], &learned["warnings"]), (&json!(true), &json!([])));
    println!("{}", learned.text("profile"));
    let test_turns = app.turns().len();
    assert!(test_turns <= learned.list("sessions").len() && learned.list("sessions").len() <= 5, "{learned:?}");
    world.chrome.await_tabs(1);

    let say = |prompt, more: &[&str]| {
        answered(&app, &world.query("app", prompt, &[&["--conversation", "rivers"], more].concat()))
    };
    let first = say("Name a river", &[]);
    assert_eq!((&first["prompt"], &first["earlierPrompts"]), (&json!("Name a river"), &json!(0)));
    let second = say("And another?", &[]);
    assert_eq!((&second["prompt"], &second["earlierPrompts"]), (&json!("And another?"), &json!(1)));

    let report = world.doctor("app");
    assert_eq!((&report.ok()["state"], &report["phase"]), (&json!("ok"), &json!("complete")), "{report:?}");

    world.write("area.py", CODE);
    let third = say("Review this", &["--context", "area.py"]);
    let prompt = third["prompt"].as_str().unwrap();
    let has_code = prompt.contains(CODE) || prompt.contains(json!(CODE).to_string().trim_matches('"'));
    assert!(has_code && prompt.contains("Review this") && third["earlierPrompts"] == 2, "{third}");
    assert_eq!(app.turns().len(), test_turns + 3);

    // Panel takes the tags out of what it copies.
    if !["panel", "nicegui"].contains(&name) {
        assert_eq!(say("Go [hard 0]", &[])["answer"], hard_answers()[0]);
    }
    (world, app)
}

/// Asserts that half an answer is a failure. `words` are what the app itself says of it.
fn dies_half_way(world: &World, words: &str) {
    let ran = world.query("app", "Go on [fault dies]", &[]);
    let evidence = &ran.fails(1, "provider.turn-failed")["evidence"];
    assert!(evidence["reason"] == "notice-at-end" && ran.text("partialText").contains("Amazon"), "{ran:?}");
    assert!(evidence["siteText"].as_str().unwrap_or_default().contains(words), "{ran:?}");
}

fn answers_with_an_image_and_files(world: &World, app: &App) {
    let files = [
        ("chart.png", BASE64_STANDARD.decode(PICTURE).unwrap()),
        ("data.csv", "a,b\n1,2\n".into()),
        ("big.bin", (0..=255).cycle().take(3 << 20).collect()),
    ];
    files.iter().for_each(|(name, content)| app.folder.write(name, content));
    let ran = world.query("app", "Attach chart.png data.csv big.bin", &[]);
    assert!(crate::files::saved(&ran) == files.map(|(name, content)| (name.to_owned(), content)), "{ran:?}");
    assert!(ran.text("answerText").contains("That is all of reply") && ran.list("warnings").is_empty(), "{ran:?}");
}

#[test]
fn gradio_keeps_a_chat_in_its_tab_and_starts_afresh_without_it() {
    let (world, app) = learn_and_use("gradio");
    world.chrome.close(&world.chrome.tab_at(&json!(app.url)));
    let afresh = world.query("app", "One more", &["--conversation", "rivers"]);
    let turn = app.turns().pop().unwrap();
    assert!(afresh.ok().warns("replayed") && turn["earlierPrompts"] == 0, "{afresh:?}");
    assert!(["And another?", "One more"].iter().all(|text| turn["prompt"].as_str().unwrap().contains(text)), "{turn}");
    answers_with_an_image_and_files(&world, &app);
    dies_half_way(&world, "Error");
}

#[test]
fn chainlit_takes_a_file_and_answers_with_an_image_and_files() {
    let (world, app) = learn_and_use("chainlit");
    let sent = app.turns().len();
    assert_eq!(world.doctor("app").feature("upload")["state"], "ok");
    answered(&app, &world.query("app", "Read it", &["--file", "area.py"]));
    assert_eq!(app.turns().len(), sent + 1);
    answers_with_an_image_and_files(&world, &app);
    dies_half_way(&world, "");
}

#[test]
fn streamlit_ends_by_a_state_of_the_whole_page_and_answers_through_serve() {
    let (world, app) = learn_and_use("streamlit");
    let server = Server::start(&world, &[]);
    assert!(server.get("/v1/models").body.contains("app-web/auto"));
    let mut request = with(&asking("Name a lake"), json!({ "model": "app-web/auto" }));
    for (earlier_prompts, prompt) in ["Name a lake", "And another?"].into_iter().enumerate() {
        let (response, turn) = (server.chat(&request), app.turns().pop().unwrap());
        assert_eq!(
            (&response.message()["content"], &turn["prompt"], &turn["earlierPrompts"]),
            (&turn["answer"], &json!(prompt), &json!(earlier_prompts))
        );
        request = extended(&request, json!([response.message(), { "role": "user", "content": "And another?" }]));
    }
    dies_half_way(&world, "upstream went away");
}

#[test]
fn shiny_takes_a_prompt_of_several_lines() {
    let (world, app) = learn_and_use("shiny");
    assert_eq!(answered(&app, &world.query("app", "One\nTwo\n\nThree", &[]))["prompt"], "One\nTwo\n\nThree");
    dies_half_way(&world, "upstream went away");
}

#[test]
fn panel_is_read_through_shadow_roots() {
    let (world, _app) = learn_and_use("panel");
    dies_half_way(&world, "Exception");
}

#[test]
fn nicegui_needs_no_network_and_refuses_a_prompt_of_several_lines() {
    let (world, app) = learn_and_use("nicegui");
    let tab = world.chrome.tab_at(&json!(app.url));
    let offline = json!({ "offline": true, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
    world.chrome.fire(&tab, "Network.overrideNetworkState", offline);
    world.chrome.until(&tab, "!navigator.onLine");
    answered(&app, &world.query("app", "Offline?", &["--conversation", "rivers"]));
    let sent = app.turns().len();
    let refused = world.query("app", "One\nTwo", &[]);
    assert!(refused.exit == Some(2) && refused.stdout.contains("one line"), "{refused:?}");
    assert_eq!(app.turns().len(), sent);
}

#[test]
fn repair_completes_a_profile_that_only_says_where_the_app_is() {
    let (world, app) = (World::new(), App::start("gradio"));
    let host = app.url.trim_start_matches("http://").trim_end_matches('/');
    world.write("home/vendors/app.toml", format!("format = 1\nhosts = ['{host}']\nnew-chat = '{}'\n", app.url));
    world.run(&["open", "--url", &app.url]).ok();
    world.chrome.until(&world.chrome.tab_at(&json!(app.url)), "document.querySelector('textarea')");
    assert_eq!(world.doctor("app")["state"], "fail");
    let repaired = world.run(&["repair", "--vendor", "app", "--exercise", "--apply", "--timeout", "120s"]);
    assert_eq!(repaired.ok()["doctor"]["state"], "ok", "{repaired:?}");
    answered(&app, &world.query("app", "Name a river", &[]));
}
