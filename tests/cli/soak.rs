//! Many turns from several processes at once, under kills, closed tabs, restarts and page faults.
//! `WEB_AI_SOAK_TURNS` and `WEB_AI_SOAK_SEED` choose the run; the waits here are the chaos, not synchronisation.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use crate::support::*;

const VENDORS: [&str; 5] = ["chatgpt", "gemini", "grok", "muse", "claude"];
/// The last two end with half an answer, and must never be reported as complete.
const FAULTS: [&str; 13] = [
    "none",
    "none",
    "none",
    "pause",
    "stop-gap",
    "early-copy",
    "preamble",
    "slow-start",
    "late-frames",
    "false-finish",
    "reconnecting",
    "failed",
    "cut-short",
];
const PROCESSES: usize = 8;
const ATTEMPTS: u64 = 8;

/// SplitMix64, so that each decision follows from the seed and its own number.
fn dice(seed: u64, number: u64, sides: u64) -> u64 {
    let mut mixed = seed.wrapping_mul(1 << 32).wrapping_add(number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ (mixed >> 31)) % sides
}

fn is_meant_to_fail(prompt: &str) -> bool {
    FAULTS[FAULTS.len() - 2..].iter().any(|fault| prompt.contains(fault))
}

/// What an agent does: rerun the same command until it has an answer or is told not to.
fn take_turn(sandbox: &Sandbox, seed: u64, number: u64) -> (String, Ran) {
    let roll = |which: u64, sides: u64| dice(seed, number * 100 + which, sides);
    let (vendor, fault) = (VENDORS[number as usize % 5], FAULTS[roll(0, FAULTS.len() as u64) as usize]);
    // Muse would mark the half before it as finished, for longer than its quiet time.
    let prompt =
        format!("Turn {number} [fault {}]", if (vendor, fault) == ("muse", "reconnecting") { "none" } else { fault });
    let arguments = ["query", "--vendor", vendor, "--prompt", &prompt, "--timeout", "60s"];
    for attempt in 1.. {
        let running = sandbox.start(&arguments);
        let is_killed = attempt < 3 && roll(attempt, 3) == 0;
        thread::sleep(Duration::from_millis(if is_killed { roll(50 + attempt, 4000) } else { 0 }));
        let mut ran = if is_killed { running.kill() } else { running.wait() };
        // A process can be killed between printing its answer and ending.
        ran.json = serde_json::from_str(&ran.stdout).unwrap_or_default();
        let may_retry = ran.json.is_null()
            || ran["error"]["sent"] == "no"
            || ran["error"]["errorCode"].as_str().is_some_and(|code| {
                code.starts_with("cdp.") || code == "provider.poll-timeout" || code == "provider.interstitial"
            });
        if ran["ok"] == true || !may_retry || attempt == ATTEMPTS {
            return (prompt, ran);
        }
        thread::sleep(Duration::from_millis(500 * attempt));
    }
    unreachable!()
}

/// Each broken promise, judged by what the sites counted.
fn violations(world: &World, results: &[(String, Ran)]) -> Vec<String> {
    let submissions = world.site.submissions();
    let stops = world.site.log("stops");
    let mut found = Vec::new();
    for (prompt, ran) in results {
        let own: Vec<&Value> = submissions.iter().filter(|submitted| submitted["prompt"] == **prompt).collect();
        let is_complete = ran["ok"] == true;
        let is_stopped = own.iter().any(|submitted| stops.contains(&submitted["url"]));
        // A stop whose tab was closed before any process saw it leaves nothing but this warning.
        let is_stopped_unseen = is_stopped && ran.warns("end-not-seen");
        // Only a chat whose address was never learned is out of reach after its tab has gone.
        let is_in_reach = !own.is_empty() && ran["conversationUrl"].is_string();
        let checks = [
            (!is_complete && is_in_reach && !is_stopped && !is_meant_to_fail(prompt), "left unanswered"),
            (own.len() > 1, "sent twice"),
            (
                ran["error"]["errorCode"] == "provider.turn-failed"
                    && !is_meant_to_fail(prompt)
                    && ran["status"] != "stopped",
                "failed without cause",
            ),
            (ran["error"]["sent"] == "no" && !own.is_empty(), "sent, but reported as not sent"),
            (
                is_complete
                    && !is_stopped_unseen
                    && own.iter().all(|submitted| submitted["answer"] != ran["answerText"]),
                "wrong or partial answer",
            ),
            (
                is_complete
                    && world.run(&["sessions", "show", ran.text("sessionId")])["answerText"] != ran["answerText"],
                "answer lost",
            ),
        ];
        found.extend(checks.iter().filter(|(is_broken, _)| *is_broken).map(|(_, what)| format!("{what}: {prompt}")));
    }
    found
}

#[test]
fn soak() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (turns, seed) = (setting("WEB_AI_SOAK_TURNS", 24), setting("WEB_AI_SOAK_SEED", 1));
    let mut world = World::new();
    // Only the pace is lifted: Muse marks a preamble as finished, so its quiet time is the guard under test.
    world.write("home/vendors/muse.toml", "format = 1\n[pace]\ninterval = '0'\nburst = 1\nper-minute = 9999");
    let personal = world.site.seed("claude.ai", json!([{ "prompt": "Personal" }]));
    let open_personal = |chrome: &Chrome| {
        chrome.visit(&chrome.first_tab, &personal);
        chrome.until(&chrome.first_tab, "window.site");
    };
    let check_personal =
        |chrome: &Chrome| assert_eq!(chrome.in_front("[location.href, disturbances]"), json!([personal, []]));
    open_personal(&world.chrome);

    let (next, World { chrome, site, sandbox }) = (AtomicU64::new(0), &mut world);
    let (mut closed, mut stopped, mut restarts) = (0, 0, 0);
    let results: Vec<(String, Ran)> = thread::scope(|scope| {
        let numbers =
            || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&number| number < turns);
        let (sandbox, numbers) = (&*sandbox, &numbers);
        let workers: Vec<_> = (0..PROCESSES)
            .map(|_| {
                scope.spawn({
                    let numbers = numbers();
                    move || numbers.map(|number| take_turn(sandbox, seed, number)).collect::<Vec<_>>()
                })
            })
            .collect();
        for tick in (0..).take_while(|_| workers.iter().any(|worker| !worker.is_finished())) {
            thread::sleep(Duration::from_secs(1));
            let ours: Vec<_> = chrome.tabs().into_iter().filter(|(id, _)| *id != chrome.first_tab).collect();
            if next.load(Ordering::Relaxed).min(turns) > 16 + restarts * 50 {
                check_personal(chrome);
                chrome.stop();
                *chrome = Chrome::start(&sandbox.path("browser"), site.port);
                open_personal(chrome);
                restarts += 1;
            } else if !ours.is_empty() && dice(seed, u64::MAX - tick, 4) == 0 {
                chrome.close(&ours[dice(seed, tick, ours.len() as u64) as usize].0);
                closed += 1;
            } else if !ours.is_empty() && dice(seed, u64::MAX / 2 - tick, 4) == 0 {
                // The person presses Stop, if that tab shows one.
                let tab = &ours[dice(seed, tick, ours.len() as u64) as usize].0;
                chrome.fire(tab, "Runtime.evaluate", json!({ "expression": "site.stop()" }));
                stopped += 1;
            }
        }
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let answered = results.iter().filter(|(_, ran)| ran["ok"] == true).count();
    let mut others = std::collections::BTreeMap::new();
    for (_, ran) in results.iter().filter(|(_, ran)| ran["ok"] != true) {
        let Ran { json: failed, .. } = ran;
        let cause = format!(
            "{} {} {}",
            failed["error"]["errorCode"], failed["error"]["evidence"]["reason"], failed["error"]["evidence"]["kind"]
        );
        *others.entry(cause.replace(" null", "").replace('"', "")).or_insert(0) += 1;
    }
    let is_cut = |(_, ran): &&(String, Ran)| {
        ran["ok"] == true && world.site.submissions().iter().all(|submitted| submitted["answer"] != ran["answerText"])
    };
    others.insert(
        "answered, but stopped unseen".into(),
        results.iter().filter(|(_, ran)| ran.warns("end-not-seen")).filter(is_cut).count(),
    );
    println!(
        "{answered} of {turns} answered; {closed} tabs closed, {stopped} tries at Stop, {restarts} restarts; the rest: {}",
        json!(others)
    );
    assert_eq!(violations(&world, &results), [""; 0]);
    let could_answer =
        results.iter().filter(|(prompt, ran)| !is_meant_to_fail(prompt) && ran["status"] != "stopped").count();
    // The rest were hit between the record of their session and its address, which one restart can do to several.
    assert!(answered + PROCESSES / 2 + could_answer / 25 >= could_answer, "{answered} of {could_answer}");
    check_personal(&world.chrome);
    let listed = world.run(&["sessions", "list", "--limit", "9999"]);
    let is_open = |session: &&Value| session["status"] == "uncertain" || session["status"] == "polling";
    for sessions in listed.list("sessions").iter().filter(is_open).collect::<Vec<_>>().chunks(PROCESSES) {
        let stop = |session: &&Value| world.start(&["stop", "--session", session["sessionId"].as_str().unwrap()]);
        sessions.iter().map(stop).collect::<Vec<_>>().into_iter().for_each(|running| drop(running.wait()));
    }
    for vendor in VENDORS {
        world.answered(&world.query(vendor, "Last", &[]));
    }
    // At most one finished and two failed tabs per vendor stay, beside the person's.
    assert!(
        world.chrome.tabs().len() <= 1 + 3 * VENDORS.len() && !world.path("home/chrome").exists(),
        "{:?}",
        world.chrome.tabs()
    );
}

#[test]
fn the_soak_notices_when_a_guard_is_taken_out() {
    let world = World::new();
    let blind = "format = 1\ndisable = ['[data-is-streaming=\"true\"]']\n[settings]\nstop-lingers = true\n[selectors]\nfinished = ['main']";
    world.write("home/vendors/claude.toml", blind);
    world.site.set(json!({ "hold": true }));
    let ask = |prompt: &str| (prompt.to_owned(), world.query("claude", prompt, &["--again"]));
    let results = [ask("Once"), ask("Once")];
    assert_eq!(violations(&world, &results[..1]), ["sent twice: Once", "wrong or partial answer: Once"]);
    let sent = world.run(&["send", "--vendor", "grok", "--prompt", "Never"]);
    let given_up = world.run(&["poll", "--session", sent.text("sessionId"), "--timeout", "1ms"]);
    assert_eq!(violations(&world, &[("Never".into(), given_up)]), ["left unanswered: Never"]);
}
