//! `--context`: files, folders and globs, inlined under their paths.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::TEXT_LIMIT;
use super::gitignore::{self, Entry, Rules};
use crate::error::{Code, Error, Result, Warning};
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

/// The text to append to a prompt of `used` bytes, in path order. What is in `private` counts as secret.
pub fn gather(
    specs: &[String],
    mut piped: Option<String>,
    private: &[PathBuf],
    used: usize,
    warnings: &mut Vec<Warning>,
) -> Result<(String, Summary)> {
    let (exclusions, sources): (Vec<&String>, Vec<&String>) = specs.iter().partition(|spec| spec.starts_with('!'));
    let exclusions: Vec<Exclusion> = exclusions.iter().map(|spec| Exclusion::new(&spec[1..])).collect::<Result<_>>()?;
    let mut found = Found::new();
    for spec in sources.into_iter().map(String::as_str).chain(piped.as_ref().map(|_| "-")) {
        collect(spec, &mut found)?;
    }

    for Exclusion { spec, .. } in exclusions.iter().filter(|exclusion| !found.keys().any(|path| exclusion.covers(path)))
    {
        warnings.push(Warning::new("exclusion-unused", format!("--context !{spec} excludes nothing.")));
    }

    let (mut text, mut summary, mut total) = (String::new(), Summary::default(), used as u64);
    for (path, file) in found {
        let content = match file {
            _ if exclusions.iter().any(|exclusion| exclusion.covers(&path)) => Err("excluded"),
            Ok(file) if has_secret_name(&file) || is_in(private, &file) => Err("secret"),
            Ok(file) => match piped.take_if(|_| text_file::is_stdin(&file)) {
                Some(text) => unless_secret(text),
                None => read(&file)?,
            },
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

/// By its own name, or by that of the file that it links to.
fn has_secret_name(file: &Path) -> bool {
    static SECRET: LazyLock<GlobSet> = LazyLock::new(|| {
        glob_set(SECRET_FILES.split(' ').map(|name| format!("**/{name}"))).expect("the globs are valid")
    });
    let is_secret = |path: &Path| SECRET.is_match(path.to_string_lossy().to_lowercase());
    is_secret(file) || file.canonicalize().is_ok_and(|real| is_secret(&real))
}

fn is_in(folders: &[PathBuf], file: &Path) -> bool {
    !folders.is_empty() && file.canonicalize().is_ok_and(|real| folders.iter().any(|folder| real.starts_with(folder)))
}

fn is_private_key(text: &str) -> bool {
    text.starts_with("-----BEGIN ") && text.contains("PRIVATE KEY")
}

/// What [`gather`] would skip as `secret`.
pub(super) fn is_secret_file(file: &Path) -> std::io::Result<bool> {
    let mut head = Vec::new();
    std::fs::File::open(file)?.take(4096).read_to_end(&mut head)?;
    Ok(has_secret_name(file) || text_file::decode(&head).is_ok_and(|text| is_private_key(&text)))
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

/// A `!` argument. It is taken both as a glob and as a path, since folders such as `[id]` are common.
struct Exclusion<'a> {
    spec: &'a str,
    globs: GlobSet,
    /// Where it names an existing file or folder, by whatever route.
    real: Option<PathBuf>,
}

impl<'a> Exclusion<'a> {
    fn new(spec: &'a str) -> Result<Self> {
        let (pattern, real) = (display(Path::new(spec)), Path::new(spec).canonicalize().ok());
        let literal = |c: char| if "[]{}".contains(c) { format!("[{c}]") } else { c.to_string() };
        let mut readings = vec![pattern.chars().map(literal).collect()];
        if real.is_none() {
            readings.push(pattern);
        }
        let anywhere = |pattern: &String| {
            [pattern.clone(), format!("{pattern}/**"), format!("**/{pattern}"), format!("**/{pattern}/**")]
        };
        Ok(Self { spec, globs: glob_set(readings.iter().flat_map(anywhere))?, real })
    }

    fn covers(&self, path: &str) -> bool {
        let is_below = |real: &PathBuf| Path::new(path).canonicalize().is_ok_and(|path| path.starts_with(real));
        self.globs.is_match(path) || self.real.as_ref().is_some_and(is_below)
    }
}

/// The folder that a spec starts in, and the glob that the rest of it is.
pub(super) fn split(spec: &Path) -> (PathBuf, Option<String>) {
    let (mut folder, mut parts) = (PathBuf::from("."), spec.components().peekable());
    while let Some(part) = parts.next_if(|part| folder.join(part).is_dir()) {
        folder.push(part);
    }
    let rest: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
    (folder, (!rest.is_empty()).then(|| rest.join("/")))
}

fn collect(spec: &str, found: &mut Found) -> Result<()> {
    let path = Path::new(spec);
    if text_file::is_stdin(path) || (path.exists() && !path.is_dir()) {
        found.insert(if spec == "-" { STDIN_NAME.into() } else { display(path) }, Ok(path.to_owned()));
        return Ok(());
    }
    let no_match = || Code::InputInvalid.because(format!("--context {spec} matches no file; check the path."));
    let unreadable = |folder: &Path, cause| text_file::unreadable(&format!("The folder {}", folder.display()), &cause);
    let (root, pattern) = split(path);
    if spec.is_empty() || pattern.as_ref().is_some_and(|pattern| !pattern.contains(['*', '?', '[', '{'])) {
        return Err(no_match());
    }
    let matcher = pattern.as_deref().map(glob).transpose()?.map(|glob| glob.compile_matcher());
    let real_root = root.canonicalize().map_err(|cause| unreadable(&root, cause))?;
    // An ignored folder is taken when it is named, but not because the command happens to run in it.
    let is_all_ignored = root == Path::new(".") && gitignore::is_in_ignored_folder(&real_root)?;

    let (mut folders, mut has_matched) = (vec![(PathBuf::new(), Rules::inside(&real_root)?)], matcher.is_none());
    while let Some((folder, rules)) = folders.pop() {
        let unreadable = |cause| unreadable(&root.join(&folder), cause);
        for entry in real_root.join(&folder).read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (kind, relative) = (entry.file_type().map_err(unreadable)?, folder.join(entry.file_name()));
            let entry_kind = if kind.is_dir() { Entry::Folder } else { Entry::File };
            let file = match () {
                () if entry.file_name() == ".git" => continue,
                () if is_all_ignored || rules.ignores(&entry.path(), entry_kind) => Err("ignored"),
                () if kind.is_dir() => {
                    folders.push((relative, rules.descend(&entry.path())?));
                    continue;
                }
                () if kind.is_file() => Ok(root.join(&relative)),
                () if kind.is_symlink() => Err("symlink"),
                () => Err("unreadable"),
            };
            if matcher.as_ref().is_none_or(|matcher| matcher.is_match(&relative)) {
                found.entry(display(&root.join(relative))).or_insert(file);
                has_matched = true;
            }
        }
    }
    if has_matched { Ok(()) } else { Err(no_match()) }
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
        Ok(text) => unless_secret(text),
        Err(NotText::Binary) => Err("binary"),
        Err(NotText::Malformed { .. } | NotText::MixedEncodings | NotText::ControlCharacters) => Err("not-utf8"),
    })
}

fn unless_secret(text: String) -> Result<(u64, String), &'static str> {
    if is_private_key(&text) { Err("secret") } else { Ok((text.len() as u64, text)) }
}

/// Standard input that no flag has named. Programs often give their children an empty one, so that is no error.
pub fn read_piped(warnings: &mut Vec<Warning>) -> Result<Option<String>> {
    let what = "The piped input";
    let text = text_file::read(Path::new("-"), what, READ_LIMIT).map_err(|error| match error.code {
        Code::InputTooLarge => text_file::too_large(what, TEXT_LIMIT),
        _ => error,
    })?;
    if text.trim().is_empty() {
        warnings.push(Warning::new("stdin-empty", "The piped input is empty, so nothing was added to the prompt."));
        return Ok(None);
    }
    Ok(Some(text))
}

fn block(path: &str, content: &str) -> String {
    let fence = crate::markdown::fence_around(content);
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
