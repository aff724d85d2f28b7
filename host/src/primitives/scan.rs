//! A scan, and the fold or the filter that can join its kernel.

use super::scan_chunks::scan_chunks;
use super::scan_wide::{is_wide, scan_wide};
use super::{Dense, Segmentation, for_tiles, locate, put_one};
use crate::backend::cpu;
use crate::runtime::{Job, Queue};
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::collective::{LookBack, Mark, Tiling};
use warpline_device::kernels::{LookBackScan, Scan, ScanFilter, ScanReduce, TileScan};
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::{Slice, Source, Steps};
use warpline_device::{DevicePtr, Shape};

/// A scan that starts afresh at each item that is marked, and in each segment. With a `first` it is exclusive.
///
/// Marks are `bool` unless one segment has all items, and chunks have none set.
#[derive(Clone, Copy)]
pub struct Scanned<S, B, F, E> {
    pub(crate) input: Dense<S>,
    pub(crate) segments: Segmentation<B>,
    pub(crate) op: F,
    pub(crate) first: E,
}

impl<S, F, E> Scanned<S, Whole, F, E> {
    pub(crate) fn at_marks(input: Dense<S>, first: E, op: F) -> Self {
        Self { input, segments: Segmentation::WHOLE, op, first }
    }
}

/// What a scan's groups start from: nothing if it is [`Inclusive`], or the value of an [`Exclusive`] one.
#[expect(unnameable_types, reason = "it is a sealed trait")]
pub trait First<T>: Item {
    /// An item's result, from the folds of its group before it and through it.
    fn result(self, op: impl Fn(T, T) -> T, before: Option<T>, through: T) -> T;
}

/// Marks a scan of groups in which each result includes its own item.
#[derive(Clone, Copy, Debug)]
pub struct Inclusive;

impl<T> First<T> for Inclusive {
    #[inline(always)]
    fn result(self, _: impl Fn(T, T) -> T, _: Option<T>, through: T) -> T {
        through
    }
}

/// The value that an exclusive scan starts each group from.
#[derive(Clone, Copy, Debug)]
pub struct Exclusive<T>(pub(crate) T);

impl<T: Item> First<T> for Exclusive<T> {
    #[inline(always)]
    fn result(self, op: impl Fn(T, T) -> T, before: Option<T>, _: T) -> T {
        before.map_or(self.0, |before| op(self.0, before))
    }
}

/// A [`Scanned`], which can run further steps on each tile. The trait spares its users those parameters.
pub trait TiledScan: Copy {
    type Item: Item;

    /// Whether it has the tiles that a fold or a filter needs.
    const HAS_TILES: bool;

    fn len(&self) -> usize;

    /// Puts each result. The sink may be the source's own memory.
    unsafe fn run(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()>;

    /// The folds by `fold` of what `steps` keep of each tile, which last as long as the job.
    unsafe fn fold_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        steps: Steps<O, impl Fn(Self::Item, O::Item) -> Option<U> + Item>,
        fold: impl Fn(U, U) -> U + Item,
    ) -> Result<Dense<Slice<Option<U>>>>;

    /// Packs what `steps` keep of the tiles that hold the first `taken` items into the first sink, and puts their number
    /// at index 0 of the second. The steps may run twice for an item.
    unsafe fn filter_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        taken: usize,
        steps: Steps<O, impl Fn(Self::Item, O::Item) -> Option<U> + Item>,
        sinks: (impl Sink<U>, impl Sink<usize>),
    ) -> Result<()>;
}

impl<M: Mark, T: Item, S: Source<Item = (M, T)>, B: Bounds, F: Fn(T, T) -> T + Item, E: First<T>> TiledScan
    for Scanned<S, B, F, E>
{
    type Item = T;

    const HAS_TILES: bool = !B::ARE_CHUNKS && !is_wide::<T>();

    fn len(&self) -> usize {
        self.input.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Self { input, segments, .. } = self;
        // SAFETY: by this module's contract.
        unsafe {
            if const { B::ARE_CHUNKS } {
                let size = segments.bounds.chunk_size().unwrap_or(input.len);
                scan_chunks(job, input.mapped(|(_, item)| item), size, self.functions(), sink)
            } else if job.is_on_cpu() {
                self.on_cpu(job, sink)
            } else if const { is_wide::<T>() } {
                let places = locate(job, segments.verified(job, input.len)?, input.len)?;
                let mark = |((mark, item), (_, rank)): ((M, T), _)| (u32::from(mark.is_set() || rank == 0), item);
                scan_wide(job, input.zipped(places)?.mapped(mark), input.len, self.functions(), sink)
            } else {
                with_shape!(Scan<T>, job, input.len_for_tiles(job), |shape| self.launch(shape, job, sink))
            }
        }
    }

    unsafe fn fold_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        fold: impl Fn(U, U) -> U + Item,
    ) -> Result<Dense<Slice<Option<U>>>> {
        // SAFETY: by this module's contract; there is a block, a look-back slot and a partial for each tile.
        unsafe {
            if job.is_on_cpu() {
                let total = job.temporary(1)?;
                let scan = self.for_cpu(job, self.len())?;
                job.on_cpu("ScanReduce", self.len(), move || scan.reduce(steps, fold).map(|all| total.write(0, all)))?;
                return Ok(Dense { source: Slice(total), len: 1 });
            }
            with_shape!(Scan<T>, job, self.input.len_for_tiles(job), |shape| {
                let Started { mut queue, scan, tiles, .. } = self.start(shape, job, self.len(), false)?;
                let partials = job.temporary(tiles)?;
                queue.launch(ScanReduce { scan, steps, op: fold, partials }, tiles)?;
                Ok(Dense { source: Slice(partials), len: tiles })
            })
        }
    }

    unsafe fn filter_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        taken: usize,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        (sink, count): (impl Sink<U>, impl Sink<usize>),
    ) -> Result<()> {
        // SAFETY: by this module's contract; there is a block for each tile, with a slot in both look-backs.
        unsafe {
            if job.is_on_cpu() {
                let scan = self.for_cpu(job, taken)?;
                return job
                    .on_cpu("ScanFilter", taken, move || scan.filter(steps, sink).map(|kept| count.put(0, kept)));
            } else if taken == 0 {
                return self.segments.verified(job, self.len()).and_then(|_| put_one(job, 0, count));
            }
            // The bounds are made for whole tiles, so the last one that is taken is not cut short.
            with_shape!(Scan<T>, job, self.input.len_for_tiles(job), |shape| {
                let Started { mut queue, scan, tiles, look_back } = self.start(shape, job, taken, true)?;
                queue.launch(ScanFilter { scan, steps, sink, count, look_back }, tiles)
            })
        }
    }
}

/// The first phases of a scan's kernel, for the next launch on the `queue`.
struct Started<'a, P> {
    queue: Queue<'a>,
    scan: P,
    tiles: usize,
    /// A second one, for a kernel that counts.
    look_back: LookBack<usize>,
}

impl<M: Mark, T: Item, S: Source<Item = (M, T)>, B: Bounds, F: Fn(T, T) -> T + Item, E: First<T>> Scanned<S, B, F, E> {
    /// [`run`](TiledScan::run), for one item from each tile of a longer input. They are not wide.
    pub(super) unsafe fn run_in_small_tiles(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this module's contract.
        with_shape!(Seams<T>, job, self.len(), |shape| unsafe { self.launch(shape, job, sink) })
    }

    /// The operator, and what makes an item's result from the folds before it and through it.
    fn functions(self) -> (F, impl Fn(Option<T>, T) -> T + Item) {
        let Self { op, first, .. } = self;
        (op, move |before, through| first.result(op, before, through))
    }

    /// The scan of the first `len` items.
    #[expect(clippy::type_complexity, reason = "a closure's type has no shorter name")]
    fn for_cpu(self, job: &Job, len: usize) -> Result<cpu::Scan<S, B, F, impl Fn(Option<T>, T) -> T + Item>> {
        let (op, output) = self.functions();
        Ok(cpu::Scan { source: self.input.source, len, bounds: self.segments.verified(job, self.len())?, op, output })
    }

    unsafe fn on_cpu(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let scan = self.for_cpu(job, self.len())?;
        // SAFETY: by this module's contract.
        unsafe { job.on_cpu("Scan", scan.len, move || scan.put(sink)) }
    }

    /// Readies the tiles that hold the first `taken` items, for a kernel that also `counts` or does not.
    fn start<'a, H: Shape>(
        self,
        shape: H,
        job: &'a Job,
        taken: usize,
        counts: bool,
    ) -> Result<Started<'a, impl TileScan<Item = T>>> {
        let Dense { source, len } = self.input;
        let (op, output) = self.functions();
        let tiling = Tiling::new::<S, H>(size_of::<T>());
        let bounds = for_tiles(job, self.segments.verified(job, len)?, len, tiling.tile())?;
        let tiles = taken.div_ceil(tiling.tile());
        let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
        let mut queue = job.queue();
        let (folds, look_back) = queue.look_backs(tiles, if counts { tiles } else { 0 })?;
        let scan = LookBackScan { shape, source, len, bounds, op, output, look_back: folds, ahead };
        Ok(Started { queue, scan, tiles, look_back })
    }

    unsafe fn launch(self, shape: impl Shape, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Started { mut queue, scan, tiles, .. } = self.start(shape, job, self.len(), false)?;
        // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
        unsafe { queue.launch(Scan { scan, sink }, tiles) }
    }
}

/// The inclusive scan of a number from each stretch of a longer input, in memory that lasts as long as the job. Waits
/// for the last, which is 0 if there is none.
pub(super) fn running_folds(
    job: &Job,
    numbers: Dense<impl Source<Item = usize>>,
    op: impl Fn(usize, usize) -> usize + Item,
) -> Result<(DevicePtr<usize>, usize)> {
    let len = numbers.len;
    let folds = job.temporary(len)?;
    let last = job.slot()?.preset(0);
    let last_sink = last.sink();
    let scan = Scanned::at_marks(numbers.mapped(|number| ((), number)), Inclusive, op);
    // SAFETY: the job owns room for all folds, and the slot is preset.
    unsafe {
        let put = Calling(move |index: usize, fold| {
            folds.write(index, fold);
            if index + 1 == len {
                last_sink.put(0, fold);
            }
        });
        if job.is_on_cpu() { scan.on_cpu(job, put) } else { scan.run_in_small_tiles(job, put) }?;
        Ok((folds, last.wait()?))
    }
}
