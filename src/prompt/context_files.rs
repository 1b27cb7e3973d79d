//! `--context`: files, folders and globs, inlined under their paths.

use std::io::Read;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::TEXT_LIMIT;
use super::secrets::{self, Secret};
use super::walk::{Entry, STDIN_NAME, Spec, Walk, display, glob};
use crate::base::error::{Code, Error, Result};
use crate::base::remedy::{Argument, Remedy};
use crate::base::text::{self, NotText, human_size};
use crate::base::warning::{Warning, WarningCode};

/// UTF-16 takes up to twice the room of the text that is typed.
const READ_LIMIT: u64 = 2 * TEXT_LIMIT + 2;
/// Enough to tell a binary file by.
const HEAD_BYTES: u64 = 4096;

/// How many files a short summary names in each list.
const MOST_NAMED: usize = 20;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub included: Vec<Included>,
    pub skipped: Vec<Skipped>,
    /// Where a list has only its first entries, these count them all.
    pub included_count: usize,
    pub skipped_count: usize,
}

impl Summary {
    /// For a reader to whom thousands of paths would hide what matters. Secrets are named first.
    pub fn shortened(mut self) -> Self {
        self.skipped.sort_by_key(|file| file.reason != "secret");
        self.included.truncate(MOST_NAMED);
        self.skipped.truncate(MOST_NAMED);
        self
    }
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

enum Content {
    Text(String),
    /// The size of a text for which there is no room, and which was therefore not read.
    TooLarge(u64),
    Skipped(&'static str),
}

/// The context that a request names, and what may be taken of it.
pub struct Wanted<'a> {
    pub context: &'a [Spec],
    pub private: &'a [PathBuf],
    pub roots: &'a [PathBuf],
    pub allows_secrets: bool,
    pub numbers_lines: bool,
}

/// The text to append to a prompt of `used` bytes, in path order.
pub fn gather(input: &Wanted, mut piped: Option<String>, used: usize) -> Result<(String, Summary)> {
    let exclusions: Vec<Exclusion> = input
        .context
        .iter()
        .filter_map(Spec::exclusion)
        .map(|spec| Exclusion::new(spec, input.roots))
        .collect::<Result<_>>()?;
    let (mut walk, stdin) = (Walk::labelled_from(input.roots), piped.as_ref().map(|_| Spec::named("-")));
    input.context.iter().filter(|spec| spec.exclusion().is_none()).chain(&stdin).try_for_each(|spec| walk.add(spec))?;
    if let Some(unused) = exclusions.iter().find(|exclusion| !walk.found.keys().any(|path| exclusion.covers(path))) {
        let message = format!("The context !{} excludes nothing; correct it, or leave it out.", unused.spec);
        return Err(Code::InputInvalid.because(message));
    }

    let (mut text, mut summary, mut total) = (String::new(), Summary::default(), used as u64);
    for (path, entry) in walk.found {
        let is_excluded = exclusions.iter().any(|exclusion| exclusion.covers(&path));
        let content = if is_excluded { Content::Skipped("excluded") } else { take(input, &entry, &mut piped, total)? };
        match content {
            // An empty diff, or a command that failed.
            Content::Text(content) if path == STDIN_NAME && content.trim().is_empty() => {
                return Err(Code::InputInvalid
                    .because("The context on standard input is empty; check the command that feeds it."));
            }
            Content::Text(content) => {
                let numbered = input.numbers_lines.then(|| numbered(&content));
                let block = block(&entry.label, numbered.as_ref().unwrap_or(&content));
                total += block.len() as u64;
                text += &block;
                summary.included.push(Included { path, bytes: content.len() as u64 });
            }
            Content::TooLarge(bytes) => {
                total += bytes;
                summary.included.push(Included { path, bytes });
            }
            Content::Skipped(reason) => summary.skipped.push(Skipped { path, reason }),
        }
    }
    (summary.included_count, summary.skipped_count) = (summary.included.len(), summary.skipped.len());
    if total > TEXT_LIMIT {
        return Err(too_large(summary.included, total));
    }
    if summary.included.is_empty() {
        let why: Vec<String> =
            summary.skipped.iter().take(5).map(|file| format!("; {} is {}", file.path, file.reason)).collect();
        let message = format!("The context has no text file{}", why.concat());
        let remedy = if why.is_empty() { Remedy::Change(Argument::Context) } else { Remedy::UploadInstead };
        return Err(Code::InputInvalid.because(message).remedy(remedy).evidence(json!(summary.shortened())));
    }
    Ok((text, summary))
}

/// A secret fails the request if the caller asked for that very file, and is skipped otherwise.
fn take(input: &Wanted, entry: &Entry, piped: &mut Option<String>, total: u64) -> Result<Content> {
    let file = match &entry.file {
        Ok(file) if is_in(input.private, file) => return Ok(Content::Skipped("secret")),
        Ok(file) => file,
        Err(reason) => return Ok(Content::Skipped(reason)),
    };
    let withheld = |secret: Secret| match entry.is_named {
        true => Err(secret.refuse(&text::describe("context", file))),
        false => Ok(Content::Skipped("secret")),
    };
    if !input.allows_secrets && secrets::has_secret_name(file) {
        return withheld(Secret::FILE);
    }
    let content = match piped.take_if(|_| text::is_stdin(file)) {
        Some(text) => Content::Text(text),
        None => read(file, total <= TEXT_LIMIT)?,
    };
    match &content {
        Content::Text(text) if !input.allows_secrets => secrets::in_text(text).map_or(Ok(content), withheld),
        _ => Ok(content),
    }
}

fn is_in(folders: &[PathBuf], file: &Path) -> bool {
    !folders.is_empty() && file.canonicalize().is_ok_and(|real| folders.iter().any(|folder| real.starts_with(folder)))
}

fn glob_set(patterns: impl Iterator<Item = String>) -> Result<GlobSet> {
    let globs: Vec<Glob> = patterns.map(|pattern| glob(&pattern)).collect::<Result<_>>()?;
    GlobSet::new(globs)
        .map_err(|cause| Code::InputInvalid.because(format!("The context has too many globs ({cause}); use fewer.")))
}

/// A `!` argument. It is taken both as a glob and as a path, since folders such as `[id]` are common.
struct Exclusion<'a> {
    spec: &'a str,
    /// The folders above these are no part of a path that it is matched with.
    roots: &'a [PathBuf],
    globs: GlobSet,
    /// Where it names an existing file or folder, by whatever route.
    real: Option<PathBuf>,
}

impl<'a> Exclusion<'a> {
    fn new(spec: &'a str, roots: &'a [PathBuf]) -> Result<Self> {
        let (pattern, real) = (display(Path::new(spec)), Path::new(spec).canonicalize().ok());
        let literal = |c: char| if "[]{}".contains(c) { format!("[{c}]") } else { c.to_string() };
        let mut readings = vec![pattern.chars().map(literal).collect()];
        if real.is_none() {
            readings.push(pattern);
        }
        let anywhere = |pattern: &String| {
            [pattern.clone(), format!("{pattern}/**"), format!("**/{pattern}"), format!("**/{pattern}/**")]
        };
        Ok(Self { spec, roots, globs: glob_set(readings.iter().flat_map(anywhere))?, real })
    }

    fn covers(&self, path: &str) -> bool {
        let is_below = |real: &PathBuf| Path::new(path).canonicalize().is_ok_and(|path| path.starts_with(real));
        let within = self.roots.iter().find_map(|root| Path::new(path).strip_prefix(root).ok());
        self.globs.is_match(within.unwrap_or(Path::new(path))) || self.real.as_ref().is_some_and(is_below)
    }
}

/// Once the prompt has no room left, only the beginning of each file is read.
fn read(path: &Path, has_room: bool) -> Result<Content> {
    if !text::is_stdin(path) && path.is_file() {
        let mut head = Vec::new();
        let opened = std::fs::File::open(path);
        let Ok(metadata) = opened.and_then(|file| (&file).take(HEAD_BYTES).read_to_end(&mut head).and(file.metadata()))
        else {
            return Ok(Content::Skipped("unreadable"));
        };
        if text::decode(&head) == Err(NotText::Binary) {
            return Ok(Content::Skipped("binary"));
        }
        if !has_room || metadata.len() > READ_LIMIT {
            return Ok(Content::TooLarge(metadata.len()));
        }
    }
    Ok(match text::decode(&text::read_bytes(path, &text::describe("context", path), READ_LIMIT)?) {
        Ok(text) => Content::Text(text),
        Err(NotText::Binary) => Content::Skipped("binary"),
        Err(_) => Content::Skipped("not-utf8"),
    })
}

/// Standard input that no flag has named. Programs often give their children an empty one, so that is no error.
pub fn read_piped(warnings: &mut Vec<Warning>) -> Result<Option<String>> {
    let what = "The piped input";
    let text = text::read(Path::new("-"), what, READ_LIMIT).map_err(|error| match error.code {
        Code::InputTooLarge => text::too_large(what, TEXT_LIMIT),
        _ => error,
    })?;
    if text.trim().is_empty() {
        warnings.push(WarningCode::StdinEmpty.because("The piped input is empty, so nothing was added to the prompt."));
        return Ok(None);
    }
    Ok(Some(text))
}

fn numbered(content: &str) -> String {
    let width = content.lines().count().to_string().len();
    content.lines().zip(1..).map(|(line, number)| format!("{number:>width$} | {line}\n")).collect()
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
        .because(format!("The prompt and context come to {total}, over the limit of {limit}"))
        .remedy(Remedy::ExcludeLargest(largest))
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
