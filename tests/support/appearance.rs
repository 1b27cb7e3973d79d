//! Measures what `repair` finds on a page of a site that it knows nothing about.

use super::drift::{self, Tally};
use super::*;

const PARTS: [&str; 3] = ["composer", "response-feed", "user-turn"];
const ADDRESS: &str = "https://chat.example/c/abc";

pub struct LabelledPage {
    pub name: String,
    pub html: String,
    /// The right selector for each part that the page has.
    pub truth: Value,
}

/// Saved pages of sites that have no built-in profile, from the folder beside the captures.
pub fn other_sites() -> Vec<LabelledPage> {
    let folder = captures().with_file_name("other-sites");
    let table = std::fs::read_to_string(folder.join("SOURCES.tsv")).unwrap();
    let page = |row: &str| {
        let cells: Vec<&str> = row.split('\t').collect();
        let truth = PARTS.into_iter().zip(cells[5..].iter().copied()).filter(|(_, selector)| !selector.is_empty());
        let html = std::fs::read_to_string(folder.join(cells[0])).unwrap();
        LabelledPage { name: cells[0].to_owned(), html, truth: truth.collect() }
    };
    table.lines().skip(1).map(page).collect()
}

/// The saved chats of the built-in vendors, labelled by their profiles.
pub fn vendors_pages(world: &World) -> Vec<LabelledPage> {
    let page = |page: drift::RealPage| {
        let html = std::fs::read_to_string(captures().join(page.vendor).join(&page.file)).unwrap();
        let subject = drift::Subject::Real(page);
        let vendor = subject.show(world);
        let report = world.run(&["doctor", "--vendor", vendor, "--grace", "0", "--full"]);
        let profile = repository().join(format!("src/profile/built-in/{vendor}.toml"));
        let profile: Value = toml::from_str(&std::fs::read_to_string(profile).unwrap()).unwrap();
        let layout = profile["layouts"].as_array().unwrap().iter().find(|layout| layout["name"] == report["layout"]);
        let prompts = [&layout.unwrap()["selectors"], &profile["selectors"]].map(|lists| &lists["user-turn"]);
        let prompts: Vec<&str> =
            prompts.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect();
        let matched =
            |part: &'static str| Some((part, report.feature(part)["selectorMatches"].get(0)?["selector"].clone()));
        let mut truth: Value = PARTS[..2].iter().copied().filter_map(matched).collect();
        truth["user-turn"] = json!(prompts.join(","));
        LabelledPage { name: subject.name(), html, truth }
    };
    // The profile for x.com names no turns, only marks in them.
    drift::real_pages().into_iter().filter(|page| page.answers > 0 && !page.file.contains("x-com")).map(page).collect()
}

/// Shows the page, with `change` from fixtures/drift.js, under a profile that has no selectors.
pub fn show(world: &World, page: &LabelledPage, change: &str) {
    let profile = "format = 1\ntitle = 'Example'\nhosts = ['chat.example']\nnew-chat = 'https://chat.example/'\n";
    world.write("home/vendors/example.toml", profile);
    world.show_html(ADDRESS, &page.html);
    world.chrome.in_front(&format!("{} drift.apply({}, {})", drift::script(), page.truth, json!(change)));
}

pub fn proposal<'a>(repair: &'a Ran, part: &str) -> Option<&'a str> {
    let proposals = repair["proposals"].as_array()?;
    proposals.iter().find(|proposal| proposal["feature"] == part)?["selector"].as_str()
}

/// A proposal for a part that the page does not have is wrong.
pub fn measure(world: &World, page: &LabelledPage, change: &str, tally: &mut Tally) -> Ran {
    show(world, page, change);
    let repair = world.run(&["repair", "--vendor", "example", "--grace", "0"]);
    assert!(repair["proposals"].is_array(), "{}: {repair:?}", page.name);
    for part in PARTS {
        let (selector, is_there) = (proposal(&repair, part), page.truth.get(part).is_some());
        let is_right =
            |selector| world.chrome.in_front(&format!("drift.isRight({}, {})", json!(part), json!(selector)));
        match selector {
            None if !is_there => continue,
            Some(selector) if is_there && is_right(selector) == true => {
                tally.right += 1;
                continue;
            }
            Some(_) => tally.wrong += 1,
            None => tally.abstained += 1,
        }
        tally.misses.push(format!("{}, {change}, {part}: {}", page.name, json!(selector)));
    }
    repair
}
