//! `--context`: files, folders and globs, inlined under their paths.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use ignore::WalkBuilder;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::TEXT_LIMIT;
use crate::error::{Code, Error, Result};
use crate::text_file::{self, NotText, human_size};

const STDIN_NAME: &str = "(standard input)";
/// UTF-16 takes up to twice the room of the text that is typed.
const READ_LIMIT: u64 = 2 * TEXT_LIMIT + 2;
const SECRET_FILES: &str = ".env .env.* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials \
    credentials credentials.json credentials.toml secrets.json secrets.toml secrets.yaml secrets.yml id_rsa id_dsa \
    id_ecdsa id_ed25519 *.pem *.key *.p12 *.pfx *.jks *.kdbx *.tfvars *.tfstate";

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Summary {
    pub included: Vec<Included>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Included {
    pub path: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    /// `binary`, `not-utf8`, `secret`, `symlink`, `excluded`, `ignored` or `unreadable`.
    pub reason: &'static str,
}

/// A path's file, or the reason it was passed over.
type Found = BTreeMap<String, Result<PathBuf, &'static str>>;

/// The text to append to a prompt of `used` bytes, in path order.
pub fn gather(specs: &[String], used: usize) -> Result<(String, Summary)> {
    let (exclusions, sources): (Vec<&String>, Vec<&String>) = specs.iter().partition(|spec| spec.starts_with('!'));
    let excluded = glob_set(exclusions.iter().flat_map(|spec| {
        let pattern = spec[1..].trim_start_matches("./").trim_end_matches('/');
        [pattern.to_owned(), format!("{pattern}/**"), format!("**/{pattern}"), format!("**/{pattern}/**")]
    }))?;
    let secret = glob_set(SECRET_FILES.split(' ').map(|name| format!("**/{name}")))?;
    let mut found = Found::new();
    for spec in sources {
        collect(spec, &mut found)?;
    }

    let (mut text, mut summary, mut total) = (String::new(), Summary::default(), used as u64);
    for (path, file) in found {
        let is_secret = |file: &Path| {
            secret.is_match(path.to_lowercase()) || file.canonicalize().is_ok_and(|real| secret.is_match(real))
        };
        let content = match file {
            _ if excluded.is_match(&path) => Err("excluded"),
            Ok(file) if is_secret(&file) => Err("secret"),
            Ok(file) => read(&file)?,
            Err(reason) => Err(reason),
        };
        match content {
            // An empty diff, or a command that failed.
            Ok((_, content)) if path == STDIN_NAME && content.trim().is_empty() => {
                return Err(Code::InputInvalid
                    .because("The context on standard input is empty; check the command that feeds it."));
            }
            Ok((bytes, content)) => {
                let block = block(&path, &content);
                total += block.len() as u64 + bytes - content.len() as u64;
                text.extend((total <= TEXT_LIMIT).then_some(block));
                summary.included.push(Included { path, bytes });
            }
            Err(reason) => summary.skipped.push(Skipped { path, reason }),
        }
    }
    if total > TEXT_LIMIT {
        return Err(too_large(summary.included, total));
    }
    if summary.included.is_empty() {
        let why: Vec<String> =
            summary.skipped.iter().take(5).map(|file| format!("; {} is {}", file.path, file.reason)).collect();
        let message = format!("--context found no text file{}; name others, or upload with --file.", why.concat());
        return Err(Code::InputInvalid.because(message).evidence(json!(summary)));
    }
    Ok((text, summary))
}

fn glob(pattern: &str) -> Result<Glob> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.map_err(|cause| Code::InputInvalid.because(format!("--context has a malformed glob ({cause}); correct it.")))
}

fn glob_set(patterns: impl Iterator<Item = String>) -> Result<GlobSet> {
    let globs: Vec<Glob> = patterns.map(|pattern| glob(&pattern)).collect::<Result<_>>()?;
    GlobSet::new(globs)
        .map_err(|cause| Code::InputInvalid.because(format!("--context has too many globs ({cause}); use fewer.")))
}

/// Relative to the working folder where it can be, so that a prompt does not give away the user's name.
fn display(path: &Path) -> String {
    let relative = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    let plain: PathBuf = relative.components().filter(|part| *part != Component::CurDir).collect();
    plain.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn collect(spec: &str, found: &mut Found) -> Result<()> {
    let path = Path::new(spec);
    let is_pattern = |part: &str| part.contains(['*', '?', '[', '{']);
    if text_file::is_stdin(path) || (path.exists() && !path.is_dir()) {
        found.insert(if spec == "-" { STDIN_NAME.into() } else { display(path) }, Ok(path.to_owned()));
        return Ok(());
    }
    let matcher = (!path.is_dir()).then(|| glob(&display(path))).transpose()?.map(|glob| glob.compile_matcher());
    let fixed: PathBuf = path
        .components()
        .take_while(|part| matcher.is_none() || !is_pattern(&part.as_os_str().to_string_lossy()))
        .collect();
    let root = Path::new(".").join(fixed);
    let is_wanted = |path: &Path| matcher.as_ref().is_none_or(|matcher| matcher.is_match(display(path)));
    let mut walk = WalkBuilder::new(&root);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");

    let (mut seen, mut folders, mut matched) = (std::collections::HashSet::new(), Vec::new(), false);
    for entry in walk.build().take_while(|_| root.is_dir()) {
        let entry = entry.map_err(|cause| {
            Code::InputInvalid.because(format!("--context cannot read {cause}; exclude it or fix its permissions."))
        })?;
        let kind = entry.file_type();
        if kind.is_some_and(|kind| kind.is_dir()) {
            folders.push(entry.path().to_owned());
        } else if is_wanted(entry.path()) {
            let unusable = if entry.path_is_symlink() { "symlink" } else { "unreadable" };
            let file = kind.is_some_and(|kind| kind.is_file()).then(|| entry.path().to_owned()).ok_or(unusable);
            found.entry(display(entry.path())).or_insert(file);
            matched = true;
        }
        seen.insert(entry.into_path());
    }
    // The walk does not tell what it left out.
    for child in folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
        if !seen.contains(&child.path()) && child.file_name() != ".git" && is_wanted(&child.path()) {
            found.entry(display(&child.path())).or_insert(Err("ignored"));
        }
    }
    if matched || matcher.is_none() {
        return Ok(());
    }
    Err(Code::InputInvalid.because(format!("--context {spec} matches no file; check the path.")))
}

/// The size and the text. A file too large for any prompt gives only its size.
fn read(path: &Path) -> Result<Result<(u64, String), &'static str>> {
    let bytes = match text_file::read_bytes(path, &text_file::describe("context", path), READ_LIMIT) {
        Ok(bytes) => bytes,
        Err(error) if !path.is_file() => return Err(error),
        Err(error) if error.code == Code::InputTooLarge => {
            let mut head = [0; 4096];
            let size = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut head).and(file.metadata()));
            let is_binary = text_file::decode(&head) == Err(NotText::Binary);
            return Ok(size
                .map_err(|_| "unreadable")
                .and_then(|size| if is_binary { Err("binary") } else { Ok((size.len(), String::new())) }));
        }
        Err(_) => return Ok(Err("unreadable")),
    };
    Ok(match text_file::decode(&bytes) {
        Ok(text) if text.starts_with("-----BEGIN ") && text.contains("PRIVATE KEY") => Err("secret"),
        Ok(text) => Ok((text.len() as u64, text)),
        Err(NotText::Binary) => Err("binary"),
        Err(NotText::Malformed { .. }) => Err("not-utf8"),
    })
}

fn block(path: &str, content: &str) -> String {
    let longest_run = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let name = path.replace(char::is_control, "\u{fffd}");
    format!("\n\nFile: {name}\n{fence}\n{}\n{fence}", content.strip_suffix('\n').unwrap_or(content))
}

fn too_large(mut files: Vec<Included>, total: u64) -> Error {
    files.sort_by_key(|file| std::cmp::Reverse(file.bytes));
    files.truncate(5);
    let largest: Vec<String> = files.iter().map(|file| format!("{} ({})", file.path, human_size(file.bytes))).collect();
    let (total, limit, largest) = (human_size(total), human_size(TEXT_LIMIT), largest.join(", "));
    Code::InputTooLarge
        .because(format!("The prompt and context come to {total}, over the limit of {limit}; leave out the largest files with --context '!PATH': {largest}."))
        .evidence(json!({ "limitBytes": TEXT_LIMIT, "largest": files }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn content_cannot_close_its_fence(content in "[`a\n]{0,40}") {
            let block = block("a\n```", &content);
            let fence = block.lines().last().unwrap();
            prop_assert_eq!(block.lines().filter(|line| line.starts_with(fence)).count(), 2);
        }
    }
}
