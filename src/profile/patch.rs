//! The changes that one turn has made to a profile. They stay with its session until it is complete.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::edit::{self, Edit};
use super::{Profile, load};
use crate::base::error::Result;
use crate::base::home::{self, Home};
use crate::base::part::Part;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Patch {
    pub edits: Vec<Edit>,
    /// The turn has been seen to end as the patched profile says.
    pub is_proved: bool,
    /// The user's selectors for each part that the edits add to, as they were before.
    replaced: BTreeMap<Part, Vec<String>>,
}

impl Patch {
    pub fn new(original: &Profile, edits: Vec<Edit>) -> Self {
        let added = edits.iter().filter_map(|edit| if let Edit::Add(part, _) = edit { Some(*part) } else { None });
        Self { replaced: added.map(|part| (part, original.own_selectors(part))).collect(), edits, is_proved: false }
    }

    pub fn mends(&self, part: Part) -> bool {
        self.replaced.contains_key(&part)
    }

    /// The names of the parts that it mends.
    pub fn mended(&self) -> Vec<String> {
        let others = self.edits.iter().filter_map(|edit| match edit {
            Edit::Stream(_) => Some("stream".to_owned()),
            Edit::Set(key, _) | Edit::Unset(key) if self.replaced.is_empty() => Some(key.clone()),
            _ => None,
        });
        self.replaced.keys().map(Part::to_string).chain(others).collect()
    }

    /// Puts it into the user's file. If another turn or the user has mended one of its parts first, theirs stands
    /// alone, since two sets of selectors were never proved together.
    pub async fn save(&self, home: &Home, name: &str) -> Result<()> {
        let _lock = edit::lock(home).await?;
        let current = load::load(home, name)?;
        if self.replaced.iter().any(|(&part, before)| current.own_selectors(part) != *before) {
            return Ok(());
        }
        let healed = edit::apply(home, &current, &self.edits)?;
        // A learned site has no built-in profile for `vendors reset` to fall back on.
        if let Some((path, text)) = current.user_file.as_ref().filter(|_| load::built_in_source(name).is_none()) {
            let copy = edit::unhealed_path(path);
            if !copy.exists() {
                home::write_atomically(&copy, text).map_err(|cause| home::state_io(&copy, cause))?;
            }
        }
        edit::write(home, &healed)
    }
}
