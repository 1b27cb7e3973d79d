//! Several vendors or models side by side.

use crate::support::*;

fn urls(results: &Value) -> Vec<Value> {
    results["results"].as_array().unwrap().iter().map(|result| result["conversationUrl"].clone()).collect()
}

#[test]
fn a_comparison_goes_on_in_each_of_its_chats() {
    let world = World::new();
    let first = world.run(&["ask", "Safe?", "--vendor", "grok/fast,grok/Classic 3,claude", "--conversation", "db"]);
    let models: Vec<&Value> = first.ok().list("results").iter().map(|result| &result["model"]).collect();
    assert_eq!(json!(models), json!(["Fast", "Classic 3", null]));
    let chats = urls(&first.json);
    for (url, model) in chats.iter().zip(["Fast", "Classic 3", "Fast Plus"]) {
        assert_eq!(world.site.submissions().iter().find(|sent| sent["url"] == *url).unwrap()["model"], model);
    }

    let by_name = world.run(&["ask", "Sure?", "--conversation", "db"]);
    assert_eq!(urls(&by_name.ok().json), [2, 1, 0].map(|index| chats[index].clone()));
    assert_eq!(world.run(&["ask", "Alone", "--conversation", "db", "--vendor", "claude"])["conversationUrl"], chats[2]);
    let sent = world.run(&["send", "-c", "And?", "--vendor", "grok/Fast,grok/classic 3"]);
    assert_eq!(urls(&sent.ok().json), chats[..2]);
    assert_eq!(urls(&world.run(&["poll", "--all"]).ok().json).len(), 2);
    for unclear in [["--conversation=db", "--vendor=grok"], ["-c", "--vendor=grok,grok/Fast"]] {
        world.run(&[&["ask", "Which?"], &unclear[..]].concat()).says(2, "session.target-ambiguous", "grok/MODEL");
    }
    assert_eq!(world.site.submissions().len(), 9);
}

#[test]
fn a_vendor_that_cannot_be_asked_leaves_the_others_alone() {
    let world = World::new();
    world.write("home/vendors/gemini.toml", "format = 1\nnonsense = 1");
    let mixed = world.run(&["ask", "Hi", "--vendor", "muse,gemini,claude", "--temporary"]);
    let codes: Vec<&Value> = mixed.list("results").iter().map(|result| &result["error"]["errorCode"]).collect();
    assert_eq!((mixed.exit, json!(codes)), (Some(1), json!(["provider.feature-missing", "profile.invalid", null])));
    assert_eq!(mixed["results"][2]["answerText"], world.site.submissions()[0]["answer"]);

    let called = mcp::call(&world, "ask", json!({ "prompt": "Both", "vendor": "gemini,grok/Fast" }));
    let results = &called["structuredContent"];
    run::validate("results", results);
    let answer = &world.site.submissions()[1]["answer"];
    assert!(results["ok"] == false && results["results"][1]["answerText"] == *answer, "{called}");
    assert!(results["results"][1]["model"] == "Fast" && called["content"][0]["text"].to_string().contains("# grok"));

    // One vendor's page is empty, and its tab is closed while `doctor` waits for that to change.
    world.write("home/vendors/gemini.toml", "format = 1");
    world.show_html("https://gemini.google.com/app", "<body></body>");
    let (all, tab) = (world.start(&["doctor", "--all", "--grace", "40s"]), &world.chrome.first_tab);
    eventually(|| world.chrome.is_attached(tab).then_some(()));
    world.chrome.close(tab);
    let all = all.wait();
    assert!(all.list("reports").iter().any(|report| report["vendor"] == "grok" && report["ok"] == true), "{all:?}");
    assert!(all.exit == Some(3) && all["errors"][0]["error"]["vendor"] == "gemini", "{all:?}");
}
