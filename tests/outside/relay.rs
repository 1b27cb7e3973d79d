//! Shows a test what a client has sent to a server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

/// Passes connections on to `address`. Gives its own address, and what was sent over each one that a client closes.
pub fn relay(address: String) -> (String, Receiver<String>) {
    let (listener, (sender, closed)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let own_address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut server) = TcpStream::connect(&address) else { return };
            let (mut from_server, mut to_client) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || {
                std::io::copy(&mut from_server, &mut to_client).and(to_client.shutdown(Shutdown::Write))
            });
            let sender = sender.clone();
            std::thread::spawn(move || {
                let (mut sent, mut buffer) = (Vec::new(), [0; 4096]);
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    sent.extend(&buffer[..count]);
                    server.write_all(&buffer[..count]).ok();
                }
                server.shutdown(Shutdown::Both).ok();
                sender.send(String::from_utf8_lossy(&sent).into_owned()).ok();
            });
        }
    });
    (own_address, closed)
}
