//! The Windows binary under Wine, against a Linux Chromium. scripts/test-windows builds it and runs this.

#[path = "../support/mod.rs"]
mod support;

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use support::gate::Gate;
use support::*;

fn built(name: &str) -> String {
    repository().join("target/windows").join(name).display().to_string()
}

/// Wine shows the whole machine as the drive Z.
fn on_drive(path: impl AsRef<std::path::Path>) -> String {
    format!("Z:{}", path.as_ref().display()).replace('/', "\\")
}

fn command(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut wine = sandbox.prepare(Command::new(repository().join("fixtures/windows/web-ai")));
    wine.env("WEB_AI_HOME", on_drive(sandbox.path("home")))
        .env("WEB_AI_USER_DATA_DIR", on_drive(sandbox.path("browser")));
    wine.env("WEB_AI_VENDOR", "grok").env("WINDOWS_BINARY", built("web-ai.exe")).args(arguments).args([
        "--timeout",
        "50s",
        "--json",
    ]);
    wine
}

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Running {
    Running::start(command(sandbox, arguments))
}

#[test]
fn doctor_and_a_turn_with_a_file() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    assert_eq!(start(&world, &["doctor"]).wait().ok().feature("composer")["state"], "ok");
    world.write("notes/größe.txt", "A note\r\n");
    let submitted = world.answered(&start(&world, &["ask", "Größe 大", "--file", r"notes\größe.txt"]).wait());
    assert_eq!((&submitted["prompt"], &submitted["files"][0]["name"]), (&json!("Größe 大"), &json!("größe.txt")));
    assert_eq!(start(&world, &["sessions", "search", "Größe"]).wait().ok().list("sessions").len(), 1);
}

#[test]
fn the_stores_locks_keep_a_prompt_from_going_twice_and_end_with_their_process() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let same: Vec<_> = (0..4).map(|_| start(&world, &["send", "Once"])).collect();
    let sessions: Vec<_> = same.into_iter().map(|running| running.wait().ok()["sessionId"].clone()).collect();
    assert!(sessions.iter().all(|id| *id == sessions[0]) && world.site.submissions().len() == 1);

    let killed = start(&world, &["ask", "Killed", "--conversation", "c"]);
    world.site.await_log("submissions", 2);
    killed.kill();
    world.site.release();
    world.answered(&start(&world, &["ask", "Killed", "--conversation", "c"]).wait());
    assert_eq!(world.site.submissions().len(), 2);
}

#[test]
fn one_holder_serves_commands_and_a_server_and_is_replaced_when_it_is_killed() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    let gate = Gate::open(&world, "personal");
    let personal = |arguments: &[&str]| command(&world, &[arguments, &["--user-data-dir", "personal"]].concat());
    let waiting: Vec<_> = ["connect", "status", "doctor"].map(|name| Running::start(personal(&[name]))).into();
    eventually(|| (world.shell("grep -c 'press Allow' stderr").stdout == "3\n").then_some(()));
    gate.dialog().allow();
    waiting.into_iter().for_each(|running| assert_eq!(running.wait().exit, Some(0)));

    let mut serve = personal(&["serve", "--listen", "127.0.0.1:0"]);
    serve.env("WEB_AI_TOKEN", "word");
    let mut server = server::Server::of(serve);
    server.token = "word".into();
    assert_eq!(server.chat(&server::asking("Hi")).message()["content"], world.site.submissions()[0]["answer"]);
    assert!(!gate.has_dialog());

    let files = std::fs::read_dir(world.path("home/holders")).unwrap().next().unwrap().unwrap().path();
    let record: Value = serde_json::from_slice(&std::fs::read(files.join("web-ai-holder.key")).unwrap()).unwrap();
    world.shell(&format!("wine taskkill /f /pid {} 2>>stderr", record["pid"])).ok();
    let status = Running::start(personal(&["status"]));
    gate.dialog().allow();
    assert_eq!(status.wait().ok()["connection"], "held");
    assert_eq!(Running::start(personal(&["disconnect"])).wait().ok().list("browsers").len(), 1);
    assert!(!files.join("web-ai-holder.key").exists());
}

/// Gives each `chrome.exe` that connects a Linux Chromium on the other end of its pipes.
fn bridge(sandbox: &Sandbox, site: &Site) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, flags, folders) =
        (listener.local_addr().unwrap().port(), chrome::loopback_flags(site.port), sandbox.path("linux"));
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"exec "$0" "$@" 3<&0 4>&0 </dev/null"#, &chrome::program()]).args(&flags);
            shell.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
            shell.args([
                "--headless",
                "--remote-debugging-pipe",
                &format!("--user-data-dir={}-{number}", folders.display()),
            ]);
            shell.stdin(OwnedFd::from(stream)).stdout(Stdio::null()).stderr(Stdio::null());
            std::thread::spawn(move || shell.status());
        }
    });
    port
}

#[test]
fn a_headless_and_a_throwaway_browser_get_their_pipes() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let port = bridge(&sandbox, &site);
    let run = |arguments: &[&str]| {
        let mut command = command(&sandbox, arguments);
        command.env("WEB_AI_CHROME", on_drive(built("chrome.exe"))).env("BRIDGE_PORT", port.to_string());
        Running::start(command).wait()
    };
    let page = on_drive(repository().join("fixtures/pages/grok.html"));
    assert_eq!(run(&["doctor", "--html", &page]).ok().feature("composer")["state"], "ok");
    run(&["open", "--headless"]).ok();
    let (asked, status) = (run(&["ask", "Hi"]), run(&["status"]));
    assert_eq!(run(&["quit"]).ok()["wasRunning"], true);
    assert_eq!((&asked.ok()["answerText"], &status["connection"]), (&site.submissions()[0]["answer"], &json!("pipe")));
}

#[test]
fn a_background_turn_outlives_its_command() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let sent = start(&world, &["ask", "--background", "--prompt", "Hi"]).wait();
    world.site.release();
    let show = || start(&world, &["sessions", "show", sent.ok().text("sessionId")]).wait();
    world.answered(&eventually(|| Some(show()).filter(|shown| shown["status"] == "complete")));
}
