use super::prefix::Prefix;
use super::reduce_segments::pieces;
use super::waves::{Block, in_waves};
use super::{STRIP, block_len};
use crate::{Item, Result};
use std::ops::Range;
use std::sync::OnceLock;
use warpline_device::collective::{Mark, join, restarting};
use warpline_device::segments::{Bounds, MaybeBounds};
use warpline_device::sink::Sink;
use warpline_device::source::{Source, Steps};

pub(crate) unsafe fn scan<M: Mark, T: Item>(
    source: impl Source<Item = (M, T)>,
    len: usize,
    bounds: impl MaybeBounds,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: the sink has room for each index, and each comes once.
    unsafe { scan_blocks(source, len, bounds, functions, move |(), index, item| sink.put(index, item), |_, ()| ()) }
}

/// Scans, and gives `finish` of what `steps` keep of each block, in order.
pub(crate) unsafe fn scan_and_keep<M: Mark, T: Item, O: Source, U: Item, R: Send + Sync>(
    source: impl Source<Item = (M, T)>,
    len: usize,
    bounds: impl MaybeBounds,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
    finish: impl Fn(Vec<U>) -> R + Sync,
) -> Result<Vec<R>> {
    let results: Vec<_> = (0..len.div_ceil(block_len(len))).map(|_| OnceLock::new()).collect();
    // SAFETY: the steps have an item for each index.
    let keep = move |kept: &mut Vec<U>, index, item| kept.extend(unsafe { steps.apply(index, item) });
    let finish = |start: usize, kept| _ = results[start / block_len(len)].set(finish(kept));
    // SAFETY: the source has `len` items.
    unsafe { scan_blocks(source, len, bounds, functions, keep, finish) }?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Hands a block's indices and results to `take` in order, with a state that `finish` then gets with the block's start.
unsafe fn scan_blocks<M: Mark, T: Item, A: Default>(
    source: impl Source<Item = (M, T)>,
    len: usize,
    bounds: impl MaybeBounds,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    take: impl Fn(&mut A, usize, T) + Item,
    finish: impl Fn(usize, A) + Sync,
) -> Result<()> {
    let (mut total, across) = (Prefix::new(), restarting(op));
    // SAFETY: blocks are disjoint and in bounds, and each is loaded before it is put.
    unsafe {
        let load = |range: Range<usize>, block: &mut Block<(M, T), (M, T)>| {
            block.items.clear();
            block.items.extend(range.clone().map(|index| source.get(index)));
            if let Some(bounds) = bounds.get() {
                for (piece, next) in pieces(bounds, range.clone()) {
                    if next > 0 && bounds.offset(next - 1) == piece.start {
                        block.items[piece.start - range.start].0 = M::new(true);
                    }
                }
            }
            // Each item becomes the fold of its strip so far, so that none is added to a much larger sum on its own.
            let mut strips = Prefix::new();
            for strip in block.items.chunks_mut(STRIP) {
                let mut fold = strip[0];
                for item in &mut strip[1..] {
                    fold = across(fold, *item);
                    item.1 = fold.1;
                }
                strips.push(fold, across);
            }
            block.carry = strips.get();
        };
        let link = |block: &mut Block<_, _>| {
            let own = std::mem::replace(&mut block.carry, total.get());
            own.inspect(|&own| total.push(own, across));
        };
        in_waves(len, load, link, |range, block| {
            let (mut strips, mut last, take) = (Prefix::new(), block.carry.map(|(_, open)| open), take);
            let mut state = A::default();
            for (start, strip) in range.clone().step_by(STRIP).zip(block.items.chunks(STRIP)) {
                let (mut carry, mut is_cut) = (join(block.carry, strips.get(), across).map(|(_, open)| open), false);
                for (index, &(mark, within)) in (start..).zip(strip) {
                    (carry, is_cut) = (carry.filter(|_| !mark.is_set()), is_cut | mark.is_set());
                    let through = carry.map_or(within, |carry| op(carry, within));
                    take(&mut state, index, output(last.replace(through).filter(|_| !mark.is_set()), through));
                }
                strips.push((M::new(is_cut), strip[strip.len() - 1].1), across);
            }
            finish(range.start, state);
        })
    }
}
