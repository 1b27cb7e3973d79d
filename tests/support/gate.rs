//! Stands in for Chrome's switch in front of a headless Chromium, which has none. tests/outside has the real one.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::World;

pub struct Gate {
    dialogs: Receiver<Dialog>,
}

/// A handshake that waits for the person.
pub struct Dialog {
    near: TcpStream,
    request: Vec<u8>,
    chrome_port: u16,
}

impl Gate {
    /// Makes `folder` name a port that serves nothing but approved connections to the world's browser.
    pub fn open(world: &World, folder: &str) -> Self {
        let (listener, (sender, dialogs)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let (port, chrome_port) = (listener.local_addr().unwrap().port(), world.chrome.port);
        world.write(&format!("{folder}/DevToolsActivePort"), format!("{port}\n{}", world.chrome.socket_path));
        std::thread::spawn(move || {
            for mut near in listener.incoming().flatten() {
                let mut request = vec![0; 4096];
                let length = near.read(&mut request).unwrap_or(0);
                request.truncate(length);
                if request.starts_with(b"GET /devtools/browser") {
                    sender.send(Dialog { near, request, chrome_port }).ok();
                } else {
                    near.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n").ok();
                }
            }
        });
        Self { dialogs }
    }

    pub fn dialog(&self) -> Dialog {
        self.dialogs.recv_timeout(Duration::from_secs(60)).expect("no dialog was raised")
    }

    pub fn has_dialog(&self) -> bool {
        self.dialogs.try_recv().is_ok()
    }
}

impl Dialog {
    pub fn allow(self) {
        let mut far = TcpStream::connect(("127.0.0.1", self.chrome_port)).unwrap();
        far.write_all(&self.request).unwrap();
        for (mut from, mut to) in [(self.near.try_clone().unwrap(), far.try_clone().unwrap()), (far, self.near)] {
            to.set_nodelay(true).unwrap();
            std::thread::spawn(move || std::io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
        }
    }

    pub fn cancel(mut self) {
        self.near.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 19\r\n\r\nConnection rejected").unwrap();
    }
}
