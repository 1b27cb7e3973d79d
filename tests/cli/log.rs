//! The log and the timeline tell what a turn saw and decided, and hold nothing of the page or the person.

use rustix::process::Signal;

use crate::support::server::{CHAT, Server, asking};
use crate::support::*;

/// It stands in the prompt, the answer and the site's notice.
const PRIVATE: &str = "Zanzibar";

fn fail_in_private_words(world: &World) {
    let notice = format!("<div>The response from {PRIVATE} was interrupted</div>");
    world.site.set(json!({ "fault": "failed", "notice": notice, "answer": format!("{PRIVATE} is an island.\n\n{PRIVATE} is warm.") }));
}

#[test]
fn a_failed_turn_is_understood_from_its_log_or_its_report() {
    let world = World::new();
    fail_in_private_words(&world);
    let ran = world.shell(&format!("WEB_AI_LOG=trace web-ai ask 'Where is {PRIVATE}?' --vendor grok --json"));
    assert!(ran.fails(1, "provider.turn-failed")["message"].as_str().unwrap().contains(PRIVATE));
    let report = world.run(&["doctor", "--session", ran.text("sessionId")]);
    let timeline = report["lastSession"]["timeline"].to_string();
    for told in [&ran.stderr, &timeline] {
        let places = ["sending", "sees text, finished, notice at", "notice-at-end", "status failed"]
            .map(|words| told.find(words));
        assert!(places[0].is_some() && places.is_sorted(), "{places:?} in {told}");
    }
    assert!(ran.stderr.contains("called the page") && report.stdout.len() <= 4096);
    assert!(!ran.stderr.contains(PRIVATE) && !report.stdout.contains(PRIVATE), "{ran:?} {report:?}");
}

#[test]
fn a_servers_log_holds_no_token_either() {
    let world = World::new();
    fail_in_private_words(&world);
    let mut command = world.command(&["serve", "--listen", "127.0.0.1:0", "--json"]);
    command.env("WEB_AI_LOG", "debug");
    let mut server = Server::of(command);
    server.post(CHAT, &asking(PRIVATE)).wait().fails(422, "provider.turn-failed");
    let (_, log) = server.end(Signal::TERM);
    assert!(log.contains("notice-at-end") && !log.contains(PRIVATE) && !log.contains(&server.token), "{log}");
}

#[test]
fn there_is_no_log_unless_a_level_is_named() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.shell("WEB_AI_LOG= web-ai ask Hi --json").stderr, "");
    assert!(sandbox.shell("WEB_AI_LOG=error web-ai ask Hi --json").stderr.contains("cdp.unreachable"));
    sandbox.shell("WEB_AI_LOG=loud web-ai ask Hi --json").says(2, "usage", "WEB_AI_LOG must be");
}
