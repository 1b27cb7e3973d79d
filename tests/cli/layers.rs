//! The layers of docs/architecture.md hold.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::*;

/// The text of a Rust file, or of all below a folder.
pub fn source_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source_of(&entry.unwrap().path())).collect(),
        Err(_) if path.exists() && path.extension().is_some_and(|extension| extension == "rs") => {
            std::fs::read_to_string(path).unwrap()
        }
        Err(_) => String::new(),
    }
}

fn names_used_by(module: &str) -> BTreeSet<String> {
    let path = repository().join("src").join(module);
    let source = source_of(&path) + &source_of(&path.with_extension("rs"));
    let names = |rest: &str| -> Vec<String> {
        let list =
            rest.strip_prefix('{').map_or(vec![rest], |group| group.split('}').next().unwrap().split(',').collect());
        list.iter().map(|item| item.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()).collect()
    };
    source.split("crate::").skip(1).flat_map(names).filter(|name| name != module).collect()
}

#[test]
fn a_module_uses_only_those_below_it_and_a_front_end_only_the_service() {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.split("| Module |").nth(1).unwrap().lines().skip(2).take_while(|line| line.starts_with('|'));
    let order: Vec<&str> = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
    let on_disk = std::fs::read_dir(repository().join("src")).unwrap().map(|entry| entry.unwrap().path());
    let modules: BTreeSet<String> =
        on_disk.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    assert_eq!(modules, order.iter().chain(&["lib", "main"]).map(|&name| name.to_owned()).collect());
    for (place, module) in order.iter().enumerate() {
        let used = names_used_by(module);
        let upwards: Vec<&&str> = order[..place].iter().filter(|above| used.contains(**above)).collect();
        assert!(upwards.is_empty(), "{module} uses {upwards:?}");
    }
    let place = |module| order.iter().position(|&name| name == module).unwrap();
    let core = &order[place("service") + 1..=place("profile")];
    for front_end in &order[..place("service")] {
        let used = names_used_by(front_end);
        assert!(
            used.contains("service") && core.iter().all(|module| !used.contains(*module)),
            "{front_end} uses {used:?}"
        );
    }
}
