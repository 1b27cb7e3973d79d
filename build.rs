//! Lets the tests on saved real pages show as ignored when those pages are not at hand, and sets the stack on Windows.

fn main() {
    widen_windows_stack();
    println!("cargo::rerun-if-env-changed=WEB_AI_CAPTURES");
    println!("cargo::rustc-check-cfg=cfg(captures, fuzzing)");
    if std::env::var_os("WEB_AI_CAPTURES").is_some() {
        println!("cargo::rustc-cfg=captures");
    }
}

/// Windows gives the main thread 1 MiB, where the other systems give it 8, and a turn can need more.
fn widen_windows_stack() {
    let is = |name, value| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "windows") {
        let flag = if is("CARGO_CFG_TARGET_ENV", "msvc") { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
}
