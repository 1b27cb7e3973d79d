//! `chat`, and what else a person sees at a terminal.

use crate::support::terminal::Terminal;
use crate::support::*;

const CTRL_C: &str = "\x03";
const UP: &str = "\x1b[A";

#[test]
fn a_chat_is_one_conversation_and_ctrl_c_stops_only_the_answer() {
    let world = World::new();
    world.write("a.txt", "Inlined");
    world.run(&["chat"]).says(2, "usage", "ask --conversation");
    let mut terminal = Terminal::start(&world, "web-ai chat --vendor grok/Fast >answers");
    for line in [
        // Two lines that are typed at once.
        "/contxt a.txt\r/context a.txt\r",
        "",
        "/usr/bin\x1b\rhas ls\r",
        "Dropped\x03",
        "Sekond\x1b[D\x1b[D\x1b[D\x7fc\r",
    ] {
        terminal.enter(line);
    }
    terminal.await_text("Answer 2");
    terminal.await_text("\x1b[?2004h");
    let sent = world.site.submissions();
    assert_eq!(
        [&sent[0]["prompt"], &sent[1]["prompt"]],
        ["/usr/bin\nhas ls\n\nFile: a.txt\n```\nInlined\n```", "Second"]
    );
    assert_eq!(sent[0]["url"], sent[1]["url"]);

    world.site.set(
        json!({ "hold": true, "answer": "A first paragraph.\n\nA second one, which goes on and on for a good while." }),
    );
    terminal.press("Third\r");
    terminal.await_text("A first");
    terminal.press(CTRL_C);
    terminal.await_text("is stopped");
    assert_eq!(world.site.log("stops").len(), 1);
    terminal.enter("\x04");
    terminal.await_text("web-ai chat --conversation=chat-");
    assert_eq!(terminal.exit_status(), Some(0));
    let answers = format!("{}\n{}\n", sent[0]["answer"].as_str().unwrap(), sent[1]["answer"].as_str().unwrap());
    assert_eq!(String::from_utf8(world.read("answers")).unwrap(), answers);

    // An earlier run's prompt is in the history, and the conversation goes on without the stopped answer.
    world.site.set(json!({}));
    let mut terminal = Terminal::start(&world, "WEB_AI_VENDOR=claude web-ai chat -c");
    terminal.enter(&format!("{UP}{UP} again\r"));
    for line in ["/new\r", "Anew\r", CTRL_C, CTRL_C] {
        terminal.enter(line);
    }
    assert_eq!(terminal.exit_status(), Some(130));
    let anew = world.site.submissions().remove(4);
    assert!(anew["prompt"] == "Anew" && anew["shownTurns"] == 0 && anew["url"].to_string().contains("grok"), "{anew}");
    let replayed = world.site.submissions()[3]["prompt"].to_string();
    assert!(
        replayed.contains("Second again") && replayed.contains("Answer 2") && !replayed.contains("A first"),
        "{replayed}"
    );
}

#[test]
fn a_chat_with_several_stays_in_its_own_chats_and_sends_every_line() {
    let world = World::new();
    // Muse has no temporary chats, so it fails each time.
    let mut terminal = Terminal::start(&world, "web-ai chat --temporary --vendor grok,muse");
    terminal.enter("Go on\r");
    terminal.await_text("# Grok");
    world.query("grok", "Elsewhere", &[]).ok();
    ["Go on\r", "Go on\r", "\x04"].iter().for_each(|line| terminal.enter(line));
    assert_eq!(terminal.exit_status(), Some(0));
    let shown: Vec<Value> =
        world.site.submissions().iter().map(|sent| json!([sent["shownTurns"], sent["isTemporary"]])).collect();
    assert_eq!(json!(shown), json!([[0, true], [0, false], [1, true], [2, true]]));
}
