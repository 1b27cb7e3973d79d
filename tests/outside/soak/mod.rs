//! Many turns at once, by every way in, under kills, closed tabs, restarts and page faults.
//! `WEB_AI_SOAK_TURNS` and `WEB_AI_SOAK_SEED` choose the run; the waits here are the chaos, not synchronisation.

mod callers;
mod chaos;
mod judge;
mod plan;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::thread;

use callers::{Caller, Outcome};
use chaos::Chaos;
use judge::Records;
pub use plan::Dice;
use plan::{Turn, VENDORS, Way};

use crate::support::app::App;
use crate::support::server::Server;
use crate::support::*;

const CALLERS: usize = 8;

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn soak() {
    let (turns, seed) = (setting("WEB_AI_SOAK_TURNS", 40), setting("WEB_AI_SOAK_SEED", 1));
    let (mut world, app) = (World::new(), App::start("nicegui"));
    // Only the pace is lifted: Muse marks a preamble as finished, so its quiet time is the guard under test.
    world.write("home/vendors/muse.toml", "format = 1\n[pace]\ninterval = '0'\nburst = 1\nper-minute = 9999");
    world.run(&["connect"]).ok();
    world.run(&["learn", &app.url, "--name", "app", "--timeout", "120s"]).ok();
    let (threads, done) = (Mutex::new(plan::threads(seed, turns).into_iter()), AtomicUsize::new(0));
    let World { chrome, site, sandbox } = &mut world;
    let server = RwLock::new(Server::start(sandbox, &[]));
    let mut chaos = Chaos::new(seed, chrome, site, sandbox, &server);

    let results: Vec<(Turn, Outcome)> = thread::scope(|scope| {
        let work = || {
            let (mut caller, mut results) = (Caller::new(sandbox, &server), Vec::new());
            while let Some(thread) = { threads.lock().unwrap().next() } {
                done.fetch_add(thread.len(), Ordering::Relaxed);
                results.extend(caller.take_all(seed, thread));
            }
            results
        };
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(work)).collect();
        while callers.iter().any(|caller| !caller.is_finished()) {
            chaos.strike(done.load(Ordering::Relaxed));
        }
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    let (faults, lost_tabs) = chaos.finish();
    println!("{turns} turns, seed {seed}: {faults}");

    let records = Records::read(&world, Some(&app));
    let (answered, answerable) = records.print_counts(&results, &lost_tabs);
    assert_eq!(records.violations(&results), [""; 0]);
    // One restart can cut off every caller, which a short run would not make up for.
    let allowance = if turns < 1000 { CALLERS } else { 0 };
    assert!((answered + allowance) * 100 >= answerable * 99, "{answered} of {answerable}");
    drop(server);
    assert_tabs_are_tidied(&world);
}

fn assert_tabs_are_tidied(world: &World) {
    world.site.set(json!({}));
    let listed = world.run(&["sessions", "list", "--limit", "9999"]);
    let is_open = |session: &&Value| session["status"] == "uncertain" || session["status"] == "polling";
    for sessions in listed.list("sessions").iter().filter(is_open).collect::<Vec<_>>().chunks(CALLERS) {
        let stop = |session: &&Value| world.start(&["stop", "--session", session["sessionId"].as_str().unwrap()]);
        sessions.iter().map(stop).collect::<Vec<_>>().into_iter().for_each(|running| drop(running.wait()));
    }
    for vendor in VENDORS {
        world.answered(&world.query(vendor, "Last", &[]));
    }
    // At most one finished and two failed tabs per vendor stay, beside the person's. The app's tabs are its chats.
    let tabs = world.chrome.tabs();
    let on_sites = tabs.iter().filter(|(_, url)| !url.starts_with("http:")).count();
    let described: Vec<String> = tabs.iter().map(|(id, url)| format!("{url} {}", last_use_of(world, id))).collect();
    assert!(on_sites <= 1 + 3 * VENDORS.len() && !world.path("home/chrome").exists(), "{described:#?}");
}

/// What the store knows of a tab, which tells why it has stayed open.
fn last_use_of(world: &World, tab: &str) -> String {
    let store = rusqlite::Connection::open(world.path("home/sessions.db")).unwrap();
    let sql = "SELECT concat_ws(' ', (SELECT 'recorded' FROM tabs WHERE instr(record, ?1)), \
               (SELECT concat_ws(' ', status, record ->> '$.failure.message') FROM sessions WHERE tab_id = ?1 ORDER BY seq DESC))";
    store.query_row(sql, [tab], |row| row.get(0)).unwrap()
}

#[test]
fn the_soak_notices_when_a_guard_is_taken_out() {
    let world = World::new();
    let blind = "format = 1\ndisable = ['[data-is-streaming=\"true\"]']\n[settings]\nstop-lingers = true\n[selectors]\nfinished = ['main']";
    world.write("home/vendors/claude.toml", blind);
    let turn = |number| Turn { number, first: number, way: Way::Query, vendor: "claude", fault: "none", opening: "" };
    let ask = |turn: Turn, vendor| {
        let outcome = Outcome::of(&world.query(vendor, &turn.prompt(), &["--again"]).json);
        (turn, outcome)
    };
    let violations = |result| Records::read(&world, None).violations(&[result]).join(", ");

    ask(turn(1), "grok");
    assert!(violations(ask(Turn { first: 1, ..turn(2) }, "grok")).starts_with("without its thread: 2"));
    let (third, outcome) = ask(turn(3), "grok");
    world.run(&["sessions", "prune", "--older-than", "0s"]).ok();
    assert!(violations((third, outcome)).starts_with("answer lost: 3"));

    world.site.set(json!({ "hold": true }));
    ask(turn(4), "claude");
    let found = violations(ask(turn(4), "claude"));
    assert!(found.contains("sent twice: 4") && found.contains("wrong or partial answer: 4"), "{found}");
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", &turn(5).prompt()]);
    let given_up = world.run(&["poll", "--session", sent.text("sessionId"), "--timeout", "1ms"]);
    assert!(violations((turn(5), Outcome::of(&given_up.json))).starts_with("left unanswered: 5"));
}
