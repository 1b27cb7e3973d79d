//! What else a request to `serve` can say: options, references, and the tools that an API defines.

use crate::support::server::*;
use crate::support::*;

const MESSAGES: &str = "/v1/messages";
const RESPONSES: &str = "/v1/responses";

fn last_sent(world: &World) -> Value {
    world.site.submissions().pop().unwrap()
}

fn last_prompt(world: &World) -> String {
    last_sent(world)["prompt"].as_str().unwrap().to_owned()
}

#[test]
fn stop_sequences_names_and_a_lone_system_text_are_honoured() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "answer": "Action: look\n\nObservation: made up" }));
    let request = with(&asking("Go"), json!({ "stop": "\nObservation:" }));
    let cut = server.chat(&request);
    assert_eq!(cut.message()["content"], "Action: look\n");
    server.chat(&extended(&request, json!([cut.message(), { "role": "user", "name": "李", "content": "Seen" }])));
    let typed = last_prompt(&world);
    assert!(
        last_sent(&world)["shownTurns"] == 0 && !typed.contains("made up") && typed.contains("] user named \"李\"\n"),
        "{typed}"
    );

    let request = json!({ "model": "grok", "system": "Greet", "messages": [], "stop_sequences": ["made", "look"] });
    let reply = server.post(MESSAGES, &request).wait().json;
    assert_eq!(
        json!([reply["content"][0]["text"], reply["stop_reason"], reply["stop_sequence"]]),
        json!(["Action: ", "stop_sequence", "look"])
    );
    let counted = server.post("/v1/messages/count_tokens", &request).wait();
    assert_eq!((&counted.json["input_tokens"], world.site.submissions().len()), (&reply["usage"]["input_tokens"], 3));
}

#[test]
fn a_reasoning_level_becomes_the_sites_nearest() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    for (vendor, level, chosen) in [("claude", "xhigh", "High"), ("chatgpt", "minimal", "Low")] {
        server.chat(&with(&asking("Think"), json!({ "model": vendor, "reasoning_effort": level }))).message();
        assert_eq!(last_sent(&world)["effort"], chosen);
    }
    let without = server.chat(&with(&asking("Think"), json!({ "reasoning_effort": "high" })));
    assert_eq!(without.json["warnings"][0]["code"], "effort-ignored", "{without:?}");
}

#[test]
fn a_response_and_its_items_can_be_named_by_id_after_a_restart() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    let first = server.post(RESPONSES, &json!({ "model": "grok", "input": "One" })).wait().json;
    server.restart(&world, rustix::process::Signal::TERM);
    let respond = |keys: Value| server.post(RESPONSES, &with(&json!({ "model": "grok" }), keys)).wait();
    let user = |text| json!({ "role": "user", "content": text });
    let reference = json!({ "type": "item_reference", "id": first["output"][0]["id"] });
    let second = respond(json!({ "input": [user("One"), reference, user("Two")] })).json;
    let third = respond(json!({ "previous_response_id": second["id"], "input": "Three", "store": false })).json;
    let sent = world.site.submissions();
    assert_eq!(
        json!(sent.iter().map(|turn| json!([turn["prompt"], turn["shownTurns"]])).collect::<Value>()),
        json!([["One", 0], ["Two", 1], ["Three", 2]])
    );

    respond(json!({ "previous_response_id": second["id"], "input": "Fork" }));
    assert!(["One", "Answer 1", "Two", "Answer 2", "Fork"].iter().all(|text| last_prompt(&world).contains(text)));
    let unkept = respond(json!({ "previous_response_id": third["id"], "input": "Four" }));
    assert!(unkept.fails(400, "input.invalid")["message"].to_string().contains("`previous_response_id`"));
    respond(json!({ "input": [{ "type": "item_reference", "id": "msg_other" }] })).fails(400, "input.invalid");
}

#[test]
fn the_tools_that_an_api_defines_are_described_and_called_in_their_own_form() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let script = |calls: Value| world.site.set(json!({ "script": [calling(calls)] }));
    let patch = json!({ "type": "delete_file", "path": "a" });
    script(
        json!([{ "name": "shell", "arguments": { "commands": ["ls"] } }, { "name": "apply_patch", "arguments": patch }]),
    );
    let more = json!({ "type": "additional_tools", "role": "developer", "tools": [{ "type": "apply_patch" }] });
    let request = json!({ "model": "grok", "tools": [{ "type": "shell" }], "input": [more, { "role": "user", "content": "Tidy" }] });
    let reply = server.post(RESPONSES, &request).wait().json;
    let (shell, patched) = (&reply["output"][1], &reply["output"][2]);
    assert_eq!(
        json!([shell["type"], shell["action"]["commands"], patched["operation"]]),
        json!(["shell_call", ["ls"], patch])
    );
    let results = json!([
        { "type": "shell_call_output", "call_id": shell["call_id"], "output": [{ "stdout": "a.txt" }] },
        { "type": "apply_patch_call_output", "call_id": patched["call_id"], "status": "failed" },
    ]);
    server.post(RESPONSES, &with(&request, json!({ "previous_response_id": reply["id"], "input": results }))).wait();
    let typed = last_prompt(&world);
    assert!(
        typed.contains("a.txt") && typed.contains("tool error for call 2 (apply_patch)") && !typed.contains("] tools"),
        "{typed}"
    );

    let big = "123456789012345678901234567890";
    let block = format!(r#"{{"tool_calls":[{{"name":"bash","arguments":{{"command":"ls","id":{big}}}}}]}}"#);
    world.site.set(json!({ "answer": format!("```\n{block}\n```") }));
    let tools =
        json!([{ "type": "bash_20250124", "name": "bash" }, { "type": "text_editor_20250728", "name": "edit" }]);
    for is_stream in [false, true] {
        let reply =
            server.post(MESSAGES, &with(&asking("List"), json!({ "tools": tools, "stream": is_stream }))).wait();
        assert!(reply.body.contains(big) && last_prompt(&world).contains("str_replace"), "{reply:?}");
    }

    let earlier = format!(
        r#"{{"role":"assistant","content":[{{"type":"tool_use","id":"a","name":"f","input":{{"id":{big}}}}}]}}"#
    );
    let body = format!(r#"{{"model":"grok","messages":[{earlier},{{"role":"user","content":"Which id?"}}]}}"#);
    server.request(&format!("POST {MESSAGES}"), &[], &body).wait();
    assert!(last_prompt(&world).contains(big));

    script(json!([{ "name": "sql", "arguments": { "input": "SELECT 1" } }, { "name": "f", "arguments": { "a": 1 } }]));
    let unreadable = json!({ "properties": { "a": { "type": "string", "pattern": "^[^]*$" } } });
    let tools = json!([{ "type": "custom", "custom": { "name": "sql" } }, { "type": "function", "function": { "name": "f", "parameters": unreadable } }]);
    let reply = server.chat(&with(&asking("Count"), json!({ "tools": tools })));
    assert_eq!(reply.message()["tool_calls"][0]["custom"], json!({ "name": "sql", "input": "SELECT 1" }));
    assert_eq!(reply.json["warnings"][0]["code"], "schema-unchecked");
}

#[test]
fn a_hosted_search_is_the_sites_own_or_is_refused() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let search = json!({ "type": "web_search_20250305", "name": "web_search" });
    let request = with(
        &asking("News?"),
        json!({ "model": "chatgpt", "tools": [search], "tool_choice": { "type": "tool", "name": "web_search" } }),
    );
    assert_eq!((server.post(MESSAGES, &request).wait().status, &last_sent(&world)["tool"]), (200, &json!("search")));
    let filtered = json!({ "tools": [with(&search, json!({ "allowed_domains": ["a.example"] }))] });
    for (keys, words) in [(json!({ "model": "muse" }), "search"), (filtered, "allowed_domains")] {
        let refused = server.post(MESSAGES, &with(&request, keys)).wait();
        assert!(refused.status >= 400 && refused.body.contains(words), "{refused:?}");
    }
    assert_eq!(world.site.submissions().len(), 1);
}

#[test]
fn a_changed_system_text_is_an_update_in_the_same_chat() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let rules: String = (0..200).map(|number| format!("Rule {number}.\n")).collect();
    let mut messages = vec![Value::Null];
    for system in ["Only plan.".to_owned(), format!("{rules}Build."), format!("{rules}Review.")] {
        messages[0] = json!({ "role": "system", "content": system });
        messages.push(json!({ "role": "user", "content": "Go on" }));
        messages.push(server.chat(&json!({ "model": "grok", "messages": messages })).message().clone());
    }
    let (sent, typed) = (world.site.submissions(), last_prompt(&world));
    assert!(sent[2]["shownTurns"] == 2 && sent[1]["prompt"].to_string().contains("Rule 7."), "{sent:?}");
    assert!(typed.contains("-Build.\n+Review.") && !typed.contains("Rule 7."), "{typed}");
}

#[test]
fn a_configuration_has_the_address_the_key_and_the_profiles_window() {
    let sandbox = Sandbox::new();
    sandbox.write("home/vendors/grok.toml", "format = 1\n[settings]\ncontext-window = 54321\n");
    let server = Server::start(&sandbox, &[]);
    assert_eq!(server.get("/v1/models/grok-web/auto").json["context_window"], 54321);
    for agent in ["claude", "codex", "opencode", "aider", "dsh"] {
        let ran = sandbox.run_text(&["serve", "--print-config", agent, "--vendor", "grok", "--listen", "9999"]);
        assert!(
            ["127.0.0.1:9999", &server.token, "grok-web/auto", "54321"]
                .iter()
                .all(|part| ran.ok().stdout.contains(part)),
            "{ran:?}"
        );
    }
    sandbox.run(&["serve", "--print-config", "codex", "--listen", "0"]).says(2, "usage", "port");
}
