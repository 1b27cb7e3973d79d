//! Finds, parses and checks profiles. Each is loaded on its own, so a broken one affects no other.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Profile;
use super::format::{FORMAT, ProfileFile, Selectors};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::remedy::{Command, Remedy};
use crate::base::toml_file::{self, Fault};
use crate::base::{redact, text};

pub const LIMIT: u64 = 256 * text::KIB;

pub const LONGEST_NAME: usize = 32;

pub const BUILT_IN: [(&str, &str); 5] = [
    ("chatgpt", include_str!("built-in/chatgpt.toml")),
    ("gemini", include_str!("built-in/gemini.toml")),
    ("grok", include_str!("built-in/grok.toml")),
    ("muse", include_str!("built-in/muse.toml")),
    ("claude", include_str!("built-in/claude.toml")),
];

pub fn built_in_source(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, source)| *source)
}

pub fn is_valid_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// The user's profile files by vendor name, whatever their letter case.
fn user_files(home: &Home) -> Result<Vec<(String, PathBuf)>> {
    let folder = home.vendors();
    let entries = match std::fs::read_dir(&folder) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        entries => entries.map_err(|cause| state_io(&folder, cause))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry.map_err(|cause| state_io(&folder, cause))?;
        let file_name = entry.file_name().to_string_lossy().to_lowercase();
        if let Some(name) = file_name.strip_suffix(".toml").filter(|name| is_valid_name(name)) {
            files.push((name.to_owned(), entry.path()));
        }
    }
    files.sort();
    Ok(files)
}

/// The built-in vendors, then the user's own.
pub fn names(home: &Home) -> Result<Vec<String>> {
    let own = user_files(home)?.into_iter().map(|(name, _)| name).filter(|name| built_in_source(name).is_none());
    Ok(BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect())
}

/// Where the user's file for a vendor is, or would be.
pub fn path_for(home: &Home, name: &str) -> Result<PathBuf> {
    let known = user_files(home)?.into_iter().find(|(known, _)| known == name);
    Ok(known.map_or_else(|| home.vendors().join(format!("{name}.toml")), |(_, path)| path))
}

/// The same for a vendor that must exist.
pub fn user_path(home: &Home, name: &str) -> Result<PathBuf> {
    let known = names(home)?;
    if known.iter().any(|other| other == name) {
        return path_for(home, name);
    }
    let message = format!("There is no vendor `{}`; choose one of {}", redact::shorten(name, 40), known.join(", "));
    Err(Code::Usage
        .because(message)
        .remedy(Remedy::LearnSite)
        .evidence(json!({ "vendors": known }))
        .caused_by(Cause::UnknownVendor))
}

pub fn load(home: &Home, name: &str) -> Result<Profile> {
    let path = user_path(home, name)?;
    if !path.exists() && !path.is_symlink() {
        return assemble(name, None);
    }
    let what = text::describe("profile", &path);
    let unusable =
        |message: &str| Code::ProfileInvalid.because(message).evidence(json!({ "file": path.to_string_lossy() }));
    if home::refuse_special_file(&path).is_err() {
        return Err(unusable(&format!("{what} is not a regular file; replace it with one.")));
    }
    let text = text::read(&path, &what, LIMIT)
        .map_err(|error| if error.code == Code::InputInvalid { unusable(&error.message) } else { error })?;
    assemble(name, Some((path, text)))
}

pub fn invalid(name: &str, path: &Path, text: &str, offset: usize, why: &str) -> Error {
    toml_file::fault_in(Code::ProfileInvalid, path, text, offset, &format!("{why}; mend that line"))
        .then_run(Command::CheckVendor(name.into()))
}

fn parse(text: &str) -> Result<ProfileFile, Fault> {
    let wrong_format = || {
        (text.find("format").unwrap_or(0), format!("this release reads profiles that start with `format = {FORMAT}`"))
    };
    match toml_file::parse::<ProfileFile>(text) {
        Ok(file) if file.format == Some(FORMAT) => Ok(file),
        Ok(_) => Err(wrong_format()),
        // A later format has keys that are unknown here, and its number is the better explanation.
        Err(_)
            if text
                .parse::<toml::Table>()
                .is_ok_and(|table| table.get("format").and_then(|n| n.as_integer()) > Some(FORMAT)) =>
        {
            Err(wrong_format())
        }
        Err(fault) => Err(fault),
    }
}

pub fn assemble(name: &str, user_file: Option<(PathBuf, String)>) -> Result<Profile> {
    let mut built_in =
        built_in_source(name).map(|source| parse(source).expect("built-in profiles are tested")).unwrap_or_default();
    let (path, text) = user_file.as_ref().map_or((Path::new(name), ""), |(path, text)| (path, text));
    let fail = |(offset, why): Fault| invalid(name, path, text, offset, &why);
    let user = if user_file.is_some() { parse(text).map_err(fail)? } else { ProfileFile::default() };

    let new_chat = user.new_chat.clone().or(built_in.new_chat.clone());
    let new_chat = new_chat.ok_or_else(|| fail((0, "a new vendor needs `hosts` and `new-chat`".into())))?.0;
    if user.hosts.iter().any(|host| !host.names_a_host()) {
        return Err(fail((text.find("hosts").unwrap_or(0), "each entry of `hosts` starts with a host name".into())));
    }
    let mut tags = user.stream.iter().flat_map(|rule| rule.when.iter().chain(&rule.end));
    if let Some(tag) = tags.find(|tag| !tag.contains('=')) {
        let place = text.find(&format!("\"{tag}\"")).or(text.find("[stream]")).unwrap_or(0);
        return Err(fail((place, "`when` and each entry of `end` have the form PATH=VALUE".into())));
    }
    for entry in &user.disable {
        disable(&mut built_in, entry);
    }
    let title = user.title.clone().or(built_in.title.clone()).map_or_else(|| name.to_owned(), |title| title.0);
    let profile = Profile { name: name.to_owned(), title, new_chat, user_file: user_file.clone(), user, built_in };
    if !profile.owns(&profile.new_chat) {
        return Err(fail((text.find("new-chat").unwrap_or(0), "`new-chat` is on none of the `hosts`".into())));
    }
    Ok(profile)
}

/// An entry that names nothing is no error: a later release may have dropped what it named.
fn disable(file: &mut ProfileFile, entry: &str) {
    let remove = |tables: [&mut Selectors; 3]| {
        tables
            .into_iter()
            .flat_map(|table| table.values_mut())
            .for_each(|list| list.retain(|selector| selector.0 != entry));
    };
    file.layouts.retain(|layout| layout.name.0 != entry);
    remove([&mut file.selectors, &mut file.fallbacks, &mut file.hints]);
    for layout in &mut file.layouts {
        remove([&mut layout.selectors, &mut layout.fallbacks, &mut layout.hints]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fault_line(name: &str, text: &str) -> serde_json::Value {
        assemble(name, Some(("user.toml".into(), text.into()))).unwrap_err().evidence["line"].clone()
    }

    #[test]
    fn built_in_profiles_load_and_date_their_evidence() {
        for (name, _) in BUILT_IN {
            let profile = assemble(name, None).unwrap();
            for layout in profile.layout_files() {
                let month = layout.evidence.get(..7).unwrap_or_default();
                assert!(format!("{month}-01").parse::<jiff::civil::Date>().is_ok(), "{name}: {}", layout.evidence);
            }
        }
    }

    #[test]
    fn faults_name_their_line() {
        assert_eq!(fault_line("grok", "format = 1\n\n[selectors]\ncomposr = ['a']"), 4);
        assert_eq!(fault_line("grok", "format = 1\n[selectors]\ncomposer = [\n'a',\n'b[',\n]"), 5);
        assert_eq!(fault_line("grok", "format = 1\n[settings]\nquiet = 'soon'"), 3);
        assert_eq!(fault_line("grok", "format = 1\n[stream]\npath = 'a'\ntake = 'join'\nend = [\"done\"]"), 5);
        assert_eq!(fault_line("grok", "# later\nformat = 2\nnew-key = 1"), 2);
        assert_eq!(fault_line("mine", "format = 1\nhosts = ['a.test']\nnew-chat = 'https://b.test/'"), 3);
    }

    #[test]
    fn quotes_from_a_word_processor_are_named() {
        let text = "format = 1\n[selectors]\ncomposer = [“textarea”]";
        let error = assemble("grok", Some(("user.toml".into(), text.into()))).unwrap_err();
        assert!(error.message.starts_with("user.toml:3: ") && error.message.contains("U+201C"), "{error:?}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_damaged_profile_loads_or_names_a_line_in_it(at in 0..3000usize, junk in "\\PC{1,3}") {
            let source = BUILT_IN[2].1;
            let at = source.floor_char_boundary(at);
            let text = format!("{}{junk}{}", &source[..at], &source[at..]);
            if let Err(error) = assemble("mine", Some(("user.toml".into(), text.clone()))) {
                prop_assert!(error.evidence["line"].as_u64().unwrap() <= text.lines().count() as u64 + 1);
            }
        }
    }
}
