//! Binary search. On items that are not in order it finds some place, and still reads only within them.

use crate::source::Source;
use crate::{DevicePtr, Item};
use num_traits::{PrimInt, WrappingAdd};

/// The first index of `low..high` that fails `is_before`, or `high`.
#[inline(always)]
pub fn partition_point<N: PrimInt + WrappingAdd>(mut low: N, mut high: N, is_before: impl Fn(N) -> bool) -> N {
    while low < high {
        let middle = low.wrapping_add(&((high - low) >> 1));
        (low, high) = if is_before(middle) { (middle.wrapping_add(&N::one()), high) } else { (low, middle) };
    }
    low
}

const FAN_BITS: u32 = 3;
const FAN: usize = 1 << FAN_BITS;

/// Samples of `len` sorted items, which make a search read one sector for each three steps.
///
/// Level 0 is the items, and each level above has every eighth of the one below. They are stored from the top down.
#[derive(Clone, Copy)]
pub struct SearchIndex<T> {
    pub len: usize,
    /// 0 for no samples, or [`levels_for`](Self::levels_for) the length.
    pub levels: u32,
    /// Holds [`sample`](Self::sample) for each place below [`places`](Self::places).
    pub samples: DevicePtr<T>,
}

impl<T: Item> SearchIndex<T> {
    pub fn levels_for(len: usize) -> u32 {
        len.max(1).ilog2() / FAN_BITS
    }

    #[inline(always)]
    fn level_len(self, level: u32) -> usize {
        self.len >> (level * FAN_BITS)
    }

    /// A level takes whole nodes.
    #[inline(always)]
    fn level_places(self, level: u32) -> usize {
        (self.level_len(level) | (FAN - 1)) + 1
    }

    pub fn places(self) -> usize {
        (1..=self.levels).map(|level| self.level_places(level)).sum()
    }

    /// The index of the item that belongs at `place`.
    #[inline(always)]
    pub fn sample(self, mut place: usize) -> usize {
        let mut level = self.levels;
        while place >= self.level_places(level) {
            (place, level) = (place - self.level_places(level), level - 1);
        }
        ((place + 1).min(self.level_len(level)) << (level * FAN_BITS)) - 1
    }

    /// How many items at the front pass `is_before`.
    ///
    /// # Safety
    /// `items` has `len` items, and the samples are written.
    #[inline(always)]
    pub unsafe fn count_before(self, items: &impl Source<Item = T>, is_before: impl Fn(T) -> bool) -> usize {
        // SAFETY: each read is among the places of its level.
        unsafe {
            let (mut count, mut samples) = (0, self.samples);
            for level in (1..self.levels + 1).rev() {
                // A node is whole, so its steps need no check: the last repeats the level's last sample.
                let (node, mut passed) = (samples.offset(count), 0);
                for step in [FAN / 2, FAN / 4, FAN / 8] {
                    passed |= if is_before(node.offset(passed).read(step - 1)) { step } else { 0 };
                }
                count = (count | passed).min(self.level_len(level)) << FAN_BITS;
                samples = samples.offset(self.level_places(level));
            }
            if self.levels > 0 && count + FAN <= self.len {
                let passes = |passed: usize, step: usize| is_before(items.get((count | passed) + step - 1));
                let steps = [FAN / 2, FAN / 4, FAN / 8];
                return count
                    | steps.iter().fold(0, |passed, &step| passed | if passes(passed, step) { step } else { 0 });
            }
            partition_point(count, self.len, |index| is_before(items.get(index)))
        }
    }
}
