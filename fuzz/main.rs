//! Runs the target that `WEB_AI_FUZZ_TARGET` names under libFuzzer.
#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&str)> = LazyLock::new(|| {
    let wanted = std::env::var("WEB_AI_FUZZ_TARGET").expect("run scripts/fuzz");
    web_ai::fuzz::TARGETS.iter().find(|(name, _)| *name == wanted).expect("there is no such target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(&String::from_utf8_lossy(bytes)));
