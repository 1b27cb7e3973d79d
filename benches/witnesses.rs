//! How often an answer is the model's own text, and what that costs. `cargo bench --bench witnesses`, after
//! scripts/install-more-apps. To run a part, add `-- listening`, `vendor` or an app's name. It reads /proc.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use support::app::{APPS, App, MORE_APPS};
use support::measure::median;
use support::*;

const PAIRS: usize = 9;
const PROFILE: &str = "home/vendors/app.toml";
/// The simulated site sends a hundred of them a second.
const TOKENS: usize = 1500;

/// Gives the learned profile, and the same without its second witnesses.
fn learn(world: &World, url: &str) -> [String; 2] {
    let learned = world.run(&["learn", url, "--name", "app", "--timeout", "150s"]);
    let mut profile: toml::Table = learned.ok().text("profile").parse().unwrap();
    profile.remove("stream");
    profile["selectors"].as_table_mut().unwrap().remove("copy-fallback");
    let settings = profile["settings"].as_table_mut().unwrap();
    if settings.get("finished-by") == Some(&"stream".into()) {
        settings.extend([("finished-by".into(), "quiet".into()), ("quiet".into(), "2s".into())]);
    }
    [learned.text("profile").to_owned(), profile.to_string()]
}

/// The two profiles take turns, so that both meet the same machine.
fn time_cells(world: &World, profiles: &[String; 2]) -> String {
    let time = |profile: &String| {
        world.write(PROFILE, profile);
        let started = Instant::now();
        // A drawing alone may fail as lacking something, which takes as long as an answer.
        assert_ne!(world.query("app", "Go [hard 3]", &[]).exit, Some(4));
        started.elapsed().as_secs_f64() * 1000.0
    };
    let pairs: Vec<[f64; 2]> = (0..PAIRS).map(|_| profiles.each_ref().map(time)).collect();
    let more = median(pairs.iter().map(|[with, without]| with - without).collect());
    format!("{more:.0} ms | {:.2}", median(pairs.iter().map(|[with, without]| with / without).collect()))
}

fn app_row(name: &str) {
    let (world, app, answers) = (World::new(), App::start(name), hard_answers());
    let profiles = learn(&world, &app.url);
    let ask = |index| world.query("app", &format!("Go [hard {index}]"), &[]);
    let exact_of =
        |results: &[Ran]| results.iter().zip(&answers).filter(|(ran, answer)| ran["answerText"] == **answer).count();
    let results: Vec<Ran> = (0..answers.len()).map(ask).collect();
    let wrong = results
        .iter()
        .zip(&answers)
        .filter(|(ran, answer)| ran.exit == Some(0) && ran["answerSource"] != "drawn" && ran["answerText"] != **answer);
    let witnesses = world.doctor("app")["witnesses"].clone();
    let cut = world.query("app", "Go [fault dies]", &[]);
    let cut =
        cut["error"]["evidence"]["reason"].as_str().unwrap_or(if cut.exit == Some(0) { "PASSES" } else { "fails" });
    world.write(PROFILE, &profiles[1]);
    let drawn: Vec<Ran> = (0..answers.len()).map(ask).collect();
    let counts = format!("{} | {} | {}", exact_of(&results), exact_of(&drawn), wrong.count());
    println!("| {name} | {witnesses} | {counts} | {cut} | {} |", time_cells(&world, &profiles));
}

fn vendor_row() {
    let world = World::new();
    world.site.set(json!({ "frameMs": 400 }));
    let profiles = learn(&world, "https://chat.example/");
    println!("| A simulated vendor | Copy | | | | | {} |", time_cells(&world, &profiles));
}

/// The processor time of the whole machine and of this process's finished children, in hundredths of a second.
fn ticks() -> [f64; 2] {
    let sum = |path: &str, fields: &[usize]| {
        let text = std::fs::read_to_string(path).unwrap();
        let all: Vec<&str> = text.split_whitespace().collect();
        fields.iter().map(|&index| all[index].parse::<f64>().unwrap()).sum()
    };
    [sum("/proc/stat", &[1, 2, 3]), sum("/proc/self/stat", &[15, 16])]
}

fn listening() {
    let world = World::new();
    world.site.set(json!({ "answer": "Some **short** answer, in a few words." }));
    let profiles = learn(&world, "https://bare.example/");
    world.site.set(json!({ "answer": "A river runs by.\n\n".repeat(TOKENS / 4) }));
    let cost = |profile: &String| {
        world.write(PROFILE, profile);
        let (before, started) = (ticks(), Instant::now());
        world.query("app", "Go", &[]).ok();
        (started.elapsed().as_secs_f64(), [0, 1].map(|index| ticks()[index] - before[index]))
    };
    let runs: Vec<_> = (0..5).map(|_| profiles.each_ref().map(cost)).collect();
    for (index, name) in ["Chrome and web-ai together", "web-ai"].into_iter().enumerate() {
        let shares = runs.iter().map(|[(seconds, with), (_, without)]| (with[index] - without[index]) / seconds);
        println!("Listening costs {name} {:.1}% of a core.", median(shares.collect()));
    }
}

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &&str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    println!("| App | Witnesses | Exact | Exact as drawn | Wrong witness | A cut answer | Longer by | Ratio |");
    println!("|---|---|---|---|---|---|---|---|");
    APPS.into_iter().chain(MORE_APPS).filter(is_wanted).for_each(app_row);
    for (name, part) in [("vendor", vendor_row as fn()), ("listening", listening)] {
        if is_wanted(&name) {
            part();
        }
    }
}
