//! Text as people really save it: byte-order marks, UTF-16, colour codes.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

pub(crate) const BOM: char = '\u{feff}';

/// A digest to store in place of a text: 48 bits, which every JSON reader can hold as a number.
pub(crate) fn fingerprint(text: &str) -> u64 {
    Sha256::digest(text).iter().take(6).fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}

/// The encoding of text that starts with these bytes.
fn encoding_of(start: &[u8]) -> &'static Encoding {
    match (Encoding::for_bom(start), start) {
        (Some((marked, _)), _) => marked,
        (None, [1..=0x7f, 0, 1..=0x7f, 0, ..]) => UTF_16LE,
        (None, [0, 1..=0x7f, 0, 1..=0x7f, ..]) => UTF_16BE,
        _ => UTF_8,
    }
}

/// Decodes a file. Valid UTF-8 comes back as it is, byte-order mark included, without a copy.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let encoding = encoding_of(&bytes);
    if encoding != UTF_8 {
        return encoding.decode(&bytes).0.into_owned();
    }
    String::from_utf8(bytes).unwrap_or_else(|invalid| mostly_utf8(invalid.as_bytes()).into_owned())
}

/// Turns a stream of UTF-16 into UTF-8. Any other passes as it is, for [`mostly_utf8`].
pub(crate) fn decoding<'r>(mut source: impl Read + 'r) -> io::Result<Box<dyn Read + 'r>> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    let encoding = encoding_of(&start);
    let whole = io::Cursor::new(start).chain(source);
    Ok(if encoding == UTF_8 {
        Box::new(whole)
    } else {
        Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(whole))
    })
}

/// Reads only the stray bytes as Windows text, so one bad log line cannot garble the rest.
pub(crate) fn mostly_utf8(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text.into()
}

pub(crate) fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BOM).trim().is_empty()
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
