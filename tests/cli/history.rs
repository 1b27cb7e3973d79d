//! Narrowing, threading and deleting stored sessions.

use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn sessions_are_narrowed_threaded_and_deleted() {
    let world = World::new();
    ["app/src/a", "apple/a"].iter().for_each(|file| world.write(file, ""));
    world.shell("cd app/src; web-ai ask One --vendor grok; cd ../../apple; web-ai ask -c Forget-me").ok();
    mcp::call(&world, "ask", json!({ "prompt": "Agent", "vendor": "grok", "conversation": "its" }));
    let prompts = |script: &str| -> Vec<Value> {
        world.shell(&format!("{script} --json")).ok().list("sessions").iter().map(|its| its["prompt"].clone()).collect()
    };
    assert_eq!(prompts("web-ai sessions list --since 2d --source cli --here"), ["Forget-me", "One"]);
    assert_eq!(prompts("cd app; web-ai sessions list --here --limit 1"), ["One"]);
    assert_eq!(prompts("web-ai sessions search answer --source mcp"), ["Agent"]);
    assert!(prompts("web-ai sessions list --since 0s").is_empty());

    // Two sessions of one millisecond.
    let store = rusqlite::Connection::open(world.path("home/sessions.db")).unwrap();
    let first: String = store.query_row("SELECT id FROM sessions WHERE seq = 1", [], |row| row.get(0)).unwrap();
    let twin = format!("{}{}", &first[..12], if first.as_bytes()[12] == b'0' { "1" } else { "0" }.repeat(14));
    let copy = "INSERT INTO sessions SELECT 0, ?1, vendor, status, created_ms, deadline_ms, '', NULL, NULL, \
                json_set(record, '$.id', ?1) FROM sessions WHERE seq = 1";
    store.execute(copy, [&twin]).unwrap();
    let listed = Terminal::start(&world, "web-ai sessions list; echo end").await_text("end");
    let ids: Vec<&str> = listed.lines().filter_map(|line| line.split_once(' ')).map(|(id, _)| id).collect();
    assert_eq!((ids[0].len(), &ids[2..]), (10, &[&first[..13], &twin[..13]][..]));
    let ambiguous = world.run(&["sessions", "show", &first[..10]]);
    ambiguous.says(2, "session.target-ambiguous", &format!("{} (grok, complete", ids[2]));
    assert_eq!(ambiguous["error"]["evidence"]["candidates"].as_array().unwrap().len(), 2);

    assert_eq!(prompts(&format!("web-ai sessions show {} --thread", ids[1])), ["One", "Forget-me"]);
    assert_eq!(world.run(&["sessions", "delete", ids[1]]).ok()["pruned"], 1);
    assert!(!String::from_utf8_lossy(&world.read("home/sessions.db")).contains("Forget-me"));
    assert_eq!(world.run(&["sessions", "delete", "last"])["next"], "web-ai conversations forget its");
}
