//! Where the paths of one call lead. An editor starts its servers in any folder, and names the project as a root.

use std::path::{Path, PathBuf};

use crate::base::text::is_stdin;
use crate::service::Reach;

pub struct Place {
    pub reach: Reach,
    pub roots: Vec<PathBuf>,
}

impl Place {
    /// A relative path is in the first of [`Self::bases`] that has it. A glob is in the first that has its first folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let Some(first) = path.iter().next().filter(|_| !is_stdin(path)) else { return path.to_owned() };
        let bases = self.bases();
        let having = |part: &Path| bases.iter().find(|base| base.join(part).exists());
        having(path)
            .or_else(|| having(Path::new(first)))
            .or(bases.first())
            .map_or_else(|| path.to_owned(), |base| base.join(path))
    }

    /// The working folder is the empty path. It comes before the roots only if it is within one of them.
    fn bases(&self) -> Vec<&Path> {
        let mut bases: Vec<&Path> = self.roots.iter().map(PathBuf::as_path).collect();
        if self.reach.covers(Path::new(".")) {
            let is_in_project = Reach::new(&self.roots, &[]).covers(Path::new("."));
            bases.insert(if is_in_project { 0 } else { bases.len() }, Path::new(""));
        }
        bases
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
