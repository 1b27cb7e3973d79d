//! Each check takes any text, and panics if its parser breaks a rule. `cases/` has their seeds and past findings.

type Check = fn(&str);

pub const TARGETS: [(&str, Check); 4] = [
    ("routes", crate::profile::fuzz::check),
    ("transcripts", crate::prompt::fuzz::check),
    ("tool-calls", crate::service::model_api::fuzz::check),
    ("markdown", crate::markdown::fuzz::check),
];

#[test]
fn every_saved_case_passes() {
    for (name, check) in TARGETS {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/cases").join(name);
        let cases: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!cases.is_empty(), "{name}");
        for case in cases {
            println!("{}", case.display());
            check(&String::from_utf8_lossy(&std::fs::read(case).unwrap()));
        }
    }
}
