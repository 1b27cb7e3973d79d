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
