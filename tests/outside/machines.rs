//! Browsers as other machines have them: relaunched, confined, older, or of another brand.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;

use sha2::{Digest, Sha256};
use tungstenite::Message;

use crate::machine::Machine;
use crate::support::chrome::Remote;
use crate::support::*;

/// Runs what follows with its own mounts, as a container, a snap and a Flatpak do.
const WITH_OWN_MOUNTS: &str = "unshare --map-root-user --mount";

#[test]
fn a_browser_that_has_relaunched_itself_is_found_again() {
    let machine = Machine::new();
    machine.run(&["open", "--wait", "--open-port"]).ok();
    for command in ["query", "open"] {
        let before = Remote::connect(&machine.desktop.folder);
        before.exchange(None, "Target.createTarget", json!({ "url": "chrome://restart" }), false);
        let version = format!("curl --silent --noproxy '*' http://127.0.0.1:{}/json/version", before.port);
        let is_new =
            |reply: Ran| reply.stdout.contains("/devtools/browser/") && !reply.stdout.contains(&before.socket_path);
        eventually(|| is_new(machine.sandbox.shell(&version)).then_some(()));
        match command {
            "query" => machine.answers(machine.command(&["query"])),
            _ => assert_eq!(machine.run(&["open", "--wait"]).ok()["started"], false),
        }
        let after = Remote::connect(&machine.desktop.folder);
        assert!(after.port == before.port && after.socket_path != before.socket_path);
    }
    assert_eq!(machine.starts(), 1);
}

#[test]
fn another_browser_on_the_port_of_ours_is_left_alone() {
    let machine = Machine::new();
    machine.run(&["open", "--open-port"]).ok();
    machine.desktop.quit_chrome();
    let other = Chrome::start(&machine.sandbox.path("other"), machine.site.port);
    let tabs = other.tabs();
    machine.sandbox.write("home/chrome/DevToolsActivePort", format!("{}\n/devtools/browser/gone", other.port));
    assert_eq!(machine.run(&["quit"]).ok()["wasRunning"], false);
    machine.answers(machine.command(&["query"]));
    assert_eq!((other.tabs(), machine.starts()), (tabs, 2));
}

#[test]
fn open_waits_until_a_crashed_tab_is_reloaded() {
    let world = World::new();
    let url = world.show(Layout::named("grok"), json!({}), json!([]));
    let tab = &world.chrome.first_tab;
    Remote::connect(&world.path("browser")).crash(tab);
    world.run(&["open", "--vendor", "grok", "--wait", "--timeout", "1s"]).says(1, "provider.interstitial", "crashed");
    eventually(|| (!world.chrome.is_attached(tab)).then_some(()));
    let open = world.start(&["open", "--vendor", "grok", "--wait"]);
    eventually(|| world.chrome.is_attached(tab).then_some(()));
    world.chrome.visit(tab, &url);
    open.wait().ok();
}

#[test]
fn a_file_that_chrome_cannot_see_arrives_whole() {
    let world = World::new();
    let content: Vec<u8> = (0..2_500_000u32).map(|index| (index % 251) as u8).collect();
    world.write("source/large.pdf", &content);
    // Chrome finds another file of the same size at this path, and none at the other.
    world.write("ours/it's 1.txt", "Theirs");
    world.shell("touch -d yesterday ours/*").ok();
    let expected = json!([
        ["large.pdf", "application/pdf", hex::encode(Sha256::digest(&content))],
        ["it's 1.txt", "text/plain", hex::encode(Sha256::digest("A note"))],
    ]);
    // Grok's page holds a file input, and Gemini's makes one in a menu.
    for (vendor, first) in [("grok", 0), ("gemini", 0), ("grok", 1)] {
        let files = ["--file ours/large.pdf --file ours/*.txt", "--file ours/*.txt"][first];
        let script = format!(
            "mount -t tmpfs none ours; cp source/* ours; printf 'A note' > \"ours/it's 1.txt\"
             web-ai query --vendor {vendor} --prompt Read {files} --json"
        );
        world.write("script", script);
        let submitted = world.answered(&world.shell(&format!("{WITH_OWN_MOUNTS} bash -e script")));
        let files = submitted["files"].as_array().unwrap().iter();
        let received: Vec<Value> = files.map(|file| json!([file["name"], file["type"], file["sha256"]])).collect();
        assert_eq!(received, expected.as_array().unwrap()[first..]);
    }
}

#[test]
fn a_snap_gets_folders_that_it_can_use() {
    let machine = Machine::new();
    let Machine { sandbox, .. } = &machine;
    // Like snapd's launcher, it gives the browser an empty temporary folder and hides the hidden ones of the home.
    let confined =
        r#"mount -t tmpfs none "$TMPDIR"; mount -t tmpfs -o ro none "$HOME/.local"; exec ./wrapper --no-sandbox "$@""#;
    sandbox.write_script("usr/snap", &format!("exec {WITH_OWN_MOUNTS} sh -ec '{confined}' snap \"$@\""));
    symlink("snap", sandbox.path("usr/chromium")).unwrap();
    sandbox.write("page.html", std::fs::read(repository().join("fixtures/pages/grok.html")).unwrap());
    sandbox.shell("mkdir -p tmp jo/.local").ok();
    let command = |arguments: &[&str]| {
        let mut command = machine.command(arguments);
        command.env("WEB_AI_CHROME", sandbox.path("usr/chromium")).env("TMPDIR", sandbox.path("tmp"));
        command.env("HOME", sandbox.path("jo")).env("WEB_AI_HOME", sandbox.path("jo/.local/web-ai"));
        command
    };
    let run = |arguments: &[&str]| Running::start(command(arguments)).wait();
    assert_eq!(run(&["doctor", "--html", "page.html"]).ok().feature("composer")["state"], "ok");
    run(&["open", "--wait", "--headless"]).ok();
    machine.answers(command(&["query"]));
    assert_eq!(run(&["quit"]).ok()["wasRunning"], true);
    let profile = sandbox.path("jo/.local/web-ai/chrome/Default").canonicalize().unwrap();
    assert!(profile.starts_with(sandbox.path("jo/snap/chromium/common")));
    run(&["open", "--user-data-dir", "jo/.local/other"]).says(3, "cdp.unreachable", "snap/chromium/common");
}

#[test]
fn edge_and_brave_are_found_and_a_folder_keeps_its_brand() {
    let machine = Machine::new();
    let Machine { sandbox, .. } = &machine;
    let install = |name: &str| {
        let script = format!("echo {name} >> brands; PATH='{}' exec ./wrapper \"$@\"", std::env::var("PATH").unwrap());
        sandbox.write_script(&format!("bin/{name}"), &script);
    };
    let open_and_quit = |folder: &str| {
        let mut open = machine.command(&["open", "--headless", "--user-data-dir", folder]);
        open.env_remove("WEB_AI_CHROME").env("PATH", sandbox.path("bin"));
        Running::start(open).wait().ok();
        assert_eq!(machine.run(&["quit", "--user-data-dir", folder]).ok()["wasRunning"], true);
    };
    install("brave-browser");
    open_and_quit("first");
    install("microsoft-edge");
    open_and_quit("second");
    open_and_quit("first");
    assert_eq!(sandbox.read("brands"), b"brave-browser\nmicrosoft-edge\nbrave-browser\n");
}

#[test]
fn a_headless_browser_answers_and_is_ended_by_quit() {
    let machine = Machine::new();
    let is_headless = || {
        let version = Remote::connect(&machine.desktop.folder).call("Browser.getVersion", json!({}));
        version["userAgent"].as_str().unwrap().contains("Headless")
    };
    assert_eq!(machine.run(&["quit"]).ok()["wasRunning"], false);
    machine.run(&["open", "--headless", "--wait", "--open-port"]).ok();
    assert!(is_headless());
    let refused = machine.run(&["open"]);
    assert_eq!((refused.exit, refused.text("next")), (Some(2), "web-ai quit"));
    assert_eq!(machine.run(&["quit"]).ok()["wasRunning"], true);

    machine.answers(machine.command(&["query"]));
    assert!(is_headless());
    machine.run(&["quit"]).ok();
    machine.run(&["open"]).ok();
    assert!(machine.run(&["open", "--headless"]).ok().warns("already-running") && !is_headless());
}

#[test]
fn quit_leaves_a_browser_that_web_ai_did_not_start() {
    let world = World::new();
    for flags in [&[][..], &["--cdp", &world.chrome.port.to_string()]] {
        assert_eq!(world.run(&[&["quit"], flags].concat()).exit, Some(2));
    }
    assert_eq!(world.chrome.in_front("1 + 1"), 2);
}

#[test]
fn a_socket_can_be_named_by_a_host_name() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    // Chrome takes `localhost`, and no other name.
    world.write("hosts", "127.0.0.1 chrome-box\n");
    let status = format!(
        "web-ai status --vendor grok --cdp ws://chrome-box:{}{} --json",
        world.chrome.port, world.chrome.socket_path
    );
    let ran = world.shell(&format!("{WITH_OWN_MOUNTS} sh -ec 'mount --bind hosts /etc/hosts; {status}'"));
    assert_eq!(ran.ok()["state"], "ready");
}

/// Passes one connection on to Chrome, with its lists of tabs as they were before version 150.
fn as_older_chrome(chrome: &Remote) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("ws://{}{}", listener.local_addr().unwrap(), chrome.socket_path);
    let (port, url) = (chrome.port, format!("ws://127.0.0.1:{}{}", chrome.port, chrome.socket_path));
    std::thread::spawn(move || {
        for near in listener.incoming() {
            let near = tungstenite::accept(near.unwrap()).unwrap();
            let (mut far, _) = tungstenite::client(&url, TcpStream::connect(("127.0.0.1", port)).unwrap()).unwrap();
            let (mut from, mut to) = (near.get_ref().try_clone().unwrap(), far.get_ref().try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to).and(to.shutdown(std::net::Shutdown::Both)));
            std::thread::spawn(move || {
                let mut near = near;
                while let Ok(Message::Text(text)) = far.read() {
                    near.send(text.replace("\"embedderData\"", "\"unknown\"").into()).ok();
                }
            });
        }
    });
    address
}

#[test]
fn an_older_chrome_keeps_the_tab_in_front() {
    let world = World::new();
    let address = as_older_chrome(&world.chrome);
    let query =
        |prompt| world.chrome.tab_at(&world.query("grok", prompt, &["--cdp", &address]).ok()["conversationUrl"]);
    let is_open = |tab: &str| world.chrome.tabs().iter().any(|(id, _)| id == tab);
    let in_front = query("One");
    world.chrome.call("Target.activateTarget", json!({ "targetId": in_front }));
    let behind = query("Two");
    query("Three");
    assert!(is_open(&in_front) && !is_open(&behind));
}
