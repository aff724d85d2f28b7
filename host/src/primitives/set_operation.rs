use super::merge::LARGEST_MERGED;
use super::segments::OneByOne;
use super::tuning::shape;
use super::{apply, put_one};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{DeviceVec, Item, Result, cpu};
use std::ops::Range;
use warpline_device::order::{Less, SetOperation, SortedSets};
use warpline_device::sink::{Mapped, Sink, Store};
use warpline_device::source::{Chain, Counter, Skip, Source};

/// Puts the items that stay among these `places` of the merged sets, and their number at index 0 of `count`.
pub(crate) unsafe fn set_operation<T: Item>(
    job: &Job,
    sets: SortedSets<impl Source<Item = T>, impl Source<Item = T>, impl Less<T>>,
    places: Range<usize>,
    sink: impl Sink<T>,
    count: impl Sink<usize>,
) -> Result<()> {
    // SAFETY: by this module's contract; an operation gives only the indices that it was given.
    unsafe {
        if const { size_of::<T>() > LARGEST_MERGED } {
            let SortedSets { first, second, lens, less, keeps } = sets;
            let both = Chain { first, second, split: lens[0] };
            let (item, second) = (move |index| both.get(index), Skip { base: Counter, skipped: lens[0] });
            let indices = SortedSets { first: Counter, second, lens, less: move |a, b| less(item(a), item(b)), keeps };
            of_small_items(job, indices, places, Mapped { function: item, inner: sink }, count)
        } else {
            of_small_items(job, sets, places, sink, count)
        }
    }
}

unsafe fn of_small_items<T, A, B, L, K, C>(
    job: &Job,
    sets: SortedSets<A, B, L>,
    places: Range<usize>,
    sink: K,
    count: C,
) -> Result<()>
where
    T: Item,
    A: Source<Item = T>,
    B: Source<Item = T>,
    L: Less<T>,
    K: Sink<T>,
    C: Sink<usize>,
{
    let (start, len) = (places.start, places.len());
    // SAFETY: by this module's contract; there is a block, a split and a look-back slot for each tile, and a last split.
    unsafe {
        if job.is_on_cpu() {
            return job
                .on_cpu("SetOperation", len, || cpu::set_operation(sets, places, sink).map(|all| count.put(0, all)));
        } else if len == 0 {
            return put_one(job, 0, count);
        }
        shape!("sets", (THREADS, BYTES) in [(256, 92), (256, 68), (256, 116), (128, 92)], {
            let tile_len = SetOperation::<A, B, L, K, C, THREADS, BYTES>::TILE;
            let tiles = len.div_ceil(tile_len);
            let room = DeviceVec::uninit(job.device(), tiles + 1)?;
            let (splits, split) = (room.raw().start, move |tile: usize| sets.split(start + len.min(tile * tile_len), tile_len));
            apply(job, Dense::indices(tiles + 1).mapped(split), OneByOne(Store(splits)))?;
            let mut queue = job.queue();
            let look_back = queue.look_back(tiles)?;
            queue.launch(SetOperation::<A, B, L, K, C, THREADS, BYTES> { sets, len, splits, sink, count, look_back }, tiles)
        })
    }
}
