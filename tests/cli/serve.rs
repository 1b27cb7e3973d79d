//! `serve`: answers, streams, history, files and `diagnose`. tests/outside has the real clients.

use crate::support::server::*;
use crate::support::*;

fn follow_up(request: &Value, response: &Response, prompt: &str) -> Value {
    extended(request, json!([response.message(), { "role": "user", "content": prompt }]))
}

#[test]
fn an_answer_is_an_ordinary_session_and_comes_whole_plain_or_streamed() {
    let world = World::new();
    let server = Server::start(&world, &["--vendor", "claude"]);
    let options = json!({ "model": "auto", "temperature": 0, "max_tokens": 1, "n": 1, "logprobs": false, "new": 1 });
    let plain = server.chat(&with(&asking("Name a river"), options));
    let sent = world.site.submissions().pop().unwrap();
    assert_eq!((&plain.message()["content"], &sent["prompt"]), (&sent["answer"], &json!("Name a river")));
    assert_eq!(
        (&plain.json["choices"][0]["finish_reason"], &plain.json["usage"]["prompt_tokens"]),
        (&json!("stop"), &json!(3))
    );
    let id = &plain.headers["x-web-ai-session"];
    let stored = world.run(&["sessions", "show", id]);
    assert_eq!((&stored["vendor"], &stored["answerText"]), (&json!("claude"), &sent["answer"]));
    assert_eq!(plain.json["id"], format!("chatcmpl-{id}"));

    world.site.set(json!({ "hold": true }));
    let unsent = with(&asking("Go on"), json!({ "stream": true, "model": "Grok/heavy-less" }));
    server.chat(&unsent).fails(422, "provider.model-mismatch");

    let mut stream = server.post(CHAT, &with(&asking("Go on"), json!({ "stream": true, "model": "Grok/fast" })));
    let head = stream.head();
    let waiting = stream.chunk() + &stream.chunk();
    assert!(
        waiting.matches("delta").count() == 2 && !waiting.contains("reasoning") && !waiting.contains("Answer"),
        "{waiting}"
    );
    world.site.await_log("submissions", 2);
    world.site.release();
    let (streamed, sent) = (stream.rest(head), world.site.submissions().pop().unwrap());
    let choices: Vec<Value> = streamed.events().iter().map(|event| event["choices"][0].clone()).collect();
    let [.., answer, finish] = choices.as_slice() else { panic!("{streamed:?}") };
    assert_eq!((&answer["delta"]["content"], &finish["finish_reason"]), (&sent["answer"], &json!("stop")));
    assert!(streamed.body.ends_with("data: [DONE]\n\n") && sent["model"] == "Fast");
    assert_eq!(world.run(&["sessions", "show", &streamed.headers["x-web-ai-session"]])["status"], "complete");
}

#[test]
fn only_what_is_new_is_typed_and_a_fork_or_an_edit_gets_a_chat_of_its_own() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let last = || world.site.submissions().pop().unwrap();
    let opening = json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "First" }]);
    let first = with(&asking(""), json!({ "messages": opening }));
    let (answer, chat) = (server.chat(&first), last()["url"].clone());
    let second = follow_up(&first, &answer, "Second");
    let answer = server.chat(&second);
    assert_eq!((&last()["url"], &last()["prompt"]), (&chat, &json!("Second")));

    let forks = ["Left", "Right"].map(|prompt| follow_up(&second, &answer, prompt));
    let answers = forks.each_ref().map(|fork| server.post(CHAT, fork)).map(Pending::wait);
    let sent = world.site.submissions().split_off(2);
    let (in_chat, fresh): (Vec<&Value>, Vec<&Value>) = sent.iter().partition(|sent| sent["url"] == chat);
    let (kept, replayed) = (in_chat[0]["prompt"].as_str().unwrap(), fresh[0]["prompt"].as_str().unwrap());
    assert!(["Be brief.", "First", "Second"].iter().all(|text| replayed.contains(text)) && !replayed.contains(kept));
    for (fork, answer) in forks.iter().zip(&answers) {
        let own = sent.iter().find(|sent| sent["answer"] == answer.message()["content"]).unwrap();
        server.chat(&follow_up(fork, answer, "Onwards")).message();
        assert_eq!((&last()["url"], &last()["prompt"]), (&own["url"], &json!("Onwards")));
    }

    let other = asking("Other");
    let (answer, chat) = (server.chat(&other), last()["url"].clone());
    let edited = json!([{ "role": "assistant", "content": "Not what it said" }, { "role": "user", "content": "Why?" }]);
    server.chat(&extended(&other, edited)).message();
    assert!(last()["url"] != chat && last()["prompt"].as_str().unwrap().contains("Not what it said"));
    world.site.ask("delete", chat.clone());
    let replaced = server.chat(&follow_up(&other, &answer, "Still there?"));
    assert_eq!(replaced.json["warnings"][0]["code"], "chat-replaced");
    assert!(last()["url"] != chat && last()["prompt"].as_str().unwrap().contains("Other"));
}

#[test]
fn inline_files_are_attached_once_and_again_only_in_a_fresh_chat() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let parts = json!([
        { "type": "text", "text": "Compare them" },
        { "type": "image_url", "image_url": { "url": "data:image/png;base64,AAECAwQ=" } },
        { "type": "file", "file": { "filename": "../notes.txt", "file_data": "data:text/plain,a%20b" } },
    ]);
    let request = with(&asking(""), json!({ "messages": [{ "role": "user", "content": parts }] }));
    let sizes = || {
        let files = world.site.submissions().pop().unwrap()["files"].take();
        files.as_array().unwrap().iter().map(|file| file["size"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let answer = server.chat(&request);
    assert_eq!((sizes(), &world.site.submissions()[0]["files"][1]["name"]), (vec![5, 3], &json!("notes.txt")));
    for expected in [vec![], vec![5, 3]] {
        server.chat(&follow_up(&request, &answer, "And now?")).message();
        assert_eq!(sizes(), expected);
    }
}

#[test]
fn diagnose_gives_the_report_whatever_its_verdict() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let diagnose = |query: &str| server.get(&format!("/api/browser/web-ai/diagnose?{query}"));
    let none = diagnose("vendor=grok");
    assert_eq!(
        (none.status, &none.json["ok"], &none.json["error"]["code"]),
        (200, &json!(false), &json!("cdp.no-tab"))
    );
    let turns = json!([{ "prompt": "Private one" }, { "prompt": "Private two" }]);
    world.show(Layout::named("grok"), json!({ "rename": ["picker"], "draft": "Private draft" }), turns);

    let found = diagnose("vendor=Grok&stage=send-click");
    let report = &found.json["diagnostics"];
    run::validate("doctor", report);
    assert_eq!(
        (found.status, &found.json["ok"], &report["state"]),
        (200, &json!(true), &world.doctor("grok")["state"])
    );
    assert!(report["state"] != "ok" && !found.body.contains("Private"), "{found:?}");
    let older = json!({
        "stage": "send-click", "visibleComposerCandidates": 1, "sendButtonStates": ["enabled"], "stopVisible": false,
        "conversationTurnCount": 4, "assistantTurnCount": 2, "artifactRefs": [],
        "uploadSignals": { "composerFileInputs": 1, "chipNodes": 0, "progressNodes": 0 },
    });
    assert_eq!(&with(report, older), report);
    let composer = &report["features"][0]["selectorMatches"][0]["selector"];
    assert_eq!(report["selectorCounts"][composer.as_str().unwrap()], 1);
    assert_eq!(diagnose("vendor=grok&stage=upload").json["diagnostics"]["features"].as_array().unwrap().len(), 1);
    assert_eq!(diagnose("vendor=grok&stage=%3Cb%3E").json["diagnostics"]["stage"], "unknown");
    diagnose("vendor=nobody").fails(404, "usage");
    diagnose("vendor=grok&port=1").fails(400, "usage");
}
