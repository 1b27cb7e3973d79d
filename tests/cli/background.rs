//! `--background`, `--notify` and `poll --all`.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// The one process that collects for a command in this sandbox.
fn collector(sandbox: &Sandbox) -> Option<Pid> {
    let home = format!("WEB_AI_HOME={}\0", sandbox.path("home").display());
    std::fs::read_dir("/proc").unwrap().flatten().find_map(|entry| {
        let read = |name| Some(String::from_utf8_lossy(&std::fs::read(entry.path().join(name)).ok()?).into_owned());
        let is_it = read("environ")?.contains(&home) && read("cmdline")?.contains("\0--background");
        Pid::from_raw(entry.file_name().to_str()?.parse().ok().filter(|_| is_it)?)
    })
}

#[test]
fn an_answer_is_collected_unseen_and_a_killed_collector_loses_nothing() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let ask = |prompt: &str| {
        let ran = world.shell(&format!("echo notes | web-ai ask --background {prompt} -f <(echo more) --vendor grok"));
        assert!(ran.stderr.contains("Context: 2 included"), "{ran:?}");
        ran.ok().stdout.strip_suffix('\n').unwrap().to_owned()
    };
    let killed = ask("One");
    kill_process(collector(&world).unwrap(), Signal::KILL).unwrap();
    let collected = ask("Two");
    assert_eq!(world.run(&["sessions", "show", &collected])["status"], "polling");
    world.site.release();
    eventually(|| collector(&world).is_none().then_some(()));
    let status = |id: &str| world.run(&["sessions", "show", id])["status"].clone();
    assert_eq!([status(&killed), status(&collected)], ["polling", "complete"]);
    assert_eq!(ask("Two"), collected);

    let (all, sent) = (world.run(&["poll", "--all"]), world.site.submissions());
    let answers: Vec<&Value> = all.ok().list("results").iter().map(|result| &result["answerText"]).collect();
    assert_eq!(answers, sent.iter().map(|sent| &sent["answer"]).collect::<Vec<_>>());
    assert!(sent.len() == 2 && ["notes", "more"].iter().all(|part| sent[0]["prompt"].to_string().contains(part)));
    assert!(world.run(&["poll", "--all"]).ok().list("results").is_empty());

    world.run(&["ask", "--background", "Hi", "-f", "missing"]).says(2, "input.invalid", "matches no file");
    let never_ends = "mkfifo open; exec 3<>open; web-ai ask --background Hi --timeout 300ms --json <open";
    assert_eq!(world.shell(never_ends).fails(4, "provider.poll-timeout")["sent"], "no");
}

#[test]
fn the_desktop_hears_of_the_end_and_nothing_of_the_texts() {
    let world = World::new();
    let policy = "<allow send_destination='*' eavesdrop='true'/><allow eavesdrop='true'/><allow own='*'/>";
    let bus = world.path("bus").display().to_string();
    world.write(
        "bus.conf",
        format!("<busconfig><listen>unix:path={bus}</listen><policy context='default'>{policy}</policy></busconfig>"),
    );
    let ran = world.shell(&format!(
        "exec 3< <(dbus-daemon --config-file bus.conf --print-address --nofork); trap \"kill $!\" EXIT; read -u 3
         export DBUS_SESSION_BUS_ADDRESS=unix:path={bus}
         exec 4< <(timeout 60 dbus-monitor member=Notify); read -u 4
         web-ai ask --background --notify 'Secret plans' --vendor grok --json 3<&- 4<&- >asked
         sed '/ int32/q' <&4"
    ));
    let asked: Value = serde_json::from_slice(&world.read("asked")).unwrap();
    // This bus has no desktop on it, and only somebody who listens in.
    assert_eq!(asked["warnings"][0]["code"], "not-notified");
    let command = format!("web-ai poll --session {}", &asked["sessionId"].as_str().unwrap()[..10]);
    assert!(ran.ok().stdout.contains("grok has answered") && ran.stdout.contains(&command), "{ran:?}");
    assert!(!ran.stdout.contains("Secret"));
    world.answered(&world.run(&["poll"]));
}
