use super::prefix::Prefix;
use super::reduce_chunks::fold_in_pairs;
use super::reduce_segments::pieces;
use super::waves::{Block, in_waves};
use super::{STRIP, block_len, for_each_mut};
use crate::{Item, Result};
use std::ops::Range;
use std::sync::OnceLock;
use warpline_device::collective::{Mark, join, restarting};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::{Source, Steps};

/// A scan of `len` items, afresh at each that is marked or at an offset.
#[derive(Clone, Copy)]
pub(crate) struct Scan<S, B, F, G> {
    pub source: S,
    pub len: usize,
    pub bounds: B,
    pub op: F,
    /// An item's result, from the folds of its group before it and through it.
    pub output: G,
}

impl<M: Mark, T: Item, S: Source<Item = (M, T)>, B: Bounds, F, G> Scan<S, B, F, G>
where
    F: Fn(T, T) -> T + Item,
    G: Fn(Option<T>, T) -> T + Item,
{
    pub unsafe fn put(self, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: the sink has room for each index, and each comes once.
        unsafe { self.in_blocks(move |(), index, item| sink.put(index, item), |()| ()) }.map(drop)
    }

    /// The fold of what `steps` keep.
    pub unsafe fn reduce<O: Source, U: Item>(
        self,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        fold: impl Fn(U, U) -> U + Item,
    ) -> Result<Option<U>> {
        let fold_all = |items: Vec<U>| (!items.is_empty()).then(|| fold_in_pairs(&|i| items[i], 0, items.len(), fold));
        // SAFETY: the steps have an item for each index.
        let folds = unsafe {
            self.in_blocks(move |kept: &mut Vec<U>, index, item| kept.extend(steps.apply(index, item)), fold_all)
        }?;
        Ok(fold_all(folds.into_iter().flatten().collect()))
    }

    /// Packs what `steps` keep, and gives its number.
    pub unsafe fn filter<O: Source, U: Item>(
        self,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        sink: impl Sink<U>,
    ) -> Result<usize> {
        let mut count = 0;
        // SAFETY: the steps have an item for each index, and each block gets places of its own.
        unsafe {
            let keep = move |kept: &mut Block<U, ()>, index, item| kept.items.extend(steps.apply(index, item));
            let mut blocks = self.in_blocks(keep, |kept| kept)?;
            blocks.iter_mut().for_each(|block| block.place(&mut count));
            for_each_mut(&mut blocks, |_, block| std::mem::take(block).put_all(sink)).map(|()| count)
        }
    }

    /// Hands each block's indices and results to `take` in order, with a state. Gives `finish` of each block's state.
    unsafe fn in_blocks<A: Default, R: Send + Sync>(
        self,
        take: impl Fn(&mut A, usize, T) + Item,
        finish: impl Fn(A) -> R + Sync,
    ) -> Result<Vec<R>> {
        let Self { source, len, bounds, op, output } = self;
        let results: Vec<_> = (0..len.div_ceil(block_len(len))).map(|_| OnceLock::new()).collect();
        let mut total = Prefix::new();
        let across = restarting(op);
        // SAFETY: blocks are disjoint and in bounds, and each is loaded before it is put.
        unsafe {
            let load = |range: Range<usize>, block: &mut Block<(M, T), (M, T)>| {
                block.items.clear();
                block.items.extend(range.clone().map(|index| source.get(index)));
                if const { !B::IS_WHOLE } {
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
                // Copies that no store can reach stay in registers.
                let (take, output) = (take, output);
                let mut strips = Prefix::new();
                let mut last = block.carry.map(|(_, open)| open);
                let mut state = A::default();
                for (start, strip) in range.clone().step_by(STRIP).zip(block.items.chunks(STRIP)) {
                    let mut carry = join(block.carry, strips.get(), across).map(|(_, open)| open);
                    let mut is_cut = false;
                    for (index, &(mark, within)) in (start..).zip(strip) {
                        (carry, is_cut) = (carry.filter(|_| !mark.is_set()), is_cut | mark.is_set());
                        let through = carry.map_or(within, |carry| op(carry, within));
                        take(&mut state, index, output(last.replace(through).filter(|_| !mark.is_set()), through));
                    }
                    strips.push((M::new(is_cut), strip[strip.len() - 1].1), across);
                }
                _ = results[range.start / block_len(len)].set(finish(state));
            })?;
        }
        Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
    }
}
