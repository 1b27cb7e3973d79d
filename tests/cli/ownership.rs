//! Whose turn, notice, draft or tab is it? Each test sets up one that is easily taken for web-ai's own.

use crate::support::*;

const LIMIT_NOTICE: &str = "<div data-testid=usage-limit-notice>Limit</div>";

#[test]
fn an_old_turns_notice_is_no_refusal_of_a_prompt_that_is_taken_slowly() {
    let world = World::new();
    let refused = json!({ "prompt": "Old", "fault": "refused", "notice": LIMIT_NOTICE });
    world.site.set(json!({ "acceptAfter": 2500 }));
    for turns in [json!([refused]), json!([refused, { "prompt": "Later" }])] {
        world.answered(&world.query("grok", "New", &["--url", &world.site.seed("grok.com", turns)]));
    }
}

#[test]
fn a_passing_notice_outside_the_turn_does_not_end_the_session() {
    let world = World::new();
    world.site.set(json!({ "fault": "silent-start" }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    let toast = "<div id=toast role=alert>Claude’s response was interrupted</div>";
    world.chrome.eval(&tab, &format!("document.body.insertAdjacentHTML('beforeend', {})", json!(toast)));
    let met = world.run(&["poll"]);
    assert_eq!((met.exit, &met["status"]), (Some(1), &json!("polling")), "{met:?}");
    world.chrome.eval(&tab, "toast.remove()");
    world.site.release();
    world.answered(&world.query("claude", "Hi", &[]));
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn a_session_without_an_address_adopts_no_other_chat() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    let earlier = world.query("grok", "Same", &[]);
    let personal = world.site.seed("grok.com", json!([{ "prompt": "Same" }, { "prompt": "And more" }]));
    world.site.set(json!({ "ignoreClick": true }));
    world.query("grok", "Same", &[]).fails(5, "session.uncertain");
    let tab = world.chrome.tab_at(&json!("https://grok.com/"));
    for url in [earlier.text("conversationUrl"), &personal] {
        world.chrome.visit(&tab, url);
        world.chrome.until(&tab, "window.site");
        world.run(&["poll"]).fails(5, "session.uncertain");
    }
}

#[test]
fn a_chat_that_never_gets_an_address_still_gives_its_answer() {
    let world = World::new();
    world.site.set(json!({ "noUrl": true }));
    let first = world.query("grok", "One", &[]);
    world.answered(&first);
    world.answered(&world.query("grok", "Two", &["--session", first.text("sessionId")]));
    assert!(
        first["conversationUrl"].is_null() && world.site.submissions()[0]["url"] == world.site.submissions()[1]["url"]
    );
}

#[test]
fn a_lost_prompt_does_not_take_the_turn_of_a_later_run_that_was_killed() {
    let world = World::new();
    world.tune("grok", "turn-wait = '1s'");
    let url = world.site.seed("grok.com", json!([{ "prompt": "Old" }]));
    world.site.set(json!({ "ignoreClick": true }));
    let lost = world.query("grok", "Same", &["--url", &url]);
    lost.fails(5, "session.uncertain");
    let later = world.start(&["query", "--url", &url, "--prompt", "Same", "--again"]);
    world.site.await_log("events", 2);
    later.kill();
    world.chrome.eval(&world.chrome.tab_at(&json!(url)), "config.ignoreClick = false; site.submit()");
    world.run(&["poll", "--session", lost.text("sessionId")]).fails(5, "session.uncertain");
    let newest = world.run(&["sessions", "list"])["sessions"][0]["sessionId"].clone();
    world.answered(&world.run(&["poll", "--session", newest.as_str().unwrap()]));
}

#[test]
fn an_undelivered_turn_of_a_conversation_is_joined_after_another_one() {
    let world = World::new();
    let sent = world.run(&["send", "--vendor", "claude", "--conversation", "A", "--prompt", "X"]);
    assert_eq!(world.run(&["conversations", "list"])["conversations"][0]["state"], "answering");
    world.answered(&world.query("claude", "Y", &["--conversation", "A"]));
    let again = world.query("claude", "X", &["--conversation", "A"]);
    assert_eq!((&again.ok()["sessionId"], world.site.submissions().len()), (&sent["sessionId"], 2));
}

#[test]
fn a_conversation_begun_twice_at_once_stays_with_one_vendor() {
    let world = World::new();
    world.site.set(json!({ "loadAfter": 1500 }));
    let begin = |vendor| world.start(&["query", "--vendor", vendor, "--conversation", "A", "--prompt", vendor]);
    let mut exits = ["claude", "grok"].map(begin).map(|running| running.wait().exit);
    exits.sort();
    assert_eq!((exits, world.site.submissions().len()), ([Some(0), Some(2)], 1));
}

#[test]
fn words_that_a_person_adds_to_our_draft_are_not_erased() {
    let world = World::new();
    world.write("a.txt", "a");
    world.site.set(json!({ "upload": { "doneAfter": null } }));
    let (query, tab) = world.start_typing(&["query", "--vendor", "claude", "--prompt", "Ours", "--file", "a.txt"]);
    world.chrome.until(&tab, "document.querySelector('[role=progressbar]')");
    world.chrome.eval(&tab, "site.type('Ours and theirs')");
    query.signal(rustix::process::Signal::INT);
    assert!(query.wait().warns("draft-left"));
    assert_eq!(world.chrome.eval(&tab, "site.draft()"), "Ours and theirs");
}

#[test]
fn a_conversations_tab_is_given_up_once_a_person_types_or_browses_in_it() {
    let world = World::new();
    crate::turns::hurry_muse(&world);
    let say = |prompt| world.answered(&world.query("muse", prompt, &["--conversation", "A"]));
    let url = say("One")["url"].clone();
    let typed_in = world.chrome.tab_at(&url);
    world.chrome.eval(&typed_in, "site.type('Theirs')");
    say("Two");
    assert_eq!(world.chrome.eval(&typed_in, "site.draft()"), "Theirs");

    // Any page of this host counts as Muse's sign-in.
    let friends = "https://www.facebook.com/friends";
    world.site.ask("pages", json!({ friends: { "html": "Friends" } }));
    let browsed = world.chrome.tabs().into_iter().find(|(id, at)| *at == url && *id != typed_in).unwrap().0;
    world.chrome.visit(&browsed, friends);
    say("Three");
    assert!(world.chrome.tabs().contains(&(browsed, friends.to_owned())));
}

#[test]
fn a_tab_that_does_not_answer_stays_open() {
    let world = World::new();
    let asked = world.query("grok", "Hi", &["--conversation", "A"]);
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hi"]);
    world.site.set(json!({}));
    let tabs = [&asked, &sent].map(|ran| world.chrome.tab_at(&ran.ok()["conversationUrl"]));
    tabs.iter().for_each(|tab| world.chrome.block(tab, "alert(1)"));
    let running = [world.start(&["poll"]), world.start(&["query", "--prompt", "More", "--conversation", "A"])];
    world.site.release();
    running.into_iter().for_each(|command| world.got_its_answer(&command.wait()));
    let open = world.chrome.tabs();
    assert!(tabs.iter().all(|tab| open.iter().any(|(id, _)| id == tab)), "{open:?}");
}
