use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tungstenite::WebSocket;

use super::eventually;

pub fn program() -> String {
    let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let installed =
        || ["chromium", "chromium-browser", "google-chrome"].into_iter().find(is_installed).map(String::from);
    static PROGRAM: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    PROGRAM
        .get_or_init(|| {
            std::env::var("WEB_AI_CHROME").ok().or_else(installed).expect("the tests need Chromium; run scripts/test")
        })
        .clone()
}

/// Flags that send every host name to the simulated sites, so that nothing leaves the machine.
pub fn loopback_flags(site_port: u16) -> Vec<String> {
    // The address bar's popups are pages of their own, and loading them is half the work of starting Chrome.
    let fixed = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup \
                 --ignore-certificate-errors --no-proxy-server --disable-gpu --disable-quic --disable-background-networking \
                 --disable-component-update --disable-sync --no-first-run --password-store=basic --window-size=1200,900";
    let hosts = format!("--host-resolver-rules=MAP * 127.0.0.1:{site_port}, EXCLUDE 127.0.0.1");
    fixed.split(' ').map(String::from).chain([hosts]).collect()
}

/// The test's own connection to a browser, which plays the person.
pub struct Remote {
    pub port: u16,
    pub socket_path: String,
    socket: Mutex<(WebSocket<TcpStream>, u64)>,
}

impl Remote {
    pub fn connect(folder: &Path) -> Self {
        let (port, socket_path) = eventually(|| {
            let text = std::fs::read_to_string(folder.join("DevToolsActivePort")).ok()?;
            text.split_once("\n/").map(|(port, path)| (port.parse::<u16>().unwrap(), format!("/{path}")))
        });
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).and(stream.set_nodelay(true)).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}{socket_path}"), stream).unwrap();
        Self { port, socket_path, socket: Mutex::new((socket, 0)) }
    }

    pub fn exchange(&self, session: Option<&Value>, method: &str, params: Value, waits: bool) -> Value {
        let (socket, id) = &mut *self.socket.lock().unwrap();
        *id += 1;
        let mut command = json!({ "id": id, "method": method, "params": params });
        session.into_iter().for_each(|session| command["sessionId"] = session.clone());
        socket.send(command.to_string().into()).unwrap();
        if !waits {
            return Value::Null;
        }
        loop {
            let reply: Value = serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap_or_default();
            if reply["id"] == *id {
                return reply["result"].clone();
            }
        }
    }

    pub fn call(&self, method: &str, params: Value) -> Value {
        self.exchange(None, method, params, true)
    }

    pub fn attach(&self, tab: &str) -> Value {
        self.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }))["sessionId"].clone()
    }

    pub fn call_in(&self, tab: &str, method: &str, params: Value) -> Value {
        let session = self.attach(tab);
        let result = self.exchange(Some(&session), method, params, true);
        self.call("Target.detachFromTarget", json!({ "sessionId": session }));
        result
    }

    /// For commands that never answer.
    pub fn fire(&self, tab: &str, method: &str, params: Value) {
        self.exchange(Some(&self.attach(tab)), method, params, false);
    }

    pub fn eval(&self, tab: &str, script: &str) -> Value {
        let result = self.call_in(
            tab,
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(result["exceptionDetails"].is_null(), "{result}");
        result["result"]["value"].clone()
    }

    pub fn until(&self, tab: &str, condition: &str) {
        eventually(|| (self.eval(tab, &format!("Boolean({condition})")) == true).then_some(()));
    }

    pub fn visit(&self, tab: &str, url: &str) {
        self.call_in(tab, "Page.navigate", json!({ "url": url }));
        self.until(tab, "document.readyState === 'complete' && location.protocol !== 'about:'");
    }

    pub fn open(&self, url: &str) -> String {
        let tab = self.call("Target.createTarget", json!({ "url": "about:blank", "background": true }))["targetId"]
            .as_str()
            .unwrap()
            .to_owned();
        self.visit(&tab, url);
        tab
    }

    pub fn is_attached(&self, tab: &str) -> bool {
        self.call("Target.getTargetInfo", json!({ "targetId": tab }))["targetInfo"]["attached"] == true
    }

    pub fn close(&self, tab: &str) {
        // Chrome forgets the request if a navigation commits just then, but each new one restarts its wait for a hung tab.
        let mut asked_at: Option<Instant> = None;
        eventually(|| {
            if asked_at.is_none_or(|at| at.elapsed() > Duration::from_secs(5)) {
                self.call("Target.closeTarget", json!({ "targetId": tab }));
                asked_at = Some(Instant::now());
            }
            self.tabs().iter().all(|(id, _)| id != tab).then_some(())
        });
    }

    /// Each tab's id and URL.
    pub fn tabs(&self) -> Vec<(String, String)> {
        let targets = self.call("Target.getTargets", json!({ "filter": [{ "type": "page" }] }));
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut tabs: Vec<_> = targets["targetInfos"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tab| (text(&tab["targetId"]), text(&tab["url"])))
            .collect();
        tabs.sort();
        tabs
    }

    /// Chrome confirms the closing of a tab at once, and lists it until its page has unloaded.
    pub fn await_tabs(&self, count: usize) {
        eventually(|| (self.tabs().len() == count).then_some(()));
    }

    pub fn tab_at(&self, url: &Value) -> String {
        eventually(|| self.tabs().into_iter().find(|(_, found)| url == found)).0
    }

    /// Runs a script that blocks the tab, and returns once it is about to.
    pub fn block(&self, tab: &str, script: &str) {
        self.fire(tab, "Runtime.evaluate", json!({ "expression": format!("location.hash = 'blocked'; {script}") }));
        eventually(|| self.tabs().iter().any(|(id, url)| id == tab && url.ends_with("#blocked")).then_some(()));
    }

    pub fn crash(&self, tab: &str) {
        let session = self.attach(tab);
        self.exchange(Some(&session), "Inspector.enable", json!({}), true);
        self.exchange(Some(&session), "Page.crash", json!({}), false);
        let (socket, _) = &mut *self.socket.lock().unwrap();
        while !socket.read().unwrap().to_text().unwrap().contains("Inspector.targetCrashed") {}
    }
}

pub struct Chrome {
    remote: Remote,
    /// The person's tab, which is in front.
    pub first_tab: String,
    process: Option<Child>,
}

impl std::ops::Deref for Chrome {
    type Target = Remote;
    fn deref(&self) -> &Remote {
        &self.remote
    }
}

impl Chrome {
    pub fn start(folder: &Path, site_port: u16) -> Self {
        for leftover in ["DevToolsActivePort", "SingletonLock"] {
            std::fs::remove_file(folder.join(leftover)).ok();
        }
        let mut command = Command::new(program());
        command.args(loopback_flags(site_port)).args(geteuid().is_root().then_some("--no-sandbox"));
        command.args([
            "--headless",
            "--remote-debugging-port=0",
            &format!("--user-data-dir={}", folder.display()),
            "about:blank",
        ]);
        let process =
            command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let remote = Remote::connect(folder);
        Self { first_tab: eventually(|| remote.tabs().pop()).0, remote, process: Some(process) }
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            kill_process_group(Pid::from_child(&process), Signal::KILL).unwrap();
            process.wait().unwrap();
        }
    }

    /// Makes the whole browser stop answering, as a stalled tunnel does.
    pub fn freeze(&self) {
        kill_process_group(Pid::from_child(self.process.as_ref().unwrap()), Signal::STOP).unwrap();
    }

    pub fn in_front(&self, script: &str) -> Value {
        self.eval(&self.first_tab, script)
    }
}

impl Drop for Chrome {
    fn drop(&mut self) {
        self.stop();
    }
}
