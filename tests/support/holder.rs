//! The background process that holds a browser's connection, as its files show it.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};

use super::{Sandbox, Value, eventually};

pub struct Holder {
    pub record_path: PathBuf,
    pub record: Value,
}

impl Holder {
    /// `None` if none keeps its files in this folder and is running.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let is_running = std::fs::File::open(folder.join("web-ai-holder.lock")).ok()?.try_lock_shared().is_err();
        let record_path = folder.join("web-ai-holder.key");
        let record = serde_json::from_slice(&std::fs::read(&record_path).ok()?).unwrap();
        is_running.then_some(Self { record_path, record })
    }

    /// That of a browser which web-ai has not started.
    pub fn find(sandbox: &Sandbox) -> Option<Self> {
        std::fs::read_dir(sandbox.path("home/holders")).ok()?.find_map(|entry| Self::in_folder(&entry.unwrap().path()))
    }

    pub fn id(&self) -> i32 {
        self.record["pid"].as_i64().unwrap() as i32
    }

    pub fn port(&self) -> u16 {
        self.record["port"].as_u64().unwrap() as u16
    }

    pub fn kill(&self) {
        kill_process(Pid::from_raw(self.id()).unwrap(), Signal::KILL).ok();
        self.await_end();
    }

    pub fn await_end(&self) {
        let running = || Self::in_folder(self.record_path.parent().unwrap());
        eventually(|| running().is_none_or(|holder| holder.id() != self.id()).then_some(()));
    }
}
