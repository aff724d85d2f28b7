use super::STRIP;
use super::prefix::Prefix;
use super::waves::{Block, in_waves};
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::collective::join;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

pub(crate) unsafe fn reduce_runs<T: Item>(
    source: impl Source<Item = (bool, T)>,
    len: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<T>,
) -> Result<usize> {
    let (mut count, mut open) = (0, Prefix::new());
    // SAFETY: blocks are disjoint and in bounds, and each run that ends gets an index of its own.
    unsafe {
        // A block holds the runs that end in it, and carries whether it starts with a mark, and the run left open.
        let load = |range: Range<usize>, block: &mut Block<T, (bool, T)>| {
            let (mut strips, mut starts_marked) = (Prefix::new(), false);
            block.items.clear();
            for start in range.clone().step_by(STRIP) {
                let (is_marked, first) = source.get(start);
                starts_marked |= is_marked && start == range.start;
                block.items.extend(is_marked.then(|| strips.take().unwrap_or(first)));
                let step = |open, (is_marked, item)| {
                    if is_marked {
                        block.items.push(strips.take().map_or(open, |before| op(before, open)));
                    }
                    if is_marked { item } else { op(open, item) }
                };
                let open = (start + 1..range.end.min(start + STRIP)).map(|index| source.get(index)).fold(first, step);
                strips.push(open, op);
            }
            block.carry = strips.get().map(|open| (starts_marked, open));
        };
        let link = |block: &mut Block<T, (bool, T)>| {
            let Some((starts_marked, left_open)) = block.carry else { return };
            if let Some(first) = block.items.first_mut() {
                *first = join(open.take(), (!starts_marked).then_some(*first), op).unwrap_or(*first);
            }
            open.push(left_open, op);
            block.place(&mut count);
        };
        in_waves(len, load, link, |_, block| block.put_all(sink))?;
        open.get().inspect(|&last| sink.put(count, last));
    }
    Ok(count + usize::from(open.get().is_some()))
}
