//! `learn` on pages that are built in ways which mislead it.

use crate::learn::{EXAMPLE, converse, learn, world_with};
use crate::support::*;

const NEW_CHAT: &str = "<button part='new-chat'>New chat</button>";

fn learned_with(switches: Value) -> (World, String) {
    let world = world_with(switches);
    let profile = learn(&world, EXAMPLE, &[]).ok().text("profile").to_owned();
    converse(&world, "chat-example");
    (world, profile)
}

#[test]
fn a_start_address_that_resumes_the_last_chat_is_left_by_its_button() {
    std::thread::scope(|scope| {
        for resumes in ["redirect", "late", "unseen"] {
            scope.spawn(move || {
                let (world, _) =
                    learned_with(json!({ "resumes": resumes, "newChat": NEW_CHAT, "noUrl": resumes == "unseen" }));
                assert_eq!(
                    world.answered(&world.query("chat-example", "Unrelated", &[]))["sharesContext"],
                    false,
                    "{resumes}"
                );
            });
        }
    });
}

#[test]
fn no_test_prompt_goes_into_a_chat_of_the_users() {
    let world = world_with(json!({ "resumes": "redirect", "newChat": NEW_CHAT }));
    let own = world.site.seed("chat.example", json!([{ "prompt": "Mine" }]));
    learn(&world, EXAMPLE, &[]).ok();
    assert!(world.site.submissions().iter().all(|submitted| submitted["url"] != own));
    assert!(converse(&world, "chat-example")["conversationUrl"].is_string());
}

#[test]
fn a_site_whose_chats_cannot_be_kept_apart_is_refused() {
    for (resumes, words) in [("redirect", "goes back to the last chat"), ("unseen", "still knew the last chat")] {
        let world = world_with(json!({ "resumes": resumes, "newChat": "" }));
        learn(&world, EXAMPLE, &[]).says(1, "provider.feature-missing", words);
        assert!(!world.path("home/vendors").exists());
    }
}

#[test]
fn a_feed_with_its_newest_turn_first_is_read_in_the_order_of_the_chat() {
    std::thread::scope(|scope| {
        for (order, place) in [("reversed", "before"), ("newest-first", "after")] {
            scope.spawn(move || {
                let (_, profile) = learned_with(json!({ "feedOrder": order }));
                assert!(profile.contains(&format!("answer = \"{place}\"")), "{profile}");
            });
        }
    });
}

#[test]
fn a_greeting_is_no_chat_and_a_state_is_no_name_for_answers() {
    let greeting = "<p>Welcome! I can <strong>write</strong> and explain.</p><p>What shall we do today?</p>";
    let switches = json!({ "greeting": greeting, "rename": ["all"], "layout": "classic" });
    learned_with(switches);
    let (_, profile) = learned_with(json!({ "layout": "gemini", "endedHook": "data-testid='assistant-reply-ok'" }));
    let answers = profile.lines().filter(|line| line.starts_with("response-feed") || line.starts_with("answer-body"));
    assert!(!answers.collect::<String>().contains("reply-ok"), "{profile}");
}

#[test]
fn a_long_splash_and_a_passing_text_box_are_waited_out() {
    std::thread::scope(|scope| {
        scope.spawn(|| learned_with(json!({ "loadAfter": 13_000, "splash": "<h1>Example</h1><p>Warming up</p><button>Help</button><progress></progress>", "noUrl": true })));
        scope.spawn(|| {
            let splash = "<form><textarea id=early placeholder=Message></textarea><button>Send</button></form>";
            learned_with(json!({ "loadAfter": 1500, "splash": splash }))
        });
    });
}

#[test]
fn unnamed_thinking_is_told_from_the_answer_by_its_witness() {
    learned_with(json!({ "rename": ["all"], "thinking": "The user wants a list, so I should think of one." }));
}

#[test]
fn files_and_models_work_on_a_learned_site() {
    let (world, _) = learned_with(json!({ "rename": ["all"] }));
    assert!(
        world
            .site
            .submissions()
            .iter()
            .all(|submitted| submitted["files"] == json!([]) && submitted["model"] == "Fast Plus")
    );
    world.write("notes.txt", "Some notes");
    let submitted =
        world.answered(&world.query("chat-example", "Read it", &["--file", "notes.txt", "--model", "Fast"]));
    assert_eq!((&submitted["model"], &submitted["files"][0]["text"]), (&json!("Fast"), &json!("Some notes")));
}
