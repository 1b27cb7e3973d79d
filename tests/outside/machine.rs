//! A desktop on which web-ai finds or starts its browser, with none named.

use std::process::Command;

use crate::support::desktop::{Desktop, with_own_chrome};
use crate::support::*;

pub struct Machine {
    pub desktop: Desktop,
    pub site: Site,
    pub sandbox: Sandbox,
}

impl Machine {
    pub fn new() -> Self {
        let (sandbox, site) = (Sandbox::new(), Site::start());
        Self { desktop: Desktop::start(&sandbox, &site), site, sandbox }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = with_own_chrome(&self.sandbox, arguments);
        command.env("WEB_AI_VENDOR", "grok");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).wait()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(arguments))
    }

    #[track_caller]
    pub fn answers(&self, mut command: Command) {
        command.args(["--prompt", "Hi", "--again"]);
        let ran = Running::start(command).wait();
        assert_eq!(ran.ok()["answerText"], self.site.submissions().pop().unwrap()["answer"]);
    }

    pub fn starts(&self) -> usize {
        self.sandbox.read("starts").len() / "started\n".len()
    }
}
