//! Where the paths of one call lead. An editor starts its servers in any folder, and names the project as a root.

use std::path::{Path, PathBuf};

use crate::base::text::is_stdin;
use crate::service::Reach;

pub struct Place {
    pub reach: Reach,
    pub roots: Vec<PathBuf>,
}

impl Place {
    /// A relative path is in the working folder, if that is shared and has it, or else in the first root that has it.
    /// A glob goes by its first folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let Some(first) = path.iter().next().filter(|_| !is_stdin(path)) else { return path.to_owned() };
        let working = self.reach.covers(Path::new(".")).then_some(Path::new(""));
        let bases: Vec<&Path> = working.into_iter().chain(self.roots.iter().map(PathBuf::as_path)).collect();
        let having = |part: &Path| bases.iter().find(|base| base.join(part).exists());
        having(path)
            .or_else(|| having(Path::new(first)))
            .or(bases.first())
            .map_or_else(|| path.to_owned(), |base| base.join(path))
    }

    /// An exclusion is a pattern, which fits at any depth.
    pub fn resolve_context(&self, spec: &str) -> String {
        if spec.starts_with('!') {
            spec.to_owned()
        } else {
            self.resolve(Path::new(spec)).to_string_lossy().into_owned()
        }
    }
}
