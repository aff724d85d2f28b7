//! UTF-8 that lies in a device's memory, as a value.

use crate::list::{WORD, Words, find_in_words, part_of};
use crate::view::View;
use core::ops::{Deref, RangeBounds};
use core::str::{self, Utf8Error};

/// A string in a device's memory. A closure uses it as a `&str`, and can also return it, as an item or a key.
///
/// It is compared, ordered and hashed by its bytes, 32 at a time.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// let prices = device.upload_texts(["12", " 30", "free"])?;
/// assert_eq!(prices.iter().filter_map(|price| price.trim().parse::<u32>().ok()).sum()?, 42);
/// assert_eq!(prices.iter().position(|price| price == "free")?, Some(2));
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(View<'a, u8>);

impl<'a> Text<'a> {
    /// The `bytes` as a text, if they are UTF-8.
    ///
    /// ```
    /// # use warpline::{Text, prelude::*};
    /// # let device = Device::cpu();
    /// let cells = device.upload_lists([&b"fig"[..], b"\xFF"])?;
    /// assert_eq!(cells.iter().filter_map(|cell| Text::from_utf8(cell).ok()).collect_owned()?.to_vec()?, ["fig"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn from_utf8(bytes: View<'a, u8>) -> Result<Self, Utf8Error> {
        str::from_utf8(&bytes).map(|_| Self(bytes))
    }

    /// The `bytes` as a text, with no check.
    ///
    /// # Safety
    /// They are UTF-8.
    ///
    /// ```
    /// # use warpline::{Text, prelude::*};
    /// # let device = Device::cpu();
    /// let cells = device.upload_lists([b"42"])?;
    /// // SAFETY: they are ASCII.
    /// assert_eq!(cells.iter().map(|cell| unsafe { Text::from_utf8_unchecked(cell) }.parse().ok()).get(0)?, Some(42));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub unsafe fn from_utf8_unchecked(bytes: View<'a, u8>) -> Self {
        Self(bytes)
    }

    /// The text as a `&str`, which the closure can use but not return. Its methods also work on the text itself.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let answers = device.upload_texts(["yes", "no"])?;
    /// assert_eq!(answers.iter().filter(|answer| matches!(answer.as_str(), "y" | "yes")).count()?, 1);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn as_str(&self) -> &str {
        // SAFETY: a text is UTF-8.
        unsafe { str::from_utf8_unchecked(self.0.as_slice()) }
    }

    /// The bytes as a view, which can be an item or a key.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let words = device.upload_texts(["é"])?;
    /// assert_eq!(words.iter().map(|word| word.into_bytes()).collect_owned()?.to_vec()?, [[0xC3, 0xA9]]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn into_bytes(self) -> View<'a, u8> {
        self.0
    }

    /// The text between these bytes. Panics if either end is out of bounds, or inside a character.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let dates = device.upload_texts(["1969-07-20"])?;
    /// assert_eq!(dates.iter().map(|date| date.slice(..4)).collect_owned()?.to_vec()?, ["1969"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        assert!(self.get(bounds).is_some(), "the range is out of bounds, or cuts a character");
        Self(self.0.slice(bounds))
    }

    /// The text of `part`, which a method of `str` or a parser has cut from this one. Unlike `part`, it can be an item
    /// or a key. Panics unless `part` is empty or lies in this text.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let cells = device.upload_texts([" fig "])?;
    /// assert_eq!(cells.iter().map(|cell| cell.slice_ref(cell.trim())).collect_owned()?.to_vec()?, ["fig"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn slice_ref(&self, part: &str) -> Self {
        Self(self.0.slice_ref(part.as_bytes()))
    }

    /// The texts before and after the first `delimiter`. It looks for an ASCII one in eight bytes at a time.
    ///
    /// For any other pattern, call `as_str().split_once(pattern)`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let settings = device.upload_texts(["depth=6", "verbose"])?;
    /// let names = settings.iter().filter_map(|setting| Some(setting.split_once('=')?.0));
    /// assert_eq!(names.collect_owned()?.to_vec()?, ["depth"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn split_once(&self, delimiter: char) -> Option<(Self, Self)> {
        let at = if delimiter.is_ascii() { self.position_of(delimiter as u8) } else { self.find(delimiter) }?;
        // SAFETY: the delimiter is a whole character of the text.
        unsafe { Some((Self(part_of(self.0, 0..at)), Self(part_of(self.0, at + delimiter.len_utf8()..self.0.len())))) }
    }

    #[inline(always)]
    #[track_caller]
    fn position_of(&self, byte: u8) -> Option<usize> {
        const ONES: u64 = u64::from_le_bytes([1; WORD]);
        let in_word = |words: Words<1>| {
            // SAFETY: the bytes are a view's, and the word starts among them.
            let [word] = unsafe { words.of(&self.0) };
            let differences = word ^ (ONES * u64::from(byte));
            // A subtraction borrows first at the lowest byte that is zero, and sets its top bit.
            let marks = differences.wrapping_sub(ONES) & !differences & ONES << 7;
            (marks != 0).then(|| words.start + marks.trailing_zeros() as usize / 8)
        };
        let found = find_in_words(self.0.len(), in_word);
        // The last word is filled up with zeros, which are no part of the text.
        found.filter(|&at| at < self.0.len())
    }
}

/// The reference borrows this copy of the text and not the table, so no item or result can hold it.
impl Deref for Text<'_> {
    type Target = str;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text<'_> {
    #[inline(always)]
    #[track_caller]
    fn as_ref(&self) -> &str {
        self
    }
}

impl AsRef<[u8]> for Text<'_> {
    #[inline(always)]
    #[track_caller]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl PartialEq<str> for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}
