//! Which paths Git would ignore.
//!
//! The `ignore` crate's own walker is not used: it reads rules from above the repository, stops at a line that is not
//! UTF-8, and takes braces for alternatives. Each of these would send a file that Git keeps private, or drop one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::error::Result;
use crate::text_file;

/// The rules that hold inside one folder. Later files win.
#[derive(Clone, Default)]
pub struct Rules {
    files: Vec<Rc<Gitignore>>,
    ignores_case: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
}

impl Rules {
    /// The rules inside `folder`, which must be a canonical path. Outside a repository every folder above it counts.
    pub fn inside(folder: &Path) -> Result<Self> {
        let top = folder.ancestors().find(|above| is_repository(above));
        let mut folders: Vec<&Path> =
            folder.ancestors().filter(|above| top.is_none_or(|top| above.starts_with(top))).collect();
        folders.reverse();
        let mut rules = Self::default();
        if top.is_none() {
            rules.add(folder, gitconfig_excludes_path())?;
        }
        folders.into_iter().try_fold(rules, |rules, folder| rules.descend(folder))
    }

    /// The rules inside `child`, given those of its parent. A nested repository starts afresh.
    pub fn descend(&self, child: &Path) -> Result<Self> {
        let mut rules = self.clone();
        if is_repository(child) {
            let git = git_folder(child)?;
            let config = read_if_present(&git.join("config"))?.unwrap_or_default();
            rules = Self { files: Vec::new(), ignores_case: setting(&config, "ignorecase") == Some("true") };
            let own_list =
                setting(&config, "excludesfile").map(|path| match (path.strip_prefix("~/"), std::env::home_dir()) {
                    (Some(rest), Some(home)) => home.join(rest),
                    _ => child.join(path),
                });
            rules.add(child, own_list.or_else(gitconfig_excludes_path))?;
            rules.add(child, Some(git.join("info/exclude")))?;
        }
        rules.add(child, Some(child.join(".gitignore")))?;
        Ok(rules)
    }

    pub fn ignores(&self, path: &Path, entry: Entry) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.matched(path, entry == Entry::Folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn add(&mut self, folder: &Path, file: Option<PathBuf>) -> Result<()> {
        let Some(text) = file.as_deref().map(read_if_present).transpose()?.flatten() else { return Ok(()) };
        let mut builder = GitignoreBuilder::new(folder);
        let unreadable = |cause| text_file::unreadable(&describe(folder), &std::io::Error::other(cause));
        builder.case_insensitive(self.ignores_case).map_err(unreadable)?;
        for line in text.lines() {
            // Git lets a malformed pattern, such as `bin\`, match nothing.
            builder.add_line(None, &to_glob(line)).ok();
        }
        self.files.push(Rc::new(builder.build().map_err(unreadable)?));
        Ok(())
    }
}

/// Whether the folder, or one above it, is ignored.
pub fn is_in_ignored_folder(folder: &Path) -> Result<bool> {
    let top = folder.ancestors().find(|above| is_repository(above));
    for inner in folder.ancestors().take_while(|inner| Some(*inner) != top && top.is_some()) {
        if Rules::inside(inner.parent().unwrap_or(inner))?.ignores(inner, Entry::Folder) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
fn git_folder(repository: &Path) -> Result<PathBuf> {
    let follow = |folder: &Path, name: &str| -> Result<Option<PathBuf>> {
        let text = read_if_present(&folder.join(name))?;
        Ok(text.map(|text| folder.join(text.trim_start_matches("gitdir:").trim())))
    };
    let own = follow(repository, ".git")?.unwrap_or_else(|| repository.join(".git"));
    Ok(follow(&own, "commondir")?.unwrap_or(own))
}

/// The last value of a key in a repository's configuration. The keys that we read are in no section but `core`.
fn setting<'a>(config: &'a str, key: &str) -> Option<&'a str> {
    let mut entries = config.lines().filter_map(|line| line.split_once('='));
    entries.rfind(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim().trim_matches('"'))
}

fn describe(path: &Path) -> String {
    format!("The ignore rules of {}", path.display())
}

/// Git reads bytes, so a comment in a legacy code page harms no other line.
fn read_if_present(path: &Path) -> Result<Option<String>> {
    match path.is_file().then(|| std::fs::read(path)).transpose() {
        Ok(bytes) => Ok(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(text_file::unreadable(&describe(path), &cause)),
    }
}

/// Git's patterns have no `{a,b}`, and the matcher's have no named classes.
fn to_glob(line: &str) -> String {
    let classes = [("digit", "0-9"), ("lower", "a-z"), ("upper", "A-Z"), ("alpha", "a-zA-Z"), ("alnum", "a-zA-Z0-9")];
    let line = classes.iter().fold(line.to_owned(), |line, (name, range)| line.replace(&format!("[:{name}:]"), range));
    let (mut glob, mut is_escaped) = (String::new(), false);
    for c in line.chars() {
        if matches!(c, '{' | '}') && !is_escaped {
            glob.push('\\');
        }
        glob.push(c);
        is_escaped = c == '\\' && !is_escaped;
    }
    glob
}
