//! Chrome's real switch with its real dialog, and what another user of the machine can reach.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::machine::Machine;
use crate::support::chrome::Remote;
use crate::support::desktop::{Button, chrome_of};
use crate::support::holder::Holder;
use crate::support::server::Server;
use crate::support::*;

const WAITING: &str = "press Allow in its window";
const NOBODY: u32 = 65534;

/// Starts the person's own browser with the switch on, at this port or at a free one. It ends with the display.
fn start_everyday(machine: &Machine, folder: &str, port: Option<u16>) -> (PathBuf, u16) {
    let free = || std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (sandbox, port) = (&machine.sandbox, port.unwrap_or_else(free));
    sandbox.write(&format!("{folder}/Local State"), r#"{"devtools":{"remote_debugging":{"user-enabled":true}}}"#);
    sandbox.write(&format!("{folder}/DevToolsActivePort"), format!("{port}\n"));
    let path = sandbox.path(folder);
    sandbox.shell(&format!("./wrapper --no-sandbox --user-data-dir={path:?} https://grok.com/ >/dev/null 2>&1 &")).ok();
    eventually(|| {
        std::fs::read_to_string(path.join("DevToolsActivePort")).unwrap().contains("/devtools").then_some(())
    });
    (path, port)
}

fn answer_dialog(machine: &Machine, button: Button, arguments: &[&str]) -> Ran {
    let mut command = machine.start(arguments);
    command.await_note(WAITING);
    machine.desktop.press(button, command)
}

#[test]
fn a_days_commands_need_one_press_of_allow() {
    let machine = Machine::new();
    let (folder, port) = start_everyday(&machine, "user/.config/chromium", None);
    let mut others: Vec<_> =
        (0..19).map(|_| machine.start(&["status", "--user-data-dir", "user/.config/chromium"])).collect();
    others.iter_mut().for_each(|command| command.await_note(WAITING));
    let cancelled = answer_dialog(&machine, Button::Cancel, &["connect"]);
    for ran in others.into_iter().map(Running::wait).chain([cancelled]) {
        assert_eq!(ran.fails(3, "cdp.unreachable")["evidence"]["reason"], "not-approved");
    }

    assert_eq!(answer_dialog(&machine, Button::Allow, &["connect"]).ok()["vendors"], json!(["grok"]));
    machine.sandbox.write("note.txt", "A note");
    for command in ["doctor", "ask One --file note.txt", "send -c Two", "poll", "models", "open", "doctor --all"] {
        let ran = machine.run(&[command.split(' ').collect(), vec!["--timeout", "45s"]].concat());
        assert!(!ran.ok().stderr.contains(WAITING), "{ran:?}");
    }
    let server = Server::of(machine.command(&["serve", "--listen", "127.0.0.1:0", "--timeout", "45s"]));
    let ask = |prompt| server.chat(&json!({ "model": "grok", "messages": [{ "role": "user", "content": prompt }] }));
    assert_eq!(ask("Three").status, 200);
    assert_eq!(machine.sandbox.shell(&format!("ls {folder:?} | grep -c web-ai")).stdout, "0\n");
    let direct = answer_dialog(&machine, Button::Allow, &["status", "--cdp", &port.to_string()]);
    assert_eq!(direct.ok()["connection"], "direct");

    // An update ends the browser and starts it anew.
    let holder = Holder::find(&machine.sandbox).unwrap();
    end(&folder, Signal::INT);
    holder.await_end();
    assert_eq!(machine.run(&["status"]).fails(3, "cdp.unreachable")["evidence"]["reason"], "not-running");
    start_everyday(&machine, "user/.config/chromium", Some(port));
    let followed = answer_dialog(&machine, Button::Allow, &["ask", "-c", "Four"]);
    assert_eq!(followed.ok()["conversationUrl"], machine.site.submissions()[0]["url"]);
    assert_eq!((ask("Five").status, machine.site.submissions().len()), (200, 5));
}

fn end(folder: &Path, signal: Signal) {
    let chrome = chrome_of(folder).unwrap();
    kill_process(chrome, signal).unwrap();
    eventually(|| std::fs::read(format!("/proc/{chrome}/cmdline")).unwrap_or_default().is_empty().then_some(()));
}

#[test]
fn another_browser_with_the_switch_on_at_a_stale_port_is_not_taken_for_the_named_one() {
    let machine = Machine::new();
    let (first, port) = start_everyday(&machine, "first", None);
    end(&first, Signal::KILL);
    start_everyday(&machine, "second", Some(port));
    let ask = ["ask", "Private", "--user-data-dir", "first", "--timeout", "45s"];
    let refused = machine.run(&ask);
    assert!(!refused.stderr.contains(WAITING), "{refused:?}");
    // After a reboot, nothing in the folder tells that its browser has gone.
    std::fs::remove_file(first.join("SingletonSocket").read_link().unwrap()).unwrap();
    for ran in [refused, answer_dialog(&machine, Button::Allow, &ask)] {
        assert_eq!(ran.fails(3, "cdp.unreachable")["evidence"]["reason"], "not-running");
    }
    assert!(machine.site.submissions().is_empty());
}

/// The TCP ports on which a process listens.
fn ports_of(process: Pid) -> Vec<u16> {
    let links =
        std::fs::read_dir(format!("/proc/{process}/fd")).unwrap().filter_map(|fd| fd.ok()?.path().read_link().ok());
    let sockets: Vec<PathBuf> = links.collect();
    let tables = ["tcp", "tcp6"].map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let rows = tables.iter().flat_map(|table| table.lines()).map(|row| row.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9]).into()));
    own.map(|row| u16::from_str_radix(row[1].rsplit(':').next().unwrap(), 16).unwrap()).collect()
}

/// Only root can become another user. For anybody else, the ports still answer as they would to one.
fn as_another_user(script: &str) -> String {
    let mut shell = Command::new("sh");
    if geteuid().is_root() {
        shell.uid(NOBODY).gid(NOBODY);
    }
    String::from_utf8(shell.args(["-c", script]).current_dir("/").output().unwrap().stdout).unwrap()
}

/// Tries the list of tabs and the socket at each port of the browser and its holder, and then the holder's record.
fn another_user_gets_in(folder: &Path) -> bool {
    let holder = Holder::in_folder(folder);
    let mut ports = ports_of(chrome_of(folder).unwrap());
    ports.extend(holder.iter().map(Holder::port));
    let upgrade = "-H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' \
                   -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='";
    let tries = ports.iter().map(|port| {
        let curl = format!("curl --silent --include --max-time 1 --noproxy '*' http://127.0.0.1:{port}");
        as_another_user(&format!("{curl}/json/list; {curl}/devtools/browser {upgrade}"))
    });
    let mut replies: String = tries.collect();
    if let Some(holder) = holder.filter(|_| geteuid().is_root()) {
        replies += &as_another_user(&format!("cat {:?}", holder.record_path));
    }
    ["grok.com", "HTTP/1.1 101", "secret"].iter().any(|sign| replies.contains(sign))
}

#[test]
fn an_earlier_browser_keeps_its_sign_ins_and_no_other_user_gets_into_any_that_is_started_by_default() {
    let machine = Machine::new();
    let (sandbox, folder) = (&machine.sandbox, &machine.desktop.folder);
    machine.run(&["open", "--open-port", "--wait"]).ok();
    // The release knew no other way than an open port, and so noted none.
    sandbox.write(
        "home/chrome/web-ai-start.json",
        json!({ "program": sandbox.path("wrapper"), "window": "visible" }).to_string(),
    );
    for open_to_all in ["", "home", "home/chrome"] {
        std::fs::set_permissions(sandbox.path(open_to_all), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let cookie = json!({ "name": "login", "value": "kept", "url": "https://grok.com/", "expires": 4e9 });
    Remote::connect(folder).call("Storage.setCookies", json!({ "cookies": [cookie] }));
    let first = machine.run(&["ask", "One"]);
    assert!(another_user_gets_in(folder));
    machine.run(&["quit"]).ok();

    let second = answer_dialog(&machine, Button::Allow, &["ask", "-c", "Two"]);
    assert_eq!(second.ok()["conversationUrl"], first.ok()["conversationUrl"]);
    assert!(!another_user_gets_in(folder));
    assert_eq!(machine.run(&["quit"]).ok()["wasRunning"], true);
    // Nobody presses Allow from here on.
    let mut unanswered = machine.start(&["open"]);
    unanswered.await_note(WAITING);
    assert_eq!(machine.run(&["quit", "--timeout", "30s"]).ok()["wasRunning"], true);

    assert_eq!(unanswered.wait().exit, Some(3));

    machine.run(&["open", "--headless", "--wait"]).ok();
    assert!(ports_of(chrome_of(folder).unwrap()).is_empty() && !another_user_gets_in(folder));
    machine.run(&["quit"]).ok();
    machine.run(&["open", "--headless", "--open-port"]).ok();
    assert_eq!(Remote::connect(folder).call("Storage.getCookies", json!({}))["cookies"][0]["value"], "kept");

    // The command is stopped while its throwaway browser is up.
    sandbox.write_script("stopping", "kill -STOP $PPID; exec ./wrapper \"$@\"");
    sandbox.shell("mkdir temp").ok();
    let mut doctor =
        machine.command(&["doctor", "--html", repository().join("fixtures/pages/grok.html").to_str().unwrap()]);
    doctor.env("WEB_AI_CHROME", sandbox.path("stopping")).env("TMPDIR", sandbox.path("temp"));
    let doctor = Running::start(doctor);
    let folders = || std::fs::read_dir(sandbox.path("temp")).unwrap().map(|entry| entry.unwrap().path());
    let throwaway = eventually(|| folders().find(|folder| folder.join("Default/History").exists()));
    let ports = ports_of(chrome_of(&throwaway).unwrap());
    doctor.signal(Signal::CONT);
    assert_eq!((ports, doctor.wait().exit), (vec![], Some(0)));
}

#[test]
fn a_browser_without_the_switch_is_told_apart_and_never_gets_an_open_port_unasked() {
    let sandbox = Sandbox::new();
    let old =
        "echo \"$@\" > flags; mkdir home/chrome/Default; printf 143.0.1.2 > 'home/chrome/Last Version'; exec sleep 60";
    sandbox.write_script("wrapper", old);
    let ran = Running::start(desktop::with_own_chrome(&sandbox, &["open"])).wait();
    ran.says(3, "cdp.unreachable", "version 143");
    assert!(
        ran.stdout.contains("--open-port") && !String::from_utf8(sandbox.read("flags")).unwrap().contains("debugging")
    );
}
