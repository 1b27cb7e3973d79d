//! Holds what the callers were told against what the sites counted and what the store has.

use std::collections::{BTreeMap, HashMap};

use super::callers::Outcome;
use super::chaos::LostTabs;
use super::plan::{Turn, Way, numbers_in};
use crate::support::app::App;
use crate::support::*;

pub struct Records {
    /// By the turn that each asks.
    submissions: HashMap<u64, Vec<Value>>,
    /// The newest session of each turn, as `sessions show` gives it.
    sessions: HashMap<u64, Value>,
    /// The tab of each session, by its id.
    tabs: HashMap<String, String>,
    stops: Vec<Value>,
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// The app's page pads tables, and does not say which language its code is in.
fn letters(markdown: &str) -> String {
    markdown.replace("```python", "").chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Records {
    pub fn read(world: &World, app: Option<&App>) -> Self {
        let mut submissions: HashMap<u64, Vec<Value>> = HashMap::new();
        for submitted in world.site.submissions().into_iter().chain(app.into_iter().flat_map(App::turns)) {
            let number = numbers_in(text(&submitted, "prompt")).pop();
            number.into_iter().for_each(|number| submissions.entry(number).or_default().push(submitted.clone()));
        }
        let mut sessions = HashMap::new();
        for listed in world.run(&["sessions", "list", "--limit", "9999"]).list("sessions").iter().rev() {
            let shown = world.run(&["sessions", "show", text(listed, "sessionId")]).json;
            let number = numbers_in(text(&shown, "prompt")).pop().filter(|_| shown["sent"] != "no");
            sessions.extend(number.map(|number| (number, shown)));
        }
        let store = rusqlite::Connection::open(world.path("home/sessions.db")).unwrap();
        let mut with_tabs = store.prepare("SELECT id, tab_id FROM sessions WHERE tab_id IS NOT NULL").unwrap();
        let tabs = with_tabs.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
        Self { submissions, sessions, tabs, stops: world.site.log("stoppedTurns") }
    }

    fn sent(&self, turn: &Turn) -> &[Value] {
        self.submissions.get(&turn.number).map_or(&[], Vec::as_slice)
    }

    fn session(&self, turn: &Turn) -> &Value {
        self.sessions.get(&turn.number).unwrap_or(&Value::Null)
    }

    fn is_stopped(&self, turn: &Turn) -> bool {
        self.sent(turn).iter().any(|sent| self.stops.iter().any(|stop| *stop == sent["turnId"]))
    }

    fn is_whole(&self, turn: &Turn, answer: &str) -> bool {
        let is_it = |sent: &Value| match turn.way {
            Way::App => letters(text(sent, "answer")) == letters(answer),
            _ => sent["answer"] == answer,
        };
        !turn.is_meant_to_fail() && self.sent(turn).iter().any(is_it)
    }

    /// A stop or a toast whose tab was closed before any process had seen that much text leaves nothing but a warning.
    fn is_cut_unseen(&self, turn: &Turn) -> bool {
        (self.is_stopped(turn) || turn.fault == "toast")
            && self.session(turn)["warnings"].to_string().contains("end-not-seen")
    }

    /// Whether the chat that a turn went into has the one before it.
    fn has_its_thread(&self, turn: &Turn) -> bool {
        let Some(own) = self.sent(turn).first().filter(|_| turn.number > turn.first) else { return true };
        let earlier = Turn { number: turn.number - 1, ..turn.clone() };
        let is_same_chat = |sent: &Value| sent["url"] == own["url"] && own["earlierPrompts"] != 0;
        self.session(&earlier)["status"] != "complete"
            || numbers_in(text(own, "prompt")).contains(&earlier.number)
            || self.sent(&earlier).iter().any(is_same_chat)
    }

    /// Each broken promise.
    pub fn violations(&self, results: &[(Turn, Outcome)]) -> Vec<String> {
        let mut found = Vec::new();
        for (turn, outcome) in results {
            let (sent, session, answer) = (self.sent(turn), self.session(turn), outcome.answer.as_deref());
            // Only a chat whose address was never learned is out of reach after its tab has gone.
            let is_in_reach = !sent.is_empty() && session["conversationUrl"].is_string();
            let is_answerable = !turn.is_meant_to_fail() && !self.is_stopped(turn);
            let is_wrong = |answer| !self.is_whole(turn, answer) && !self.is_cut_unseen(turn);
            let checks = [
                (sent.len() > 1, "sent twice"),
                (outcome.is_said_unsent && !sent.is_empty(), "sent, but reported as not sent"),
                (answer.is_some_and(is_wrong), "wrong or partial answer"),
                (answer.is_some_and(|answer| session["answerText"] != answer), "answer lost"),
                (answer.is_none() && is_in_reach && is_answerable, "left unanswered"),
                (!self.has_its_thread(turn), "without its thread"),
            ];
            for (_, what) in checks.into_iter().filter(|(is_broken, _)| *is_broken) {
                found.push(format!("{what}: {} by {:?} on {}, {}", turn.number, turn.way, turn.vendor, turn.fault));
                println!("{what}: {outcome:?}\n{session}\n{}", json!(sent));
            }
        }
        found
    }

    /// The app keeps a chat nowhere but in its tab, so no client could fetch an answer after that.
    fn is_destroyed(&self, turn: &Turn, outcome: &Outcome, lost: &LostTabs) -> bool {
        let lost_at = self.tabs.get(text(self.session(turn), "sessionId")).and_then(|tab| lost.get(tab));
        turn.way == Way::App && lost_at.is_some_and(|lost_at| Some(*lost_at) < outcome.told_at)
    }

    fn ending(&self, turn: &Turn, outcome: &Outcome, lost: &LostTabs) -> String {
        let is_answered = outcome.answer.as_ref().map(|answer| self.is_whole(turn, answer));
        match is_answered {
            Some(true) => "answered".into(),
            Some(false) => "cut unseen, and returned with a warning".into(),
            None if turn.is_meant_to_fail() => "failed as it should".into(),
            None if self.is_stopped(turn) => "stopped by the person".into(),
            None if self.sent(turn).is_empty() => format!("missed, never received: {}", outcome.cause),
            None if self.is_destroyed(turn, outcome, lost) => "destroyed with the app's tab".into(),
            None => format!("missed, received: {}", outcome.cause),
        }
    }

    /// Gives how many turns were answered, and how many the site would have answered.
    pub fn print_counts(&self, results: &[(Turn, Outcome)], lost: &LostTabs) -> (usize, usize) {
        let mut counts: BTreeMap<String, BTreeMap<Way, usize>> = BTreeMap::new();
        for (turn, outcome) in results {
            let ending = self.ending(turn, outcome, lost);
            if ending.starts_with("missed") {
                println!("{} by {:?} on {}: {:.900}", turn.number, turn.way, turn.vendor, outcome.message);
            }
            *counts.entry(ending).or_default().entry(turn.way).or_insert(0) += 1;
        }
        let total = |start: &str| -> usize {
            counts.iter().filter(|(ending, _)| ending.starts_with(start)).flat_map(|(_, ways)| ways.values()).sum()
        };
        for (ending, ways) in &counts {
            println!("{:5} {ending} {ways:?}", ways.values().sum::<usize>());
        }
        (total("answered"), total("answered") + total("missed"))
    }
}
