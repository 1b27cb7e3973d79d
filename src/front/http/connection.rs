//! Accepts connections, and ends those that stall.

use std::net::IpAddr;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The address of this machine that a request came to.
#[derive(Clone, Copy)]
pub struct OwnAddress(pub IpAddr);

pub async fn accept_all(listener: TcpListener, routes: Router) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, routes.clone()))),
            // Out of descriptors, most likely, until a connection ends.
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// It fails when the client is gone, and then there is nobody to tell.
async fn serve(mut stream: TcpStream, routes: Router) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let routes = routes.layer(Extension(OwnAddress(stream.local_addr()?.ip())));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    let served = http.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(routes)).await;
    // Closing a socket with an unread body in it resets the connection, and the client would lose our refusal.
    stream.shutdown().await.ok();
    timeout(DRAIN_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await??;
    served.map_err(std::io::Error::other)
}
