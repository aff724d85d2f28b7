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

/// The end of those in the node at `start` that pass, where `passes(from, step)` tests the last of `step` places.
#[inline(always)]
fn step_through(start: u32, passes: impl Fn(u32, usize) -> bool) -> u32 {
    let take = |from: u32, step: usize| if passes(from, step) { from | step as u32 } else { from };
    take(take(take(start, FAN / 2), FAN / 4), FAN / 8)
}

/// Samples of `len` sorted items, which make a search read one sector for each three steps.
///
/// Level 0 is the items, and each level above has every eighth of the one below. They are stored from the top down.
#[derive(Clone, Copy)]
pub struct SearchIndex<T> {
    pub len: usize,
    /// 0 for no samples, or [`levels_for`](Self::levels_for) a length below 2^32.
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
            place -= self.level_places(level);
            level -= 1;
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
            // Arithmetic on 64 bits would take longer than the loads.
            let mut count = 0u32;
            let mut first = 0u32;
            for level in (1..self.levels + 1).rev() {
                // A node is whole, so its steps need no check: the last repeats the level's last sample.
                let place = step_through(first.wrapping_add(count), |place, step| {
                    is_before(self.samples.offset(place as usize).read(step - 1))
                });
                let level_len = (self.len as u32).wrapping_shr(level * FAN_BITS);
                count = place.wrapping_sub(first).min(level_len) << FAN_BITS;
                first = first.wrapping_add(level_len | (FAN as u32 - 1)).wrapping_add(1);
            }
            if self.levels > 0 && count as usize + FAN <= self.len {
                return step_through(count, |index, step| is_before(items.get(index as usize + (step - 1)))) as usize;
            }
            partition_point(count as usize, self.len, |index| is_before(items.get(index)))
        }
    }
}
