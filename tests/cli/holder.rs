//! The holder lets in nobody else, keeps its callers apart, and may end at any moment.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use hmac::{Hmac, KeyInit, Mac};
use rustix::process::Signal;

use crate::support::desktop::{chrome_of, with_own_chrome};
use crate::support::holder::Holder;
use crate::support::*;

fn held_world() -> World {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    assert_eq!(world.run(&["connect"]).ok()["connection"], "held");
    world
}

fn status(world: &World) -> Ran {
    world.run(&["status", "--vendor", "grok", "--tab", &world.chrome.first_tab])
}

/// Starts a turn whose answer stops halfway, and gives its tab once its session is being followed.
fn start_held_turn(world: &World, prompt: &str) -> (Running, String) {
    world.site.set(json!({ "hold": true }));
    let count = world.site.submissions().len();
    let running = world.start(&["query", "--vendor", "grok", "--prompt", prompt]);
    let url = world.site.await_log("submissions", count + 1)[count]["url"].clone();
    let is_followed = |session: &Value| session["status"] == "polling" && session["conversationUrl"] == url;
    eventually(|| world.run(&["sessions", "list"]).list("sessions").iter().any(is_followed).then_some(()));
    (running, world.chrome.tab_at(&url))
}

#[test]
fn a_killed_holder_and_a_browser_that_quits_are_named_and_cost_no_prompt() {
    let mut world = held_world();
    let (query, _) = start_held_turn(&world, "One");
    Holder::find(&world).unwrap().kill();
    let lost = query.wait();
    assert_eq!(lost.fails(3, "cdp.disconnected")["evidence"]["reason"], "holder-ended");
    let advice = format!("was ended); run `web-ai poll --session {}`.", lost["sessionId"].as_str().unwrap());
    assert!(lost["error"]["message"].as_str().unwrap().ends_with(&advice), "{}", lost["error"]);
    world.site.release();
    let again = world.query("grok", "One", &[]);
    world.answered(&again);
    assert_eq!((&again["sessionId"], world.site.submissions().len()), (&lost["sessionId"], 1));

    let ((query, _), holder) = (start_held_turn(&world, "Two"), Holder::find(&world).unwrap());
    world.chrome.stop();
    assert_eq!(query.wait().fails(3, "cdp.disconnected")["evidence"]["reason"], "browser-closed");
    holder.await_end();
    // The port file is stale now, and the connected browser is not web-ai's to start.
    let open = Running::start(with_own_chrome(&world, &["open"])).wait();
    assert_eq!(open.fails(3, "cdp.unreachable")["evidence"]["reason"], "not-running");
    assert!(!world.path("browser/web-ai-launch.lock").exists() && !holder.record_path.exists());
    world.site.release();
    world.restart_chrome();
    world.answered(&world.query("grok", "Two", &[]));
    assert_eq!(world.site.submissions().len(), 2);
}

#[test]
fn a_suspended_caller_delays_nobody_and_a_dead_one_leaves_nothing_switched_on() {
    let world = held_world();
    let (query, tab) = start_held_turn(&world, "One");
    query.signal(Signal::STOP);
    world.site.set(json!({}));
    world.answered(&world.query("claude", "Two", &[]));
    // Only the turn's emulation makes a background tab count as visible.
    assert_eq!(world.chrome.eval(&tab, "document.hidden"), false);
    query.kill();
    world.chrome.until(&tab, "document.hidden");
    eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
    status(&world).ok();
}

/// The first line of the reply to a WebSocket handshake.
fn handshake(port: u16, path: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                   Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    write!(stream, "GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{upgrade}\r\n{headers}\r\n").unwrap();
    let mut reply = [0; 12];
    stream.read_exact(&mut reply).unwrap();
    String::from_utf8_lossy(&reply).into_owned()
}

#[test]
fn only_who_can_read_the_record_gets_in_and_a_stranger_on_its_port_gets_nothing() {
    let world = held_world();
    let holder = Holder::find(&world).unwrap();
    let (port, secret) = (holder.port(), holder.record["secret"].as_str().unwrap());
    assert_eq!(holder.record_path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let proof = |key: &str, text: &str| {
        hex::encode(
            Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(text).finalize().into_bytes(),
        )
    };
    let (_stalled, proven) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), proof(secret, "use/1"));
    assert_eq!(handshake(port, &format!("/use/1/{proven}"), ""), "HTTP/1.1 101");
    assert_eq!(handshake(port, &format!("/use/1/{proven}"), "Origin: https://a.example\r\n"), "HTTP/1.1 403");
    let guessed = proof("guess", "use/1");
    for path in
        ["/json/list", "/devtools/browser", "/use/1/", &format!("/stop/1/{proven}"), &format!("/use/1/{guessed}")]
    {
        assert_eq!(handshake(port, path, ""), "HTTP/1.1 403", "{path}");
    }

    // The lock is taken, as while a successor starts, so the stale record is believed.
    holder.kill();
    let stranger = eventually(|| TcpListener::bind(("127.0.0.1", port)).ok());
    let lock = std::fs::File::open(holder.record_path.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let query = world.start(&["query", "--vendor", "grok", "--prompt", "Private"]);
    let (mut stream, mut request) = (stranger.accept().unwrap().0, [0; 999]);
    let length = stream.peek(&mut request).unwrap();
    let request = String::from_utf8_lossy(&request[..length]);
    let mut socket = tungstenite::accept(&mut stream).unwrap();
    drop(lock);
    let echoed = request.split([' ', '/']).nth(4).unwrap();
    for notice in [json!({ "proof": echoed }), json!("ready")] {
        socket.send(json!({ "method": "Holder.notice", "params": notice }).to_string().into()).ok();
    }
    assert!(socket.read().is_err() && !request.contains(secret) && echoed.len() == 64, "{request}");
    world.answered(&query.wait());
}

#[test]
fn an_older_holder_is_replaced_once_it_is_idle_and_a_newer_one_is_used() {
    let world = held_world();
    let holder = Holder::find(&world).unwrap();
    let claim = |revision: u32| {
        let mut record = holder.record.clone();
        record["revision"] = revision.into();
        std::fs::write(&holder.record_path, record.to_string()).unwrap();
    };
    claim(999);
    let (query, tab) = start_held_turn(&world, "One");
    claim(0);
    assert_eq!(status(&world).fails(3, "cdp.unreachable")["evidence"]["reason"], "holder-outdated");
    world.site.release();
    world.answered(&query.wait());
    eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
    status(&world).ok();
    assert_ne!(Holder::find(&world).unwrap().id(), holder.id());
}

#[test]
fn a_headless_browser_has_a_pipe_and_comes_back_after_its_holder() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let flags = chrome::loopback_flags(site.port).join("' '");
    sandbox.write_script("wrapper", &format!("exec {:?} '{flags}' \"$@\"", chrome::program()));
    let run = |arguments: &[&str]| {
        Running::start(with_own_chrome(&sandbox, &[arguments, &["--vendor", "grok"]].concat())).wait()
    };
    let folder = sandbox.path("home/chrome");
    let _quit = Quit(&sandbox);
    // If the holder or the browser kept the script's descriptor 7, `cat` would never end.
    let open = "env -u WEB_AI_USER_DATA_DIR WEB_AI_CHROME=$PWD/wrapper web-ai open --headless --wait --vendor grok";
    sandbox.shell(&format!("{open} 7>&1 | cat")).ok();
    assert_eq!(run(&["status"]).ok()["connection"], "pipe");
    assert!(!folder.join("DevToolsActivePort").exists());
    assert_eq!(run(&["open"]).text("next"), "web-ai quit");
    run(&["open", "--headless", "--open-port"]).says(2, "usage", "must quit");
    let mut from_elsewhere = sandbox.command(&["status", "--vendor", "grok", "--json"]);
    from_elsewhere.env("WEB_AI_HOME", sandbox.path("other")).env("WEB_AI_USER_DATA_DIR", &folder);
    assert_eq!(Running::start(from_elsewhere).wait().ok()["connection"], "pipe");

    let first = chrome_of(&folder);
    Holder::in_folder(&folder).unwrap().kill();
    assert_eq!(run(&["ask", "Hi"]).ok()["answerText"], site.submissions()[0]["answer"]);
    assert_ne!(chrome_of(&folder), first);
    assert_eq!(run(&["quit"]).ok()["wasRunning"], true);
    assert!(chrome_of(&folder).is_none() && Holder::in_folder(&folder).is_none());
}

/// Ends web-ai's own browser, however the test ends.
struct Quit<'a>(&'a Sandbox);

impl Drop for Quit<'_> {
    fn drop(&mut self) {
        with_own_chrome(self.0, &["quit"]).output().ok();
    }
}
