//! Whether `learn` works on apps that it was not written for. `cargo bench --bench other_apps`, after
//! scripts/install-more-apps. Names after `--` choose apps.

#[path = "../tests/support/mod.rs"]
mod support;

use support::app::{App, OTHER_APPS, Outcome};
use support::{World, json};

/// Each prompt, with its flags and the number of prompts that its chat must have had before it.
const TURNS: [(&str, &[&str], usize); 4] = [
    ("Name a river", &["--conversation", "rivers"], 0),
    ("And another", &["--conversation", "rivers"], 1),
    ("Yet another", &["--conversation", "rivers"], 2),
    ("Something unrelated", &[], 0),
];

/// `learn` asks the person to close a dialog that covers the composer, and only this app opens with one.
fn close_welcome(world: &World, app: &App) {
    let skip = "[...document.querySelectorAll('button')].find((button) => button.innerText.includes('Skip for now'))";
    world.chrome.visit(&world.chrome.first_tab, &app.url);
    world.chrome.until(&world.chrome.first_tab, &format!("({skip})?.click() ?? Boolean(window.hadSkip ||= {skip})"));
}

fn try_app(name: &str) {
    let (world, app) = (World::new(), App::start(name));
    if name == "gptme" {
        close_welcome(&world, &app);
    }
    let learned = world.run(&["learn", &app.url, "--name", "app", "--timeout", "240s"]);
    if learned.exit != Some(0) {
        return println!("| {name} | Refused | | {} |", learned["error"]["message"].as_str().unwrap_or_default());
    }
    let mut worst = (Outcome::Whole, json!(null));
    for (prompt, flags, earlier_prompts) in TURNS {
        let ran = world.query("app", prompt, flags);
        let outcome = app.judge(&ran, prompt, earlier_prompts);
        if outcome > worst.0 {
            worst = (outcome, json!([prompt, ran["error"]["message"], ran["answerText"], app.turns().last()]));
        }
    }
    let dying = world.query("app", "Go on [fault dies]", &[]);
    let half = if dying.exit == Some(0) { "taken for whole" } else { "a failure" };
    println!("| {name} | {:?} | {half} | {} |", worst.0, worst.1);
}

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!("| App | Its worst turn | An answer that dies half way | Details |\n|---|---|---|---|");
    OTHER_APPS.into_iter().filter(|name| named.is_empty() || named.iter().any(|other| other == name)).for_each(try_app);
}
