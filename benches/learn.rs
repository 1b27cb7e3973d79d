//! How long `learn` takes beyond the model's own time. `cargo bench --bench learn`, after scripts/test-outside.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use support::World;
use support::app::{APPS, App};

const RUNS: usize = 3;

fn main() {
    println!("| App | The model | Beyond it: median | Worst | All, over the model |\n|---|---|---|---|---|");
    for name in APPS {
        let (world, app) = (World::new(), App::start(name));
        let run = |_| {
            let (earlier_turns, started) = (app.turns().len(), Instant::now());
            world.run(&["learn", &app.url, "--name", "app", "--timeout", "120s"]).ok();
            let all = started.elapsed().as_secs_f64();
            let model: f64 = app.turns()[earlier_turns..].iter().map(|turn| turn["seconds"].as_f64().unwrap()).sum();
            (all - model, model)
        };
        let mut runs: Vec<(f64, f64)> = (0..RUNS).map(run).collect();
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((beyond, model), (worst, _)) = (runs[RUNS / 2], runs[RUNS - 1]);
        println!("| {name} | {model:.1} s | {beyond:.1} s | {worst:.1} s | {:.2} |", (beyond + model) / model);
    }
}
