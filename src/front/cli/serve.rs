//! `serve`: its flags, and the one result that it prints before it runs.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Serialize;

use super::agent_config::{self, Agent};
use super::interrupts::Interrupts;
use super::output::{Format, write_stderr};
use super::{Invocation, cannot_start};
use crate::base::error::{Code, Result};
use crate::base::warning::WarningCode;
use crate::front::http::{Access, Options, Server};
use crate::service::Source;
use crate::service::send::ContextAs;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on, or a port on 127.0.0.1; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", value_parser = address, default_value = "127.0.0.1:8765")]
    listen: SocketAddr,
    /// Allow an address that other machines can reach; nothing is encrypted
    #[arg(long)]
    allow_remote: bool,
    /// Let a web page of this origin call the server (repeatable)
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allow_origin: Vec<String>,
    /// Answer to this host name too, besides localhost and this machine's addresses (repeatable)
    #[arg(long, value_name = "NAME", value_parser = host)]
    allow_host: Vec<String>,
    /// Send prompts even if the page is in a mode that they did not ask for
    #[arg(long)]
    as_is: bool,
    #[command(flatten)]
    pub heal: super::settings::Heal,
    /// Paste context and history, or attach them as one text file [default: a file past the profile's paste-limit]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    context_as: Option<ContextAs>,
    /// Print this agent's configuration for such a server, with the API key in it, and do not serve
    #[arg(long, value_name = "AGENT", ignore_case = true)]
    print_config: Option<Agent>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listening {
    base_url: String,
    /// Null if the token is `WEB_AI_TOKEN`.
    token_file: Option<String>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    match text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().map_err(|_| "expected a port, or an IP address and a port such as 127.0.0.1:8765"),
    }
}

/// Gives the origin in the form that a browser sends.
fn origin(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| url.has_host() && ["", "/"].contains(&url.path()));
    let url = url.ok_or("expected an origin such as http://localhost:3000")?;
    Ok(url[..url::Position::AfterPort].to_owned())
}

fn host(text: &str) -> Result<String, &'static str> {
    url::Host::parse(text).map(|host| host.to_string()).map_err(|_| "expected a host name without a port")
}

/// Like progress, it shows only on a terminal. A pipe that nobody reads would otherwise stall the server.
fn log(line: &str) {
    if std::io::stderr().is_terminal() {
        write_stderr(&format!("{} {line}\n", jiff::Timestamp::now().strftime("%TZ")));
    }
}

pub async fn run(args: Args, invocation: &Invocation, format: Format) -> Result<ExitCode> {
    let (Invocation { service, caller, selection, .. }, timeout) = (invocation, invocation.timeout);
    if let Some(agent) = args.print_config {
        return Ok(agent_config::print(agent, args.listen, invocation, timeout)?.print(format).exit);
    }
    if !args.listen.ip().is_loopback() {
        if !args.allow_remote {
            let message = "Other machines can reach that address; use an SSH tunnel, or add --allow-remote.";
            return Err(Code::Usage.because(message));
        }
        caller.warn(WarningCode::NotEncrypted.because("The token, prompts and answers cross the network unencrypted."));
    }
    let selection = selection.clone().for_server(Source::Serve);
    service.check_model(caller, &selection, "auto")?;
    let (token, mut interrupts) = (service.token()?, Interrupts::listen().map_err(cannot_start)?);
    let server = Server::bind(args.listen).await?;

    let token_file = token.file.map(|path| path.to_string_lossy().into_owned());
    let listening = Listening { base_url: format!("http://{}/v1", server.address), token_file };
    let text = format!(
        "Listening at {}\nThe API key is in {}\nModels: {}\n",
        listening.base_url,
        listening.token_file.as_deref().unwrap_or("WEB_AI_TOKEN"),
        service.model_names()?.join(", ")
    );
    let printed = invocation.success(listening, text).print(format);

    let access = Access { token: token.secret, origins: args.allow_origin, hosts: args.allow_host };
    let options = Options {
        as_is: args.as_is,
        context_as: args.context_as,
        service: service.clone(),
        selection,
        access,
        timeout,
        log,
    };
    server
        .run(options, async {
            interrupts.next().await;
        })
        .await;
    Ok(printed.exit)
}
