//! Measures `doctor`'s candidates on pages whose hooks have been changed, with right, wrong and abstained apart.
//!
//! The truth for a page is what the profile matched before the change.

use super::*;

pub struct RealPage {
    pub vendor: &'static str,
    pub file: String,
    pub answers: u64,
}

pub fn real_pages() -> Vec<RealPage> {
    let of_vendor = |vendor: &'static str| {
        let table = std::fs::read_to_string(captures().join(vendor).join("SOURCES.tsv")).unwrap();
        let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
        rows.map(|row| RealPage { vendor, file: row[0].to_owned(), answers: row[9].parse().unwrap() })
            .collect::<Vec<_>>()
    };
    ["chatgpt", "claude", "gemini", "grok", "muse"].into_iter().flat_map(of_vendor).collect()
}

pub enum Subject {
    Real(RealPage),
    Simulated(&'static Layout, &'static str),
}

impl Subject {
    pub fn simulated() -> Vec<Self> {
        LAYOUTS.iter().flat_map(|layout| ["draft", "streaming"].map(|state| Self::Simulated(layout, state))).collect()
    }

    pub fn name(&self) -> String {
        match self {
            Self::Real(page) => format!("{}/{}", page.vendor, page.file),
            Self::Simulated(layout, state) => format!("{} {state}", layout.skin),
        }
    }

    /// Shows it in the front tab, and gives its vendor.
    pub fn show(&self, world: &World) -> &'static str {
        match self {
            Self::Real(page) => {
                let home = if page.file.contains("x-com") {
                    Layout::named("x")
                } else {
                    LAYOUTS.iter().find(|layout| layout.vendor == page.vendor).unwrap()
                };
                world.show_html(
                    &home.home.replace("/thread/new", "/thread/1"),
                    &std::fs::read_to_string(captures().join(page.vendor).join(&page.file)).unwrap(),
                );
                page.vendor
            }
            Self::Simulated(layout, state) => {
                world.site.ask("pages", json!({}));
                let turns = json!([{ "prompt": "First question" }, { "prompt": "Second question", "hold": *state == "streaming" }]);
                world.show(layout, json!({ "draft": if *state == "draft" { "A draft" } else { "" } }), turns);
                layout.vendor
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Tally {
    pub right: usize,
    pub wrong: usize,
    pub abstained: usize,
    /// The profile went on matching, so no candidate was needed.
    pub unbroken: usize,
    pub misses: Vec<String>,
}

/// Puts fixtures/drift.js on the page as `drift`.
pub fn script() -> String {
    let read = |name| std::fs::read_to_string(repository().join(name)).unwrap().replace("export ", "");
    format!("{{ {} {} window.drift = drift; }}", read("fixtures/site/scramble.js"), read("fixtures/drift.js"))
}

/// `change` is one of those in fixtures/drift.js. `profile` is a user profile to put in place for the second look.
pub fn measure(world: &World, subject: &Subject, change: &str, profile: Option<&str>, tally: &mut Tally) {
    let vendor = subject.show(world);
    let before = world.run(&["doctor", "--vendor", vendor, "--grace", "0", "--full"]);
    let present = before.list("features").iter().filter(|feature| feature["state"] == "ok");
    let truth: Value = present
        .map(|feature| {
            (feature["feature"].as_str().unwrap().to_owned(), feature["selectorMatches"][0]["selector"].clone())
        })
        .collect();
    let script = script();
    let features: Vec<&String> = truth.as_object().unwrap().keys().collect();
    // A removal is tried for one feature at a time, with all else in place to be mistaken for it.
    let rounds: Vec<Vec<&String>> =
        if change == "removed" { features.iter().map(|&feature| vec![feature]).collect() } else { vec![features] };
    for (index, round) in rounds.into_iter().enumerate() {
        if index > 0 {
            subject.show(world);
        }
        world.chrome.in_front(&format!(
            "{script} drift.apply({truth}, {}, {}, {})",
            json!(change),
            json!(round.first()),
            before["layout"] == "x.com"
        ));
        let path = format!("home/vendors/{vendor}.toml");
        world.write(&path, profile.unwrap_or("format = 1"));
        let after = world.run(&["repair", "--vendor", vendor, "--grace", "0"]);
        let report = world.run(&["doctor", "--vendor", vendor, "--grace", "0", "--full"]);
        world.write(&path, "format = 1");
        for feature in round {
            // With no composer and no turns, a page is an empty shell or a sign-in wall, and nothing is proposed.
            let proposals =
                if after["error"]["errorCode"] == "provider.interstitial" { &[] } else { after.list("proposals") };
            let proposed = proposals.iter().find(|proposal| proposal["feature"] == **feature);
            let selector =
                report.feature(feature)["candidates"].get(0).or(proposed).map(|candidate| &candidate["selector"]);
            let is_right =
                |selector| world.chrome.in_front(&format!("drift.isRight({}, {selector})", json!(feature))) == true;
            let (count, is_miss) = match selector {
                Some(selector) if is_right(selector) => (&mut tally.right, false),
                Some(_) => (&mut tally.wrong, true),
                None if change != "removed" && report.feature(feature)["selectorMatches"] != json!([]) => {
                    (&mut tally.unbroken, false)
                }
                None => (&mut tally.abstained, change != "removed"),
            };
            *count += 1;
            tally
                .misses
                .extend(is_miss.then(|| format!("{}, {change}, {feature}: {}", subject.name(), json!(selector))));
        }
    }
}
