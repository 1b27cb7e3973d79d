//! A throwaway world for one test: the simulated sites, a real Chromium, an empty home, and the real binary.
#![allow(dead_code, reason = "the tests and each benchmark use different parts")]

pub mod app;
pub mod appearance;
mod basics;
pub mod chrome;
pub mod desktop;
pub mod drift;
pub mod endings;
pub mod gate;
pub mod holder;
mod layouts;
pub mod mcp;
pub mod measure;
pub mod run;
pub mod server;
pub mod site;
pub mod terminal;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

#[allow(unused_imports, reason = "the benchmarks use only a part")]
pub use basics::{assert_current, eventually, repository};
pub use chrome::Chrome;
#[allow(unused_imports, reason = "the benchmarks use only a part")]
pub use layouts::{LAYOUTS, Layout};
pub use run::{Ran, Running};
pub use serde_json::{Value, json};
pub use site::Site;

pub fn captures() -> PathBuf {
    std::env::var_os("WEB_AI_CAPTURES").expect("set WEB_AI_CAPTURES").into()
}

/// A folder to run in, with its own state and no browser.
pub struct Sandbox {
    folder: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn write_script(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The browser is always named, so that no test can reach a Chrome of the person who runs it.
    pub fn prepare(&self, mut command: Command) -> Command {
        command.current_dir(self.folder.path()).env("WEB_AI_HOME", self.path("home")).env_remove("WEB_AI_CDP");
        command
            .env("WEB_AI_USER_DATA_DIR", self.path("browser"))
            .env("HOME", self.path("user"))
            .env_remove("XDG_CONFIG_HOME")
            .env_remove("CHROME_CONFIG_HOME")
            .env_remove("WEB_AI_TOKEN")
            .env_remove("WEB_AI_VENDOR");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.prepare(Command::new(run::binary()));
        command.args(arguments);
        command
    }

    pub fn with_binary(&self, command: Command) -> Command {
        let (mut command, binary) = (self.prepare(command), run::binary());
        command.env("PATH", format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap()));
        command
    }

    /// Runs a shell script in which `web-ai` is the binary under test.
    pub fn shell(&self, script: &str) -> Ran {
        let mut shell = self.with_binary(Command::new("bash"));
        shell.args(["-eo", "pipefail", "-c", script]);
        Running::start(shell).wait()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        let limit: &[&str] = if arguments.contains(&"--timeout") { &[] } else { &["--timeout", "45s"] };
        Running::start(self.command(&[arguments, limit, &["--json"]].concat()))
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).wait()
    }

    pub fn run_text(&self, arguments: &[&str]) -> Ran {
        Running::start(self.command(arguments)).wait()
    }
}

pub struct World {
    pub chrome: Chrome,
    pub site: Site,
    pub sandbox: Sandbox,
}

impl std::ops::Deref for World {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl World {
    pub fn new() -> Self {
        let (sandbox, site) = (Sandbox::new(), Site::start());
        Self { chrome: Chrome::start(&sandbox.path("browser"), site.port), site, sandbox }
    }

    pub fn set(&self, layout: &Layout, mut switches: Value) {
        switches["layout"] = layout.skin.into();
        self.site.set(switches);
    }

    /// Shows a layout in the person's own tab: a new chat, or a chat with these turns.
    pub fn show(&self, layout: &Layout, switches: Value, turns: Value) -> String {
        self.set(layout, switches);
        let url = if turns == json!([]) { layout.home.to_owned() } else { self.site.seed(layout.host(), turns) };
        self.chrome.visit(&self.chrome.first_tab, &url);
        self.chrome.until(&self.chrome.first_tab, "window.site");
        url
    }

    /// Shows fixed HTML at an address in the person's own tab.
    pub fn show_html(&self, url: &str, html: &str) {
        self.site.ask("pages", json!({ url.split('?').next().unwrap(): { "html": html } }));
        self.chrome.visit(&self.chrome.first_tab, url);
    }

    pub fn doctor(&self, vendor: &str) -> Ran {
        self.run(&["doctor", "--vendor", vendor, "--grace", "0"])
    }

    pub fn query(&self, vendor: &str, prompt: &str, more: &[&str]) -> Ran {
        self.run(&[&["query", "--vendor", vendor, "--prompt", prompt], more].concat())
    }

    /// Asserts that the command brought back exactly what the site answered last, and gives that submission.
    #[track_caller]
    pub fn answered(&self, ran: &Ran) -> Value {
        let last = self.site.submissions().pop().unwrap_or_else(|| panic!("nothing was submitted: {ran:?}"));
        assert_eq!((&ran.ok()["status"], &ran["answerText"]), (&json!("complete"), &last["answer"]), "{ran:?}");
        last
    }

    /// Sets `[settings]` of the vendor's user profile, such as a wait that a test has no time for.
    pub fn tune(&self, vendor: &str, settings: &str) {
        self.write(&format!("home/vendors/{vendor}.toml"), format!("format = 1\n[settings]\n{settings}"));
    }

    /// Starts a query under these switches, and returns once its prompt is in, so that the next can have others.
    pub fn start_case(&self, skin: &str, switches: Value) -> Running {
        let (layout, count) = (Layout::named(skin), self.site.submissions().len());
        self.set(layout, switches);
        let as_is = layout.guest_flag();
        let running =
            self.start(&[&["query", "--vendor", layout.vendor, "--prompt", &format!("Case {count}")], as_is].concat());
        self.site.await_log("submissions", count + 1);
        running
    }

    /// Like [`Self::answered`], for one of several commands that ran side by side.
    #[track_caller]
    pub fn got_its_answer(&self, ran: &Ran) {
        let own = self.site.submissions().into_iter().rfind(|submitted| submitted["url"] == ran["conversationUrl"]);
        assert_eq!(ran.ok()["answerText"], own.unwrap()["answer"], "{ran:?}");
    }

    /// Starts a command that opens a tab, and gives that tab once the prompt is typed there.
    pub fn start_typing(&self, arguments: &[&str]) -> (Running, String) {
        let known = self.chrome.tabs();
        let running = self.start(arguments);
        let is_new = |tab: &(String, String)| known.iter().all(|old| old.0 != tab.0) && tab.1.starts_with("https");
        let tab = eventually(|| self.chrome.tabs().into_iter().find(is_new)).0;
        self.chrome.until(&tab, "window.site?.draft()");
        (running, tab)
    }

    pub fn restart_chrome(&mut self) {
        self.chrome.stop();
        self.chrome = Chrome::start(&self.path("browser"), self.site.port);
    }
}

/// The answers of which a drawing loses something.
pub fn hard_answers() -> Vec<String> {
    serde_json::from_str(include_str!("../../fixtures/apps/hard-answers.json")).unwrap()
}
