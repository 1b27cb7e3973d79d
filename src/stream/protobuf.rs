//! Reads the strings of a Protocol Buffers message without its schema. Their paths are field numbers, such as `5.3.1`.

const DEEPEST: usize = 12;

/// Gives each string after its path. It is empty if the bytes are no such message.
pub fn fields(bytes: &[u8]) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    add_fields(&mut fields, "", bytes, 0);
    fields
}

/// Nothing tells a string from a nested message, so bytes that can be both are taken as both.
fn add_fields(fields: &mut Vec<(String, String)>, path: &str, bytes: &[u8], depth: usize) {
    for (number, content) in parts(bytes).filter(|_| depth < DEEPEST).unwrap_or_default() {
        let path = if path.is_empty() { number.to_string() } else { format!("{path}.{number}") };
        add_fields(fields, &path, content, depth + 1);
        let is_text =
            |text: &&str| !text.is_empty() && !text.contains(|c: char| c.is_control() && !"\n\r\t".contains(c));
        fields.extend(std::str::from_utf8(content).ok().filter(is_text).map(|text| (path, text.into())));
    }
}

/// Gives the fields that have a length, with their numbers. `None` unless all of the bytes are fields.
fn parts(mut bytes: &[u8]) -> Option<Vec<(u64, &[u8])>> {
    let mut parts = Vec::new();
    while !bytes.is_empty() {
        let key = varint(&mut bytes)?;
        match key & 7 {
            0 => _ = varint(&mut bytes)?,
            1 => _ = bytes.split_off(..8)?,
            2 => {
                let length = usize::try_from(varint(&mut bytes)?).ok()?;
                parts.push((key >> 3, bytes.split_off(..length)?));
            }
            5 => _ = bytes.split_off(..4)?,
            _ => return None,
        }
    }
    Some(parts)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
