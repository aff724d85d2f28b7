use super::waves::{Block, in_waves};
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::order::{Less, SortedSets};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Puts the items that stay among these `places` of the merged sets, and gives their number.
pub(crate) unsafe fn set_operation<T: Item>(
    sets: SortedSets<impl Source<Item = T>, impl Source<Item = T>, impl Less<T>>,
    places: Range<usize>,
    sink: impl Sink<T>,
) -> Result<usize> {
    let mut count = 0;
    // SAFETY: the splits are within the sets, and a block keeps no more items than it has places.
    unsafe {
        let load = |range: Range<usize>, block: &mut Block<T, ()>| {
            let [[mut i, mut j], ends] = [range.start, range.end].map(|place| sets.split(places.start + place, 1));
            block.items.clear();
            while (i < ends[0] || j < ends[1]) && block.items.len() < range.len() {
                let next = [(i < ends[0]).then(|| sets.first.get(i)), (j < ends[1]).then(|| sets.second.get(j))];
                let ([takes_first, takes_second], stays) = sets.keeps.step(next, &sets.less);
                block.items.extend(next[usize::from(!takes_first)].filter(|_| stays));
                (i, j) = (i + usize::from(takes_first), j + usize::from(takes_second));
            }
        };
        in_waves(places.len(), load, |block| block.place(&mut count), |_, block| block.put_all(sink))?;
    }
    Ok(count)
}
