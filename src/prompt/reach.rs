//! The files that a caller may name who is not the user, such as a model that calls an MCP tool.

use std::path::{Path, PathBuf};

use super::{secrets, walk};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::redact::shorten;
use crate::base::remedy::Remedy;
use crate::base::text::is_stdin;

/// Every path in it has its links resolved.
pub struct Reach {
    folders: Vec<PathBuf>,
    /// The store, the token and the browser's data, wherever they are.
    private: Vec<PathBuf>,
}

impl Reach {
    /// What does not exist holds nothing, and is left out.
    pub fn new(folders: &[PathBuf], private: &[PathBuf]) -> Self {
        let real = |paths: &[PathBuf]| paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { folders: real(folders), private: real(private) }
    }

    /// What a walk through an allowed folder must skip.
    pub fn private(&self) -> &[PathBuf] {
        &self.private
    }

    /// For the values of `--context`. A walk follows no links, so only its start has to be checked.
    pub fn check_context(&self, specs: &[String]) -> Result<()> {
        specs.iter().filter(|spec| !spec.starts_with('!')).try_for_each(|spec| self.check(Path::new(spec)))
    }

    /// For a file that is read whole, as an upload is.
    pub fn check_file(&self, path: &Path) -> Result<()> {
        self.check(path).and_then(|()| secrets::check_file(path).map_err(Error::before_sending))
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.real_start(path).is_some()
    }

    /// What `path` names, or else the last folder in it that exists, if that is in one of the folders.
    fn real_start(&self, path: &Path) -> Option<PathBuf> {
        let start = if path.exists() { path.to_owned() } else { walk::split(path).0 };
        start.canonicalize().ok().filter(|real| self.folders.iter().any(|folder| real.starts_with(folder)))
    }

    fn check(&self, path: &Path) -> Result<()> {
        if is_stdin(path) {
            return Err(refused(path, "is standard input, which carries the protocol"));
        }
        // The same words whether or not it exists, so that they tell nothing about other folders.
        let real = self.real_start(path);
        let outside = "is outside the working folder and the client's roots";
        match real.ok_or_else(|| refused(path, outside).remedy(Remedy::AllowFolder).caused_by(Cause::OutOfReach))? {
            real if real
                .ancestors()
                .any(|above| self.private.iter().any(|own| own == above) || secrets::is_browser_data(above)) =>
            {
                Err(refused(path, "is web-ai's or a browser's own data, which is never sent"))
            }
            real if !real.is_file() && !real.is_dir() => Err(refused(path, "is not a regular file")),
            _ => Ok(()),
        }
    }
}

fn refused(path: &Path, why: &str) -> Error {
    Code::InputInvalid.because(format!("`{}` {why}.", shorten(&path.to_string_lossy(), 200))).before_sending()
}
