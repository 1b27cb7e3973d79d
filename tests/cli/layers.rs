//! The floors of docs/architecture.md hold, and nothing depends in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::*;

const FLOORS: [&[&str]; 7] = [
    &["front"],
    &["service"],
    &["doctor", "learn", "read_chat"],
    &["turn"],
    &["locate", "interstitial", "stream"],
    &["page", "browser", "store", "profile", "prompt", "markdown"],
    &["base"],
];

const NOT_PRODUCT: [&str; 8] = ["lib", "main", "tests", "fuzz", "error_tables", "declarations", "recording", "replays"];

type Module = Vec<String>;

pub fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

/// The text of a Rust file, or of all below a folder.
pub fn source_of(path: &Path) -> String {
    rust_files(path).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

/// The code of each module, without its tests and comments.
fn modules() -> BTreeMap<Module, String> {
    let root = repository().join("src");
    let module = |file: PathBuf| {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let name: Module = path.iter().map(|part| part.to_str().unwrap().into()).filter(|part| part != "mod").collect();
        let text = source_of(&file);
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        (name, code.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"))
    };
    let is_product = |name: &Module| !NOT_PRODUCT.contains(&name.last().unwrap().as_str());
    rust_files(&root).into_iter().map(module).filter(|(name, _)| is_product(name)).collect()
}

/// The paths that a module names, from the crate's root. A name that a folder passes on leads to the file that has it.
fn paths_in(module: &Module, modules: &BTreeMap<Module, String>) -> Vec<Module> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap());
    static PASSED_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"pub use (\w+)::([^;]*);").unwrap());
    let mut paths = Vec::new();
    for found in PATH.captures_iter(&modules[module]) {
        let start = if &found[1] == "super" { &module[..module.len() - 1] } else { &[] };
        for name in found.get(3).map_or("", |names| names.as_str()).split(',') {
            let mut path = start.to_vec();
            for part in found[2].split("::").chain(name.split_whitespace().next()).filter(|part| !part.is_empty()) {
                let mut exports = modules.get(&path).into_iter().flat_map(|code| PASSED_ON.captures_iter(code));
                let has_it =
                    |export: &regex::Captures| export[2].split(['{', '}', ',', ':']).any(|its| its.trim() == part);
                path.push(exports.find(has_it).map_or(part.to_owned(), |export| export[1].to_owned()));
            }
            paths.push(path);
        }
    }
    paths
}

/// For each file or folder, those beside it that it uses.
fn uses_among_neighbours() -> BTreeMap<Module, BTreeSet<Module>> {
    let (modules, mut uses) = (modules(), BTreeMap::<_, BTreeSet<_>>::new());
    for module in modules.keys() {
        for path in paths_in(module, &modules) {
            let fork = module.iter().zip(&path).position(|(ours, its)| ours != its);
            if let Some(fork) = fork.filter(|&fork| modules.contains_key(&path[..=fork])) {
                uses.entry(module[..=fork].to_vec()).or_default().insert(path[..=fork].to_vec());
            }
        }
    }
    uses
}

#[test]
fn a_module_uses_no_floor_above_its_own_and_a_front_end_only_the_service() {
    let floor = |name: &str| FLOORS.iter().position(|floor| floor.contains(&name)).expect(name);
    let on_disk: BTreeSet<String> = modules().into_keys().map(|module| module[0].clone()).collect();
    assert_eq!(on_disk, FLOORS.concat().into_iter().map(str::to_owned).collect());
    let uses = uses_among_neighbours();
    for (user, used) in uses.iter().filter(|(module, _)| module.len() == 1) {
        let above: Vec<_> = used.iter().filter(|used| floor(&used[0]) < floor(&user[0])).collect();
        assert!(above.is_empty(), "{user:?} uses {above:?}");
    }
    assert_eq!(uses[&vec!["front".to_owned()]].iter().flatten().collect::<Vec<_>>(), ["base", "service"]);
}

#[test]
fn within_a_floor_or_a_folder_nothing_depends_in_a_circle() {
    let mut uses = uses_among_neighbours();
    assert!(uses.len() > 100, "the uses were not found");
    // What uses nothing that is left, or is used by nothing that is left, is in no circle.
    while let Some(free) = uses.keys().find(|module| {
        uses[*module].iter().all(|used| !uses.contains_key(used)) || uses.values().all(|used| !used.contains(*module))
    }) {
        uses.remove(&free.clone());
    }
    let line = |(user, used): (&Module, &BTreeSet<Module>)| {
        let names: Vec<&str> =
            used.iter().filter(|it| uses.contains_key(*it)).map(|it| it.last().unwrap().as_str()).collect();
        format!("{} uses {}\n", user.join("::"), names.join(", "))
    };
    assert!(uses.is_empty(), "{}", uses.iter().map(line).collect::<String>());
}

#[test]
fn only_the_browser_and_the_page_speak_the_debugging_protocol() {
    let speakers = modules().into_iter().filter(|(_, code)| code.contains("chromiumoxide"));
    let folders: BTreeSet<String> = speakers.map(|(module, _)| module[0].clone()).collect();
    assert_eq!(Vec::from_iter(folders), ["browser", "page"]);
}

#[test]
fn only_a_front_end_names_a_flag() {
    // These pass flags to other programs.
    let starts_programs = ["browser::launch", "browser::process", "browser::throwaway", "prompt::gitignore"];
    let flag = Regex::new(r#"["` (]--[a-z]+"#).unwrap();
    for (module, code) in modules().into_iter().filter(|(module, _)| module[0] != "front") {
        let name = module.join("::");
        assert!(starts_programs.contains(&name.as_str()) || !flag.is_match(&code), "{name}: {:?}", flag.find(&code));
    }
}

#[test]
fn the_holder_forwards_exactly_the_methods_that_are_used() {
    let modules = modules();
    let listed = Regex::new(r#""(\w+)\.(\w+)","#).unwrap();
    let forwarded: BTreeSet<(String, String)> = listed
        .captures_iter(&source_of(&repository().join("src/browser/holder/methods.rs")))
        .map(|found| (found[1].to_lowercase(), found[2].to_lowercase()))
        .collect();
    // A name that several domains have is always written with its domain.
    let (command, mut unused) = (Regex::new(r"(?:(\w+)::)?(\w+)Params\b").unwrap(), forwarded.clone());
    for code in modules.values().filter(|code| code.contains("chromiumoxide")) {
        for found in command.captures_iter(code) {
            let is_it = |(domain, name): &(String, String)| {
                *name == found[2].to_lowercase() && found.get(1).is_none_or(|named| named.as_str() == domain)
            };
            assert!(forwarded.iter().any(is_it), "{} is not forwarded", &found[0]);
            unused.retain(|method| !is_it(method));
        }
    }
    assert_eq!(unused, BTreeSet::new());
}
