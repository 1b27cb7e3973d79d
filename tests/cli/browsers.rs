use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::chrome::Remote;
use crate::support::desktop::{Desktop, with_own_chrome};
use crate::support::*;

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    (listener, port)
}

#[test]
fn each_way_of_missing_the_browser_has_its_own_advice() {
    let sandbox = Sandbox::new();
    let (_, closed) = listen();
    sandbox.run(&["doctor", "--cdp", &closed]).says(3, "cdp.unreachable", "Chrome 136");
    for (reply, words) in
        [("HTTP/1.1 200 OK\r\n\r\n<html>", "is not Chrome"), ("HTTP/1.1 404 Not Found\r\n\r\n", "chrome://inspect")]
    {
        let (listener, port) = listen();
        let doctor = sandbox.start(&["doctor", "--cdp", &port]);
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 999]).unwrap() > 0);
        stream.write_all(reply.as_bytes()).unwrap();
        drop((stream, listener));
        doctor.wait().says(3, "cdp.unreachable", words);
    }
    sandbox.write("data/Local State", "{}");
    sandbox.write("data/Profile 2/Preferences", "{}");
    sandbox.run(&["doctor", "--user-data-dir", "data"]).says(3, "cdp.unreachable", "chrome://inspect");
    for command in ["doctor", "open"] {
        sandbox.run(&[command, "--user-data-dir", "data/Profile 2"]).says(3, "cdp.unreachable", "one profile inside");
    }
    let mut open = sandbox.command(&["open", "--json"]);
    open.env_remove("WEB_AI_USER_DATA_DIR").env("WEB_AI_CHROME", "false");
    Running::start(open).wait().says(3, "cdp.unreachable", "WEB_AI_CHROME");
    assert!(!sandbox.path("home/chrome").exists());
}

#[test]
fn every_form_of_address_works_whatever_the_proxy() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    let (port, (_, proxy)) = (world.chrome.port, listen());
    for address in [
        port.to_string(),
        format!("localhost:{port}"),
        format!("http://127.0.0.1:{port}/"),
        format!("ws://127.0.0.1:{port}{}", world.chrome.socket_path),
    ] {
        let mut status = world.command(&["status", "--vendor", "grok", "--cdp", &address, "--json"]);
        status.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, format!("http://127.0.0.1:{proxy}"))));
        assert_eq!(Running::start(status).wait().ok()["state"], "ready");
    }
}

fn start_in_own_chrome(sandbox: &Sandbox, arguments: &[&str]) -> Running {
    Running::start(with_own_chrome(sandbox, &[arguments, &["--vendor", "grok"]].concat()))
}

#[test]
#[cfg(target_os = "linux")]
fn open_starts_one_lasting_browser_that_other_commands_find() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let desktop = Desktop::start(&sandbox, &site);
    let start = |arguments: &[&str]| start_in_own_chrome(&sandbox, arguments);

    let first = start(&["open", "--wait", "--open-port"]).wait();
    let second = start(&["open"]).wait();
    assert_eq!(
        (&first.ok()["started"], &second.ok()["started"], &second["tabId"]),
        (&json!(true), &json!(false), &first["tabId"])
    );
    assert_eq!(start(&["doctor"]).wait().ok()["tabId"], first["tabId"]);
    assert_eq!((Remote::connect(&desktop.folder).tabs().len(), sandbox.read("starts")), (1, b"started\n".to_vec()));

    desktop.quit_chrome();
    start(&["doctor"]).wait().says(3, "cdp.unreachable", "web-ai open");
    assert_eq!(start(&["query", "--prompt", "Hi"]).wait().ok()["answerText"], site.submissions()[0]["answer"]);
    assert_eq!(start(&["status"]).wait().ok()["connection"], "direct");
    start(&["open", "--no-open-port"]).wait().says(2, "usage", "web-ai quit");
    desktop.quit_chrome();
}

#[test]
#[cfg(target_os = "linux")]
fn a_conversation_stays_in_its_chrome_profile() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let desktop = Desktop::start(&sandbox, &site);
    let run = |arguments: &[&str]| start_in_own_chrome(&sandbox, arguments).wait();
    let say = |prompt| run(&["query", "--conversation", "A", "--prompt", prompt]);
    // A second start hands its request to the running browser, whose new window is then the one used last.
    let open_window = |profile: &str| {
        let remote = Remote::connect(&desktop.folder);
        let known: Vec<String> = remote.tabs().into_iter().map(|(id, _)| id).collect();
        let arguments =
            format!("--no-sandbox --user-data-dir='{}' --profile-directory='{profile}'", desktop.folder.display());
        sandbox.shell(&format!("./wrapper {arguments} --new-window about:blank")).ok();
        // A count would miss the new tab if an old one were still closing.
        eventually(|| remote.tabs().into_iter().find(|(id, _)| !known.contains(id)));
    };
    run(&["open", "--open-port"]).ok();
    let url = say("Private").ok()["conversationUrl"].clone();

    open_window("Profile 2");
    assert_eq!(say("In its own tab").ok()["conversationUrl"], url);
    assert!(run(&["query", "--prompt", "New chat"]).ok().warns("several-profiles"));
    let remote = Remote::connect(&desktop.folder);
    remote.close(&remote.tab_at(&url));
    site.set(json!({ "signedOut": true }));
    say("More").says(2, "session.other-browser", "`Default`");

    // After a restart, only their folders tell the profiles apart.
    desktop.quit_chrome();
    run(&["open"]).ok();
    open_window("Profile 2");
    say("More").fails(2, "session.other-browser");
    assert_eq!(site.submissions().len(), 3);
    site.set(json!({}));
    open_window("Default");
    assert_eq!(say("More").ok()["conversationUrl"], url);
    desktop.quit_chrome();
}

#[test]
fn a_persons_own_browser_is_neither_suggested_nor_started() {
    let sandbox = Sandbox::new();
    sandbox.write_script("wrapper", "touch started; exit 1");
    let (_, closed) = listen();
    sandbox.write(".config/google-chrome/DevToolsActivePort", format!("{closed}\n/devtools/browser/1"));
    sandbox.write("Library/Application Support/Google/Chrome/Local State", "{}");
    sandbox.write("portable/Local State", "{}");
    std::os::unix::fs::symlink(sandbox.path(".config/google-chrome"), sandbox.path("link")).unwrap();
    let run = |arguments: &[&str], folder| {
        start_in_own_chrome(&sandbox, &[arguments, &["--user-data-dir", folder]].concat()).wait()
    };
    for folder in [".config/google-chrome", "link", "Library/Application Support/Google/Chrome", "portable"] {
        for command in
            [&["doctor"][..], &["query", "--prompt", "Hi"], if folder == "portable" { &["models"] } else { &["open"] }]
        {
            let ran = run(command, folder);
            assert_eq!(ran.fails(3, "cdp.unreachable")["retryHint"], "ask-user");
            assert!(!ran.stdout.contains("web-ai open") && !sandbox.path("started").exists(), "{ran:?}");
        }
    }
    assert!(run(&["doctor"], "second-account").text("next").starts_with("web-ai open"));
    run(&["open", "--allow-default-folder"], "link");
    assert!(sandbox.path("started").exists());
}
