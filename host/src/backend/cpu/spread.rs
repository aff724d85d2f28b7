use super::apply;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::kernels::SPREAD_STRETCH;
use warpline_device::sink::Discard;
use warpline_device::source::{Counter, Source};

/// Writes each item to its index plus the greatest shift up to its own, and to the free places before that.
pub(crate) unsafe fn spread<T: Item>(
    source: impl Source<Item = (usize, T)>,
    len: usize,
    shifts: DevicePtr<usize>,
    (places, room): (DevicePtr<T>, usize),
) -> Result<()> {
    // SAFETY: the shifts give each stretch places of its own.
    unsafe {
        let spread = move |stretch: usize| {
            let mut before = stretch.checked_sub(1).map_or(0, |before| shifts.read(before));
            for index in stretch * SPREAD_STRETCH..len.min((stretch + 1) * SPREAD_STRETCH) {
                let (own, item) = source.get(index);
                let end = if index + 1 == len { room } else { index + before.max(own) + 1 };
                (index + before..end).for_each(|place| places.write(place, item));
                before = before.max(own);
            }
        };
        apply(Counter.map(spread), len.div_ceil(SPREAD_STRETCH), Discard)
    }
}
