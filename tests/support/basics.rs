//! What the tests inside the library need too.

use std::path::Path;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Repeats `look` until it gives something. For events that have no channel of their own.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = std::time::Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed().as_secs() < 60, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// `WEB_AI_UPDATE_DOCS=1` rewrites the file instead.
pub fn assert_current(path: &str, generated: &str) {
    if std::env::var_os("WEB_AI_UPDATE_DOCS").is_some() {
        std::fs::write(repository().join(path), generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(repository().join(path)).unwrap() == generated,
        "{path} is stale; run the tests with WEB_AI_UPDATE_DOCS=1"
    );
}
