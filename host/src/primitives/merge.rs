use super::apply;
use super::tuning::shape;
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{DeviceVec, Error, Item, Result, cpu};
use warpline_device::order::{Bounds, Less, MergeTiles, Runs, SplitRuns, Whole};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Chain, Counter, Skip, Slice, Source};

/// Larger items are merged by their indices.
pub(super) const LARGEST_MERGED: usize = 64;

/// Merges two sorted inputs. The first goes first on a tie.
pub(crate) unsafe fn merge<T: Item>(
    job: &Job,
    first: Dense<impl Source<Item = T>>,
    second: Dense<impl Source<Item = T>>,
    less: impl Less<T>,
    sink: impl Sink<T>,
) -> Result<()> {
    let len = first.len.checked_add(second.len).filter(|&len| len <= usize::MAX / 4).ok_or(Error::TooLong)?;
    let runs = Runs { len, period: len.max(1), first_len: first.len, bounds: Whole };
    let pass = Pass { runs, is_backwards: false };
    // SAFETY: by this module's contract; the second input's places follow the first's.
    unsafe {
        if const { size_of::<T>() > LARGEST_MERGED } {
            let both = Chain { first: first.source, second: second.source, split: first.len };
            let (item, order) = (move |place| both.get(place), job.temporary(len)?);
            pass.run(job, (Counter, Counter), move |a, b| less(item(a), item(b)), Store(order), None)?;
            return apply(job, Dense { source: Slice(order), len }.mapped(item), sink);
        }
        let second = Skip { base: second.source, skipped: first.len.wrapping_neg() };
        pass.run(job, (first.source, second), less, sink, None)
    }
}

/// One merge of each pair of runs.
pub(super) struct Pass<G> {
    pub runs: Runs<G>,
    pub is_backwards: bool,
}

impl<G: Bounds> Pass<G> {
    /// Merges into `sink`. Then, given `back`, copies the merged places from its sources to its sink.
    pub unsafe fn run<A: Source, B: Source<Item = A::Item>, L: Less<A::Item>, K: Sink<A::Item>>(
        self,
        job: &Job,
        (first, second): (A, B),
        less: L,
        sink: K,
        back: Option<((A, B), K)>,
    ) -> Result<()> {
        let Self { runs, is_backwards } = self;
        let merging = [((first, second), sink, false)];
        let steps = || merging.into_iter().chain(back.map(|(sources, sink)| (sources, sink, true)));
        // SAFETY: by this module's contract; the splits are written before they are read.
        unsafe {
            if job.is_on_cpu() {
                let merge =
                    || steps().try_for_each(|(from, sink, is_copy)| cpu::merge(runs, from, less, sink, is_copy));
                return job.on_cpu("Merge", runs.len, merge);
            }
            shape!("merge", (THREADS, BYTES) in [(256, 116), (256, 68), (512, 68)], {
                let tile_len = MergeTiles::<A, B, K, L, THREADS, BYTES>::TILE;
                let tiles = runs.tiles(tile_len);
                let room = DeviceVec::uninit(job.device(), tiles)?;
                let (splits, mut queue) = (room.raw().start, job.queue());
                let disorder = queue.board(1)?;
                let split = SplitRuns { first, second, less, runs, tile_len, tiles, splits, disorder };
                queue.launch(split, tiles.div_ceil(SplitRuns::<A, B, L, G>::TILES_IN_BLOCK))?;
                steps().try_for_each(|((first, second), sink, is_copy)| {
                    let merge = MergeTiles::<A, B, K, L, THREADS, BYTES> {
                        first, second, sink, less, splits, disorder, is_copy, is_backwards,
                    };
                    queue.launch(merge, tiles)
                })
            })
        }
    }
}
