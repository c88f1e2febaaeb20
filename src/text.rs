//! Text as people really save it: byte-order marks, UTF-16, colour codes.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

pub(crate) const BOM: char = '\u{feff}';

/// A digest to store in place of a text: 48 bits, which every JSON reader can hold as a number.
pub(crate) fn fingerprint(text: &str) -> u64 {
    Sha256::digest(text).iter().take(6).fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}

/// A file that is only read, in the encoding that its byte-order mark names.
pub(crate) fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// The same for a stream. One with no mark passes as it is.
pub(crate) fn decoding<R: Read>(source: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// The engine accepts any byte in a comment. One that is not UTF-8 is held as the private-use
/// character this far above its value, so that a spliced file keeps it.
const STRAY_BYTES: u32 = 0x10_FF00;

fn stray_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STRAY_BYTES)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

/// Any file, from which [`source_bytes`] gives the very same bytes back.
pub(crate) fn source(bytes: &[u8]) -> String {
    let held = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stray_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(held)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(held));
    }
    text
}

/// For a text from [`source`].
pub(crate) fn is_utf16(text: &str) -> bool {
    let start = source_bytes(&text[..text.floor_char_boundary(8)]);
    Encoding::for_bom(&start).is_some_and(|(encoding, _)| encoding != UTF_8)
}

pub(crate) fn source_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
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
    fn utf16_is_read_by_its_mark() {
        let units = || "\u{feff}{\"서울\"}".encode_utf16();
        assert_eq!(decode(&units().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), "{\"서울\"}");
        assert_eq!(decode(&units().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), "{\"서울\"}");
    }

    #[test]
    fn a_configuration_file_keeps_every_byte() {
        let bytes = [b"\xef\xbb\xbf# caf\xe9 \xf4\x8f ", "서울 \u{10ffe9}\r\n".as_bytes()].concat();
        assert_eq!(source_bytes(&source(&bytes)), bytes);
    }
}
