use super::waves::{Block, in_waves};
use crate::{Item, Result};
use std::mem::MaybeUninit;
use std::ops::Range;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Takes `len` items after the `skipped` ones, in one block of every `block_step`.
pub(crate) unsafe fn filter<T: Item, const WAYS: usize>(
    source: impl Source<Item = Option<(bool, T)>>,
    skipped: usize,
    len: usize,
    block_step: usize,
    kept: impl Sink<T>,
    rest: impl Sink<T>,
) -> Result<[usize; WAYS]> {
    let mut counts = [0; WAYS];
    // SAFETY: blocks are disjoint and in bounds. A wave is loaded before any of it is put, at no later index.
    // A block has room for all its items, and its length covers only those that it kept.
    unsafe {
        let load = |range: Range<usize>, ways: &mut [Block<T, ()>; 2]| {
            let places: [*mut MaybeUninit<T>; WAYS] = std::array::from_fn(|way| {
                ways[way].items.clear();
                ways[way].items.reserve(range.len());
                ways[way].items.as_mut_ptr().cast()
            });
            // Writing every item, and keeping its place only if it goes that way, needs no branch.
            let mut lens = [0; WAYS];
            let start = skipped + range.start * block_step;
            for item in (start..start + range.len()).map(|index| source.get(index)) {
                for way in 0..WAYS {
                    places[way]
                        .add(lens[way])
                        .write(item.map_or(MaybeUninit::uninit(), |(_, item)| MaybeUninit::new(item)));
                    lens[way] += usize::from(matches!(item, Some((is_kept, _)) if is_kept == (way == 0)));
                }
            }
            ways.iter_mut().zip(lens).for_each(|(way, len)| way.items.set_len(len));
        };
        let link =
            |ways: &mut [Block<T, ()>; 2]| ways.iter_mut().zip(&mut counts).for_each(|(way, count)| way.place(count));
        in_waves(len, load, link, |_, ways| {
            ways[0].put_all(kept);
            ways[1].put_all(rest);
        })?;
    }
    Ok(counts)
}
