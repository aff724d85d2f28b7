use super::apply;
use crate::Result;
use warpline_device::kernels::{MARKED_STRETCH, PICKED_STRETCH};
use warpline_device::sink::{Discard, Sink, Store};
use warpline_device::source::{Counter, Source};
use warpline_device::{DevicePtr, WARP};

/// Sets a bit for each of `len` items that is true, and counts those of each of so many `stretches`.
pub(crate) unsafe fn mark_kept(
    source: impl Source<Item = bool>,
    (len, stretches): (usize, usize),
    words: DevicePtr<u32>,
    counts: DevicePtr<u32>,
) -> Result<()> {
    // SAFETY: only items below `len` are made, and each stretch has words of its own.
    unsafe {
        let mark_word = move |first: usize| {
            let word = (first..len.min(first + WARP)).fold(0, |word, i| word | u32::from(source.get(i)) << (i - first));
            words.write(first / WARP, word);
            word.count_ones()
        };
        let mark = move |stretch: usize| {
            (0..MARKED_STRETCH).step_by(WARP).map(|i| mark_word(stretch * MARKED_STRETCH + i)).sum()
        };
        apply(Counter.map(mark), stretches, Store(counts))
    }
}

/// Makes the items whose bits are set, and packs them in order.
pub(crate) unsafe fn pick_kept<S: Source>(
    source: S,
    stretches: usize,
    (words, ends): (DevicePtr<u32>, DevicePtr<usize>),
    sink: impl Sink<S::Item>,
) -> Result<()> {
    // SAFETY: only items in bounds are marked, and the ends give each a place of its own.
    unsafe {
        let pick = move |stretch: usize| {
            let mut place = stretch.checked_sub(1).map_or(0, |before| ends.read(before));
            for first in (stretch * PICKED_STRETCH..(stretch + 1) * PICKED_STRETCH).step_by(WARP) {
                let mut word = words.read(first / WARP);
                while word != 0 {
                    sink.put(place, source.get(first + word.trailing_zeros() as usize));
                    (word, place) = (word & (word - 1), place + 1);
                }
            }
        };
        apply(Counter.map(pick), stretches, Discard)
    }
}
