//! What `serve` costs: time against `query`, and memory when idle and over many turns. `cargo bench --bench serve`.
//! It reads /proc, so it needs Linux.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::server::*;
use support::*;

const RUNS: usize = 41;
const CONVERSATIONS: usize = 16;
fn idle(server: &Server, name: &str) {
    println!("| Idle, {name} | {} |", measure::idle(server.id()));
}

/// Those of the server's sockets that end at Chrome's debugging port.
fn browser_connections(world: &World, server: &Server) -> Vec<String> {
    let port: u16 =
        String::from_utf8(world.read("browser/DevToolsActivePort")).unwrap().lines().next().unwrap().parse().unwrap();
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", server.id())).unwrap().flatten();
    let open: Vec<_> = descriptors.filter_map(|descriptor| descriptor.path().read_link().ok()).collect();
    let sockets = measure::process_file(server.id(), "net/tcp");
    let rows = sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let to_chrome =
        rows.filter(|row| row[2].ends_with(&format!(":{port:04X}"))).map(|row| format!("socket:[{}]", row[9]));
    to_chrome.filter(|socket| open.iter().any(|link| link.as_os_str() == socket.as_str())).collect()
}

/// The two alternate, so that they meet the same noise.
fn against_query(world: &World, server: &Server) {
    let timed = |work: &dyn Fn()| {
        // Chrome is still closing the last turn's tab.
        std::thread::sleep(Duration::from_millis(300));
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64() * 1e3
    };
    let (mut queries, mut served): (Vec<f64>, Vec<f64>) = (0..RUNS)
        .map(|_| {
            let query = timed(&|| _ = world.run_text(&["query", "--vendor", "grok", "--prompt", "Hi"]).ok());
            (query, timed(&|| _ = server.chat(&asking("Hi")).message()))
        })
        .unzip();
    queries.sort_by(f64::total_cmp);
    served.sort_by(f64::total_cmp);
    for (name, at) in [("median", RUNS / 2), ("slowest", RUNS - 1)] {
        let (query, served) = (queries[at], served[at]);
        println!("| A turn, {name} | {served:.0} ms, {:.2} times `query`: {:+.0} ms |", served / query, served - query);
    }
}

/// Runs conversations side by side, and checks that each chat holds its own turns and no others.
fn converse(world: &World, server: &Server, round: usize, turns: usize) {
    let tools = json!([{ "type": "function", "function": { "name": "read", "description": "Reads. ".repeat(3000) } }]);
    let talk = |number: usize| {
        let (mut request, mut answers) = (with(&asking(""), json!({ "messages": [], "tools": tools })), Vec::new());
        for turn in 0..turns {
            request =
                extended(&request, json!([{ "role": "user", "content": format!("Turn {round}.{number}.{turn}.") }]));
            let response = server.chat(&request);
            answers.push(response.message()["content"].clone());
            request = extended(&request, json!([response.message()]));
        }
        answers
    };
    let talks: Vec<Vec<Value>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..CONVERSATIONS).map(|number| scope.spawn(move || talk(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let sent = world.site.submissions();
    for (number, answers) in talks.iter().enumerate() {
        let is_its = |turn: &&Value| turn["prompt"].as_str().unwrap().contains(&format!("Turn {round}.{number}."));
        let own: Vec<&Value> = sent.iter().filter(is_its).collect();
        assert!(
            own.iter().map(|turn| &turn["answer"]).eq(answers) && own.iter().all(|turn| turn["url"] == own[0]["url"])
        );
    }
}

fn main() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    println!("| Work | Result |\n|---|---|");
    idle(&server, "just started");
    against_query(&world, &server);
    idle(&server, "after those turns");

    let server = Server::start(&world, &[]);
    converse(&world, &server, 0, 7);
    let (connections, early) = (browser_connections(&world, &server), measure::memory_mib(server.id(), "VmRSS"));
    println!("| {CONVERSATIONS} conversations at once | All right, over {} connection |", connections.len());
    (1..9).for_each(|round| converse(&world, &server, round, 7));
    let late = measure::memory_mib(server.id(), "VmRSS");
    assert_eq!(browser_connections(&world, &server), connections);
    println!("| After 1,008 turns | {late:.1} MiB, {:.2} times that after 112 |", late / early);
    idle(&server, "after all of those");
}
