//! The one place that reads users' text: size limits, byte order marks, UTF-16 and CRLF.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::json;

use crate::error::{Code, Error, Result};

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;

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
            Self::Binary => format!("{what} is binary, not text; give a text file."),
            Self::Malformed { encoding, line } => {
                format!("{what} is not valid {encoding} at line {line}; save it as UTF-8.")
            }
        })
    }
}

/// Decodes UTF-8 or UTF-16 strictly. A legacy code page is refused, since guessing it would change the text.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (encoding, skip) = Encoding::for_bom(bytes).unwrap_or_else(|| (encoding_without_bom(bytes), 0));
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[skip..]);
    if text.contains('\0') {
        return Err(NotText::Binary);
    }
    if malformed {
        let line = text.split('\u{fffd}').next().map_or(0, |before| before.matches('\n').count()) + 1;
        return Err(NotText::Malformed { encoding: encoding.name(), line });
    }
    Ok(unix_newlines(text.trim_start_matches('\u{feff}')))
}

/// Unmarked UTF-16 shows as a zero in every other byte of mostly Latin text.
fn encoding_without_bom(bytes: &[u8]) -> &'static Encoding {
    let units = bytes.chunks_exact(2).take(1024);
    let is_latin = |high: usize| {
        let printable =
            |unit: &&[u8]| unit[high] == 0 && (unit[1 - high] >= b' ' || unit[1 - high].is_ascii_whitespace());
        bytes.len().is_multiple_of(2) && units.clone().filter(printable).count() * 3 > units.len() * 2
    };
    match (is_latin(1), is_latin(0)) {
        (true, _) => UTF_16LE,
        (_, true) => UTF_16BE,
        _ => UTF_8,
    }
}

/// No editor in a page keeps a carriage return, so a lone one becomes a line break too.
pub fn unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_the_line_of_a_bad_byte_and_knows_binaries() {
        assert_eq!(decode(b"one\ncaf\xe9\n"), Err(NotText::Malformed { encoding: "UTF-8", line: 2 }));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), Err(NotText::Binary));
        assert_eq!(decode(b"h\0i\0\r\0\n\0").as_deref(), Ok("hi\n"));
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
