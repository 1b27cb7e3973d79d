//! `serve`: a web chat as a model, behind the HTTP APIs that agents already speak.
//!
//! A request passes `access.rs`. One of `chat.rs`, `responses.rs` and `messages.rs` translates it, the service runs it
//! or joins it to a running copy, and `api.rs` sends the answer or its events back.

mod access;
mod agent;
mod api;
mod body;
mod chat;
mod client_tools;
mod connection;
mod content;
mod diagnose;
mod json;
mod messages;
mod models;
mod options;
mod refusal;
mod responses;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::refusal::Refusal;
use crate::base::error::{Code, Result};
use crate::service::complete::Completed;
use crate::service::running::Running;
use crate::service::send::ContextAs;
use crate::service::{Selection, Service};

pub use access::Access;

/// How many requests may wait for an answer at once.
const MOST_WAITING: usize = 64;
/// How long running turns get to store where they stand.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Options {
    pub service: Service,
    /// The default vendor, and the only browser.
    pub selection: Selection,
    pub access: Access,
    /// The limit for one request.
    pub timeout: Duration,
    pub as_is: bool,
    pub context_as: Option<ContextAs>,
    /// Takes a line for the person who runs the server. None holds a token, a prompt or an answer.
    pub log: fn(&str),
}

/// What every request shares.
struct App {
    options: Options,
    turns: Running<Completed>,
    waiting: Arc<Semaphore>,
}

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Server {
    pub async fn bind(address: SocketAddr) -> Result<Self> {
        let failed =
            |cause| Code::Usage.because(format!("Cannot listen on {address} ({cause}); choose another with --listen."));
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener })
    }

    /// Serves until `shutdown`. Turns that are running then go on in the browser, and can be polled.
    pub async fn run(self, options: Options, shutdown: impl Future<Output = ()>) {
        let app = Arc::new(App {
            options,
            turns: Running::new(MOST_WAITING),
            waiting: Arc::new(Semaphore::new(MOST_WAITING)),
        });
        tokio::select! {
            () = connection::accept_all(self.listener, routes(&app)) => {}
            () = shutdown => {}
        }
        // A turn that is cut off here is as after a kill, which the store is ready for.
        tokio::time::timeout(SHUTDOWN_TIMEOUT, app.turns.interrupt_all()).await.ok();
    }
}

fn routes(app: &Arc<App>) -> Router {
    let no_route = async || {
        let routes = "/v1/models, /v1/chat/completions, /v1/responses and /v1/messages";
        Refusal::new(
            StatusCode::NOT_FOUND,
            "http.not-found",
            format!("There is no such route; this server has {routes}."),
        )
    };
    let wrong_method =
        async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "http.method", "This route takes another method.");
    Router::new()
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*model}", get(models::one))
        .route("/v1/chat/completions", post(api::complete::<chat::Chat>))
        .route("/v1/responses", post(api::complete::<responses::Responses>))
        .route("/v1/messages", post(api::complete::<messages::Messages>))
        .route("/v1/responses/input_tokens", post(api::count_tokens::<responses::Responses>))
        .route("/v1/messages/count_tokens", post(api::count_tokens::<messages::Messages>))
        .route("/api/browser/web-ai/diagnose", get(diagnose::diagnose))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(axum::middleware::from_fn_with_state(app.clone(), access::guard))
        .with_state(app.clone())
}
