//! Cutting bytes at a separator.

use crate::primitives::{Dense, Kept};
use crate::runtime::Job;
use crate::{Item, Result, View};
use warpline_device::list::part_of;
use warpline_device::loops::unrolled;
use warpline_device::source::{Fit, Slice, Source};

/// The bytes whose marks make a word.
const BITS: usize = u32::BITS as usize;

/// What comes after each piece.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    /// This byte, except after the last piece.
    Separator(u8),
    /// `\n` or `\r\n`, which the last piece may lack.
    Line,
}

/// The pieces of `bytes`, as parts of their `view`. It reads them once, and waits for the number of pieces.
pub(crate) fn split<'a>(
    job: &Job,
    bytes: Dense<Slice<u8>>,
    view: impl Fn() -> View<'a, u8> + Item,
    ending: Ending,
) -> Result<Dense<impl Source<Item = View<'a, u8>>>> {
    let separator = match ending {
        Ending::Separator(byte) => byte,
        Ending::Line => b'\n',
    };
    let is_end = move |index: usize| match bytes.get(index) {
        Some(byte) => byte == separator,
        None if index > bytes.len => false,
        None => ending != Ending::Line || bytes.get(index.wrapping_sub(1)).is_some_and(|last| last != separator),
    };
    let marks = move |word: usize| {
        let start = word * BITS;
        if bytes.len - start < BITS {
            return (0..=bytes.len - start).fold(0, |marks, bit| marks | u32::from(is_end(start + bit)) << bit);
        }
        // SAFETY: the bytes are in bounds.
        let byte = unsafe { bytes.source.load(start, BITS, Fit::Anywhere) };
        unrolled(BITS).fold(0, |marks, bit| marks | u32::from(byte(bit) == separator) << bit)
    };
    let kept = Kept::of_words(job, bytes.len + 1, marks)?;
    let ends = kept.copied(job, Dense::indices(bytes.len + 1))?.items();

    Ok(ends.adjacent().mapped(move |(before, end)| {
        let start = before.map_or(0, |before| before + 1);
        let has_return = ending == Ending::Line && start < end && end < bytes.len && bytes.get(end - 1) == Some(b'\r');
        // SAFETY: the ends rise, and none is past the bytes.
        unsafe { part_of(view(), start..end - usize::from(has_return)) }
    }))
}
