//! Users' bytes as text, with no guess at their encoding.
//!
//! A byte that is not part of UTF-8 becomes the letter U+EF00 plus its value, which Unicode leaves to private use. So
//! the cells of a Windows-1252 file stay distinct in a model, and are written again as the bytes that they were.

const FIRST_LETTER: u32 = 0xEF00;

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(FIRST_LETTER + u32::from(byte))));
    }
    text
}

/// The byte that a letter stands for, if it is one that was not UTF-8.
pub fn raw_byte(letter: char) -> Option<u8> {
    u8::try_from(u32::from(letter).checked_sub(FIRST_LETTER)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn has_raw_bytes(text: &str) -> bool {
    text.chars().any(|letter| raw_byte(letter).is_some())
}

pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match raw_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}
