//! Whole processes against the floor, in one run and with the same tabs. `cargo bench --bench speed`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use support::chrome::Remote;
use support::measure::median;
use support::*;

const RUNS: usize = 21;
const POLL_RUNS: usize = 5;
/// For seconds after a page load, even the floor is several times slower.
const SETTLE: Duration = Duration::from_secs(5);
const CONFIG: &str = "vendor = 'grok'\ntimeout = '10m'\nhealing = true\n\
                      [vendors.grok]\nmodel = 'Fast'\n[vendors.claude]\nmodel = 'Fast'\neffort = 'High'\n";

/// The least that any tool must do: connect, list the tabs, attach, evaluate.
fn floor(folder: &str) {
    let remote = Remote::connect(folder.as_ref());
    let tab = remote.tabs().into_iter().find(|(_, url)| url.contains("grok")).unwrap().0;
    let session = remote.attach(&tab);
    remote.exchange(Some(&session), "Runtime.evaluate", json!({ "expression": "1" }), true);
}

/// The least that a new prompt needs: Chrome opens the page in a tab. Prints when the site had drawn it.
fn open_page(folder: &str, url: &str) {
    let remote = Remote::connect(folder.as_ref());
    let tab = remote.call("Target.createTarget", json!({ "url": url, "background": true }))["targetId"].clone();
    let tab = tab.as_str().unwrap();
    // Looking earlier would slow the page down.
    std::thread::sleep(Duration::from_millis(600));
    remote.until(tab, "window.drawnAt");
    println!("{}", remote.eval(tab, "drawnAt"));
    remote.close(tab);
}

/// The median milliseconds of each command, run in turn so that they meet the same noise.
fn medians<const N: usize>(mut commands: [Command; N], elements: u64) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..RUNS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let started = Instant::now();
            assert!(command.stdout(Stdio::null()).status().unwrap().code() < Some(2));
            times.push(started.elapsed().as_secs_f64() * 1e3);
            // A page works on after any client has left, the longer the larger it is, and the next command would wait.
            std::thread::sleep(Duration::from_millis(80 + elements / 100));
        }
    }
    times.map(median)
}

fn elements(world: &World) -> u64 {
    world.chrome.in_front("document.all.length").as_u64().unwrap()
}

fn doctor(world: &World) -> Command {
    world.command(&["doctor", "--vendor", "grok", "--json"])
}

/// Scripts that an earlier run left in the tab serve only the same profile, so each run here has a new one.
fn first_look(world: &World, name: &str) {
    let time = |run| {
        world.write("home/vendors/grok.toml", format!("format = 1\n[hints]\ncomposer = ['#run-{run}']"));
        std::thread::sleep(Duration::from_millis(80 + elements(world) / 100));
        let started = Instant::now();
        assert!(doctor(world).stdout(Stdio::null()).status().unwrap().success());
        started.elapsed().as_secs_f64() * 1e3
    };
    println!("| `doctor`, {name}, first in its tab | {:.1} ms | |", median((0..RUNS).map(time).collect()));
    std::fs::remove_file(world.path("home/vendors/grok.toml")).unwrap();
}

fn against_floor(world: &World, name: &str) {
    std::thread::sleep(SETTLE);
    let mut floor = Command::new(std::env::current_exe().unwrap());
    floor.arg("floor").arg(world.path("browser"));
    world.write("configured/config.toml", CONFIG);
    let mut configured = doctor(world);
    configured.env("WEB_AI_HOME", world.path("configured"));
    let [floor, doctor, configured] = medians([floor, doctor(world), configured], elements(world));
    println!("| `doctor`, {name} | {doctor:.1} ms | {:.1} times the floor of {floor:.1} ms |", doctor / floor);
    println!("| The same with a `config.toml` | {configured:.1} ms | {:.2} times that without |", configured / doctor);
}

/// A turn is one message; an exchange has about 130 elements.
fn show_chat(world: &World, turns: usize, switches: Value) -> String {
    let answer = format!("{}```js\nlet a;\n```", "A **b** *c* `d` [e](https://a.example).\n\n- f\n- g\n\n".repeat(12));
    world.show(
        Layout::named("grok"),
        switches,
        json!(vec![json!({ "prompt": "A question", "answer": answer }); turns / 2]),
    )
}

/// Peak memory in MiB and the share of a core in percent, from GNU time.
fn usage(world: &World, arguments: &str) -> (f64, f64) {
    let ran = world.shell(&format!("env time -f '%M %U %S %e' web-ai {arguments} --json"));
    let numbers: Vec<f64> = ran
        .stderr
        .lines()
        .last()
        .unwrap()
        .split(' ')
        .map(|number| number.parse().expect("GNU time is needed"))
        .collect();
    (numbers[0] / 1024.0, 100.0 * (numbers[1] + numbers[2]) / numbers[3])
}

fn now_ms() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() * 1e3
}

/// From the start of `query` until the site has its prompt, with `flags` that say where it goes.
fn start_to_click(world: &World, name: &str, flags: impl Fn(&Ran) -> [String; 2]) {
    let (mut floors, mut clicks) = (Vec::new(), Vec::new());
    let mut last = world.query("grok", name, &["--conversation", name]);
    for run in 0..RUNS {
        let flags = flags(&last);
        let url = if flags[0] == "--grace" { Layout::named("grok").home } else { last.text("conversationUrl") };
        let mut floor = Command::new(std::env::current_exe().unwrap());
        floor.arg("open").arg(world.path("browser")).arg(url);
        std::thread::sleep(Duration::from_millis(700));
        let started = now_ms();
        floors.push(Running::start(floor).wait().stdout.trim().parse::<f64>().unwrap() - started);
        std::thread::sleep(Duration::from_millis(700));
        let started = now_ms();
        last = world.query("grok", &format!("{name} {run}"), &[&flags[0], &flags[1]]);
        clicks.push(world.answered(&last)["at"].as_f64().unwrap() - started);
    }
    let (floor, click) = (median(floors), median(clicks));
    println!("| `query`, start to click, {name} | {click:.0} ms | {:.1} times Chrome's {floor:.0} ms |", click / floor);
}

fn clicks() {
    let world = World::new();
    start_to_click(&world, "a new chat", |_| ["--grace".into(), "25s".into()]);
    start_to_click(&world, "a session", |last| ["--session".into(), last.text("sessionId").into()]);
    start_to_click(&world, "a conversation", |_| ["--conversation".into(), "a conversation".into()]);
}

fn polling(world: &World, turns: usize) {
    let url = show_chat(world, turns, json!({}));
    world.site.set(json!({ "hold": true }));
    world.run(&["send", "--url", &url, "--prompt", "Wait", "--grace", "60s"]).ok();
    let tab = world.chrome.tabs().into_iter().find(|(id, at)| *at == url && *id != world.chrome.first_tab).unwrap().0;
    std::thread::sleep(SETTLE);
    let session = world.chrome.attach(&tab);
    world.chrome.exchange(Some(&session), "Performance.enable", json!({}), true);
    let page_seconds = || {
        let metrics = world.chrome.exchange(Some(&session), "Performance.getMetrics", json!({}), true);
        metrics["metrics"]
            .as_array()
            .unwrap()
            .iter()
            .find(|metric| metric["name"] == "DevToolsCommandDuration")
            .unwrap()["value"]
            .as_f64()
            .unwrap()
    };
    let ((_, core), page_share) = std::thread::scope(|scope| {
        let poll = scope.spawn(|| usage(world, "poll --timeout 10s"));
        // Past the first look, which has to find the turn among all the others.
        std::thread::sleep(Duration::from_secs(4));
        let before = page_seconds();
        std::thread::sleep(Duration::from_secs(5));
        let page_share = (page_seconds() - before) * 100.0 / 5.0;
        (poll.join().unwrap(), page_share)
    });
    println!(
        "| `poll` waiting, {turns} turns | {core:.1}% of a core | its looks take {page_share:.1}% of the page's time |"
    );
    let finish = |run| {
        let poll = world.start(&["poll"]);
        std::thread::sleep(Duration::from_secs(3));
        world.site.release();
        poll.wait().ok();
        let late = now_ms() - world.chrome.eval(&tab, "drawnAt").as_f64().unwrap() - 700.0;
        world.run(&["send", "--url", &url, "--prompt", &format!("Wait {run}"), "--grace", "60s"]).ok();
        late
    };
    let late = median((0..POLL_RUNS).map(finish).collect());
    println!("| `poll` after the page finishes, {turns} turns | the quiet time plus {late:.0} ms | |");
    world.run(&["stop"]).ok();
}

fn large_prompts() {
    let world = World::new();
    world.write("large.txt", format!("{}\n", "word ".repeat(10)).repeat(4000));
    for layout in ["grok", "gemini", "guest"].map(Layout::named) {
        world.set(layout, json!({ "composerLimit": 1 << 20 }));
        let first = world.query(layout.vendor, "Hi", &[]);
        let started = Instant::now();
        world.run(&["send", "--session", first.text("sessionId"), "--prompt-file", "large.txt"]).ok();
        println!("| `send`, 200 KB in 4,000 lines, {} | {:.2} s | |", layout.skin, started.elapsed().as_secs_f64());
    }
}

fn many_sessions(world: &World) {
    for (name, count) in [("few", 10), ("many", 10_000)] {
        world.write(
            &format!("{name}/sessions.db"),
            std::fs::read(repository().join("fixtures/store/version-1.db")).unwrap(),
        );
        let copy = "WITH RECURSIVE n(i) AS (SELECT 5 UNION ALL SELECT i + 1 FROM n WHERE i < ?) \
                    INSERT INTO sessions SELECT NULL, i, vendor, status, created_ms, deadline_ms, i, i, i, record FROM n, sessions WHERE seq = 1";
        rusqlite::Connection::open(world.path(name).join("sessions.db")).unwrap().execute(copy, [count]).unwrap();
    }
    for arguments in [&["sessions", "list", "--json"][..], &["doctor", "--vendor", "grok", "--json"]] {
        let [few, many] = medians(
            ["few", "many"].map(|home| {
                let mut command = world.command(arguments);
                command.env("WEB_AI_HOME", world.path(home));
                command
            }),
            elements(world),
        );
        println!("| `{}`, 10,000 sessions | {many:.1} ms | {:.2} times the time with 10 |", arguments[0], many / few);
    }
}

fn doctors() {
    let world = World::new();
    for turns in [2000, 200, 20] {
        show_chat(&world, turns, json!({}));
        against_floor(&world, &format!("{turns} turns, {} elements", elements(&world)));
        first_look(&world, &format!("{turns} turns"));
    }
    println!("| `doctor`, memory | {:.1} MiB | |", usage(&world, "doctor --vendor grok").0);
    many_sessions(&world);
    show_chat(&world, 200, json!({ "rename": ["all"], "draft": "A draft" }));
    against_floor(&world, "200 turns, every feature broken");

    let world = World::new();
    show_chat(&world, 20, json!({}));
    world.site.ask("pages", json!({ "https://a.example/": { "html": "Another tab" } }));
    (1..30).for_each(|_| drop(world.chrome.open("https://a.example/")));
    against_floor(&world, "30 tabs");
}

fn polls() {
    let world = World::new();
    polling(&world, 20);
    polling(&world, 2000);
}

fn large_answers() {
    const MIB: usize = 10;
    let world = World::new();
    let words = |sentences| "A sentence of plain words, as answers have. ".repeat(sentences);
    let filled = |piece: String| piece.repeat((MIB << 20) / piece.len());
    for (shape, answer) in [
        ("paragraphs", filled(format!("{}It has **bold** words, and `code`.\n\n", words(20)))),
        ("one block of code", format!("```\n{}```", filled(format!("call() # {}\n", words(1))))),
        ("one list", filled(format!("- {}**bold**\n", words(4)))),
        ("one table", format!("| a | b |\n| - | - |\n{}", filled(format!("| {0}| {0}|\n", words(2))))),
    ] {
        world.site.set(json!({ "answer": answer }));
        let (peak, _) = usage(&world, "query --vendor grok --prompt Hi");
        println!("| {MIB} MiB of {shape} | {peak:.0} MiB | {:.1} times the answer |", peak / MIB as f64);
    }
}

/// Arguments choose among the groups.
fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments[..] {
        [mode, folder] if mode == "floor" => return floor(folder),
        [mode, folder, url] if mode == "open" => return open_page(folder, url),
        _ => println!("| Work | Result | Ratio |\n|---|---|---|"),
    }
    let groups: [(&str, fn()); 5] =
        [("doctor", doctors), ("query", clicks), ("poll", polls), ("send", large_prompts), ("answer", large_answers)];
    for (name, run) in groups {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}
