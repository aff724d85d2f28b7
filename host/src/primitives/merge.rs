use super::{Dense, Primitive, apply};
use crate::backend::cpu;
use crate::runtime::{Array, Job};
use crate::tuning::with_shape;
use crate::{Error, Item, Result};
use warpline_device::kernels::{MergeTiles, Split, SplitLists};
use warpline_device::order::{Less, ListPairs};
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Counter, Skip, Slice, Source};
use warpline_device::{Shape, WARP};

/// Larger items are merged by their indices.
pub(crate) const LARGEST_MERGED: usize = 64;

/// The items of two sorted inputs, in order. The first goes first on a tie.
#[derive(Clone, Copy)]
pub struct Merged<A, B, L> {
    pub(crate) first: Dense<A>,
    pub(crate) second: Dense<B>,
    pub(crate) less: L,
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> Primitive for Merged<A, B, L> {
    type Item = T;

    fn len(&self) -> usize {
        self.first.len.saturating_add(self.second.len)
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Self { first, second, less } = self;
        let len = merged_len(first.len, second.len)?;
        let lists = ListPairs { len, period: len.max(1), first_len: first.len, bounds: Whole };
        // SAFETY: by this module's contract; the second input's places follow the first's.
        unsafe {
            if const { size_of::<T>() > LARGEST_MERGED } {
                let both = first.chained(second)?;
                let order = job.uninit(len)?;
                let less = move |a, b| less(both.source.get(a), both.source.get(b));
                let pass = Pass { lists, is_backwards: false, splits: &Splits::for_passes::<usize, _>(job, [lists])? };
                pass.run(job, less, ((Counter, Counter), Store(order.start())), None)?;
                return apply(job, both.at(order.items()), sink);
            }
            let second = Skip { base: second.source, origin: first.len.wrapping_neg() };
            let pass = Pass { lists, is_backwards: false, splits: &Splits::for_passes::<T, _>(job, [lists])? };
            pass.run(job, less, ((first.source, second), sink), None)
        }
    }
}

/// The places of a merge, unless its searches could overflow.
pub(super) fn merged_len(first: usize, second: usize) -> Result<usize> {
    first.checked_add(second).filter(|&len| len <= usize::MAX / 4).ok_or(Error::TooLong)
}

/// All the memory that some passes take. A sort gets it before its items move, so that running out leaves them as they were.
pub(super) struct Splits(Array<Split>);

impl Splits {
    /// For passes over items of type `T`, with these lists.
    pub fn for_passes<T: Item, G: Bounds>(job: &Job, passes: impl IntoIterator<Item = ListPairs<G>>) -> Result<Self> {
        fn tile_len<T: Item, H: Shape>(_: H) -> usize {
            MergeTiles::<Slice<T>, Slice<T>, (), (), H>::TILE
        }
        let tiles =
            |lists: ListPairs<G>| with_shape!(Merge<T>, job, lists.len, |shape| lists.tiles(tile_len::<T, _>(shape)));
        let most = if job.is_on_cpu() { 0 } else { passes.into_iter().map(tiles).max().unwrap_or(0) };
        if most > 0 {
            // The stream keeps its largest boards, so the passes find these.
            job.queue().boards::<(), usize>(1, most + WARP)?;
        }
        // SAFETY: each pass writes its splits before it reads them.
        unsafe { Array::uninit(job.device(), most) }.map(Self)
    }
}

/// One merge of each pair of lists.
pub(super) struct Pass<'a, G> {
    /// Made for these lists, among others.
    pub splits: &'a Splits,
    pub lists: ListPairs<G>,
    pub is_backwards: bool,
}

/// The sources of both lists, and the sink.
type Route<A, B, K> = ((A, B), K);

impl<G: Bounds> Pass<'_, G> {
    /// Merges along `route`. Then, given `back`, copies the merged places along that.
    pub unsafe fn run<A: Source, B: Source<Item = A::Item>, K: Sink<A::Item>>(
        self,
        job: &Job,
        less: impl Less<A::Item>,
        route: Route<A, B, K>,
        back: Option<Route<A, B, K>>,
    ) -> Result<()> {
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                let lists = self.lists;
                let step = move |(from, sink), is_copy| cpu::merge(lists, from, less, sink, is_copy);
                let both = move || step(route, false).and_then(|()| back.map_or(Ok(()), |back| step(back, true)));
                return job.on_cpu("Merge", self.lists.len, both);
            }
            with_shape!(Merge<A::Item>, job, self.lists.len, |shape| self.launch(shape, job, less, route, back))
        }
    }

    unsafe fn launch<H: Shape, A: Source, B: Source<Item = A::Item>, L: Less<A::Item>, K: Sink<A::Item>>(
        self,
        shape: H,
        job: &Job,
        less: L,
        route: Route<A, B, K>,
        back: Option<Route<A, B, K>>,
    ) -> Result<()> {
        let Self { splits, lists, is_backwards } = self;
        let tile_len = MergeTiles::<A, B, K, L, H>::TILE;
        let tiles = lists.tiles(tile_len);
        let (first, second) = route.0;
        // SAFETY: by this module's contract; the splits are written before they are read.
        unsafe {
            let splits = splits.0.start();
            let mut queue = job.queue();
            // That is at least the warps of the first launch.
            let (disorder, handed_on) = queue.boards(1, tiles + WARP)?;
            with_shape!(SplitLists<()>, job, tiles, |shape| {
                let split =
                    SplitLists { shape, first, second, less, lists, tile_len, tiles, splits, disorder, handed_on };
                queue.launch(split, split.blocks())
            })?;
            let mut step = |((first, second), sink), is_copy| {
                let merge = MergeTiles { shape, first, second, sink, less, splits, disorder, is_copy, is_backwards };
                queue.launch(merge, tiles)
            };
            step(route, false).and_then(|()| back.map_or(Ok(()), |back| step(back, true)))
        }
    }
}
