//! `connect` and `disconnect`, and the one approval that all commands share.

use std::process::Command;

use crate::support::gate::Gate;
use crate::support::holder::Holder;
use crate::support::server::{CHAT, Server, asking};
use crate::support::*;

const EDGE: &str = "user/.config/microsoft-edge";
const WAITING: &str = "press Allow";

/// Nothing names its browser, and it can start none.
fn unnamed(world: &World, arguments: &[&str]) -> Command {
    let mut command = world.command(&[arguments, &["--json"]].concat());
    command.env_remove("WEB_AI_USER_DATA_DIR").env("WEB_AI_CHROME", "false").env("WEB_AI_VENDOR", "grok");
    command
}

#[test]
fn connect_finds_the_browser_that_is_switched_on_and_makes_it_the_default() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    let start = |arguments: &[&str]| Running::start(unnamed(&world, arguments));
    assert_eq!(start(&["connect"]).wait().fails(3, "cdp.unreachable")["evidence"]["reason"], "no-browser");
    world.write("user/.config/google-chrome/Local State", "{}");
    world.write("user/.config/google-chrome/Last Version", "143.0.1.2");
    assert_eq!(start(&["connect"]).wait().fails(3, "cdp.unreachable")["evidence"]["reason"], "too-old");
    world.write(&format!("{EDGE}/Local State"), "{}");
    let unanswered = start(&["connect", "--timeout", "100ms"]).wait();
    assert_eq!(unanswered.fails(3, "cdp.unreachable")["evidence"]["reason"], "switch-off");
    assert!(unanswered.stderr.lines().count() == 2 && !world.path("home").exists(), "{unanswered:?}");

    let mut connect = start(&["connect"]);
    connect.await_note("In Edge, open chrome://inspect/#remote-debugging");
    let gate = Gate::open(&world, EDGE);
    gate.dialog().allow();
    let connected = connect.wait();
    assert_eq!((&connected.ok()["browser"], &connected["vendors"]), (&json!(world.path(EDGE)), &json!(["grok"])));
    world.answered(&start(&["ask", "Hi"]).wait());
    assert_eq!(start(&["status"]).wait().ok()["connection"], "held");
    assert_eq!(start(&["open"]).wait().ok()["browser"], connected["browser"]);
    assert_eq!(start(&["connect"]).wait().ok()["browser"], connected["browser"]);
    assert_eq!(start(&["open", "--headless"]).wait().text("next"), "web-ai disconnect");
    assert_eq!(start(&["quit"]).wait().ok()["wasRunning"], false);
    assert_eq!(start(&["status", "--cdp", &world.chrome.port.to_string()]).wait().ok()["connection"], "direct");
    assert_eq!(world.shell(&format!("ls -A {EDGE}")).stdout, "DevToolsActivePort\nLocal State\n");

    assert!(world.run(&["connect", "--user-data-dir", EDGE]).ok().warns("default-overridden"));

    let holder = Holder::find(&world).unwrap();
    assert_eq!(world.run(&["disconnect"]).ok()["browsers"], json!([world.path(EDGE)]));
    holder.await_end();
    assert_eq!(start(&["disconnect"]).wait().ok()["browsers"], json!([]));
    assert!(!gate.has_dialog() && world.chrome.in_front("1 + 1") == 2);
}

#[test]
fn connect_refuses_what_is_no_data_folder_and_a_damaged_choice_has_a_way_out() {
    let sandbox = Sandbox::new();
    sandbox.write("notes/a.txt", "");
    sandbox.write("data/Local State", "{}");
    sandbox.write("data/Default/Preferences", "{}");
    for folder in ["missing", "notes", "notes/a.txt"] {
        sandbox.run(&["connect", "--user-data-dir", folder]).says(2, "usage", "no browser's data folder");
    }
    sandbox.run(&["connect", "--user-data-dir", "data/Default"]).says(3, "cdp.unreachable", "one profile inside");
    sandbox.run(&["connect", "--cdp", "1"]).says(2, "usage", "directly");
    sandbox.write("home/connected.json", "{");
    sandbox.shell("env -u WEB_AI_USER_DATA_DIR web-ai status --json").says(6, "state.io", "web-ai disconnect");
    sandbox.run(&["disconnect"]).ok();
    assert!(!sandbox.path("home/connected.json").exists());
}

#[test]
fn twenty_commands_and_a_server_share_one_dialog_and_its_answer() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    world.site.set(json!({}));
    let gate = Gate::open(&world, "personal");
    let start = |arguments: &[&str]| world.start(&[arguments, &["--user-data-dir", "personal"]].concat());
    let waiting = |count, arguments: &[&str]| {
        let mut commands: Vec<_> = (0..count).map(|_| start(arguments)).collect();
        commands.push(start(&["query", "--vendor", "grok,claude", "--prompt", "Hi"]));
        commands.iter_mut().for_each(|command| command.await_note(WAITING));
        (commands.pop().unwrap(), commands)
    };

    // These queue behind each other.
    let (query, commands) = waiting(19, &["query", "--conversation", "c", "--prompt", "Hi"]);
    gate.dialog().cancel();
    for ran in commands.into_iter().map(Running::wait) {
        assert_eq!(ran.fails(3, "cdp.unreachable")["evidence"]["reason"], "not-approved");
    }
    for result in query.wait().list("results") {
        assert_eq!([&result["error"]["evidence"]["reason"], &result["error"]["sent"]], ["not-approved", "no"]);
    }
    // An SDK that tried again by itself would raise the next dialog.
    let server = Server::start(&world, &["--user-data-dir", "personal"]);
    let request = server.post(CHAT, &asking("More"));
    gate.dialog().cancel();
    let refused = request.wait();
    refused.fails(422, "cdp.unreachable");
    assert!(refused.headers["x-should-retry"] == "false" && !gate.has_dialog() && world.site.submissions().is_empty());

    // The dialog outlasts the command that raised it, and those that come later wait for the same one.
    let first = start(&["status"]);
    let dialog = gate.dialog();
    first.kill();
    start(&["status", "--timeout", "2s"]).wait().says(3, "cdp.unreachable", "not allowed the connection yet");
    let (query, commands) = waiting(3, &["status", "--vendor", "grok"]);
    dialog.allow();
    commands.into_iter().for_each(|command| assert_eq!(command.wait().ok()["connection"], "held"));
    assert!(!query.wait().ok().stderr.contains(WAITING), "it was said once for each vendor");
    assert_eq!(
        (server.chat(&asking("More")).status, world.site.submissions().len(), gate.has_dialog()),
        (200, 3, false)
    );
    assert_eq!(world.run(&["disconnect"]).ok()["browsers"], json!([world.path("personal")]));
}

#[test]
fn a_persons_running_browser_does_not_become_ours_by_an_attempt_to_open_it() {
    let world = World::new();
    std::fs::remove_file(world.path("browser/DevToolsActivePort")).unwrap();
    let open = world.shell("WEB_AI_CHROME=false web-ai open --json");
    assert_eq!(open.fails(3, "cdp.unreachable")["retryHint"], "ask-user");
    assert_eq!((world.run(&["quit"]).exit, world.chrome.in_front("1 + 1")), (Some(2), json!(2)));
}
