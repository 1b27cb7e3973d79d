//! Asks Git which paths it ignores, so that every rule and setting means what it means to Git.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

use crate::base::error::{Code, Result};
use crate::base::redact::shorten;
use crate::base::remedy::Remedy;

/// One running Git for each tree that has been asked about. Every path given to it must be canonical.
#[derive(Default)]
pub struct Ignored {
    by_tree: HashMap<PathBuf, Checker>,
}

/// The folder whose rules hold inside `folder`: its repository, or else the outermost that has a `.gitignore`.
pub fn tree_of(folder: &Path) -> Option<&Path> {
    let with_rules = || folder.ancestors().filter(|above| above.join(".gitignore").is_file()).last();
    folder.ancestors().find(|above| is_repository(above)).or_else(with_rules)
}

pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").is_file()
}

impl Ignored {
    /// Whether `path` is ignored by the rules of `tree`.
    pub fn within(&mut self, tree: &Path, path: &Path) -> Result<bool> {
        let Some(relative) = path.strip_prefix(tree).ok().filter(|_| path != tree) else { return Ok(false) };
        let mut ask = || {
            if !self.by_tree.contains_key(tree) {
                self.by_tree.insert(tree.to_owned(), Checker::start(tree)?);
            }
            self.by_tree.get_mut(tree).map_or(Ok(false), |checker| checker.ignores(relative))
        };
        ask().map_err(|cause| {
            let why = match cause.kind() {
                io::ErrorKind::NotFound => "it is not installed".to_owned(),
                _ => shorten(cause.to_string().trim(), 300),
            };
            let message = format!("Git cannot say what it ignores in {} ({why})", tree.display());
            Code::InputInvalid.because(message).remedy(Remedy::NameEachFile)
        })
    }

    /// Whether `path` is ignored by the rules of the tree that it is in.
    pub fn has(&mut self, path: &Path) -> Result<bool> {
        path.parent().and_then(tree_of).map_or(Ok(false), |tree| self.within(tree, path))
    }
}

struct Checker {
    git: Child,
    replies: BufReader<ChildStdout>,
    complaints: std::fs::File,
    /// An empty repository, through which Git reads the rules of a tree that has none.
    _stand_in: Option<TempDir>,
}

fn git() -> Command {
    let mut git = Command::new("git");
    // A repository's settings could otherwise have Git run a program.
    git.args(["-c", "core.fsmonitor=false"]).env("GIT_FLUSH", "1");
    // In a hook, these name another repository than the one that we ask about.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}

impl Checker {
    fn start(tree: &Path) -> io::Result<Self> {
        let (mut command, complaints) = (git(), tempfile::tempfile()?);
        let stand_in = (!is_repository(tree)).then(tempfile::tempdir).transpose()?;
        if let Some(folder) = &stand_in {
            // If this fails, the check says so.
            git().args(["init", "--quiet", "--template="]).arg(folder.path()).output()?;
            command.env("GIT_DIR", folder.path().join(".git")).env("GIT_WORK_TREE", ".");
        }
        command.current_dir(tree).args(["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"]);
        let mut git = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn()?;
        let replies = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { git, replies, complaints, _stand_in: stand_in })
    }

    /// A reply has four fields: the file of the deciding rule, its line, the rule, and the path.
    fn ignores(&mut self, relative: &Path) -> io::Result<bool> {
        // Git takes a leading colon for an option.
        let question = [b"./", relative.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let asked = self.git.stdin.as_mut().map_or(Ok(()), |stdin| stdin.write_all(&question));
        let fields: Vec<Vec<u8>> = self.replies.by_ref().split(0).take(4).collect::<io::Result<_>>()?;
        if let (Ok(()), [_, _, rule, _]) = (asked, &fields[..]) {
            return Ok(!rule.is_empty() && !rule.starts_with(b"!"));
        }
        io::Seek::rewind(&mut self.complaints)?;
        Err(io::Error::other(io::read_to_string(&self.complaints)?))
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.git.wait().ok();
    }
}
