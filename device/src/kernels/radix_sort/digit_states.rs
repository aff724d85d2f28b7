//! How a tile of a radix pass learns how many keys with each digit the tiles before it hold.

use crate::order::RADIX;
use crate::{DevicePtr, Thread, atomic};

const COUNT_BITS: u32 = 30;
const COUNT: u32 = (1 << COUNT_BITS) - 1;
/// A word's stage, counted from the one that the last pass left: its count is of its tile alone.
const OWN: u32 = 1;
/// Its count is of all tiles of its portion up to its own.
const RUNNING: u32 = 2;
/// The tiles that one step of a look-back reads.
const AT_ONCE: usize = 8;

/// A word for each tile and digit: a count under a stage of two bits.
///
/// Stages wrap and go on from pass to pass, so the words are zeroed only once. Counts start anew in each portion of
/// under 2^30 keys, so any number of keys can be sorted.
#[derive(Clone, Copy)]
pub struct DigitStates {
    /// [`words`](Self::words) zeros, before the first pass.
    pub words: DevicePtr<u32>,
    /// A portion has `1 << portion_bits` tiles.
    pub portion_bits: u32,
}

impl DigitStates {
    /// Spare rows in front let a look-back read past the first tile.
    pub const fn words(tiles: usize) -> usize {
        (AT_ONCE + tiles) * RADIX
    }

    pub const fn most_portion_bits(tile_len: usize) -> u32 {
        (COUNT as usize / tile_len).ilog2()
    }

    /// The words of `digit` in the segment that starts at `first_tile`, for a pass that follows `passes` others. Its
    /// tiles and portions are numbered from there.
    #[inline(always)]
    pub(super) fn column(self, first_tile: u32, digit: usize, passes: u32) -> Column {
        let words = self.words.offset((AT_ONCE + first_tile as usize) * RADIX + digit);
        Column { words, portion_bits: self.portion_bits, stale: (passes * RUNNING) << COUNT_BITS }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    words: DevicePtr<u32>,
    portion_bits: u32,
    stale: u32,
}

impl Column {
    #[inline(always)]
    fn word(self, tile: u32) -> *mut u32 {
        self.words.as_ptr().wrapping_add(tile as usize * RADIX)
    }

    #[inline(always)]
    fn starts_portion(self, tile: u32) -> bool {
        tile & ((1 << self.portion_bits) - 1) == 0
    }

    #[inline(always)]
    unsafe fn set(self, tile: u32, stage: u32, count: u32) {
        // SAFETY: the caller's tile exists, and words are only touched atomically.
        unsafe { atomic::store(self.word(tile), self.stale.wrapping_add(stage << COUNT_BITS | count)) }
    }

    /// The stage and the count.
    #[inline(always)]
    unsafe fn get(self, word: *mut u32) -> (u32, u32) {
        // SAFETY: as for `set`.
        let word = unsafe { atomic::load(word) }.wrapping_sub(self.stale);
        (word >> COUNT_BITS, word & COUNT)
    }

    /// # Safety
    /// The tile is this block's.
    #[inline(always)]
    pub unsafe fn publish(self, tile: u32, count: u32) {
        // SAFETY: by this function's contract.
        unsafe { self.set(tile, if self.starts_portion(tile) { RUNNING } else { OWN }, count) }
    }

    /// The sum of the counts before `tile`. Many tiles arrive in the time of one load, so it reads several at once.
    ///
    /// # Safety
    /// This block has published `count` for the tile, and running blocks have taken all earlier tiles.
    #[inline(always)]
    pub unsafe fn look_back(self, thread: Thread<'_>, tile: u32, count: u32) -> usize {
        let mut before = 0;
        let mut unread = tile;
        let mut is_known = self.starts_portion(tile);
        // SAFETY: the words are of earlier tiles, or spare.
        unsafe {
            while !is_known {
                let next = self.word(unread);
                // Whether every tile so far has only its own count, so that the one before is needed too.
                let mut is_open = true;
                let states: [_; AT_ONCE] = core::array::from_fn(|back| self.get(next.wrapping_sub((back + 1) * RADIX)));
                for (stage, count) in states {
                    before += if is_open & (stage != 0) { count } else { 0 };
                    is_known |= is_open & (stage == RUNNING);
                    is_open &= stage == OWN;
                    unread -= u32::from(is_open);
                }
                if !is_open & !is_known {
                    thread.sleep(20);
                }
            }
            self.set(tile, RUNNING, before + count);

            // The last tile of each earlier portion has that portion's count.
            let mut total = before as usize;
            let mut portion = tile >> self.portion_bits;
            while portion > 0 {
                match self.get(self.word((portion << self.portion_bits) - 1)) {
                    (RUNNING, count) => {
                        total += count as usize;
                        portion -= 1;
                    }
                    _ => thread.sleep(20),
                }
            }
            total
        }
    }
}
