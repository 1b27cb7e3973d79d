//! What goes wrong around the callers: the person, the browser, its holder, the server and the sites' ways.

use std::collections::{BTreeMap, HashMap};
use std::sync::RwLock;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::plan::{Dice, VENDORS};
use crate::support::holder::Holder;
use crate::support::server::Server;
use crate::support::*;

const TURNS_BEFORE_RESTART: usize = 24;
const TURNS_BETWEEN_RESTARTS: usize = 100;
const TURNS_BEFORE_HOLDER_KILL: usize = 14;
const TURNS_BETWEEN_HOLDER_KILLS: usize = 50;
const HOSTS: [&str; VENDORS.len()] = ["chatgpt.com", "gemini.google.com", "grok.com", "muse.ai", "claude.ai"];

/// When each tab was closed, crashed or killed with the browser.
pub type LostTabs = HashMap<String, Instant>;

pub struct Chaos<'a> {
    dice: Dice,
    chrome: &'a mut Chrome,
    site: &'a Site,
    sandbox: &'a Sandbox,
    server: &'a RwLock<Server>,
    /// A chat of the person's on each site. Their own tab shows the last.
    personal: [String; VENDORS.len()],
    counts: BTreeMap<&'static str, usize>,
    lost: LostTabs,
}

impl<'a> Chaos<'a> {
    pub fn new(
        seed: u64,
        chrome: &'a mut Chrome,
        site: &'a Site,
        sandbox: &'a Sandbox,
        server: &'a RwLock<Server>,
    ) -> Self {
        let personal = HOSTS.map(|host| site.seed(host, json!([{ "prompt": "Turn", "answer": "Personal" }])));
        let dice = Dice::new(seed, u32::MAX.into());
        let chaos =
            Self { dice, chrome, site, sandbox, server, personal, counts: BTreeMap::new(), lost: LostTabs::new() };
        chaos.open_personal_tab();
        chaos
    }

    fn open_personal_tab(&self) {
        self.site.set(json!({}));
        self.chrome.visit(&self.chrome.first_tab, &self.personal[4]);
        self.chrome.until(&self.chrome.first_tab, "window.site");
    }

    fn check_personal_tab(&self) {
        assert_eq!(self.chrome.in_front("[location.href, disturbances]"), json!([self.personal[4], []]));
    }

    /// Waits a second, and then may do something. `turns` is how many have been begun.
    pub fn strike(&mut self, turns: usize) {
        std::thread::sleep(Duration::from_secs(1));
        let [restarts, holder_kills] =
            ["browser kills", "holder kills"].map(|kind| self.counts.get(kind).copied().unwrap_or(0));
        let mut tabs = self.chrome.tabs();
        tabs.retain(|(id, _)| *id != self.chrome.first_tab);
        let tab = (!tabs.is_empty()).then(|| self.dice.pick(&tabs).clone());
        let done = match (self.dice.roll(60), tab) {
            _ if turns > TURNS_BEFORE_RESTART + restarts * TURNS_BETWEEN_RESTARTS => self.restart_chrome(),
            _ if turns > TURNS_BEFORE_HOLDER_KILL + holder_kills * TURNS_BETWEEN_HOLDER_KILLS => {
                let Some(holder) = Holder::find(self.sandbox) else { return };
                holder.kill();
                "holder kills"
            }
            (0..10, Some((tab, _))) => {
                self.lose(&tab);
                self.chrome.close(&tab);
                "closed tabs"
            }
            (10..20, Some((tab, _))) => {
                self.chrome.fire(&tab, "Runtime.evaluate", json!({ "expression": "site.stop()" }));
                "tries at Stop"
            }
            (20..22, Some((tab, _))) => {
                self.lose(&tab);
                self.chrome.fire(&tab, "Page.crash", json!({}));
                "crashed tabs"
            }
            (22..25, Some((tab, url))) => {
                let Some(site) = HOSTS.iter().position(|host| url.contains(host)) else { return };
                let expression = format!("site.openChat({})", json!(self.personal[site]));
                self.chrome.fire(&tab, "Runtime.evaluate", json!({ "expression": expression }));
                "other chats opened in our tab"
            }
            (25, _) => {
                self.server.write().unwrap().restart(self.sandbox, Signal::KILL);
                "kills of serve"
            }
            (26..36, _) => self.change_sites(),
            _ => return,
        };
        *self.counts.entry(done).or_insert(0) += 1;
    }

    fn lose(&mut self, tab: &str) {
        self.lost.entry(tab.to_owned()).or_insert_with(Instant::now);
    }

    fn restart_chrome(&mut self) -> &'static str {
        self.check_personal_tab();
        self.chrome.tabs().iter().for_each(|(tab, _)| self.lose(tab));
        self.chrome.stop();
        *self.chrome = Chrome::start(&self.sandbox.path("browser"), self.site.port);
        self.open_personal_tab();
        "browser kills"
    }

    fn change_sites(&mut self) -> &'static str {
        let ways = [
            json!({}),
            json!({ "historyMs": 200 }),
            json!({ "markdownPrompts": true }),
            json!({ "provisionalIds": true }),
            json!({ "acceptAfter": 300 }),
            json!({ "remount": true }),
            json!({ "asksBeforeUnload": true }),
            json!({ "extra": "<div role=alert>Wartung am Sonntag</div>" }),
        ];
        self.site.set(self.dice.pick(&ways).clone());
        "changes of the sites' ways"
    }

    /// Closes the tabs that have become the person's, and says what was done.
    pub fn finish(self) -> (Value, LostTabs) {
        self.check_personal_tab();
        for (tab, url) in self.chrome.tabs() {
            if tab != self.chrome.first_tab && self.personal.contains(&url) {
                self.chrome.close(&tab);
            }
        }
        (json!(self.counts), self.lost)
    }
}
