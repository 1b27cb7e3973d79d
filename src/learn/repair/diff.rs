//! The change to a profile, as a unified diff.

use std::path::Path;

pub fn unified(path: &Path, before: &str, after: &str) -> String {
    let name = path.display().to_string();
    similar::TextDiff::from_lines(before, after).unified_diff().header(&name, &name).to_string()
}
