//! Starts the clients of fixtures/clients, set up by `serve --print-config` or as docs/agents.md says, and with their telemetry off.

use std::env::consts::{ARCH, OS};
use std::ffi::OsStr;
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
pub fn isolated(world: &Sandbox, program: impl AsRef<OsStr>) -> Command {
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

/// An SDK learns of the server from its environment.
pub fn pointed_at(server: &Server, world: &Sandbox, program: &str) -> Command {
    let (mut command, origin) = (agent(program, world, server), format!("http://{}", server.address));
    command.envs(["WEB_AI_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, &server.token)));
    command.env("OPENAI_BASE_URL", server.base_url()).env("ANTHROPIC_BASE_URL", origin);
    command
}

/// Saves what `serve --print-config` gives for the agent as `file`.
fn configure(agent: &str, file: &str, world: &Sandbox, server: &Server) {
    world.write(file, &world.run_text(&["serve", "--print-config", agent, "--listen", &server.address]).ok().stdout);
}

/// An agent learns of the server from its configuration alone.
fn agent(program: impl AsRef<OsStr>, world: &Sandbox, server: &Server) -> Command {
    let mut command = isolated(world, program);
    // Whatever it would send anywhere else goes to our server, which refuses it.
    command.envs(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, format!("http://{}", server.address))));
    command.env("NO_PROXY", "127.0.0.1");
    command
}

/// `client` is an agent that `--print-config` knows, `ai-sdk`, or one of [`SDK_CALLS`]. Each prints the answer, or fails.
pub fn command(client: &str, world: &Sandbox, server: &Server, prompt: &str) -> Command {
    let mut command = agent("node", world, server);
    match client {
        "dsh" => {
            configure(client, "user/dsh/cordis.patch.yml", world, server);
            command.env("DSH_HOME", world.path("user/dsh")).env("DSH_TELEMETRY_DISABLED", "1");
            command.arg(fixture("node_modules/@deepseek-ai/dsh/lib/bin.js")).args(["--profile", "headless", prompt])
        }
        "codex" => {
            configure(client, "user/.codex/config.toml", world, server);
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
            configure(client, "user/web-ai.json", world, server);
            command.arg("--settings").arg(world.path("user/web-ai.json"));
            command.args(["--allowedTools=mcp__web-ai__ask,Read,Edit,Write,Bash,WebSearch", "-p", prompt])
        }
        "opencode" => {
            configure(client, "user/.config/opencode/opencode.json", world, server);
            let system = format!(
                "{}-{}",
                OS.replace("macos", "darwin"),
                ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")
            );
            command = agent(fixture(&format!("node_modules/opencode-{system}/bin/opencode")), world, server);
            command.envs(["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH"].map(|name| (name, "1")));
            command.args(["run", prompt])
        }
        // It reads its prompts from standard input, one on each line.
        "aider" => {
            configure(client, "user/.aider.conf.yml", world, server);
            command = agent("sh", world, server);
            command.env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
            command.args([
                "-c",
                r#"printf '%s\n' "$1" | "$0" --no-analytics --no-check-update --no-git --yes-always *.py"#,
            ]);
            command.arg(repository().join("target/apps/aider/bin/aider")).arg(prompt)
        }
        call => {
            command = pointed_at(server, world, "node");
            command.arg(fixture(if call == "ai-sdk" { "ai-sdk.js" } else { "sdk.js" })).args([call, prompt])
        }
    };
    command
}

pub fn claude(world: &Sandbox, server: &Server) -> Command {
    let mut command = agent("node", world, server);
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
