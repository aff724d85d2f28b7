//! Parsers and state machines, over fields of uneven length.

use crate::Program;
use crate::bench::{Bench, answers};
use crate::harness::{below, size};
use crate::table::{Table, span};
use std::array::from_fn;
use warpline::{Result, prelude::*};

pub const PROGRAMS: &[(&str, Program)] = &[
    ("parse_integer", |bench| {
        let (n, starts, text) = fields(bench, 1 << 24, 11, b"012345678901234567890123456789x")?;
        bench.filter(answers!(parse_integer, bench.device.range(0..n), [starts, text], []))
    }),
    ("parse_decimal", |bench| {
        let (n, starts, text) = fields(bench, 1 << 24, 10, b"012345678901234567890123456789...-_")?;
        bench.every_consumer(answers!(parse_decimal, bench.device.range(0..n), [starts, text], []))
    }),
    ("count_tokens", |bench| {
        let (n, starts, text) = fields(bench, 1 << 22, 64, b"abcdefghij_0123456     +-*(),\"")?;
        bench.scan(answers!(count_tokens, bench.device.range(0..n), [starts, text], []))
    }),
    ("sum_varints", |bench| {
        let (n, starts, text) = fields(bench, 1 << 23, 32, &from_fn::<u8, 256, _>(|i| i as u8))?;
        bench.fold(answers!(sum_varints, bench.device.range(0..n), [starts, text], []))
    }),
    ("find_word", |bench| {
        let (n, starts, text) = fields(bench, 1 << 22, 64, b"ACGT")?;
        let word = bench.device.upload(b"GAT")?;
        bench.filter(answers!(find_word, bench.device.range(0..n), [starts, text, word], []))
    }),
    ("run_automaton", |bench| {
        let (n, starts, text) = fields(bench, 1 << 23, 32, b"abcdefghijklmnop")?;
        let moves = bench.tabulate(64, |state| from_fn(|class| below(2, 16 * state + class, 64) as u8))?;
        bench.map(answers!(run_automaton, bench.device.range(0..n), [starts, text, moves], []))
    }),
    ("hash_word", |bench| {
        let (n, starts, text) = fields(bench, 1 << 24, 12, b"etaoinshrdlucmfwETAOINSH'-")?;
        bench.groups(answers!(hash_word, bench.device.range(0..n), [starts, text], []))
    }),
];

/// The number of fields, their offsets, and their random letters.
fn fields(
    bench: &Bench,
    count: usize,
    longest: usize,
    letters: &[u8],
) -> Result<(usize, DeviceVec<u32>, DeviceVec<u8>)> {
    let count = size(count, 5000);
    let (starts, bytes) = bench.starts(count, longest)?;
    let letters = bench.device.upload(letters)?;
    let text = bench.device.range(0..bytes).with(&letters).map(|(i, letters)| letters[below(1, i, letters.len())]);
    Ok((count, starts, text.collect()?))
}

fn parse_integer(field: usize, starts: impl Table<u32>, text: impl Table<u8>) -> Option<u32> {
    let mut value = 0i32;
    for at in span(starts, field) {
        let digit = char::from(text[at]).to_digit(10)?;
        value = value.checked_mul(10)?.checked_add(digit as i32)?;
    }
    Some(value as u32)
}

/// A number such as `-1_2.5`, in hundredths above -10^9.
fn parse_decimal(field: usize, starts: impl Table<u32>, text: impl Table<u8>) -> Option<u32> {
    let mut value = 0;
    let mut is_negative = false;
    let mut decimals = None;
    for (place, at) in span(starts, field).enumerate() {
        match (text[at], decimals) {
            (b'-', _) if place == 0 => is_negative = true,
            (b'_', None) => {}
            (b'.', None) => decimals = Some(0),
            (b'0'..=b'9', Some(2)) => {}
            (digit @ b'0'..=b'9', _) if value < 1_000_000 => {
                value = 10 * value + u32::from(digit - b'0');
                decimals = decimals.map(|count| count + 1);
            }
            _ => return None,
        }
    }
    for _ in decimals.unwrap_or(0)..2 {
        value *= 10;
    }
    Some(if is_negative { 1_000_000_000 - value } else { 1_000_000_000 + value })
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Space,
    Name,
    Number,
    Quoted,
    Sign,
}

fn count_tokens(field: usize, starts: impl Table<u32>, text: impl Table<u8>) -> u32 {
    let mut token = Token::Space;
    let mut count = 0;
    for byte in text.slice(span(starts, field)).iter() {
        let next = match (token, byte) {
            (Token::Quoted, b'"') => Token::Space,
            (Token::Quoted, _) | (_, b'"') => Token::Quoted,
            (_, b'a'..=b'z' | b'_') | (Token::Name, b'0'..=b'9') => Token::Name,
            (_, b'0'..=b'9') => Token::Number,
            (_, b' ') => Token::Space,
            _ => Token::Sign,
        };
        if next == Token::Sign || (next != token && next != Token::Space) {
            count += 1;
        }
        token = next;
    }
    count
}

/// The sum of a record's LEB128 numbers, up to the first that is cut short or too long.
fn sum_varints(field: usize, starts: impl Table<u32>, text: impl Table<u8>) -> u32 {
    let record = text.slice(span(starts, field));
    let mut at = 0;
    let next = || {
        let mut value = 0;
        for shift in [0, 7, 14, 21] {
            let byte = record.get(at)?;
            at += 1;
            value |= u32::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    };
    std::iter::from_fn(next).fold(0, u32::wrapping_add)
}

fn find_word(field: usize, starts: impl Table<u32>, text: impl Table<u8>, word: impl Table<u8>) -> Option<u32> {
    let line = text.slice(span(starts, field));
    let last = line.len().checked_sub(word.len())?;
    let found = (0..=last).find(|&at| word.iter().enumerate().all(|(i, letter)| line[at + i] == letter))?;
    Some(found as u32)
}

/// The last state. State 0 rejects at once.
fn run_automaton(field: usize, starts: impl Table<u32>, text: impl Table<u8>, moves: impl Table<[u8; 16]>) -> u32 {
    let mut state = 1;
    for at in span(starts, field) {
        state = moves[usize::from(state)][usize::from(text[at] - b'a')];
        if state == 0 {
            break;
        }
    }
    state.into()
}

/// FNV-1a of the letters, in lower case.
fn hash_word(field: usize, starts: impl Table<u32>, text: impl Table<u8>) -> u32 {
    let letters = text.slice(span(starts, field)).iter().filter(u8::is_ascii_alphabetic);
    let letters = letters.map(|letter| u32::from(letter.to_ascii_lowercase()));
    letters.fold(2_166_136_261, |hash, letter| (hash ^ letter).wrapping_mul(16_777_619)) >> 1
}
