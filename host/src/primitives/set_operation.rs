use super::{Dense, LARGEST_MERGED, apply, put_one};
use crate::backend::cpu;
use crate::runtime::{Array, Job};
use crate::tuning::with_shape;
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::Shape;
use warpline_device::kernels::SetOperation;
use warpline_device::order::{Less, SortedSets};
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

unsafe fn of_small_items<T: Item>(
    job: &Job,
    sets: SortedSets<impl Source<Item = T>, impl Source<Item = T>, impl Less<T>>,
    places: Range<usize>,
    sink: impl Sink<T>,
    count: impl Sink<usize>,
) -> Result<()> {
    let len = places.len();
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let std::ops::Range { start, end } = places;
            job.on_cpu("SetOperation", len, move || {
                cpu::set_operation(sets, start..end, sink).map(|all| count.put(0, all))
            })
        } else if len == 0 {
            put_one(job, 0, count)
        } else {
            with_shape!(SetOperation<T>, job, len, |shape| launch(shape, job, sets, places, sink, count))
        }
    }
}

unsafe fn launch<H, T, A, B, L, K, C>(
    shape: H,
    job: &Job,
    sets: SortedSets<A, B, L>,
    places: Range<usize>,
    sink: K,
    count: C,
) -> Result<()>
where
    H: Shape,
    T: Item,
    A: Source<Item = T>,
    B: Source<Item = T>,
    L: Less<T>,
    K: Sink<T>,
    C: Sink<usize>,
{
    let (start, len, tile_len) = (places.start, places.len(), SetOperation::<A, B, L, K, C, H>::TILE);
    let tiles = len.div_ceil(tile_len);
    // SAFETY: by this module's contract; there is a block, a split and a look-back slot for each tile, and a last split.
    unsafe {
        let room = Array::uninit(job.device(), tiles + 1)?;
        let (splits, split) = (room.start(), move |tile: usize| sets.split(start + len.min(tile * tile_len), tile_len));
        apply(job, Dense::indices(tiles + 1).mapped(split), Store(splits))?;
        let mut queue = job.queue();
        let look_back = queue.look_back(tiles)?;
        queue.launch(SetOperation { shape, sets, len, splits, sink, count, look_back }, tiles)
    }
}
