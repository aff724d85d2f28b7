//! Scan, select and the folds of groups: each block needs something from all blocks before it.

use super::prefix::Prefix;
use super::{block_len, block_range, for_each_mut};
use crate::{Item, Result};
use std::mem::MaybeUninit;
use std::ops::Range;
use warpline_device::collective::{Mark, join, restarting};
use warpline_device::order::{Less, SortedSets};
use warpline_device::segments::{Bounds, MaybeBounds};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Items that are folded one after another, as by one thread of a GPU.
const STRETCH: usize = 128;

/// Works through `len` items a few blocks at a time, so that each item is made once and stays in cache.
///
/// `load` fills a block's state, which may hold that of an earlier block. `link` then sees the states in order, and
/// `emit` finishes them.
fn in_waves<B: Default + Send>(
    len: usize,
    load: impl Fn(Range<usize>, &mut B) + Sync,
    mut link: impl FnMut(&mut B),
    emit: impl Fn(Range<usize>, &mut B) + Sync,
) -> Result<()> {
    let (blocks, wave) = (len.div_ceil(block_len(len)), 8 * crate::runtime::threads::count());
    let mut states: Vec<B> = std::iter::repeat_with(B::default).take(wave.min(blocks)).collect();
    for first in (0..blocks).step_by(wave) {
        states.truncate(blocks - first);
        for_each_mut(&mut states, |block, state| load(block_range(first + block, len), state))?;
        states.iter_mut().for_each(&mut link);
        for_each_mut(&mut states, |block, state| emit(block_range(first + block, len), state))?;
    }
    Ok(())
}

/// A block's items, what it passes on to later blocks, and its place in the output.
struct Block<T, C> {
    items: Vec<T>,
    carry: Option<C>,
    start: usize,
}

impl<T, C> Default for Block<T, C> {
    fn default() -> Self {
        Self { items: Vec::new(), carry: None, start: 0 }
    }
}

impl<T: Copy, C> Block<T, C> {
    /// Takes the next places after `count`.
    fn place(&mut self, count: &mut usize) {
        self.start = *count;
        *count += self.items.len();
    }

    unsafe fn put_all(&self, sink: impl Sink<T>) {
        for (index, &item) in (self.start..).zip(&self.items) {
            // SAFETY: `place` gave this block these indices.
            unsafe { sink.put(index, item) };
        }
    }
}

/// Cuts `range` at the offsets. Gives each piece, with the index of the first offset past its start.
fn pieces(bounds: impl Bounds, mut range: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
    let (mut index, count) = (0, bounds.count());
    // SAFETY: only indices below the count are read.
    let offset = move |index| if index < count { unsafe { bounds.offset(index) } } else { usize::MAX };
    std::iter::from_fn(move || {
        let start = range.clone().next()?;
        index += usize::from(offset(index) <= start);
        if offset(index) <= start {
            // SAFETY: the indices end at the count.
            index = unsafe { bounds.first_past(index..count, start) };
        }
        range.start = offset(index).min(range.end);
        Some((start..range.start, index))
    })
}

pub(crate) unsafe fn scan<M: Mark, T: Item>(
    source: impl Source<Item = (M, T)>,
    len: usize,
    bounds: impl MaybeBounds,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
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
            // Each item becomes the fold of its stretch so far, so that none is added to a much larger sum on its own.
            let mut stretches = Prefix::new();
            for stretch in block.items.chunks_mut(STRETCH) {
                let mut fold = stretch[0];
                for item in &mut stretch[1..] {
                    fold = across(fold, *item);
                    item.1 = fold.1;
                }
                stretches.push(fold, across);
            }
            block.carry = stretches.get();
        };
        let link = |block: &mut Block<_, _>| {
            let own = std::mem::replace(&mut block.carry, total.get());
            own.inspect(|&own| total.push(own, across));
        };
        in_waves(len, load, link, |range, block| {
            let (mut stretches, mut last, sink) = (Prefix::new(), block.carry.map(|(_, open)| open), sink);
            for (start, stretch) in range.step_by(STRETCH).zip(block.items.chunks(STRETCH)) {
                let (mut carry, mut is_cut) = (join(block.carry, stretches.get(), across).map(|(_, open)| open), false);
                for (index, &(mark, within)) in (start..).zip(stretch) {
                    (carry, is_cut) = (carry.filter(|_| !mark.is_set()), is_cut | mark.is_set());
                    let through = carry.map_or(within, |carry| op(carry, within));
                    sink.put(index, output(last.replace(through).filter(|_| !mark.is_set()), through));
                }
                stretches.push((M::new(is_cut), stretch[stretch.len() - 1].1), across);
            }
        })
    }
}

pub(crate) unsafe fn select<T: Item, const WAYS: usize>(
    source: impl Source<Item = Option<(bool, T)>>,
    len: usize,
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
            for item in range.map(|index| source.get(index)) {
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

pub(crate) unsafe fn fold_runs<T: Item>(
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
            let (mut stretches, mut starts_marked) = (Prefix::new(), false);
            block.items.clear();
            for start in range.clone().step_by(STRETCH) {
                let (is_marked, first) = source.get(start);
                starts_marked |= is_marked && start == range.start;
                block.items.extend(is_marked.then(|| stretches.take().unwrap_or(first)));
                let step = |open, (is_marked, item)| {
                    if is_marked {
                        block.items.push(stretches.take().map_or(open, |before| op(before, open)));
                    }
                    if is_marked { item } else { op(open, item) }
                };
                let open = (start + 1..range.end.min(start + STRETCH)).map(|index| source.get(index)).fold(first, step);
                stretches.push(open, op);
            }
            block.carry = stretches.get().map(|open| (starts_marked, open));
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

/// Puts the first index and the fold of each segment that is not empty.
pub(crate) unsafe fn fold_segments<S: Source>(
    source: S,
    len: usize,
    bounds: impl Bounds,
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    sink: impl Sink<(usize, Option<S::Item>)>,
) -> Result<()> {
    // A block puts its whole segments, and holds the pieces of the others.
    let (mut blocks, mut open) = (vec![Vec::new(); len.div_ceil(block_len(len))], Prefix::new());
    // SAFETY: pieces are disjoint and in bounds, and a segment is put once, by its last piece.
    unsafe {
        for_each_mut(&mut blocks, |block, held| {
            let (source, bounds, sink, mut stretches) = (source, bounds, sink, Prefix::new());
            for (piece, next) in
                pieces(bounds, block_range(block, len)).filter(|(_, next)| (1..bounds.count()).contains(next))
            {
                let (start, end) = (bounds.offset(next - 1), bounds.offset(next));
                let fold_of =
                    |start: usize| (start..piece.end.min(start + STRETCH)).map(|index| source.get(index)).reduce(op);
                let fold = if piece.len() <= STRETCH {
                    fold_of(piece.start)
                } else {
                    piece.clone().step_by(STRETCH).filter_map(fold_of).for_each(|fold| stretches.push(fold, op));
                    stretches.take()
                };
                if piece == (start..end) {
                    sink.put(next - 1, (start, fold));
                } else {
                    held.push((next - 1, fold, piece.end == end));
                }
            }
        })?;
        for (segment, fold, is_last) in blocks.into_iter().flatten() {
            fold.inspect(|&fold| open.push(fold, op));
            if is_last {
                sink.put(segment, (bounds.offset(segment), open.take()));
            }
        }
    }
    Ok(())
}
