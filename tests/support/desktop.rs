//! A display, and a browser on it that the binary starts for itself.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::chrome::{Remote, loopback_flags, program};
use super::{Sandbox, Site, eventually, json};

/// Quits the Chrome that `open` started, and the display, however the test ends.
pub struct Desktop {
    display: Child,
    /// The value of `DISPLAY`.
    name: String,
    /// The data folder of web-ai's own Chrome.
    pub folder: PathBuf,
}

impl Desktop {
    /// Makes `wrapper` start a Chrome with a window there.
    pub fn start(sandbox: &Sandbox, site: &Site) -> Self {
        let display = Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let (mut display, mut number) = (display.expect("the tests need Xvfb"), String::new());
        BufReader::new(display.stdout.take().unwrap()).read_line(&mut number).unwrap();
        let (flags, name) = (loopback_flags(site.port).join("' '"), format!(":{}", number.trim()));
        let program = which::which(program()).unwrap();
        let script = format!("echo started >> starts\nDISPLAY={name} exec {program:?} '{flags}' \"$@\"");
        sandbox.write_script("wrapper", &script);
        Self { display, name, folder: sandbox.path("home/chrome") }
    }

    /// Clicks where Chrome's dialog about debugging has its Allow button. The height depends on the fonts.
    pub fn click_allow(&self) {
        let clicks =
            (280..380).step_by(25).map(|height| format!("mousemove 773 {height} click 1 ")).collect::<String>();
        let clicked = Command::new("xdotool").args(clicks.split_whitespace()).env("DISPLAY", &self.name).status();
        assert!(clicked.expect("the tests need xdotool").success());
    }

    /// Makes a program on the display offer this text, as after a person has copied it there.
    pub fn set_clipboard(&self, text: &str) {
        let mut xclip = Command::new("xclip");
        xclip.args(["-selection", "clipboard"]).env("DISPLAY", &self.name).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = xclip.stdin(Stdio::piped()).spawn().expect("the tests need xclip");
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
        eventually(|| (self.clipboard() == text).then_some(()));
    }

    pub fn clipboard(&self) -> String {
        let output =
            Command::new("xclip").args(["-selection", "clipboard", "-out"]).env("DISPLAY", &self.name).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    pub fn quit_chrome(&self) {
        Remote::connect(&self.folder).call("Browser.close", json!({}));
        eventually(|| (!self.folder.join("SingletonLock").is_symlink()).then_some(()));
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // A headless one would outlast the display. Its lock ends in its process id.
        let lock = self.folder.join("SingletonLock").read_link().unwrap_or_default();
        if let Some(chrome) = lock.to_str().and_then(|lock| Pid::from_raw(lock.rsplit('-').next()?.parse().ok()?)) {
            kill_process(chrome, Signal::KILL).ok();
        }
        kill_process(Pid::from_child(&self.display), Signal::TERM).unwrap();
        self.display.wait().unwrap();
    }
}

/// A command that names no browser, and can start one only through `wrapper`.
pub fn with_own_chrome(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(&[arguments, &["--json"]].concat());
    command.env_remove("WEB_AI_USER_DATA_DIR").env("WEB_AI_CHROME", sandbox.path("wrapper"));
    command
}
