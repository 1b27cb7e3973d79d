//! Adds selectors to a user's profile, keeping their comments and order.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::format::FORMAT;
use super::{Profile, load};
use crate::error::{Code, Result};
use crate::home::{self, Home};
use crate::part::Part;
use crate::text_file;

/// A marker that was learned from one page may show before the text ends, so the quiet time makes up for it.
const QUIET_FOR_LEARNED_MARKER: &str = "2s";
/// Held from reading a profile to writing it, so that two repairs keep each other's selectors.
const LOCK: &str = "profiles";

/// The profile with `additions` tried first. Nothing is written.
pub fn with_selectors(home: &Home, profile: &Profile, additions: &[(Part, String)]) -> Result<Profile> {
    let path = load::user_path(home, &profile.name)?;
    let before = profile.user_file.as_ref().map_or_else(|| format!("format = {FORMAT}\n"), |(_, text)| text.clone());
    let mut document: DocumentMut = before.parse().map_err(|error| Code::ProfileInvalid.because(format!("{error}")))?;
    let is_quiet_short =
        profile.layouts_at(&profile.new_chat).iter().all(|layout| layout.behaviour.quiet.as_secs() < 2);
    for (part, selector) in additions {
        let list = table(&mut document, "selectors")[&part.to_string()].or_insert(value(Array::new()));
        if let Some(list) = list.as_array_mut() {
            list.retain(|known| known.as_str() != Some(selector));
            list.insert(0, selector.as_str());
            if !list.to_string().contains('\n') {
                list.fmt();
            }
        }
        if *part == Part::Finished && is_quiet_short {
            table(&mut document, "settings")["quiet"].or_insert(value(QUIET_FOR_LEARNED_MARKER));
        }
    }
    let after = document.to_string();
    if after.len() as u64 > load::LIMIT {
        return Err(text_file::too_large(&text_file::describe("profile", &path), load::LIMIT));
    }
    load::assemble(&profile.name, Some((path, after)))
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    document[name].or_insert(Item::Table(Table::new()))
}

/// Adds `additions` to the user's file as it is now, which may have been edited since it was loaded.
pub async fn save(home: &Home, name: &str, additions: &[(Part, String)]) -> Result<()> {
    home::create_private_dir(&home.locks())?;
    let lock_path = home.locks().join(LOCK);
    let lock = home::open_private_file(&lock_path)?;
    home::lock(&lock, &lock_path).await?;
    let Some((path, text)) = with_selectors(home, &load::load(home, name)?, additions)?.user_file else {
        return Ok(());
    };
    home::create_private_dir(&home.vendors())?;
    home::write_atomically(&path, &text).map_err(|cause| home::state_io(&path, cause))
}
