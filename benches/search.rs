//! `sessions search` in 20,000 sessions, against reading the store's file once. `cargo bench --bench search`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Read;
use std::time::Instant;

use support::*;

const SESSIONS: usize = 20_000;
const RUNS: usize = 21;

/// Prose from a different place of the manual for each seed, with some Korean and Chinese in it.
fn prose(manual: &str, seed: usize, bytes: usize) -> String {
    let start = manual.floor_char_boundary(seed * 7919 % (manual.len() - bytes));
    format!("{} 대한민국의 수도 中国的首都", &manual[start..manual.floor_char_boundary(start + bytes)])
}

/// `context_every` says how many prompts there are to each one that has 10 KB of files in it.
fn fill(sandbox: &Sandbox, context_every: usize) {
    let pages = ["architecture", "profiles", "agents", "sessions", "answers", "report"];
    let manual =
        pages.map(|page| std::fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap()).concat();
    sandbox.write("home/sessions.db", std::fs::read(repository().join("fixtures/store/version-1.db")).unwrap());
    let mut store = rusqlite::Connection::open(sandbox.path("home/sessions.db")).unwrap();
    let store = store.transaction().unwrap();
    for number in 0..SESSIONS {
        let id = format!("02{number:024}");
        let copy = "INSERT INTO sessions SELECT NULL, ?1, vendor, status, created_ms, deadline_ms, ?1, NULL, NULL, \
                    json_set(record, '$.id', ?1) FROM sessions WHERE seq = 1";
        store.execute(copy, [&id]).unwrap();
        let prompt = prose(&manual, number, if number % context_every == 0 { 10_000 } else { 200 });
        let answer = prose(&manual, number + 1, 2000) + if number == 0 { " Quokka 서울은 北京市" } else { "" };
        store.execute("INSERT INTO texts VALUES (?1, 'prompt', ?2), (?1, 'answer', ?3)", [id, prompt, answer]).unwrap();
    }
    store.commit().unwrap();
}

/// The median and the slowest, in milliseconds.
fn time(mut work: impl FnMut()) -> (f64, f64) {
    let run = |_| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<f64> = (0..RUNS).map(run).collect();
    times.sort_by(f64::total_cmp);
    (times[RUNS / 2], times[RUNS - 1])
}

fn main() {
    println!("| Store | Words | Median | Slowest | Median over one read of the file |\n|---|---|---|---|---|");
    for context_every in [10, 1] {
        let sandbox = Sandbox::new();
        fill(&sandbox, context_every);
        let (path, mut piece) = (sandbox.path("home/sessions.db"), vec![0; 1 << 16]);
        let (floor, _) = time(|| {
            let mut file = std::fs::File::open(&path).unwrap();
            while file.read(&mut piece).unwrap() > 0 {}
        });
        let size = path.metadata().unwrap().len() >> 20;
        for (words, expected) in [("quokka", 1), ("서울", 1), ("北京", 1), ("the session quokka", 1), ("session", 50)]
        {
            assert_eq!(sandbox.run(&["sessions", "search", words]).list("sessions").len(), expected);
            let (median, slowest) = time(|| drop(sandbox.run_text(&["sessions", "search", words])));
            println!("| {size} MiB | {words} | {median:.0} ms | {slowest:.0} ms | {:.1} |", median / floor);
        }
    }
}
