//! The folder that an answer's files go into. A name from a page never leaves it, and never replaces a file.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use crate::base::error::{Code, Result};
use crate::base::file_digest;
use crate::base::remedy::{Argument, Remedy};

const PART_PREFIX: &str = ".web-ai-";
const LONGEST_STEM_BYTES: usize = 150;
const LONGEST_EXTENSION: usize = 10;
/// Windows opens a device for these, whatever their extension.
const DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];

/// The absolute path of a folder that the user has named. It need not exist yet.
pub fn check(folder: &Path) -> Result<PathBuf> {
    let refuse = |why: &str| {
        Code::InputInvalid
            .because(format!("The output folder {} {why}", folder.display()))
            .remedy(Remedy::Change(Argument::OutputDir))
    };
    let absolute = std::path::absolute(folder).map_err(|_| refuse("is no path"))?;
    if absolute.to_str().is_none() {
        return Err(refuse("is not valid UTF-8"));
    }
    let Some(existing) = absolute.ancestors().find(|path| path.exists()).filter(|path| path.is_dir()) else {
        return Err(refuse("is not a folder"));
    };
    tempfile::tempfile_in(existing).map_err(|_| refuse("cannot be written to"))?;
    Ok(absolute)
}

/// One visible file name that every system takes, and that runs nothing in a shell. It is empty if nothing is left of `wanted`.
pub fn safe_name(wanted: &str) -> String {
    let last = wanted.rsplit(['/', '\\']).next().unwrap_or(wanted);
    // Marks of writing direction can disguise an extension.
    let is_unsafe = |c: char| {
        c.is_control()
            || "<>:\"|?*$`;&'!".contains(c)
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let name = last.replace(is_unsafe, "_");
    let name = name.trim_start().trim_end_matches(|c: char| c == '.' || c.is_whitespace());
    let (stem, extension) = split(name);
    let first = name.split('.').next().unwrap_or(name).trim_end().to_uppercase();
    let is_port = ["COM", "LPT"].iter().any(|port| {
        first.strip_prefix(port).is_some_and(|rest| rest.chars().count() == 1 && rest.contains(char::is_numeric))
    });
    let is_special = name.starts_with(['.', '-']) || is_port || DEVICES.contains(&first.as_str());
    let stem = stem[..stem.floor_char_boundary(LONGEST_STEM_BYTES)]
        .trim_end_matches(|c: char| extension.is_empty() && (c == '.' || c == ' '));
    format!("{}{stem}{extension}", if is_special { "_" } else { "" })
}

/// The extension has its dot, and may be empty.
pub fn split(name: &str) -> (&str, &str) {
    let is_extension = |&dot: &usize| dot > 0 && name.len() - dot <= LONGEST_EXTENSION && !name[dot..].contains(' ');
    name.split_at(name.rfind('.').filter(is_extension).unwrap_or(name.len()))
}

/// A file without a name, of which nothing is left however the process ends, unless it is given to [`keep`].
pub fn begin(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    tempfile::tempfile_in(folder)
}

/// Removes the copies that [`keep`] was making when its process was killed.
fn sweep(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let is_part = entry.file_name().to_string_lossy().starts_with(PART_PREFIX) && entry.file_type()?.is_file();
        // A copy is locked before anything is written to it.
        let is_abandoned = |file: File| file.metadata().is_ok_and(|its| its.len() > 0) && file.try_lock().is_ok();
        if is_part && File::open(entry.path()).is_ok_and(is_abandoned) {
            // Another process may be removing it too.
            fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

/// Saves `content` under a [`safe_name`], with a number if that is taken. A file with the same content serves instead.
pub fn keep(mut content: File, folder: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    sweep(folder)?;
    let mut file = tempfile::Builder::new().prefix(PART_PREFIX).tempfile_in(folder)?;
    // On Windows a lock would keep us from writing.
    #[cfg(unix)]
    file.as_file().lock_shared()?;
    content.rewind()?;
    io::copy(&mut content, file.as_file_mut())?;
    file.as_file().sync_all()?;
    let ((stem, extension), mut number) = (split(name), 1);
    loop {
        let path = file.path().with_file_name(if number == 1 {
            name.to_owned()
        } else {
            format!("{stem}-{number}{extension}")
        });
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
            Err(failed) => return Err(failed.error),
        }
        let (existing, own) = (path.symlink_metadata()?, file.as_file().metadata()?);
        let digest = |path: &Path| file_digest::of(path, b"");
        if existing.is_file() && existing.len() == own.len() && digest(&path)? == digest(file.path())? {
            return Ok(path);
        }
        number += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_is_made_safe_for_every_system() {
        for (wanted, safe) in [
            ("../../x", "x"),
            (r"C:\a\b.txt", "b.txt"),
            ("CON", "_CON"),
            ("com1.tar.gz", "_com1.tar.gz"),
            ("comb.txt", "comb.txt"),
            (".bashrc", "_.bashrc"),
            ("-rf", "_-rf"),
            ("..", ""),
            ("$(id)`id`;a&b.txt", "_(id)_id__a_b.txt"),
            ("a:b\n.txt. ", "a_b_.txt"),
            ("a\u{202e}gnp.exe", "a_gnp.exe"),
            ("보고서 1.pdf", "보고서 1.pdf"),
        ] {
            assert_eq!(safe_name(wanted), safe);
        }
        assert_eq!(safe_name(&format!("{}.csv", "가".repeat(200))), format!("{}.csv", "가".repeat(50)));
        assert_eq!(crate::base::escape::link_to("/a b/100% (가)#.png"), "/a%20b/100%25%20%28가%29%23.png");
    }

    #[test]
    fn no_file_is_replaced_and_an_equal_one_is_not_saved_twice() {
        let folder = tempfile::tempdir().unwrap();
        let save = |content: &str| {
            let mut file = begin(folder.path()).unwrap();
            file.write_all(content.as_bytes()).unwrap();
            keep(file, folder.path(), "a.txt").unwrap().file_name().unwrap().to_owned()
        };
        fs::write(folder.path().join(".web-ai-killed"), "half").unwrap();
        assert_eq!(["one", "two", "one", "two"].map(save), ["a.txt", "a-2.txt", "a.txt", "a-2.txt"]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_safe_name_is_one_plain_component(wanted in r"[./\\a :가\x00]{0,300}") {
            let name = safe_name(&wanted);
            let parts: Vec<_> = Path::new(&name).components().collect();
            prop_assert!(name.is_empty() || matches!(parts[..], [std::path::Component::Normal(_)]));
            prop_assert!(name.len() < 200 && !name.starts_with('.') && !name.ends_with(['.', ' ']));
        }
    }
}
