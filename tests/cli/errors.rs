//! Failures that no other test brings about, and a check that every error code has a test.

use rustix::process::Signal;

use crate::layers::source_of;
use crate::support::*;

/// A vendor `mine` whose only page has a composer with these attributes, and this markup above it.
fn serve_own_page(world: &World, attributes: &str, markup: &str) {
    let profile = "format = 1\nhosts = ['chat.test']\nnew-chat = 'https://chat.test/'\n[routes]\nconversation = ['/c/*']\n\
                   [selectors]\ncomposer = ['textarea']\nsend-button = ['#send']";
    world.write("home/vendors/mine.toml", profile);
    let send = "<button id=send onclick='document.title = `clicked`'>Send</button>";
    let html = format!("<title>Chat</title><main>{markup}<textarea {attributes}></textarea>{send}</main>");
    world.site.ask("pages", json!({ "https://chat.test/": { "html": html } }));
}

#[track_caller]
fn assert_not_sent(world: &World, ran: &Ran, code: &str, tab_url: &str) {
    assert_eq!((&ran.fails(1, code)["sent"], &ran["status"]), (&json!("no"), &json!("failed")));
    assert_eq!(ran.text("next"), format!("web-ai doctor --session {}", ran.text("sessionId")));
    assert_eq!(world.chrome.eval(&world.chrome.tab_at(&json!(tab_url)), "document.title"), "Chat");
}

#[test]
fn every_error_code_is_expected_by_some_test() {
    let (errors, tests) =
        (source_of(&repository().join("src/base/error.rs")), source_of(&repository().join("tests/cli")));
    let codes: Vec<&str> = errors.split("    #[error(").skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
    let untested: Vec<&&str> = codes.iter().filter(|code| !tests.contains(**code)).collect();
    assert!(codes.len() > 20 && untested.is_empty(), "{untested:?}");
}

#[test]
fn a_composer_that_alters_the_text_sends_nothing() {
    let world = World::new();
    serve_own_page(&world, "oninput='value = value.toUpperCase()'", "");
    assert_not_sent(&world, &world.query("mine", "quiet words", &[]), "provider.typing-failed", "https://chat.test/");
    assert_eq!(
        world
            .chrome
            .eval(&world.chrome.tab_at(&json!("https://chat.test/")), "document.querySelector('textarea').value"),
        ""
    );
}

#[test]
fn a_page_that_moves_to_another_chat_while_we_type_sends_nothing() {
    let world = World::new();
    serve_own_page(&world, "oninput='history.replaceState(null, ``, `/c/theirs`)'", "");
    assert_not_sent(&world, &world.query("mine", "Hi", &[]), "provider.page-changed", "https://chat.test/c/theirs");
}

#[test]
fn a_disabled_composer_sends_nothing() {
    let world = World::new();
    serve_own_page(&world, "disabled", "");
    let ran = world.query("mine", "Hi", &["--grace", "2s"]);
    assert_not_sent(&world, &ran, "provider.composer-not-visible", "https://chat.test/");
}

#[test]
fn an_exception_in_a_page_script_is_not_a_lost_connection() {
    let world = World::new();
    // A form's fields hide its methods, in every world.
    let fields =
        ["matches", "closest", "checkVisibility", "getAttribute"].map(|name| format!("<input name={name}>")).concat();
    serve_own_page(&world, "", &format!("<form role=alert>Words for a notice {fields}</form>"));
    world.chrome.visit(&world.chrome.first_tab, "https://chat.test/");
    for ran in [world.doctor("mine"), world.run(&["status", "--vendor", "mine"]), world.query("mine", "Hi", &[])] {
        ran.says(1, "provider.script-failed", "TypeError");
    }
}

#[test]
fn a_deleted_chat_is_missing() {
    let world = World::new();
    let url = world.site.seed("claude.ai", json!([{ "prompt": "Old" }]));
    world.site.ask("delete", json!(url));
    assert_eq!(world.query("claude", "More", &["--url", &url]).fails(1, "provider.chat-missing")["sent"], "no");
    assert_eq!(world.site.submissions().len(), 0);
}

#[test]
fn a_browser_that_ends_during_a_wait_is_a_lost_connection_and_the_session_goes_on() {
    let mut world = World::new();
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
    let poll = world.start(&["poll"]);
    eventually(|| world.chrome.is_attached(&tab).then_some(()));
    world.chrome.stop();
    let lost = poll.wait();
    assert_eq!((&lost.fails(3, "cdp.disconnected")["sent"], &lost["status"]), (&json!("yes"), &json!("polling")));
    world.restart_chrome();
    world.site.release();
    world.answered(&world.shell(&format!("{} --json", lost.text("next"))));
}

#[test]
fn past_its_deadline_a_session_is_not_active_but_can_still_be_polled() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let send = |deadline| world.run(&["send", "--vendor", "claude", "--prompt", "Hi", "--deadline", deadline]);
    let expired = send("1ms");
    world.run(&["poll"]).fails(2, "session.not-found");
    let active = send("90m");
    let time = |key| active.ok().text(key).parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time("deadlineAt").duration_since(time("createdAt")).as_secs(), 90 * 60);
    assert!(active.warns("sent-before") && send("90m").ok()["sessionId"] == active["sessionId"]);
    assert_eq!(world.site.submissions().len(), 2);
    world.site.release();
    world.got_its_answer(&world.run(&["poll", "--session", expired.text("sessionId")]));
    assert_eq!(world.run(&["poll"]).ok()["sessionId"], active["sessionId"]);
}

#[test]
fn a_turn_that_the_site_marks_as_cancelled_is_no_answer() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "chatgpt", "--prompt", "Hi"]);
    world
        .chrome
        .until(&world.chrome.tab_at(&sent.ok()["conversationUrl"]), "document.body.innerText.includes('Answer')");
    // As from another device, so that no press on Stop shows in our tab.
    world.site.ask("cut", sent["conversationUrl"].clone());
    let ended = world.run(&["poll"]);
    ended.says(1, "provider.turn-failed", "cut off");
    assert!(
        ended["status"] == "failed" && ended["answerText"].is_null() && ended.text("partialText").starts_with("Answer"),
        "{ended:?}"
    );
}

/// A tab that is in front is not closed, so its composer can be read afterwards.
fn interrupt_with_tab_kept(world: &World, running: &Running, tab: &str) {
    world.chrome.call("Target.activateTarget", json!({ "targetId": tab }));
    running.signal(Signal::INT);
}

#[test]
fn a_turn_that_is_interrupted_before_its_click_takes_its_draft_back() {
    let world = World::new();
    world.site.set(json!({ "remove": ["send"] }));
    let (running, tab) = world.start_typing(&["query", "--vendor", "claude", "--prompt", "Hi"]);
    interrupt_with_tab_kept(&world, &running, &tab);
    let ran = running.wait();
    let error = ran.fails(130, "interrupted");
    assert_eq!((&error["sent"], &error["retryHint"], &ran["sessionId"]), (&json!("no"), &json!("rerun"), &json!(null)));
    assert_eq!(world.site.submissions().len(), 0);
    assert_eq!(world.chrome.eval(&tab, "site.draft()"), "", "{ran:?}");
}

#[test]
fn an_interrupt_ends_a_paste_of_many_pieces() {
    let world = World::new();
    let profile = "format = 1\nhosts = ['chat.test']\nnew-chat = 'https://chat.test/'\n\
                   [settings]\ninsert = ['paste']\n[selectors]\ncomposer = ['#box']";
    world.write("home/vendors/mine.toml", profile);
    let slow_paste =
        "box.append(event.clipboardData.getData(`text/plain`)); for (const end = Date.now() + 30; Date.now() < end;);";
    let script = "<script>site = { draft: () => box.textContent }</script>";
    let html =
        format!("<div id=box contenteditable style='height:9em;overflow:auto' onpaste='{slow_paste}'></div>{script}");
    world.site.ask("pages", json!({ "https://chat.test/": { "html": html } }));
    world.write("prompt", "word ".repeat(200_000));
    let (running, tab) = world.start_typing(&["query", "--vendor", "mine", "--prompt-file", "prompt"]);
    interrupt_with_tab_kept(&world, &running, &tab);
    let ran = running.wait();
    ran.fails(130, "interrupted");
    assert!(ran.warns("draft-left") || world.chrome.eval(&tab, "site.draft().length") == 0, "{ran:?}");
}

#[test]
fn a_signal_ends_a_command_whose_reader_has_stopped_reading() {
    let sandbox = Sandbox::new();
    sandbox.write("prompt", "word ".repeat(200_000));
    let script = "mkfifo out; web-ai render --prompt-file prompt > out & exec 3< out; read -n 1 -u 3; kill $!; wait $!";
    assert_eq!(sandbox.shell(&format!("timeout -s KILL 30 bash -c '{script}'")).exit, Some(143));
}

#[test]
fn a_frozen_browser_does_not_hold_a_wait_past_its_interrupt() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let sent = world.run(&["send", "--vendor", "claude", "--prompt", "Hi"]);
    let tab = world.chrome.tab_at(&sent.ok()["conversationUrl"]);
    eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
    // After the signal, `timeout` kills a command that waits out the 15 s that a call to the browser may take.
    let mut command = world.prepare(std::process::Command::new("timeout"));
    command.args(["-k", "13", "600"]).arg(run::binary()).args(["poll", "--json"]);
    let poll = Running::start(command);
    eventually(|| world.chrome.is_attached(&tab).then_some(()));
    world.chrome.until(&tab, "document.hasFocus()");
    world.chrome.freeze();
    poll.signal(Signal::TERM);
    let ran = poll.wait();
    assert_eq!((ran.exit, &ran["status"]), (Some(143), &json!("polling")), "{ran:?}");
}
