//! What a redesign costs: simulated vendors with every hook renamed, and real apps two years apart.
//! `cargo bench --bench heal`, after scripts/install-more-apps. Names after `--` choose vendors or apps.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use support::app::{APPS, App};
use support::{Layout, Ran, World, json};

const RUNS: usize = 3;

fn timed(run: impl FnOnce() -> Ran) -> (Ran, f64) {
    let started = Instant::now();
    (run(), started.elapsed().as_secs_f64())
}

fn mended(ran: &Ran) -> String {
    let healed = ran.list("warnings").iter().find(|warning| warning["code"] == "healed");
    let parts = healed.and_then(|warning| warning["message"].as_str()?.split("mended ").nth(1)?.split('.').next());
    parts.unwrap_or("nothing").to_owned()
}

/// Gives the seconds of an ordinary turn, of the one that heals, and of the next.
fn redesign(world: &World, layout: &Layout, run: usize) -> [f64; 3] {
    world.run(&["vendors", "reset", layout.vendor]).ok();
    [json!([]), json!(["all"]), json!(["all"])].map(|rename| {
        let answer = "Rivers run to the sea.\n\n```python\nif wet:\n    flow()\n```\n\nThat is all there is to say.";
        world.set(
            layout,
            json!({ "rename": rename, "frameMs": 400, "answer": answer, "thinking": "A question on rivers." }),
        );
        let sent = world.site.submissions().len();
        let (ran, seconds) = timed(|| world.query(layout.vendor, &format!("Question {run} {sent}"), &[]));
        world.answered(&ran);
        assert_eq!(world.site.submissions().len(), sent + 1);
        seconds
    })
}

fn upgrade(name: &str) {
    let (world, old) = (World::new(), App::start_old(name));
    world.run(&["learn", &old.url, "--name", "app", "--timeout", "150s"]).ok();
    let app = old.upgrade();
    let learned = world.read("home/vendors/app.toml");
    let dying = world.query("app", "Go on [fault dies]", &["--timeout", "90s"]);
    let half = if dying.exit == Some(0) { "taken for whole" } else { "a failure" };
    world.write("home/vendors/app.toml", learned);
    let (first, seconds) = timed(|| world.query("app", "Name a river", &[]));
    let (next, next_seconds) = timed(|| world.query("app", "Name a lake", &[]));
    let outcomes = (app.judge(&first, "Name a river", 0), app.judge(&next, "Name a lake", 0));
    println!(
        "| {name} | {:?} in {seconds:.1} s | {:?} in {next_seconds:.1} s | {half} | {} |",
        outcomes.0,
        outcomes.1,
        mended(&first)
    );
}

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| named.is_empty() || named.iter().any(|other| other == name);
    println!(
        "| Renamed | An ordinary turn | Healing adds: median | Worst | The next turn, over an ordinary one |\n|---|---|---|---|---|"
    );
    let layouts = ["shell", "gemini", "grok", "muse", "claude"].map(Layout::named);
    for layout in layouts.into_iter().filter(|layout| is_wanted(layout.vendor)) {
        let world = World::new();
        let runs: Vec<[f64; 3]> = (0..RUNS).map(|run| redesign(&world, layout, run)).collect();
        let sorted = |figure: fn(&[f64; 3]) -> f64| {
            let mut figures: Vec<f64> = runs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures
        };
        let (usual, added, next) = (sorted(|run| run[0]), sorted(|run| run[1] - run[0]), sorted(|run| run[2] / run[0]));
        let middle = RUNS / 2;
        println!(
            "| {} | {:.1} s | {:.1} s | {:.1} s | {:.2} |",
            layout.vendor,
            usual[middle],
            added[middle],
            added[RUNS - 1],
            next[middle]
        );
    }
    println!(
        "\n| Upgraded | The first turn | The next | A first turn that dies half way | Mended |\n|---|---|---|---|---|"
    );
    APPS.into_iter().filter(|name| is_wanted(name)).for_each(upgrade);
}
