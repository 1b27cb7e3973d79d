//! Starts the clients of fixtures/clients, set up as docs/agents.md says and with their telemetry off.

use std::path::PathBuf;
use std::process::Command;

use crate::support::server::Server;
use crate::support::*;

pub const SDK_CALLS: [&str; 6] =
    ["chat", "chat-stream", "responses", "responses-stream", "messages", "messages-stream"];

pub fn fixture(path: &str) -> PathBuf {
    let path = repository().join("fixtures/clients").join(path);
    assert!(path.exists(), "{} is missing; run scripts/test-outside", path.display());
    path
}

/// The block of this language in the manual that holds `words`, pointed at the server.
pub fn documented(language: &str, words: &str, server: &Server) -> String {
    let manual = std::fs::read_to_string(repository().join("docs/agents.md")).unwrap();
    let fence = format!("```{language}\n");
    let mut blocks = manual.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains(words)).unwrap().replace("127.0.0.1:8765", &server.address)
}

/// A program with Node 24, `web-ai` and the clients on its path, a home of its own, and nothing else of the environment.
pub fn isolated(world: &Sandbox, program: &str) -> Command {
    let folders =
        [repository().join("target/node/bin"), run::binary().parent().unwrap().into(), fixture("node_modules/.bin")];
    let path = std::env::var_os("PATH").unwrap();
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap());
    world.write("user/.keep", "");
    world.write("project/.keep", "");
    command.env("HOME", world.path("user")).env("LANG", "C.UTF-8");
    let mut command = world.prepare(command);
    command.current_dir(world.path("project"));
    command
}

/// Whatever a client would send anywhere else goes to our server too, which refuses it.
pub fn pointed_at(server: &Server, world: &Sandbox, program: &str) -> Command {
    let (mut command, origin) = (isolated(world, program), format!("http://{}", server.address));
    command.envs(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, &origin))).env("NO_PROXY", "127.0.0.1");
    command.envs(["WEB_AI_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, &server.token)));
    command.env("OPENAI_BASE_URL", server.base_url()).env("ANTHROPIC_BASE_URL", origin);
    command
}

/// `client` is `dsh`, `codex`, `claude`, or one of [`SDK_CALLS`]. Each prints the answer, or fails.
pub fn command(client: &str, world: &Sandbox, server: &Server, prompt: &str) -> Command {
    let mut command = pointed_at(server, world, "node");
    match client {
        "dsh" => {
            world.write("user/dsh/cordis.patch.yml", documented("yaml", "llm-pi-ai", server));
            command.env("DSH_HOME", world.path("user/dsh")).env("DSH_TELEMETRY_DISABLED", "1");
            command.arg(fixture("node_modules/@deepseek-ai/dsh/lib/bin.js")).args(["--profile", "headless", prompt])
        }
        "codex" => {
            world.write("user/.codex/config.toml", documented("toml", "wire_api", server));
            command.arg(fixture("node_modules/@openai/codex/bin/codex.js")).args(["exec", "--skip-git-repo-check"]);
            let settings = ["analytics.enabled=false", "check_for_update_on_startup=false", "features.plugins=false"];
            // Its own sandbox does not start inside a container.
            command.args(settings.iter().flat_map(|setting| ["-c", setting])).args([
                "--sandbox",
                "danger-full-access",
                prompt,
            ])
        }
        "claude" => {
            command = claude(world, server);
            command.args(["--model", "chatgpt-web/auto", "--allowedTools=mcp__web-ai__ask", "-p", prompt])
        }
        call => command.arg(fixture("sdk.js")).args([call, prompt]),
    };
    command
}

pub fn claude(world: &Sandbox, server: &Server) -> Command {
    let mut command = pointed_at(server, world, "node");
    command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    command.arg(fixture("node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"));
    command
}

pub fn start(client: &str, world: &Sandbox, server: &Server, prompt: &str) -> Running {
    Running::start(command(client, world, server, prompt))
}

/// DSH's request for a title, which repeats the task.
pub const TITLE: &str = "concise title";

/// What was submitted, but for titles.
pub fn turns(world: &World) -> Vec<Value> {
    world.site.submissions().into_iter().filter(|sent| !prompt_of(sent).contains(TITLE)).collect()
}

pub fn prompt_of(submission: &Value) -> &str {
    submission["prompt"].as_str().unwrap()
}
