//! Whether an agent has started this process in a sandbox without a network.

use std::net::{Ipv4Addr, UdpSocket};

/// Only its variable tells of a sandbox that has a loopback of its own.
pub fn is_cut_off() -> bool {
    // Connecting a datagram socket sends nothing, and fails if there is no route.
    let loopback = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| socket.connect(socket.local_addr()?));
    loopback.is_err() || std::env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some()
}
