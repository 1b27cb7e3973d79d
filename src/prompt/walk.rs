//! Turns the values of `--context` into a list of files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher};

use super::gitignore::{self, Ignored};
use super::secrets;
use crate::base::error::{Code, Result};
use crate::base::text;

pub const STDIN_NAME: &str = "(standard input)";

/// One value of `--context`.
#[derive(Debug, Clone)]
pub struct Spec {
    pub text: String,
    /// It stands in a list of several, as a shell makes of a glob, so nobody may have looked at its name.
    pub is_listed: bool,
}

impl Spec {
    pub fn named(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_listed: false }
    }

    pub fn exclusion(&self) -> Option<&str> {
        self.text.strip_prefix('!')
    }
}

pub struct Entry {
    /// Or the reason why it is passed over.
    pub file: Result<PathBuf, &'static str>,
    /// What the site is told that it is called.
    pub label: String,
    /// The caller asked for this very file.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Walk {
    /// Each stands under the path that the caller is shown.
    pub found: BTreeMap<String, Entry>,
    ignored: Ignored,
    roots: Vec<PathBuf>,
}

pub fn glob(pattern: &str) -> Result<Glob> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.map_err(|cause| Code::InputInvalid.because(format!("A glob is malformed ({cause}); correct it.")))
}

/// Relative to the working folder where it can be.
pub fn display(path: &Path) -> String {
    let relative = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    let plain: PathBuf = relative.components().filter(|part| *part != Component::CurDir).collect();
    plain.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The folder that a spec starts in, and the glob that the rest of it is.
pub fn split(spec: &Path) -> (PathBuf, Option<String>) {
    let (mut folder, mut parts) = (PathBuf::from("."), spec.components().peekable());
    while let Some(part) = parts.next_if(|part| folder.join(part).is_dir()) {
        folder.push(part);
    }
    let rest: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
    (folder, (!rest.is_empty()).then(|| rest.join("/")))
}

/// With the links in its folders resolved, but not its own.
fn real_place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

impl Walk {
    pub fn labelled_from(roots: &[PathBuf]) -> Self {
        Self { roots: roots.to_vec(), ..Self::default() }
    }

    pub fn add(&mut self, spec: &Spec) -> Result<()> {
        let missing =
            || Code::InputInvalid.because(format!("The context {} matches no file; check the path.", spec.text));
        self.add_matches(spec)?.then_some(()).ok_or_else(missing)
    }

    /// False if there are none.
    pub fn add_matches(&mut self, Spec { text, is_listed }: &Spec) -> Result<bool> {
        let path = Path::new(text);
        if text::is_stdin(path) {
            self.found
                .insert(STDIN_NAME.into(), Entry { file: Ok(path.into()), label: STDIN_NAME.into(), is_named: true });
        } else if let Some(real) = real_place(path).filter(|_| *is_listed && path.exists())
            && self.ignored.has(&real)?
        {
            self.note(path, path, Err("ignored"));
        } else if path.exists() && !path.is_dir() {
            self.note(path, path, Ok(path.into()));
            if let Some(entry) = self.found.get_mut(&display(path)).filter(|_| !is_listed) {
                (entry.file, entry.is_named) = (Ok(path.into()), true);
            }
        } else {
            let (root, pattern) = split(path);
            let is_missing =
                text.is_empty() || pattern.as_ref().is_some_and(|rest| !rest.contains(['*', '?', '[', '{']));
            let matcher = pattern.as_deref().map(glob).transpose()?.map(|glob| glob.compile_matcher());
            return Ok(!is_missing && self.add_folder(&root, matcher)?);
        }
        Ok(true)
    }

    /// A path from outside the working folder is labelled from its root or from `named` on, since the rest may hold the user's name.
    fn note(&mut self, named: &Path, path: &Path, file: Result<PathBuf, &'static str>) {
        let shown = display(path);
        let is_outside = Path::new(&shown).has_root() || shown.starts_with("../");
        let mut bases = self.roots.iter().map(PathBuf::as_path).chain(named.parent());
        let short = bases.find_map(|above| path.strip_prefix(above).ok()).filter(|_| is_outside);
        let label = short.map_or_else(|| shown.clone(), display);
        self.found.entry(shown).or_insert(Entry { file, label, is_named: false });
    }

    /// False if there is a `matcher`, and nothing matches it.
    fn add_folder(&mut self, root: &Path, matcher: Option<GlobMatcher>) -> Result<bool> {
        let unreadable = |folder: &Path, cause| text::unreadable(&format!("The folder {}", folder.display()), &cause);
        let real_root = root.canonicalize().map_err(|cause| unreadable(root, cause))?;
        // An ignored folder is taken when it is named, but not because the command happens to run in it.
        let tree = match root != Path::new(".") && self.ignored.has(&real_root)? {
            true => Some(real_root.clone()),
            false => gitignore::tree_of(&real_root).map(Path::to_owned),
        };
        let (mut folders, mut has_matched) = (vec![(PathBuf::new(), tree)], matcher.is_none());
        while let Some((folder, tree)) = folders.pop() {
            let unreadable = |cause| unreadable(&root.join(&folder), cause);
            for entry in real_root.join(&folder).read_dir().map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let (kind, real) = (entry.file_type().map_err(unreadable)?, entry.path());
                let relative = folder.join(entry.file_name());
                let file = match &tree {
                    _ if entry.file_name() == ".git" => continue,
                    Some(tree) if self.ignored.within(tree, &real)? => Err("ignored"),
                    _ if kind.is_dir() && secrets::is_browser_data(&real) => Err("secret"),
                    _ if kind.is_dir() => {
                        let has_own_rules =
                            gitignore::is_repository(&real) || (tree.is_none() && real.join(".gitignore").is_file());
                        folders.push((relative, if has_own_rules { Some(real) } else { tree.clone() }));
                        continue;
                    }
                    _ if kind.is_file() => Ok(root.join(&relative)),
                    _ if kind.is_symlink() => Err("symlink"),
                    _ => Err("unreadable"),
                };
                if matcher.as_ref().is_none_or(|matcher| matcher.is_match(&relative)) {
                    self.note(root, &root.join(relative), file);
                    has_matched = true;
                }
            }
        }
        Ok(has_matched)
    }
}
