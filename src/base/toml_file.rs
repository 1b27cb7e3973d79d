//! A small TOML file of the user's, whose faults name their line.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::json;

use super::error::{Code, Error, Result};
use super::{home, redact, text};

#[derive(Debug)]
pub struct TomlFile {
    pub path: PathBuf,
    pub text: String,
}

impl TomlFile {
    /// `kind` is what messages call it. A link that leads nowhere is a fault, and no absent file.
    pub fn read(path: &Path, kind: &str) -> Result<Option<Self>> {
        match path.symlink_metadata() {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            found => found.map_err(|cause| home::state_io(path, cause))?,
        };
        let what = text::describe(kind, path);
        home::refuse_special_file(path).map_err(|cause| text::unreadable(&what, &cause))?;
        Ok(Some(Self { path: path.to_owned(), text: text::read(path, &what, text::TEXT_FILE_LIMIT)? }))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.text).map_err(|(offset, why)| self.fault(offset..offset, &why))
    }

    /// Gives `FILE:LINE`.
    pub fn place(&self, span: Range<usize>) -> String {
        format!("{}:{}", self.path.display(), text::line_at(&self.text, span.start))
    }

    pub fn fault(&self, span: Range<usize>, why: &str) -> Error {
        fault_in(Code::InputInvalid, &self.path, &self.text, span.start, why)
    }
}

/// Where in a text a fault is, and what it is.
pub type Fault = (usize, String);

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().unwrap_or_default().start;
        // Text from a web page or a word processor has spaces and quotes that only look like TOML's.
        let line = text.lines().nth(text::line_at(text, offset) - 1).unwrap_or_default();
        let found = line.chars().find(|c| !c.is_ascii() && (c.is_whitespace() || "“”„‘’".contains(*c)));
        let found = found.map(|c| format!(" (the line has `{c}`, U+{:04X})", u32::from(c))).unwrap_or_default();
        (offset, format!("{}{found}", error.message()))
    })
}

/// The error begins with `FILE:LINE`.
pub fn fault_in(code: Code, path: &Path, text: &str, offset: usize, why: &str) -> Error {
    let (line, why) = (text::line_at(text, offset), redact::shorten(&why.replace('\n', ", "), 900));
    let evidence = json!({ "file": path.to_string_lossy(), "line": line });
    code.because(format!("{}:{line}: {why}", path.display())).evidence(evidence)
}
