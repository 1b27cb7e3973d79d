//! `serve --print-config`: one file for each agent, with which it uses `serve` for all of its models.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use serde_json::json;

use super::Invocation;
use super::output::Outcome;
use crate::base::error::{Code, Result};
use crate::service::Source;

/// Agents keep this many tokens of the window free for the answer.
const ANSWER_TOKENS: usize = 16_000;
/// The server's own timeout must come first, since it names the session.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Opencode,
    Aider,
    Dsh,
}

struct Setup {
    /// It has no `/v1`.
    origin: String,
    key: String,
    model: String,
    window: usize,
    answer_tokens: usize,
    timeout: Duration,
}

pub fn print(agent: Agent, mut address: SocketAddr, invocation: &Invocation, timeout: Duration) -> Result<Outcome> {
    let Invocation { service, caller, selection, .. } = invocation;
    if address.port() == 0 {
        return Err(Code::Usage.because("A configuration needs the server's port; give --listen one other than 0."));
    }
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let model = service.check_model(caller, &selection.clone().for_server(Source::Serve), "auto")?;
    let setup = Setup {
        origin: format!("http://{address}"),
        key: service.token()?.secret,
        model: model.name,
        window: model.context_window,
        answer_tokens: ANSWER_TOKENS.min(model.context_window / 4),
        timeout: timeout.saturating_add(TIMEOUT_MARGIN),
    };
    let (text, place) = match agent {
        Agent::Claude => (claude(&setup), "a file for `claude --settings FILE`"),
        Agent::Codex => (codex(&setup), "~/.codex/config.toml"),
        Agent::Opencode => (opencode(&setup), "~/.config/opencode/opencode.json"),
        Agent::Aider => (aider(&setup), "~/.aider.conf.yml"),
        Agent::Dsh => (dsh(&setup), "$DSH_HOME/cordis.patch.yml"),
    };
    let note = format!("Save this as {place}. It holds the API key, so keep it out of a repository.\n");
    Ok(invocation.document(text).with_note(&note))
}

fn claude(Setup { origin, key, model, window, answer_tokens, timeout }: &Setup) -> String {
    let settings = json!({
        "model": model,
        "env": {
            "ANTHROPIC_BASE_URL": origin,
            "ANTHROPIC_AUTH_TOKEN": key,
            "ANTHROPIC_DEFAULT_OPUS_MODEL": model,
            "ANTHROPIC_DEFAULT_SONNET_MODEL": model,
            "ANTHROPIC_DEFAULT_HAIKU_MODEL": model,
            "CLAUDE_CODE_SUBAGENT_MODEL": model,
            "CLAUDE_CODE_MAX_CONTEXT_TOKENS": window.to_string(),
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": answer_tokens.to_string(),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            // A suggestion is a request of its own, which would take over the task's chat.
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
            "API_TIMEOUT_MS": timeout.as_millis().to_string(),
        },
    });
    format!("{settings:#}\n")
}

fn codex(Setup { origin, key, model, window, answer_tokens, .. }: &Setup) -> String {
    let [model, url, key] = [model, &format!("{origin}/v1"), key].map(|text| toml::Value::from(text.as_str()));
    let compacts_at = window - answer_tokens;
    format!(
        "model = {model}
model_provider = \"web-ai\"
model_context_window = {window}
model_auto_compact_token_limit = {compacts_at}
web_search = \"disabled\"

[model_providers.web-ai]
name = \"web-ai\"
base_url = {url}
experimental_bearer_token = {key}
wire_api = \"responses\"
"
    )
}

fn opencode(Setup { origin, key, model, window, answer_tokens, timeout }: &Setup) -> String {
    let settings = json!({
        "model": format!("web-ai/{model}"),
        "small_model": format!("web-ai/{model}"),
        "provider": {
            "web-ai": {
                "npm": "@ai-sdk/openai-compatible",
                "name": "web-ai",
                "options": { "baseURL": format!("{origin}/v1"), "apiKey": key, "timeout": timeout.as_secs().saturating_mul(1000) },
                "models": { model: { "tool_call": true, "limit": { "context": window, "output": answer_tokens } } },
            },
        },
    });
    format!("{settings:#}\n")
}

/// A JSON string is a YAML string too.
fn aider(Setup { origin, key, model, window, timeout, .. }: &Setup) -> String {
    let [model, url, key] = [&format!("openai/{model}"), &format!("{origin}/v1"), key].map(|text| json!(text));
    let (history, seconds) = (window / 2, timeout.as_secs());
    format!(
        "model: {model}
weak-model: {model}
editor-model: {model}
openai-api-base: {url}
openai-api-key: {key}
edit-format: diff
# Aider shortens its history at half of the window of {window} tokens.
max-chat-history-tokens: {history}
timeout: {seconds}
show-model-warnings: false
"
    )
}

fn dsh(Setup { origin, key, model, window, answer_tokens, timeout }: &Setup) -> String {
    let [model, url, bearer] = [model, &format!("{origin}/v1"), &format!("Bearer {key}")].map(|text| json!(text));
    let milliseconds = timeout.as_millis();
    format!(
        "- id: llm-pi-ai
  config:
    providers:
      web-ai:
        api: openai-completions
        baseURL: {url}
        headers: {{ Authorization: {bearer} }}
        streamIdleTimeoutMs: {milliseconds}
        models:
          - {{ id: {model}, contextWindow: {window}, maxTokens: {answer_tokens} }}
- id: agent-default-model
  config: {{ provider: web-ai, model: {model} }}
# Without these, DSH also calls DeepSeek's service.
- {{ id: llm-deepseek, disabled: true }}
- {{ id: web-search-deepseek, disabled: true }}
"
    )
}
