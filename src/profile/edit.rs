//! Changes a user's profile, keeping their comments and order.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};
use url::Url;

use super::format::{FORMAT, Wording};
use super::{Profile, StreamRule, load};
use crate::base::error::{Code, Result};
use crate::base::home::{self, Home};
use crate::base::part::Part;
use crate::base::text;

pub use toml_edit::Value;

/// Held from reading a profile to writing it, so that two repairs keep each other's selectors.
const LOCK: &str = "profiles";

/// Sessions store these, so a change to their shape needs a migration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// It is tried before the part's other selectors.
    Add(Part, String),
    /// A built-in selector is disabled instead.
    Remove(Part, String),
    /// A key of `[settings]`, and its value as TOML.
    Set(String, String),
    Unset(String),
    /// It adds a control to `unproven`, or takes it out.
    Unproven(Part, bool),
    /// An entry for one of the lists in `[routes]`.
    Route(String, String),
    /// An entry for one of the lists in `[wording]`.
    Wording(Wording, String),
    Host(String),
    /// It replaces `[stream]`, or with `None` removes it.
    Stream(Option<StreamRule>),
}

pub fn inline_table<const N: usize>(entries: [(&str, &str); N]) -> Value {
    InlineTable::from_iter(entries).into()
}

/// How `hosts` names the site of a URL.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// A profile that knows nothing but where a site is. Nothing is written.
pub fn blank(home: &Home, name: &str, new_chat: &Url) -> Result<Profile> {
    let mut document = DocumentMut::new();
    document["format"] = value(FORMAT);
    document["hosts"] = value(Array::from_iter([host_of(new_chat)]));
    document["new-chat"] = value(new_chat.as_str());
    load::assemble(name, Some((load::path_for(home, name)?, document.to_string())))
}

/// The profile with `edits` made. Nothing is written.
pub fn apply(home: &Home, profile: &Profile, edits: &[Edit]) -> Result<Profile> {
    let (path, before) = match &profile.user_file {
        Some(file) => file.clone(),
        None => (load::path_for(home, &profile.name)?, format!("format = {FORMAT}\n")),
    };
    let invalid = |error: toml_edit::TomlError| Code::ProfileInvalid.because(error.to_string());
    let mut document: DocumentMut = before.parse().map_err(invalid)?;
    for edit in edits {
        match edit {
            Edit::Add(part, selector) => put_first(&mut table(&mut document, "selectors")[&part.to_string()], selector),
            Edit::Remove(part, selector) => {
                let own = document.get_mut("selectors").and_then(|table| table.as_table_like_mut());
                let own = own.and_then(|table| table.get_mut(&part.to_string())?.as_array_mut());
                match own.filter(|list| list.iter().any(|known| known.as_str() == Some(selector))) {
                    Some(list) => list.retain(|known| known.as_str() != Some(selector)),
                    None => put_first(&mut document["disable"], selector),
                }
            }
            Edit::Set(key, setting) => {
                table(&mut document, "settings")[key] = value(setting.parse::<Value>().map_err(invalid)?);
            }
            Edit::Unset(key) => unset(&mut document, key),
            Edit::Unproven(part, true) => {
                put_first(&mut table(&mut document, "settings")["unproven"], &part.to_string())
            }
            Edit::Unproven(part, false) => {
                let list = table(&mut document, "settings")["unproven"].or_insert(value(Array::new())).as_array_mut();
                let is_emptied = list.is_some_and(|list| {
                    list.retain(|known| known.as_str() != Some(&part.to_string()));
                    list.fmt();
                    list.is_empty()
                });
                if is_emptied {
                    unset(&mut document, "unproven");
                }
            }
            Edit::Route(list, route) => put_first(&mut table(&mut document, "routes")[list], route),
            Edit::Wording(list, phrase) => {
                put_first(&mut table(&mut document, "wording")[&crate::base::wire_name(list)], phrase);
            }
            Edit::Host(host) => put_first(&mut document["hosts"], host),
            Edit::Stream(Some(rule)) => document["stream"] = Item::Table(stream_table(rule)),
            Edit::Stream(None) => drop(document.remove("stream")),
        }
    }
    let after = document.to_string();
    if after.len() as u64 > load::LIMIT {
        return Err(text::too_large(&text::describe("profile", &path), load::LIMIT));
    }
    load::assemble(&profile.name, Some((path, after)))
}

fn stream_table(StreamRule { path, take, when, end }: &StreamRule) -> Table {
    let mut table = Table::from_iter([("path", path.clone()), ("take", crate::base::wire_name(take))]);
    table.extend(when.as_ref().map(|tag| ("when", tag)));
    table["end"] = value(Array::from_iter(end));
    table
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    document[name].or_insert(Item::Table(Table::new()))
}

fn unset(document: &mut DocumentMut, key: &str) {
    if let Some(settings) = document.get_mut("settings").and_then(Item::as_table_like_mut) {
        settings.remove(key);
    }
}

fn put_first(list: &mut Item, entry: &str) {
    if let Some(list) = list.or_insert(value(Array::new())).as_array_mut() {
        list.retain(|known| known.as_str() != Some(entry));
        list.insert(0, entry);
        if !list.to_string().contains('\n') {
            list.fmt();
        }
    }
}

pub(super) async fn lock(home: &Home) -> Result<File> {
    home::create_private_dir(&home.locks())?;
    let path = home.locks().join(LOCK);
    let file = home::open_private_file(&path)?;
    home::lock(&file, &path).await.map(|()| file)
}

pub(super) fn write(home: &Home, profile: &Profile) -> Result<()> {
    let Some((path, text)) = &profile.user_file else { return Ok(()) };
    home::create_private_dir(&home.vendors())?;
    home::write_atomically(path, text).map_err(|cause| home::state_io(path, cause))
}

/// Makes `edits` in the user's file as it is now, which may have been edited since it was loaded.
pub async fn save(home: &Home, name: &str, edits: &[Edit]) -> Result<()> {
    let _lock = lock(home).await?;
    write(home, &apply(home, &load::load(home, name)?, edits)?)
}

/// Writes a whole profile. A file that it replaces is copied first, and the path of that copy is returned.
pub async fn replace(home: &Home, profile: &Profile) -> Result<Option<PathBuf>> {
    let _lock = lock(home).await?;
    let earlier = profile.user_file.as_ref().map(|(path, _)| path).filter(|path| path.is_file());
    let backup = earlier.map(|path| {
        let backup = backup_path(path);
        std::fs::copy(path, &backup).map_err(|cause| home::state_io(&backup, cause)).map(|_| backup)
    });
    let backup = backup.transpose()?;
    write(home, profile)?;
    profile.user_file.iter().try_for_each(|(path, _)| forget_unhealed(path)).map(|()| backup)
}

/// Where a learned profile is kept as it was before it first healed.
pub fn unhealed_path(path: &Path) -> PathBuf {
    path.with_extension("toml.unhealed")
}

fn forget_unhealed(path: &Path) -> Result<()> {
    match std::fs::remove_file(unhealed_path(path)) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(home::state_io(&unhealed_path(path), cause)),
        _ => Ok(()),
    }
}

/// The first free name of `NAME.toml.bak`, `NAME.toml.bak2` and so on.
pub fn backup_path(path: &Path) -> PathBuf {
    let mut backup = path.with_extension("toml.bak");
    for number in 2.. {
        if !backup.exists() {
            break;
        }
        backup = path.with_extension(format!("toml.bak{number}"));
    }
    backup
}
