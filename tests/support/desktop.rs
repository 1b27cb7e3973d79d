//! A display, and a browser on it that the binary starts for itself.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::chrome::{Remote, loopback_flags, program};
use super::{Ran, Running, Sandbox, Site, eventually, json};

/// Each value is its distance from the screen's left edge.
#[derive(Clone, Copy)]
pub enum Button {
    Cancel = 683,
    Allow = 773,
}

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

    /// Presses a button of Chrome's dialog about debugging until the command has ended.
    pub fn press(&self, button: Button, mut command: Running) -> Ran {
        // The button's height depends on the fonts.
        let click = |height| format!("mousemove {} {height} click 1 ", button as u32);
        let clicks: String = (280..380).step_by(25).map(click).collect();
        eventually(|| {
            let clicked = Command::new("xdotool").args(clicks.split_whitespace()).env("DISPLAY", &self.name).status();
            assert!(clicked.expect("the tests need xdotool").success());
            // Chrome ignores clicks that follow each other closely, since a page could have tricked them out of a person.
            std::thread::sleep(std::time::Duration::from_secs(1));
            command.has_ended().then_some(())
        });
        command.wait()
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
        // A headless one would outlast the display.
        if let Some(chrome) = chrome_of(&self.folder) {
            kill_process(chrome, Signal::KILL).ok();
        }
        kill_process(Pid::from_child(&self.display), Signal::TERM).unwrap();
        self.display.wait().unwrap();
    }
}

/// The browser's lock ends in its process id.
pub fn chrome_of(folder: &Path) -> Option<Pid> {
    Pid::from_raw(folder.join("SingletonLock").read_link().ok()?.to_str()?.rsplit('-').next()?.parse().ok()?)
}

/// A command that names no browser, and can start one only through `wrapper`.
pub fn with_own_chrome(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(&[arguments, &["--json"]].concat());
    command.env_remove("WEB_AI_USER_DATA_DIR").env("WEB_AI_CHROME", sandbox.path("wrapper"));
    command
}
