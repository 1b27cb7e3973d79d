//! The one place that reads users' text: size limits, byte order marks, UTF-16 and CRLF.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::bytes::{Captures, Regex};
use serde_json::json;

use super::error::{Code, Error, Result};

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;
const UTF16_NEWLINE: &[u8] = b"\n\0";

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
    UnmarkedUtf16,
    Malformed { encoding: &'static str, line: usize },
    MixedEncodings,
    ControlCharacters,
}

impl NotText {
    pub fn into_error(self, what: &str) -> Error {
        Code::InputInvalid.because(match self {
            Self::Binary => format!("{what} is binary, not text; give a text file."),
            Self::UnmarkedUtf16 => format!("{what} seems to be UTF-16 without a byte order mark; save it as UTF-8."),
            Self::Malformed { encoding, line } => {
                format!("{what} is not valid {encoding} at line {line}; save it as UTF-8.")
            }
            Self::MixedEncodings => {
                format!("{what} mixes UTF-8 and UTF-16, as appending with PowerShell's >> does; save it all as UTF-8.")
            }
            Self::ControlCharacters => format!(
                "{what} decodes to control characters, as UTF-16 without a byte order mark can; save it as UTF-8."
            ),
        })
    }
}

/// Decodes UTF-8, or what a byte order mark says. Anything else is refused, since a guess could change the text.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    if is_utf8_then_utf16(bytes) || is_utf16_then_utf8(bytes) {
        return Err(NotText::MixedEncodings);
    }
    let (encoding, skip) = encoding_of(bytes);
    if skip == 0 && encoding != UTF_8 {
        return Err(NotText::UnmarkedUtf16);
    }
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[skip..]);
    if text.contains('\0') {
        return Err(NotText::Binary);
    }
    if malformed {
        let line = text.split('\u{fffd}').next().map_or(0, |before| before.matches('\n').count()) + 1;
        return Err(NotText::Malformed { encoding: encoding.name(), line });
    }
    // Coloured logs hold escapes, and other UTF-8 may hold a stray control character.
    let controls = text.chars().filter(|&c| c.is_control() && !c.is_whitespace() && c != '\x1b').count();
    if skip == 0 && controls > 0 && controls * 4 >= text.chars().count() {
        return Err(NotText::ControlCharacters);
    }
    Ok(unix_newlines(text.trim_start_matches('\u{feff}')))
}

/// The encoding, and the length of the byte order mark.
fn encoding_of(bytes: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or_else(|| (encoding_without_bom(bytes), 0))
}

/// Whole lines of UTF-8, then UTF-16.
fn is_utf8_then_utf16(bytes: &[u8]) -> bool {
    let Some(first_nul) = bytes.iter().position(|&byte| byte == 0) else { return false };
    let utf8 = bytes[..first_nul].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    utf8.rmatch_indices('\n').take(2).any(|(line_end, _)| {
        let rest = &bytes[line_end + 1..];
        rest.len().is_multiple_of(2) && (encoding_of(rest).0 != UTF_8 || rest.ends_with(UTF16_NEWLINE))
    })
}

/// Whole lines of Windows' UTF-16, then whole lines of UTF-8, which would read as Chinese.
fn is_utf16_then_utf8(bytes: &[u8]) -> bool {
    let Some(line_end) = bytes.chunks_exact(2).rposition(|unit| unit == UTF16_NEWLINE) else { return false };
    let (head, rest) = bytes.split_at(2 * (line_end + 1));
    // Each letter of Gurmukhi ends in the byte of a line break.
    let is_gurmukhi = rest.chunks(2).all(|unit| unit.get(1) == Some(&b'\n'));
    let is_lines = str::from_utf8(rest).is_ok_and(|text| text.ends_with('\n') && !text.contains('\0'));
    encoding_of(head).0 == UTF_16LE && is_lines && !is_gurmukhi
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
        assert_eq!(decode(b"h\0i\0\r\0\n\0"), Err(NotText::UnmarkedUtf16));
    }

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn mixed_encodings_are_refused_by_name() {
        for utf8 in ["first\n", "first!\n", "\u{feff}café\r\nsecond\r\n"] {
            for other in ["a much longer line, appended later\r\n", "\u{feff}marked\r\n", "日本語\r\n"] {
                assert_eq!(decode(&[utf8.as_bytes(), &utf16(other)].concat()), Err(NotText::MixedEncodings));
            }
            for other in ["a much longer line, written before\r\n", "\u{feff}日本語\r\n"] {
                assert_eq!(decode(&[&utf16(other), utf8.as_bytes()].concat()), Err(NotText::MixedEncodings));
            }
        }
        for text in ["\u{feff}\nhello\n", "\u{feff}a\nਪਰ", "\u{feff}a\n日本"] {
            assert_eq!(decode(&utf16(text)).as_deref(), Ok(text.trim_start_matches('\u{feff}')));
        }
    }

    #[test]
    fn control_characters_are_refused_unless_they_are_a_logs() {
        assert_eq!(decode(&utf16("Привет")), Err(NotText::ControlCharacters));
        assert_eq!(decode(b"\x1b[31mred\x1b[0m\x07\x0c").as_deref(), Ok("\x1b[31mred\x1b[0m\x07\x0c"));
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
