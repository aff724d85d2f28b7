//! Checking that bytes are UTF-8.

use crate::primitives::{Dense, find};
use crate::runtime::Job;
use crate::{Error, Item, Result, View};
use warpline_device::list::{MOST_WORDS, WORD, words_at};
use warpline_device::source::Slice;

/// The bytes that a thread checks.
const PIECE: usize = MOST_WORDS * WORD;
/// The most bytes of a character after its first.
const LONGEST_TAIL: usize = 3;

/// Fails at the first of the `len` bytes of `view` that starts no character. It waits.
pub(crate) fn check_utf8<'a>(job: &Job, len: usize, view: impl Fn() -> View<'a, u8> + Item) -> Result<()> {
    let faults = Dense::indices(len.div_ceil(PIECE)).mapped(move |piece| first_fault(&view(), piece * PIECE));
    find(job, faults)?.map_or(Ok(()), |position| Err(Error::InvalidUtf8 { position }))
}

/// Fails at the first offset that is inside a character. It waits.
#[inline(always)]
pub(crate) fn check_boundaries(job: &Job, bytes: Dense<Slice<u8>>, offsets: Dense<Slice<usize>>) -> Result<()> {
    let faults = offsets.mapped(move |offset| bytes.get(offset).is_some_and(is_tail).then_some(offset));
    find(job, faults)?.map_or(Ok(()), |offset| Err(Error::OffsetInsideCharacter { offset }))
}

/// The first fault in the piece at `start`. It is right if no earlier piece has one.
#[inline(always)]
fn first_fault(bytes: &View<'_, u8>, start: usize) -> Option<usize> {
    let end = bytes.len().min(start + PIECE);
    // SAFETY: the bytes are a view's, and the piece has at least one.
    let all_bits = unsafe { words_at::<MOST_WORDS>(bytes, start) }.into_iter().fold(0, |bits, word| bits | word);
    if all_bits & u64::from_le_bytes([0x80; WORD]) == 0 {
        return None;
    }
    // Characters may cross both ends of the piece.
    let first = (start.saturating_sub(LONGEST_TAIL)..=start).rfind(|&at| !is_tail(bytes[at])).unwrap_or(start);
    let error = str::from_utf8(&bytes.as_slice()[first..bytes.len().min(end + LONGEST_TAIL)]).err()?;
    Some(first + error.valid_up_to()).filter(|&position| position < end)
}

/// Whether `byte` continues a character.
#[inline(always)]
fn is_tail(byte: u8) -> bool {
    byte >> 6 == 0b10
}
