//! Agents and SDKs with `serve` as their model.

use rustix::process::Signal;

use crate::clients::{self, SDK_CALLS, TITLE, prompt_of, turns};
use crate::support::server::{Server, calling, with};
use crate::support::*;

#[track_caller]
fn assert_one_chat_told_once(turns: &[Value], count: usize, task: &str) {
    let prompts: Vec<&str> = turns.iter().map(prompt_of).collect();
    assert!(turns.len() == count && turns.iter().all(|turn| turn["url"] == turns[0]["url"]), "{turns:#?}");
    assert!(prompts[0].contains(task), "{}", prompts[0]);
    assert!(prompts[1..].iter().all(|prompt| !prompt.contains(task) && !prompt.contains("] tools\n")), "{prompts:#?}");
}

#[test]
fn dsh_makes_two_calls_in_one_chat_and_goes_on_there_after_a_restart() {
    let world = World::new();
    let mut server = Server::start(&world, &[]);
    world.write("project/river.txt", "The Nile is long.");
    // This call lasts until the server has been restarted.
    let copy = "touch waiting; until [ -e restarted ]; do sleep 0.1; done; cp river.txt copy.txt; echo Copied it";
    world.site.set(json!({ "replies": [
        [TITLE, "A river"],
        ["Copied it", "The copy is made."],
        ["The Nile is long.", calling(json!([{ "name": "bash", "arguments": { "command": copy, "description": "Copy" } }]))],
        ["Copy the river", calling(json!([{ "name": "read", "arguments": { "file_path": "river.txt" } }]))],
    ] }));
    let dsh = clients::start("dsh", &world, &server, "Copy the river");
    eventually(|| world.path("project/waiting").exists().then_some(()));
    server.restart(&world, Signal::TERM);
    world.write("project/restarted", "");
    assert!(dsh.wait().ok().stdout.contains("The copy is made."));
    assert_eq!(world.read("project/copy.txt"), b"The Nile is long.");
    assert_one_chat_told_once(&turns(&world), 3, "Copy the river");
    let titles: Vec<Value> =
        world.site.submissions().into_iter().filter(|sent| prompt_of(sent).contains(TITLE)).collect();
    assert!(titles.len() == 1 && titles[0]["url"] != turns(&world)[0]["url"]);
}

#[test]
fn codex_runs_a_command() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.write("project/river.txt", "The Nile is long.");
    let call = calling(json!([{ "name": "exec_command", "arguments": { "cmd": "cat river.txt" } }]));
    world.site.set(json!({ "replies": [["The Nile is long.", "It is about the Nile."], ["Which river", call]] }));
    assert_eq!(clients::start("codex", &world, &server, "Which river?").wait().ok().stdout, "It is about the Nile.\n");
    assert_one_chat_told_once(&turns(&world), 2, "Which river?");
}

#[test]
fn claude_code_has_one_site_as_its_model_and_asks_another_as_a_tool() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let mut add = clients::claude(&world, &server);
    add.args(clients::documented("sh", "claude mcp add", &server).split_whitespace().skip(1));
    Running::start(add).wait().ok();
    let ask = calling(json!([{ "name": "mcp__web-ai__ask", "arguments": { "vendor": "grok", "prompt": "Longest?" } }]));
    // Claude Code describes a server's tool only once the model has asked for it.
    let load = calling(
        json!([{ "name": "ToolSearch", "arguments": { "query": "select:mcp__web-ai__ask", "max_results": 1 } }]),
    );
    let replies = json!([
        ["The Nile.", "Grok names the Nile."],
        ["Ask Grok", load],
        ["(ToolSearch)", ask],
        ["Longest?", "The Nile."]
    ]);
    world.site.set(json!({ "replies": replies }));
    assert_eq!(clients::start("claude", &world, &server, "Ask Grok").wait().ok().stdout, "Grok names the Nile.\n");
    let (asked, own): (Vec<Value>, Vec<Value>) =
        turns(&world).into_iter().partition(|sent| sent["prompt"] == "Longest?");
    assert!(asked.len() == 1 && asked[0]["url"].as_str().unwrap().contains("grok.com"));
    assert!(own.len() == 3 && own.iter().all(|turn| turn["url"] == own[0]["url"]), "{own:#?}");
}

#[test]
fn the_sdks_run_a_tool_plain_and_streamed() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let call = calling(json!([{ "name": "weather", "arguments": { "city": "Łódź" } }]));
    world.site.set(json!({ "replies": [["Sunny in Łódź", "It is **sunny**.\n\n- Go out"], ["Weather", call]] }));
    for (index, client) in SDK_CALLS.iter().enumerate() {
        let ran = clients::start(client, &world, &server, "Weather?").wait();
        assert_eq!(ran.ok().stdout, "It is **sunny**.\n\n- Go out\n", "{client}");
        assert_one_chat_told_once(&turns(&world)[2 * index..], 2, "Weather?");
    }
}

#[test]
fn the_manuals_example_works_and_sixteen_conversations_stay_apart() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let node = |script: &str| {
        let mut node = clients::pointed_at(&server, &world, "node");
        node.current_dir(clients::fixture("")).args(["--input-type=module", "-e", script]);
        Running::start(node).wait().ok().stdout.clone()
    };
    let printed = node(&clients::documented("js", "OpenAI", &server));
    assert_eq!(printed.trim_end(), turns(&world)[0]["answer"]);

    let talks = node(
        "import OpenAI from 'openai';
        const talk = async (number) => {
          const messages = [];
          for (const content of [`First of ${number}`, `Second of ${number}`]) {
            messages.push({ role: 'user', content });
            messages.push((await new OpenAI().chat.completions.create({ model: 'grok', messages })).choices[0].message);
          }
          return messages.map((message) => message.content);
        };
        console.log(JSON.stringify(await Promise.all(Array.from({ length: 16 }, (_, number) => talk(number)))));",
    );
    let (talks, sent): (Vec<Vec<Value>>, _) = (serde_json::from_str(&talks).unwrap(), turns(&world));
    for talk in &talks {
        let chat = &sent.iter().find(|turn| turn["prompt"] == talk[0]).unwrap()["url"];
        let held = sent.iter().filter(|turn| turn["url"] == *chat).flat_map(|turn| [&turn["prompt"], &turn["answer"]]);
        assert_eq!(held.cloned().collect::<Vec<_>>(), *talk);
    }
    assert_eq!((talks.len(), sent.len()), (16, 33));
}

#[test]
fn claude_codes_search_is_the_sites_and_its_subagent_finds_a_model() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    let subagent = json!({ "description": "Look", "prompt": "Look around", "subagent_type": "Explore", "model": "haiku", "run_in_background": false });
    let script = [
        calling(json!([{ "name": "ToolSearch", "arguments": { "query": "select:WebSearch", "max_results": 1 } }])),
        calling(json!([{ "name": "WebSearch", "arguments": { "query": "longest river" } }])),
        "It is the Nile.".into(),
        calling(json!([{ "name": "Agent", "arguments": subagent }])),
        "The folder is empty.".into(),
        "Done.".into(),
    ];
    world.site.set(json!({ "script": script }));
    assert_eq!(clients::start("claude", &world, &server, "Search").wait().ok().stdout, "Done.\n");
    let sent = turns(&world);
    assert!(sent[2]["tool"] == "search" && prompt_of(&sent[3]).contains("It is the Nile."), "{:?}", &sent[1..]);
    assert!(prompt_of(&sent[5]).contains("The folder is empty.") && sent[5]["shownTurns"] == 3, "{:?}", sent[5]);
}

#[test]
fn every_reply_has_the_fields_that_the_sdks_types_require() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    world.site.set(json!({ "answer": calling(json!([{ "name": "f", "arguments": {} }])) }));
    let (messages, schema) = (json!([{ "role": "user", "content": "Go" }]), json!({ "type": "object" }));
    let function = json!({ "type": "function", "name": "f", "parameters": schema, "strict": false });
    let models = server.get("/v1/models").json["data"][0].take();
    let mut typed = vec![("OpenAI.Model", models.clone()), ("Anthropic.ModelInfo", models)];
    for (path, keys, whole, event) in [
        (
            "chat/completions",
            json!({ "messages": messages, "tools": [{ "type": "function", "function": function }] }),
            "OpenAI.ChatCompletion",
            "OpenAI.ChatCompletionChunk",
        ),
        (
            "responses",
            json!({ "input": "Go", "tools": [function] }),
            "OpenAI.Responses.Response",
            "OpenAI.Responses.ResponseStreamEvent",
        ),
        (
            "messages",
            json!({ "messages": messages, "tools": [{ "name": "f", "input_schema": schema }] }),
            "Anthropic.Message",
            "Anthropic.RawMessageStreamEvent",
        ),
    ] {
        let post = |is_stream| {
            server.post(&format!("/v1/{path}"), &with(&keys, json!({ "model": "grok", "stream": is_stream }))).wait()
        };
        typed.push((whole, post(false).json));
        typed.extend(post(true).events().into_iter().filter(|data| data["type"] != "ping").map(|data| (event, data)));
    }
    let mut source = "import OpenAI from 'openai'; import Anthropic from '@anthropic-ai/sdk';
        type Plain<T> = { -readonly [Key in keyof T]: Plain<T[Key]> };\n"
        .to_owned();
    for (index, (name, value)) in typed.iter().enumerate() {
        // The SDK adds this field itself.
        let value = value.to_string().replace(r#""object":"response","#, r#""object":"response","output_text":"","#);
        source += &format!(
            "const given{index} = {value} as const;\nconst typed{index}: {name} = given{index} as Plain<typeof given{index}>;\n"
        );
    }
    world.write("project/replies.mts", source);
    std::os::unix::fs::symlink(clients::fixture("node_modules"), world.path("project/node_modules")).unwrap();
    let mut check = clients::isolated(&world, repository().join("node_modules/.bin/tsc"));
    check.args(["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "replies.mts"]);
    Running::start(check).wait().ok();
}
