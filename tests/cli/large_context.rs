//! Texts that are longer than a composer takes.

use crate::support::server::*;
use crate::support::*;

fn code(bytes: usize) -> String {
    (0..bytes / 20).map(|line| format!("value_{line:06} = 'é'\n")).collect()
}

fn attached(sent: &Value) -> &str {
    sent["files"][0]["text"].as_str().unwrap_or_else(|| panic!("no file: {}", sent["files"]))
}

#[test]
fn a_large_review_goes_as_one_file_that_is_then_deleted() {
    let (world, code) = (World::new(), code(300_000));
    world.write("big.py", &code);
    for vendor in ["chatgpt", "gemini", "grok", "claude"] {
        let sent = world.answered(&world.query(vendor, "Review this", &["--context", "big.py"]));
        let (prompt, name) = (sent["prompt"].as_str().unwrap(), sent["files"][0]["name"].as_str().unwrap());
        assert!(prompt.starts_with("Review this\n") && prompt.contains(name) && prompt.len() < 200, "{prompt}");
        assert_eq!(attached(&sent), format!("Review this\n\nFile: big.py\n```\n{code}```"));
    }
    assert_eq!(world.path("home/uploads").read_dir().unwrap().count(), 0);
    assert_eq!(world.run(&["render", "--prompt", "Review", "--context", "big.py"])["attached"], true);
}

#[test]
fn a_refused_paste_is_tried_once_as_a_file_unless_the_way_is_named() {
    let world = World::new();
    world.write("a.py", code(30_000));
    world.site.set(json!({ "composerLimit": 20_000 }));
    let query = |vendor, more: &[&str]| world.query(vendor, "Review", &[&["--context", "a.py"], more].concat());
    for refused in [query("grok", &["--context-as", "paste"]), query("muse", &[])] {
        let error = refused.fails(2, "input.too-large");
        assert!(error["sent"] == "no" && world.site.submissions().is_empty(), "{refused:?}");
    }
    assert!(attached(&world.answered(&query("grok", &["--conversation", "c"]))).contains("value_001499"));
    assert_eq!(world.run(&["conversations", "show", "c"]).list("messages").len(), 2);
    attached(&world.answered(&query("muse", &["--context-as", "file"])));
    assert_eq!(world.site.submissions().len(), 2);
}

#[test]
fn a_text_is_pasted_where_the_page_has_lost_its_upload() {
    let world = World::new();
    world.write("a.py", code(62_000));
    world.site.set(json!({ "remove": ["upload", "attach"] }));
    let sent = world.answered(&world.query("claude", "Review", &["--context", "a.py"]));
    assert!(sent["files"] == json!([]) && sent["prompt"].to_string().contains("value_003099"));
}

#[test]
fn a_history_is_attached_and_one_that_the_site_refuses_makes_a_client_compact() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let long = code(100_000);
    let request = extended(
        &asking(&long),
        json!([{ "role": "assistant", "content": "Read" }, { "role": "user", "content": "Well?" }]),
    );
    server.chat(&request).message();
    let sent = world.site.submissions().pop().unwrap();
    assert!(attached(&sent).contains(&long) && sent["prompt"].as_str().unwrap().starts_with("Well?\n"));

    world.site.set(json!({ "chatLimit": 50_000 }));
    let request = with(&request, json!({ "model": "claude" }));
    server.chat(&request).fails(400, "context_length_exceeded");
    let error = server.post("/v1/messages", &request).wait().fails(400, "context_length_exceeded").clone();
    assert!(
        error["message"].as_str().unwrap().starts_with("prompt is too long: 25003 tokens > 18752 maximum"),
        "{error}"
    );
    let events = server
        .post("/v1/responses", &json!({ "model": "claude", "input": request["messages"], "stream": true }))
        .wait()
        .events();
    assert_eq!(events.last().unwrap()["response"]["error"]["code"], "context_length_exceeded");
    assert_eq!(world.site.submissions().len(), 2);
}
