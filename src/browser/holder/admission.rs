//! Lets in the callers that prove the secret. Anybody else gets a bare 403.

use async_tungstenite::tokio::accept_hdr_async_with_config;
use hyper::{StatusCode, header};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{sleep, timeout};
use tungstenite::handshake::server::{ErrorResponse, Request};

use super::protocol::{HOLDER, Notice, Purpose, Secret};
use super::upstream::socket_settings;
use crate::base::timing::{BROWSER_TIMEOUT, PROCESS_INTERVAL};
use crate::browser::link::Link;

pub struct Arrival {
    pub purpose: Purpose,
    pub link: Link,
}

/// It never returns. Each handshake has a task of its own, so that one which stalls delays no other.
pub async fn listen(listener: TcpListener, secret: Secret, arrivals: UnboundedSender<Arrival>) {
    loop {
        // Whoever uses up our file descriptors gets them back as their handshakes time out.
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PROCESS_INTERVAL).await;
            continue;
        };
        let (secret, arrivals) = (secret.clone(), arrivals.clone());
        tokio::spawn(async move {
            if let Ok(Some(arrival)) = timeout(BROWSER_TIMEOUT, admit(stream, &secret)).await {
                // A holder that is ending takes no more, and the caller then starts another.
                arrivals.send(arrival).ok();
            }
        });
    }
}

async fn admit(stream: TcpStream, secret: &Secret) -> Option<Arrival> {
    stream.set_nodelay(true).ok()?;
    let mut admitted = None;
    #[allow(clippy::result_large_err, reason = "the library sets the type, and only some versions of Clippy object")]
    let check = |request: &Request, response| {
        admitted = proven(request, secret);
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        if admitted.is_some() { Ok(response) } else { Err(refusal) }
    };
    let socket = accept_hdr_async_with_config(stream, check, Some(socket_settings())).await.ok()?;
    let ((purpose, challenge), link) = (admitted?, Link::over_socket(socket));
    link.sender.send(Notice::Proof(secret.proof(HOLDER, &challenge)).to_message());
    Some(Arrival { purpose, link })
}

/// The caller's purpose and its challenge to us. A web page always names its origin.
fn proven(request: &Request, secret: &Secret) -> Option<(Purpose, String)> {
    let ["", purpose, challenge, proof] = request.uri().path().split('/').collect::<Vec<_>>()[..] else { return None };
    let is_proven = !request.headers().contains_key(header::ORIGIN) && secret.accepts(purpose, challenge, proof);
    Some((purpose.parse().ok().filter(|_| is_proven)?, challenge.to_owned()))
}
