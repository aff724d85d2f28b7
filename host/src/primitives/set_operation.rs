use super::merge::merged_len;
use super::{Dense, LARGEST_MERGED, apply, put_one};
use crate::backend::cpu;
use crate::runtime::{Array, Job};
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::order::{Keeps, Less, SortedSets};
use warpline_device::sink::{Mapped, Sink, Store};
use warpline_device::source::{Counter, Skip, Source};
use warpline_device::{Shape, kernels};

/// What stays of `len` places of the merge of two sorted multisets, from `start` on.
#[derive(Clone, Copy)]
pub struct SetOperation<A, B, L> {
    pub(crate) sets: SortedSets<A, B, L>,
    pub(crate) start: usize,
    pub(crate) len: usize,
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> SetOperation<A, B, L> {
    pub(crate) fn new(first: Dense<A>, second: Dense<B>, less: L, keeps: Keeps) -> Result<Self> {
        let lens = [first.len, second.len];
        let sets = SortedSets { first: first.source, second: second.source, lens, less, keeps };
        Ok(Self { sets, start: 0, len: merged_len(first.len, second.len)? })
    }

    /// Puts the items, and their number at index 0 of `count`.
    pub(crate) unsafe fn run(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let Self { sets: SortedSets { first, second, lens, less, keeps }, start, len } = self;
        // SAFETY: by this module's contract; an operation gives only the indices that it was given.
        unsafe {
            if const { size_of::<T>() <= LARGEST_MERGED } {
                return self.run_on_small_items(job, sink, count);
            }
            let both = Dense { source: first, len: lens[0] }.chained(Dense { source: second, len: lens[1] })?.source;
            let item = move |index| both.get(index);
            let second = Skip { base: Counter, origin: lens[0] };
            let sets = SortedSets { first: Counter, second, lens, less: move |a, b| less(item(a), item(b)), keeps };
            SetOperation { sets, start, len }.run_on_small_items(job, Mapped { function: item, inner: sink }, count)
        }
    }

    unsafe fn run_on_small_items(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let Self { sets, start, len } = self;
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                let work = move || cpu::set_operation(sets, start..start + len, sink).map(|all| count.put(0, all));
                job.on_cpu("SetOperation", len, work)
            } else if len == 0 {
                put_one(job, 0, count)
            } else {
                with_shape!(SetOperation<T>, job, len, |shape| self.launch(shape, job, sink, count))
            }
        }
    }

    unsafe fn launch<H: Shape, K: Sink<T>, C: Sink<usize>>(self, shape: H, job: &Job, sink: K, count: C) -> Result<()> {
        let Self { sets, start, len } = self;
        let tile_len = kernels::SetOperation::<A, B, L, K, C, H>::TILE;
        let tiles = len.div_ceil(tile_len);
        // SAFETY: by this module's contract; there is a block, a split and a look-back slot for each tile, and a last split.
        unsafe {
            let room = Array::uninit(job.device(), tiles + 1)?;
            let splits = room.start();
            let split = move |tile: usize| sets.split(start + len.min(tile * tile_len), tile_len);
            apply(job, Dense::indices(tiles + 1).mapped(split), Store(splits))?;
            let mut queue = job.queue();
            let look_back = queue.look_back(tiles)?;
            queue.launch(kernels::SetOperation { shape, sets, len, splits, sink, count, look_back }, tiles)
        }
    }
}
