//! Lets the tests on saved real pages show as ignored when those pages are not at hand.

fn main() {
    println!("cargo::rerun-if-env-changed=WEB_AI_CAPTURES");
    println!("cargo::rustc-check-cfg=cfg(captures, fuzzing)");
    if std::env::var_os("WEB_AI_CAPTURES").is_some() {
        println!("cargo::rustc-cfg=captures");
    }
}
