//! Who may use the server: whoever has the token, calls it by its own name, and is no foreign web page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::App;
use super::connection::OwnAddress;
use super::refusal::Refusal;

pub struct Access {
    pub token: String,
    /// Web pages that may call, such as `http://localhost:3000`.
    pub origins: Vec<String>,
    /// Names of this machine besides `localhost` and its addresses.
    pub hosts: Vec<String>,
}

impl Access {
    /// A page on a name that its owner has pointed at this machine sends that name. The port is not compared, since a
    /// tunnel changes it.
    fn is_own_host(&self, headers: &HeaderMap, own: IpAddr) -> bool {
        let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        authority.is_some_and(|authority| match authority.host().trim_matches(['[', ']']) {
            _ if authority.as_str().contains('@') => false,
            name if self.hosts.iter().any(|known| known.eq_ignore_ascii_case(name)) => true,
            name => match name.parse::<IpAddr>() {
                Ok(address) => address.is_loopback() || address.is_unspecified() || address == own.to_canonical(),
                Err(_) => name.eq_ignore_ascii_case("localhost"),
            },
        })
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
        let bearer = text("authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
        // Digests are compared, so that the time it takes says nothing about the token.
        let is_ours = |token: &str| Sha256::digest(token.trim()) == Sha256::digest(&self.token);
        [bearer, text("x-api-key")].into_iter().flatten().any(is_ours)
    }
}

pub async fn guard(
    State(app): State<Arc<App>>,
    Extension(OwnAddress(own)): Extension<OwnAddress>,
    request: Request,
    next: Next,
) -> Response {
    let (access, headers) = (&app.options.access, request.headers());
    let refuse = |status, code, message: &str| {
        (app.options.log)(&format!("refused a request: {code}"));
        Refusal::new(status, code, message).into_response()
    };
    if !access.is_own_host(headers, own) {
        let message =
            "The Host header is not this server's own; `web-ai help serve` says how its owner allows another.";
        return refuse(StatusCode::FORBIDDEN, "http.foreign-host", message);
    }
    let origin = headers.get(header::ORIGIN).cloned();
    if origin.as_ref().is_some_and(|origin| access.origins.iter().all(|allowed| allowed != origin)) {
        let message = "This web page may not use the server; `web-ai help serve` says how its owner allows one.";
        return refuse(StatusCode::FORBIDDEN, "http.foreign-origin", message);
    }
    let mut response = if origin.is_some() && request.method() == Method::OPTIONS {
        preflight(headers)
    } else if access.has_token(headers) {
        next.run(request).await
    } else {
        let message = "The token is missing or wrong; send it as `Authorization: Bearer TOKEN` or `x-api-key`.";
        refuse(StatusCode::UNAUTHORIZED, "http.unauthorized", message)
    };
    if let Some(origin) = origin {
        let exposed = HeaderValue::from_static("x-web-ai-session, x-should-retry, retry-after");
        response.headers_mut().extend([
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed),
            (header::VARY, HeaderValue::from_static("origin")),
        ]);
    }
    response
}

/// A browser asks this before a page's request, and never with the token.
fn preflight(headers: &HeaderMap) -> Response {
    let mut allowed = HeaderMap::new();
    allowed.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST"));
    if let Some(wanted) = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        allowed.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    (StatusCode::NO_CONTENT, allowed).into_response()
}
