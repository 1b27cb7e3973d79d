use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn with_sample(sandbox: &Sandbox) {
    sandbox.write("home/sessions.db", std::fs::read(repository().join("fixtures/store/version-1.db")).unwrap());
}

/// The sample was written by the first release and must never be regenerated.
#[test]
fn the_first_format_opens_whole() {
    let sandbox = Sandbox::new();
    with_sample(&sandbox);
    let listed = sandbox.run(&["sessions", "list"]);
    let statuses: Vec<&Value> = listed.ok().list("sessions").iter().map(|session| &session["status"]).collect();
    assert_eq!(statuses, ["polling", "failed", "stopped", "complete"]);
    let id = |index: usize| listed["sessions"][index]["sessionId"].as_str().unwrap();
    assert_eq!(sandbox.run(&["poll", "--session", id(3)]).ok()["answerText"], "Answer 1 to Alpha.\n\nThat is all.");
    sandbox.run(&["poll", "--session", id(1)]).fails(1, "provider.feature-missing");
    assert_eq!(sandbox.run(&["conversations", "list"])["conversations"][0]["state"], "ready");
    assert_eq!(sandbox.run(&["render", "--conversation", "sample", "--prompt", "Beta"]).ok()["text"], "Beta");
    assert_eq!(
        sandbox
            .run(&["sessions", "list", "--vendor", "claude", "--status", "stopped", "--limit", "5"])
            .list("sessions")
            .len(),
        1
    );
}

/// Opens a sample with a conversation, a temporary chat, a served turn, a failure and an open turn, and gives their ids.
fn open_later_sample(name: &str) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("home/sessions.db", std::fs::read(repository().join("fixtures/store").join(name)).unwrap());
    let listed = sandbox.run(&["sessions", "list"]);
    let each = |key| {
        Vec::from_iter(
            listed.ok().list("sessions").iter().rev().map(|session| session[key].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(each("status"), ["complete", "complete", "complete", "failed", "polling"]);
    let ids = each("sessionId");
    assert_eq!(sandbox.run(&["poll", "--session", &ids[0]]).ok()["answerText"], "Answer 1 to Alpha.\n\nThat is all.");
    assert_eq!(sandbox.run(&["render", "--conversation", "sample", "--prompt", "Beta"]).ok()["text"], "Beta");
    assert_eq!([0, 2].map(|index| record(&sandbox, &ids[index])["source"].clone()), ["cli", "serve"]);
    (sandbox, ids)
}

/// The second release wrote this sample, with the fields that it added to the first format.
#[test]
fn the_first_format_with_its_later_fields_opens_whole() {
    let (sandbox, ids) = open_later_sample("version-1-later.db");
    assert_eq!(sandbox.run(&["poll", "--session", &ids[1]]).ok()["answerText"], "Answer 2 to Secret.\n\nThat is all.");
    let failed = sandbox.run(&["poll", "--session", &ids[3]]);
    let message = failed.fails(1, "provider.turn-failed")["message"].as_str().unwrap();
    assert_eq!(
        (message.matches(failed.text("next")).count(), failed.text("partialText")),
        (1, "Answer 4 to Cut"),
        "{failed:?}"
    );
}

#[test]
fn the_second_format_opens_whole() {
    let (sandbox, ids) = open_later_sample("version-2.db");
    assert_eq!(sandbox.run(&["poll", "--session", &ids[3], "--allow-partial"]).ok()["partialText"], "Answer 4 to Cut");
}

#[test]
fn the_first_turn_migrates_the_first_format_and_keeps_every_answer() {
    let sandbox = Sandbox::new();
    with_sample(&sandbox);
    let id = id_of(&sandbox, "complete");
    // That release promised to keep a temporary chat until it is pruned.
    database(&sandbox)
        .execute("UPDATE sessions SET record = json_set(record, '$.isTemporary', json('true'))", [])
        .unwrap();
    sandbox.run(&["send", "--prompt", "Hi"]).fails(3, "cdp.unreachable");
    assert_eq!(database(&sandbox).query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).unwrap(), 2);
    assert_eq!(sandbox.run(&["sessions", "list"]).ok().list("sessions").len(), 4);
    assert_eq!(sandbox.run(&["poll", "--session", &id]).ok()["answerText"], "Answer 1 to Alpha.\n\nThat is all.");
}

#[test]
fn an_unusable_store_fails_before_anything_is_sent_and_is_left_untouched() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({}), json!([]));
    with_sample(&world);
    let sound = world.read("home/sessions.db");
    let (mut newer, mut torn) = (sound.clone(), sound.clone());
    newer[63] = 99;
    torn[8192..].fill(0xff);
    for (bytes, code) in
        [(b"Not a database. ".repeat(99), "state.corrupt"), (torn, "state.corrupt"), (newer, "state.too-new")]
    {
        world.write("home/sessions.db", &bytes);
        assert_eq!(world.query("grok", "Hi", &[]).fails(6, code)["sent"], "no");
        assert!(world.doctor("grok").ok().warns(code) && world.read("home/sessions.db") == bytes, "{code}");
    }
    world.write("home/sessions.db", &sound);
    // A file size limit of zero refuses every write, as a full or read-only disk does, even to root.
    world.shell("trap '' XFSZ; ulimit -f 0; web-ai query --prompt Hi --json").fails(6, "state.io");
    world.shell("WEB_AI_HOME=home/sessions.db/inside web-ai query --prompt Hi --json").fails(6, "state.io");
    assert!(world.read("home/sessions.db") == sound);
    assert_eq!((world.site.submissions().len(), world.chrome.tabs().len()), (0, 1));
}

#[test]
fn state_is_private_to_its_owner() {
    let sandbox = Sandbox::new();
    sandbox.run(&["send", "--prompt", "Hi"]).fails(3, "cdp.unreachable");
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("home"), mode("home/sessions.db")), (0o700, 0o600));
}

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.path("home/sessions.db")).unwrap()
}

fn id_of(sandbox: &Sandbox, status: &str) -> String {
    database(sandbox).query_row("SELECT id FROM sessions WHERE status = ?", [status], |row| row.get(0)).unwrap()
}

fn record(sandbox: &Sandbox, id: &str) -> Value {
    let text: String =
        database(sandbox).query_row("SELECT record FROM sessions WHERE id = ?", [id], |row| row.get(0)).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// Changes a session as a later release might.
fn edit_record(sandbox: &Sandbox, id: &str, edit: impl Fn(&mut Value)) -> Value {
    let mut record = record(sandbox, id);
    edit(&mut record);
    let row = [record["status"].as_str().unwrap(), &record.to_string(), id];
    database(sandbox).execute("UPDATE sessions SET status = ?, record = ? WHERE id = ?", row).unwrap();
    record
}

#[test]
fn a_locked_store_obeys_the_timeout_and_ctrl_c_and_is_named_as_locked() {
    let sandbox = Sandbox::new();
    with_sample(&sandbox);
    let holder = database(&sandbox);
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    // `timeout` ends a command that waits out the store's own limit of 20 s.
    for command in ["query --prompt Hi", "poll", "sessions list", "sessions prune", "conversations list"] {
        let ran = sandbox.shell(&format!("timeout -s KILL 15 web-ai {command} --timeout 1s --json"));
        ran.says(6, "state.io", "locked by another process");
    }
    // Once it reads its prompt from this pipe, it is listening for signals.
    sandbox.shell("mkfifo prompt").ok();
    let waiting = sandbox.start(&["query", "--prompt-file", "prompt"]);
    std::fs::File::options().write(true).open(sandbox.path("prompt")).unwrap().write_all(b"Hi").unwrap();
    // A command that starts later, and has given up on the lock, shows that this one has reached it.
    sandbox.run(&["sessions", "list", "--timeout", "1s"]).fails(6, "state.io");
    waiting.signal(rustix::process::Signal::INT);
    assert_eq!(waiting.wait().fails(130, "interrupted")["sent"], "no");

    let listing = sandbox.start(&["sessions", "list"]);
    drop(holder);
    assert_eq!(listing.wait().ok().list("sessions").len(), 4);
}

/// Leaves the store as a writer does that is killed in the middle of a transaction.
fn with_unfinished_write(sandbox: &Sandbox) {
    let writer = database(sandbox);
    let spill =
        "PRAGMA cache_size = 1; BEGIN; DELETE FROM sessions; INSERT INTO texts VALUES ('x', 'y', zeroblob(999999))";
    writer.execute_batch(spill).unwrap();
    let files = ["home/sessions.db", "home/sessions.db-journal"].map(|name| (name, sandbox.read(name)));
    drop(writer);
    files.iter().for_each(|(name, bytes)| sandbox.write(name, bytes));
}

#[test]
fn doctor_reads_past_a_leftover_journal_and_changes_no_file() {
    let world = World::new();
    let answered = world.query("grok", "Hi", &[]);
    with_unfinished_write(&world);
    let files = || ["home/sessions.db", "home/sessions.db-journal"].map(|name| world.read(name));
    let before = files();
    let report = world.run(&["doctor", "--session", answered.text("sessionId")]);
    assert!(report.ok()["lastSession"]["status"] == "complete" && files() == before, "{report:?}");
    assert_eq!(world.run(&["sessions", "list"]).ok().list("sessions").len(), 1);
}

#[test]
fn a_stored_answer_needs_no_write() {
    let sandbox = Sandbox::new();
    with_sample(&sandbox);
    let id = id_of(&sandbox, "complete");
    edit_record(&sandbox, &id, |record| record["delivered"] = false.into());
    // Neither of these lets even root make a lock file or write to the store.
    sandbox.write("home/locks", "");
    for has_journal in [false, true] {
        if has_journal {
            with_unfinished_write(&sandbox);
        }
        sandbox.shell("chmod a-w home/sessions.db*").ok();
        let limit = if has_journal { "" } else { "trap '' XFSZ; ulimit -f 0;" };
        let ran = sandbox.shell(&format!("{limit} web-ai poll --session {id} --json"));
        assert_eq!(ran.ok()["answerText"], "Answer 1 to Alpha.\n\nThat is all.");
        sandbox.shell("chmod u+w home/sessions.db*").ok();
    }
}

#[test]
fn pruning_gives_the_room_back() {
    let sandbox = Sandbox::new();
    with_sample(&sandbox);
    let size = || sandbox.read("home/sessions.db").len();
    let (before, row) = (size(), [id_of(&sandbox, "failed"), "x".repeat(4 << 20)]);
    database(&sandbox).execute("INSERT OR REPLACE INTO texts VALUES (?, 'partial', ?)", row).unwrap();
    assert!(size() > 4 << 20);
    assert_eq!(sandbox.run(&["sessions", "prune", "--older-than", "0", "--status", "failed"]).ok()["pruned"], 1);
    assert!(size() <= before);
}
