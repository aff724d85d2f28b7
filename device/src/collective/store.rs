//! Coalesced stores of items that are too wide for one instruction.
//!
//! If each lane stores its own item piece by piece, every instruction writes a part of many 32-byte sectors, and each
//! part costs the L2 cache as much as a whole sector. So a warp whose lanes have adjacent items first trades the pieces.

use super::keep_together;
use crate::instruction::{self, Shuffle};
use crate::loops::unrolled;
use crate::registers::{Registers, width};
use crate::{Thread, WARP};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

/// More would take too many registers while they are traded.
const MOST_BYTES: usize = 128;

/// Four bytes of an item, which may be padding.
type Word = MaybeUninit<u32>;

/// Whether a lane's items of this size may take several stores.
pub(crate) const fn takes_several_stores(size: usize) -> bool {
    size > 0 && size <= MOST_BYTES && (size > 16 || !size.is_power_of_two())
}

/// Writes `count` items, together with the other lanes if the whole warp is here with adjacent items.
///
/// This is no collective, so any lanes may call it, also inside a guard.
///
/// # Safety
/// As for [`Registers::store`].
#[inline(always)]
pub(crate) unsafe fn store_coalesced<T: Copy>(items: &Registers<T>, to: *mut T, count: usize) {
    let (bytes, width) = (size_of::<T>() * count, width::<T>(count));
    // SAFETY: by this function's contract. Pieces are traded only if all lanes have come with adjacent places.
    unsafe {
        if const { takes_several_stores(size_of::<T>()) } && (width >= 4) & (bytes > width) & (bytes <= MOST_BYTES) {
            let lane = instruction::thread_index() as usize % WARP;
            if instruction::is_warp_agreed(to.addr().wrapping_sub(lane * bytes) as u64) {
                return Pieces::of(items, count).store(lane, to.cast());
            }
        }
        items.store(to, count);
    }
}

impl Thread<'_> {
    /// The trade and the stores of [`store_coalesced`], for tests. The emulator would otherwise never run them, since it
    /// cannot tell that a whole warp has reached a store.
    ///
    /// # Safety
    /// All lanes call it, with adjacent places that are aligned. An item has up to 128 bytes, in several pieces of 4 or more.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn store_adjacent<T: Copy>(self, item: T, to: *mut T) {
        // SAFETY: by this method's contract.
        unsafe { Pieces::of(&Registers::from_fn(1, |_| item), 1).store(self.lane(), to.cast()) }
    }
}

/// A lane's items, as the pieces that one instruction can store.
struct Pieces {
    words: Registers<Word>,
    count: usize,
    /// The words of a piece: 1, 2 or 4.
    width: usize,
}

/// In these, `lane` is the thread's own, and `to` the place of its items. All lanes call them with adjacent places.
impl Pieces {
    #[inline(always)]
    unsafe fn of<T: Copy>(items: &Registers<T>, count: usize) -> Self {
        let (bytes, width) = (size_of::<T>() * count, width::<T>(count));
        // SAFETY: the items' bytes are whole words, and a `Word` may hold anything.
        let words = unsafe { Registers::from_fn(bytes / 4, |word| items.word(word)) };
        Self { words, count: bytes / width, width: width / 4 }
    }

    #[inline(always)]
    unsafe fn store(&self, lane: usize, to: *mut Word) {
        // SAFETY: each place of the warp's is written once. The barriers order that as if each lane wrote its own.
        unsafe {
            instruction::warp_barrier();
            if self.count % 2 == 1 {
                self.store_in_rows(lane, to)
            } else {
                self.store_in_pairs(lane, to)
            }
            instruction::warp_barrier();
        }
    }

    /// For an odd count. Store `row` writes the warp's pieces `32 * row + lane`.
    #[inline(always)]
    unsafe fn store_in_rows(&self, lane: usize, to: *mut Word) {
        let Self { count, width, .. } = *self;
        let (mut words, len) = (self.words, count * width);
        // SAFETY: every index is below `len`, and the rows tile the warp's places.
        unsafe {
            // Piece `p` of lane `s` must go to lane `(s * count + p) % 32`. An odd count has an inverse modulo 32, so one
            // shuffle delivers piece `p` of all lanes, and each lane can compute where its own comes from.
            let inverse = count.wrapping_mul(2usize.wrapping_sub(count * count));
            for word in unrolled(len) {
                let giver = lane.wrapping_sub(word / width).wrapping_mul(inverse);
                words.set(word, shuffled(words.get(word), Shuffle::From, giver));
            }

            // The piece for a row now has the number `(32 * row + lane) % count`. Registers take only constant
            // indices, so they are rotated by the lane's part of that, one bit at a time.
            let rotation = lane as u32 % count as u32;
            for bit in unrolled(count.next_power_of_two().ilog2() as usize) {
                let before = words;
                for word in unrolled(len) {
                    let (own, further) = (before.get(word), before.get((word + (width << bit)) % len));
                    words.set(word, select(keep_together(rotation >> bit & 1 == 1), further, own));
                }
            }

            let first = to.wrapping_sub(lane * (len - width));
            for row in unrolled(count) {
                words.store_part(row * WARP % count * width, first.wrapping_add(row * WARP * width), width);
            }
        }
    }

    /// For an even count, whose pieces have 16 bytes. Two neighbouring lanes write each sector together.
    #[inline(always)]
    unsafe fn store_in_pairs(&self, lane: usize, to: *mut Word) {
        let (is_odd, len) = (|| keep_together(lane % 2 == 1), self.count * 4);
        // The even lane writes the first half of each sector of both, and the odd lane the second half.
        let of_even = to.wrapping_sub(lane % 2 * (len - 4));
        for sector in unrolled(self.count / 2) {
            let (mut for_even, mut for_odd) = (Registers::empty(), Registers::empty());
            // SAFETY: every index is below `len`, and the places are the two lanes'.
            unsafe {
                for word in unrolled(4) {
                    let (first, second) = (self.words.get(8 * sector + word), self.words.get(8 * sector + 4 + word));
                    let traded = shuffled(select(is_odd(), first, second), Shuffle::Xor, 1);
                    for_even.set(word, select(is_odd(), traded, first));
                    for_odd.set(word, select(is_odd(), second, traded));
                }
                for_even.store(of_even.wrapping_add(8 * sector), 4);
                for_odd.store(of_even.wrapping_add(8 * sector + len), 4);
            }
        }
    }
}

/// Another lane's `word`. The whole warp calls it.
#[inline(always)]
unsafe fn shuffled(mut word: Word, mode: Shuffle, operand: usize) -> Word {
    // SAFETY: by this function's contract; the word is the thread's own.
    unsafe { instruction::shuffle(word.as_mut_ptr(), 1, mode, operand as u32 % WARP as u32) };
    word
}
