//! Text as people really save it: byte-order marks, UTF-16, colour codes.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub(crate) const BOM: char = '\u{feff}';

/// Decodes a file. Valid UTF-8 comes back as it is, byte-order mark included, without a copy.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let encoding = match (Encoding::for_bom(&bytes), bytes.as_slice()) {
        (Some((marked, _)), _) => marked,
        (None, [1..=0x7f, 0, 1..=0x7f, 0, ..]) => UTF_16LE,
        (None, [0, 1..=0x7f, 0, 1..=0x7f, ..]) => UTF_16BE,
        _ => UTF_8,
    };
    if encoding != UTF_8 {
        return encoding.decode(&bytes).0.into_owned();
    }
    String::from_utf8(bytes).unwrap_or_else(|invalid| mostly_utf8(invalid.as_bytes()))
}

/// Reads only the stray bytes as Windows text, so one bad log line cannot garble the rest.
fn mostly_utf8(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text
}

pub(crate) fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// The line ending that a file already uses.
pub(crate) fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_read_with_or_without_its_mark() {
        for text in ["\u{feff}{\"서울\"}", "{\"서울\"}"] {
            let little = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            assert_eq!(decode(little), "{\"서울\"}");
            assert_eq!(decode(big), "{\"서울\"}");
        }
    }

    #[test]
    fn a_stray_byte_leaves_the_rest_alone() {
        assert_eq!(decode([b"caf\xe9 ", "서울".as_bytes()].concat()), "café 서울");
    }
}
