//! Turns the globs among the files to upload into the files that they match.

use std::path::PathBuf;

use super::secrets;
use super::walk::{Spec, Walk};
use crate::base::error::{Code, Result};
use crate::base::warning::{Warning, WarningCode};

/// A path that exists is never a glob. What a glob must pass over is named in a warning.
pub fn expand(paths: &[PathBuf], allows_secrets: bool, warnings: &mut Vec<Warning>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let Some(glob) = path.to_str().filter(|text| !path.exists() && text.contains(['*', '?', '[', '{'])) else {
            files.push(path.clone());
            continue;
        };
        let mut walk = Walk::default();
        let has_matched = walk.add_matches(&Spec::named(glob))?;
        let (mut taken, mut skipped) = (Vec::new(), Vec::new());
        for (name, entry) in walk.found {
            match entry.file {
                Ok(file) if !allows_secrets && secrets::in_upload(&file)?.is_some() => {
                    skipped.push(format!("{name} is secret"))
                }
                Ok(file) => taken.push(file),
                Err(reason) => skipped.push(format!("{name} is {reason}")),
            }
        }
        let skipped = skipped.join("; ");
        if taken.is_empty() {
            let why = if has_matched { skipped.as_str() } else { "check the path" };
            return Err(Code::InputInvalid.because(format!("The glob {glob} matches no file to upload; {why}.")));
        }
        if !skipped.is_empty() {
            warnings.push(WarningCode::FileSkipped.because(format!("Not all of {glob} is uploaded: {skipped}.")));
        }
        taken.retain(|file| !files.contains(file));
        files.append(&mut taken);
    }
    Ok(files)
}
