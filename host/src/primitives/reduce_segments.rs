use super::scan_wide::{is_wide, stored_scan};
use super::segmentation::index_at;
use super::{Dense, Inclusive, Primitive, Scanned, Segmentation, for_each, locate};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::collective::{Tiling, join};
use warpline_device::kernels::{ReduceSegments, Seam};
use warpline_device::registers::opaque;
use warpline_device::segments::{Bounds, Chunks, Offsets};
use warpline_device::sink::{Calling, Mapped, Sink, Store, Zipped};
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP, atomic};

/// The most items that one thread folds.
const LONGEST_SHORT: usize = 64;

/// Each segment's first index, and its fold unless it is empty.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct ReducedSegments<S, B, F> {
    pub(crate) input: Dense<S>,
    pub(crate) segments: Segmentation<B>,
    pub(crate) op: F,
}

impl<S, F> ReducedSegments<S, Chunks, F> {
    /// The `size` is not 0.
    pub(crate) fn of_chunks(input: Dense<S>, size: usize, op: F) -> Self {
        Self { segments: Segmentation::chunks(size, input.len), input, op }
    }
}

impl<T: Item, S: Source<Item = T>, B: Bounds, F: Fn(T, T) -> T + Item> Primitive for ReducedSegments<S, B, F> {
    type Item = (usize, Option<T>);

    fn len(&self) -> usize {
        self.segments.segments()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()> {
        let Self { input, segments, op } = self;
        // SAFETY: by this module's contract.
        unsafe {
            if const { B::ARE_STORED } {
                return ReducedSegments { input, segments: segments.stored(job)?, op }.fold_stored(job, sink);
            } else if input.len == 0 {
                return Ok(());
            }
            let size = segments.bounds.chunk_size().unwrap_or(input.len).min(input.len);
            let inner = Mapped { function: move |(fold, chunk): (_, usize)| (chunk * size, Some(fold)), inner: sink };
            ReducedSegments::of_chunks(input, size, op).fold_chunks(job, Zipped { other: Counter, inner })
        }
    }
}

impl<T: Item, S: Source<Item = T>, B: Bounds, F: Fn(T, T) -> T + Item> ReducedSegments<S, B, F> {
    /// Whether each segment of up to [`LONGEST_SHORT`] items is folded by one thread.
    ///
    /// That decides how it is grouped, so it must not depend on whether the offsets were checked before.
    fn are_short_ones_apart(self, job: &Job) -> bool {
        !is_wide::<T>() && job.is_pure() && tuning::are_segments_short(job.limits(), self.len(), self.input.len)
    }

    /// Whether it is known that one thread folds each segment, so that [`by_index`](Self::by_index) gives the same bits.
    pub(crate) fn are_all_short(self, job: &Job) -> bool {
        self.segments.known_facts.is_some_and(|facts| facts.longest <= LONGEST_SHORT) && self.are_short_ones_apart(job)
    }

    /// The same items, each made by one thread. It makes several small ones before it folds any, so that their loads
    /// overlap. The offsets' facts are known.
    pub(crate) fn by_index(self) -> Dense<impl Source<Item = (usize, Option<T>)>> {
        assert!(self.segments.known_facts.is_some());
        let Self { input: Dense { source, .. }, op, .. } = self;
        let bounds = self.segments.bounds;
        // SAFETY: a segment has two offsets, which are in order and within the items.
        Dense::indices(self.len()).mapped(move |segment| unsafe {
            let [start, end] = [bounds.offset(segment), bounds.offset(segment + 1)];
            let (mut fold, mut next) = (None, start);
            // Unlike `rolled_by`, this loop hides its count from the assembler too, which would spend registers on unrolling.
            while const { size_of::<T>() <= 16 } && end - next >= 4 {
                let items = [0, 1, 2, 3].map(|i| source.get(next + i));
                fold = items.into_iter().fold(fold, |fold, item| join(fold, Some(item), op));
                next += opaque(4);
            }
            (start, fold_alone(source, fold, [next, end], op))
        })
    }
}

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> ReducedSegments<S, Offsets, F> {
    unsafe fn fold_stored(self, job: &Job, sink: impl Sink<(usize, Option<T>)>) -> Result<()> {
        let Self { input: Dense { source, len }, segments, op } = self;
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                let crossings = job.temporary(len.div_ceil(cpu::block_len(len)))?;
                segments.check(job, len, empty_ones(sink))?;
                let work = move || cpu::reduce_segments((source, len), segments.bounds, crossings, op, sink);
                job.on_cpu("ReduceSegments", len, work)
            } else if const { is_wide::<T>() } {
                self.fold_wide(job, sink)
            } else {
                with_shape!(ReduceSegments<T>, job, len, |shape| self.fold_in_tiles(shape, job, sink))
            }
        }
    }

    /// Checks the offsets, and gives each segment a thread. Tells whether any may be too long, and so left over.
    ///
    /// `told` is a word of the job's scratch, which is free meanwhile.
    unsafe fn fold_short(self, job: &Job, told: DevicePtr<u32>, sink: impl Sink<(usize, Option<T>)>) -> Result<bool> {
        let Self { input: Dense { source, len }, segments, op } = self;
        let are_tiny = tuning::are_segments_tiny(job.limits(), self.len(), len);
        let known = segments.known_facts.map(|facts| facts.longest > LONGEST_SHORT);
        let waits = are_tiny && job.can_retry() && known.is_none();
        let has_long = if waits { Some(job.slot()?.preset(false)) } else { None };
        let report = has_long.as_ref().map(|slot| slot.sink());
        // SAFETY: each segment is checked before it is read, and only the thread that wins the word writes the slot.
        unsafe {
            let fold = move |segment: Option<(usize, [usize; 2])>| match segment {
                Some((number, [start, end])) if end - start <= LONGEST_SHORT => {
                    sink.put(number, (start, fold_alone(source, None, [start, end], op)));
                }
                Some(_) => {
                    let is_first = || atomic::load(told.as_ptr()) == 0 && atomic::swap(told.as_ptr(), 1) == 0;
                    report.filter(|_| is_first()).inspect(|slot| slot.put(0, true));
                }
                None => {}
            };
            if waits {
                job.zero(told.cast(), size_of::<u32>())?;
            }
            // Where a pass over the offsets costs little, bad ones leave the target as it was.
            if !are_tiny && known.is_none() {
                segments.verified(job, len)?;
            }
            for_each(job, segments.checked_ends(job, len)?, fold)?;
            has_long.map_or(Ok(known.unwrap_or(true)), |slot| slot.wait())
        }
    }

    /// Reads the folds off a scan, which takes all its memory before anything is put.
    unsafe fn fold_wide(self, job: &Job, sink: impl Sink<(usize, Option<T>)>) -> Result<()> {
        let Self { input, segments, op } = self;
        let bounds = segments.verified(job, input.len)?;
        let marks = locate(job, bounds, input.len)?.mapped(|(_, rank)| u32::from(rank == 0));
        // SAFETY: by this module's contract; nothing more runs if the check fails.
        unsafe {
            let scanned = stored_scan(job, marks.zipped(input)?, op)?;
            let put = move |segment: usize| {
                let (start, end) = (bounds.offset(segment), bounds.offset(segment + 1));
                sink.put(segment, (start, (start < end).then(|| scanned.read(end - 1))));
            };
            for_each(job, Dense::indices(self.len()), put)
        }
    }

    unsafe fn fold_in_tiles<H: Shape>(self, shape: H, job: &Job, sink: impl Sink<(usize, Option<T>)>) -> Result<()> {
        let Self { input: Dense { source, len }, segments, op } = self;
        let tile = Tiling::new::<S, H>(size_of::<T>()).tile();
        let tiles = len.div_ceil(tile);
        // The check already puts some segments, so all memory is taken before it. No tile of the seams' scan is under a warp.
        let (seams, scanned, by_tile) = scratch::<T>(job, tiles + 1)?;
        job.queue().look_back::<(u32, T)>(tiles.div_ceil(WARP))?;

        let by_threads = self.are_short_ones_apart(job).then_some(segments.offsets().source);
        // SAFETY: by this module's contract. Nothing more runs if the check fails, and each tile has a block and a seam.
        unsafe {
            if by_threads.is_none() {
                segments.check(job, len, empty_ones(sink))?;
            } else if !self.fold_short(job, by_tile.cast(), sink)? {
                return Ok(());
            }
            let bounds = index_at(job, segments.bounds, len, tile, by_tile)?;
            let left_over = Calling(move |segment: usize, item| {
                let is_long = |offsets: Slice<usize>| offsets.get(segment + 1) - offsets.get(segment) > LONGEST_SHORT;
                if by_threads.is_none_or(is_long) {
                    sink.put(segment, item);
                }
            });
            job.launch(ReduceSegments { shape, source, len, bounds, op, sink: left_over, seams }, tiles)?;
            stitch(job, (Dense { source: Slice(seams), len: tiles }, scanned), op, left_over)
        }
    }
}

/// Takes the start of an empty segment.
fn empty_ones<T: Item>(sink: impl Sink<(usize, Option<T>)>) -> impl Sink<usize> {
    Mapped { function: |start| (start, None), inner: sink }
}

/// One thread's fold of `fold` and the items `start..end`, which are in bounds.
#[inline(always)]
unsafe fn fold_alone<S: Source>(
    source: S,
    mut fold: Option<S::Item>,
    [mut index, end]: [usize; 2],
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
) -> Option<S::Item> {
    // This keeps the loop rolled, and takes fewer registers here than `rolled_by` does.
    let step = opaque(1);
    while index < end {
        // SAFETY: by this function's contract.
        fold = join(fold, Some(unsafe { source.get(index) }), op);
        index += step;
    }
    fold
}

type Room<T> = (DevicePtr<Seam<T>>, DevicePtr<T>, DevicePtr<usize>);

/// Room for `len` seams, folds and indices. The device is idle meanwhile, so it is one allocation.
fn scratch<T>(job: &Job, len: usize) -> Result<Room<T>> {
    // A seam is aligned for a fold, and the end of the whole for an index.
    let all = job.temporary::<(Seam<T>, T, usize)>(len)?;
    let indices = all.offset(len).cast::<usize>().as_ptr().wrapping_sub(len);
    Ok((all.cast(), all.cast::<Seam<T>>().offset(len).cast(), DevicePtr::new(indices)))
}

/// Puts the segments that cross tiles. `scanned` has room for a fold for each seam.
unsafe fn stitch<T: Item>(
    job: &Job,
    (seams, scanned): (Dense<Slice<Seam<T>>>, DevicePtr<T>),
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let open = seams.window(0, seams.len.saturating_sub(1)).mapped(|seam| seam.open);
    // SAFETY: the scan leaves out the last tile, so each index has a next seam. A segment ends in one tile only.
    unsafe {
        let close = move |(earlier, tile): (T, usize)| {
            if let Some((segment, start, fold)) = seams.source.get(tile + 1).ending {
                sink.put(segment, (start, Some(op(earlier, fold))));
            }
        };
        Scanned::at_marks(open, Inclusive, op).run_in_small_tiles(job, Store(scanned))?;
        for_each(job, Dense { source: Slice(scanned).zip(Counter), len: open.len }, close)
    }
}
