//! Prepares the JSON that a client of `serve` or `mcp` has sent, before it is parsed.

use serde_json::json;

use crate::base::error::{Code, Error, Result};

/// A parsed value takes up to a hundred times the bytes that it was written in.
const MOST_VALUES: usize = 250_000;

/// About how many values `json` holds, found without parsing it.
pub fn count_values(json: &[u8]) -> usize {
    let (mut values, mut is_in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => values += 1,
            _ => {}
        }
    }
    values
}

/// Fails if parsing this many values would take too much memory.
pub fn check_value_count(values: usize) -> Result<()> {
    if values <= MOST_VALUES { Ok(()) } else { Err(too_many_values()) }
}

pub fn too_many_values() -> Error {
    let message = format!("The request has more than {MOST_VALUES} JSON values; send a smaller one.");
    Code::InputTooLarge.because(message).evidence(json!({ "limitValues": MOST_VALUES }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_half_is_replaced() {
        let json = br#"["\ud83d", "\uDE00 \ud83d\ude00", "\\ud83d", "\ud83d\ud83d\ude00"]"#;
        let texts: Vec<String> = serde_json::from_slice(&crate::base::text::without_lone_surrogates(json)).unwrap();
        assert_eq!(texts, ["\u{fffd}", "\u{fffd} 😀", r"\ud83d", "\u{fffd}😀"]);
    }

    #[test]
    fn commas_in_a_string_are_no_values() {
        assert_eq!(count_values(br#"[0, {"a": 1}, "\",[{,"]"#), 4);
    }
}
