//! The one place that reads users' text: size limits, byte order marks, UTF-16 and CRLF.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use regex::bytes::{Captures, Regex};
use serde_json::json;

use super::error::{Code, Error, Result};

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;

/// For a configuration, a template or a schema.
pub const TEXT_FILE_LIMIT: u64 = MIB;

pub fn human_size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        MIB.. => (MIB, "MiB"),
        KIB.. => (KIB, "KiB"),
        _ => return format!("{bytes} bytes"),
    };
    let digits = usize::from(!bytes.is_multiple_of(unit));
    format!("{:.digits$} {name}", bytes as f64 / unit as f64)
}

pub fn too_large(what: &str, limit: u64) -> Error {
    Code::InputTooLarge
        .because(format!("{what} is over the limit of {}; give a smaller one.", human_size(limit)))
        .evidence(json!({ "limitBytes": limit }))
}

pub fn unreadable(what: &str, cause: &io::Error) -> Error {
    let why = match cause.kind() {
        io::ErrorKind::NotFound => "does not exist".to_owned(),
        io::ErrorKind::IsADirectory => "is a folder, not a file".to_owned(),
        _ => format!("cannot be read ({cause})"),
    };
    Code::InputInvalid.because(format!("{what} {why}; check the path."))
}

/// How messages name a file, such as `The prompt file notes.txt`.
pub fn describe(kind: &str, path: &Path) -> String {
    if is_stdin(path) { format!("The {kind} on standard input") } else { format!("The {kind} {}", path.display()) }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads a file, or standard input for `-`, and never more than one byte past `limit`.
pub fn read_bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let failed = |cause: io::Error| unreadable(what, &cause);
    let source: Box<dyn Read> = if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        let file = File::open(path).map_err(failed)?;
        if file.metadata().map_err(failed)?.len() > limit {
            return Err(too_large(what, limit));
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit { Err(too_large(what, limit)) } else { Ok(bytes) }
}

pub fn read(path: &Path, what: &str, limit: u64) -> Result<String> {
    decode(&read_bytes(path, what, limit)?).map_err(|why| why.into_error(what))
}

#[derive(Debug, PartialEq, Eq)]
pub enum NotText {
    Binary,
    Malformed { encoding: &'static str, line: usize },
}

impl NotText {
    pub fn into_error(self, what: &str) -> Error {
        Code::InputInvalid.because(match self {
            Self::Binary => format!(
                "{what} has zero bytes, so it is binary, or UTF-16 without a byte order mark as PowerShell's >> appends; \
                 give text in UTF-8."
            ),
            Self::Malformed { encoding, line } => format!("{what} is not valid {encoding} at line {line}; save it as UTF-8."),
        })
    }
}

/// Decodes UTF-8, or what a byte order mark says. Anything else is refused, since a guess could change the text.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(NotText::Binary);
    }
    if is_malformed {
        let line = text.split('\u{fffd}').next().map_or(0, |before| before.matches('\n').count()) + 1;
        return Err(NotText::Malformed { encoding: encoding.name(), line });
    }
    Ok(unix_newlines(text.trim_start_matches('\u{feff}')))
}

/// The line, from 1, that has this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// No editor in a page keeps a carriage return, so a lone one becomes a line break too.
pub fn unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// JavaScript writes half of a surrogate pair when it cuts a text inside an emoji. Each such half becomes U+FFFD.
pub fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})").expect("it is valid")
    });
    ESCAPES.replace_all(json, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| br"\ufffd").to_vec())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_the_line_of_a_bad_byte_and_knows_binaries() {
        assert_eq!(decode(b"one\ncaf\xe9\n"), Err(NotText::Malformed { encoding: "UTF-8", line: 2 }));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), Err(NotText::Binary));
        assert_eq!(decode(b"h\0i\0\r\0\n\0"), Err(NotText::Binary));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_way_of_saving_gives_the_same_text(text in "[a-zé日😀 \n]{0,60}") {
            let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), windows.as_bytes(), &little, &big] {
                prop_assert_eq!(decode(bytes), Ok(text.clone()));
            }
        }

        #[test]
        fn decoded_text_never_holds_a_nul_or_a_carriage_return(bytes in prop::collection::vec(any::<u8>(), 0..12)) {
            prop_assert!(decode(&bytes).ok().is_none_or(|text| !text.contains(['\0', '\r'])));
        }
    }
}
