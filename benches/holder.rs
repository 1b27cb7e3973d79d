//! What the holder costs, against a direct connection to the same browser. `cargo bench --bench holder`. It needs Linux.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Stdio;
use std::time::{Duration, Instant};

use support::holder::Holder;
use support::measure::{idle, median, memory_mib};
use support::*;

/// For seconds after a page load, every command is several times slower.
const SETTLE: Duration = Duration::from_secs(5);
const UPLOAD_BYTES: usize = 100_000_000;

/// The routes take turns, so that they meet the same noise. `home` is the connected one.
fn compare(world: &World, name: &str, arguments: &[&str], runs: usize, pause: Duration) {
    let port = world.chrome.port;
    let address = format!("ws://127.0.0.1:{port}{}", world.chrome.socket_path);
    let time = |(home, flags): (&str, &[&str])| {
        let mut command = world.command(&[arguments, flags, &["--vendor", "grok", "--json"]].concat());
        command.env("WEB_AI_HOME", world.path(home)).stdout(Stdio::null());
        std::thread::sleep(pause);
        let started = Instant::now();
        assert!(command.status().unwrap().success());
        started.elapsed().as_secs_f64() * 1e3
    };
    let routes = [("home", &[][..]), ("folder", &[]), ("address", &["--cdp", &address])];
    let times: Vec<[f64; 3]> = (0..runs).map(|_| routes.map(time)).collect();
    let of = |route: usize| times.iter().map(|run| run[route]).collect::<Vec<_>>();
    let slowest = |route| of(route).into_iter().fold(0.0, f64::max);
    let held = median(of(0));
    for (route, how) in [(1, "its folder"), (2, "its socket's address")] {
        let direct = median(of(route));
        println!(
            "| {name}, against direct by {how} | {held:.1} ms against {direct:.1}: {:.2} times, {:+.1} ms; slowest {:.0} against {:.0} |",
            held / direct,
            held - direct,
            slowest(0),
            slowest(route)
        );
    }
}

/// Chrome cannot see the file, so every byte of it goes through the holder.
fn upload(world: &World, holder: u32) {
    let before = memory_mib(holder, "VmHWM");
    world.write(
        "script",
        format!(
            "mkdir ours; mount -t tmpfs none ours; head -c {UPLOAD_BYTES} /dev/urandom > ours/large.pdf
             web-ai query --vendor grok --prompt Read --file ours/large.pdf --json"
        ),
    );
    let submitted = world.answered(&world.shell("unshare --map-root-user --mount bash -e script"));
    assert_eq!(submitted["files"][0]["size"], UPLOAD_BYTES);
    println!("| Peak memory with an upload of 100 MB | {:.1} MiB, from {before:.1} |", memory_mib(holder, "VmHWM"));
}

fn main() {
    let world = World::new();
    let exchange = json!({ "prompt": "A question", "answer": "A **b** *c* `d`.\n\n- f\n- g\n\n".repeat(12) });
    world.show(Layout::named("grok"), json!({}), json!(vec![exchange; 10]));
    world.run(&["connect"]).ok();
    let holder = Holder::find(&world).unwrap().id().cast_unsigned();
    println!("| Work | Result |\n|---|---|\n| Idle, new | {} |", idle(holder));
    // Each home gets a store, which `doctor` reads, and the tab gets its scripts.
    for home in ["home", "folder", "address"] {
        let mut query = world.command(&["query", "--vendor", "grok", "--prompt", "Hi", "--json"]);
        query.env("WEB_AI_HOME", world.path(home));
        Running::start(query).wait().ok();
    }
    std::thread::sleep(SETTLE);
    compare(&world, "`doctor`", &["doctor"], 101, Duration::from_millis(100));
    compare(&world, "A turn", &["query", "--prompt", "Hi"], 31, Duration::from_millis(300));
    println!("| Idle, after these | {} |", idle(holder));
    upload(&world, holder);
    world.site.set(json!({ "answer": format!("{}\n\n", "Plain words. ".repeat(80)).repeat(10_000) }));
    world.query("grok", "Write 10 MB", &[]).ok();
    println!("| Idle, after that and an answer of 10 MB | {} |", idle(holder));
}
