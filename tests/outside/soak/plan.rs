//! What the soak asks, and by which way. It all follows from the seed.

pub const VENDORS: [&str; 5] = ["chatgpt", "gemini", "grok", "muse", "claude"];
/// These delay or disguise a whole answer. fixtures/site/answers.js plays them.
const HARMLESS_FAULTS: &str = "none none none none none none none none pause stop-gap early-copy preamble slow-start \
                               late-frames false-finish reconnecting long-tail footer saved-toast throttled";
/// These end with half an answer or none, and must never be reported as complete.
const FATAL_FAULTS: [&str; 9] =
    ["failed", "cut-short", "limit", "no-text", "remark", "toast", "failed-state", "stopped-thinking", "few-rows"];

/// SplitMix64.
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(Self(seed << 32 | stream).roll(u64::MAX))
    }

    pub fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % sides
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.roll(items.len() as u64) as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// `query` in a new chat.
    Query,
    /// `query --conversation`.
    Conversation,
    /// `serve`, with a growing transcript and a client that gives up on connections.
    Serve,
    /// `serve`, with an official SDK and its own retries.
    Sdk,
    Mcp,
    /// `query --conversation` on a learned app.
    App,
}

#[derive(Debug, Clone)]
pub struct Turn {
    pub number: u64,
    /// The number of its thread's first turn.
    pub first: u64,
    pub way: Way,
    pub vendor: &'static str,
    pub fault: &'static str,
    pub opening: &'static str,
}

impl Turn {
    pub fn prompt(&self) -> String {
        format!("{}Turn ({}) [fault {}]", self.opening.repeat(90), self.number, self.fault)
    }

    pub fn is_meant_to_fail(&self) -> bool {
        FATAL_FAULTS.contains(&self.fault)
    }
}

/// The turns that a text names. A replayed transcript names several, and asks the last.
pub fn numbers_in(text: &str) -> Vec<u64> {
    text.split("Turn (").skip(1).filter_map(|rest| rest.split_once(')')?.0.parse().ok()).collect()
}

/// Each thread is a row of turns that one caller takes.
pub fn threads(seed: u64, turns: u64) -> Vec<Vec<Turn>> {
    use Way::*;
    let ways = [Query, Conversation, Serve, Mcp, Sdk, App, Query, Query, Conversation, Serve, Mcp, Query, Sdk, Query];
    let harmless: Vec<&str> = HARMLESS_FAULTS.split_whitespace().collect();
    let (mut dice, mut threads, mut first) = (Dice::new(seed, 0), Vec::new(), 1);
    for way in ways.into_iter().cycle() {
        let length = if matches!(way, Query | Sdk) { 1 } else { 2 + dice.roll(3) }.min(turns + 1 - first);
        if length == 0 {
            break;
        }
        let vendor = match way {
            App => "app",
            Sdk => "chatgpt",
            _ => dice.pick(&VENDORS),
        };
        // With a long opening, the turns of a thread look alike for as far as their text is compared.
        let opening = *dice.pick(&["", "", "", "", "Next part. ", "=-=-= "]);
        let turn = |number| {
            let fault = match *if dice.roll(8) == 0 { dice.pick(&FATAL_FAULTS) } else { dice.pick(&harmless) } {
                _ if way == App => "none",
                // Muse would mark the half before it as finished, for longer than its quiet time.
                "reconnecting" if vendor == "muse" => "none",
                fault => fault,
            };
            Turn { number, first, way, vendor, fault, opening }
        };
        threads.push((first..first + length).map(turn).collect());
        first += length;
    }
    threads
}
