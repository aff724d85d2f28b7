//! The kernel that finds each new leaf's best split on each feature.

use super::split::{Candidate, Criterion, FeatureBins, Scan, Split, Tally};
use crate::histogram::{Scale, Shape, Sums, add, subtract};
use rayon::prelude::*;
use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread, WARP};

/// The adjacent bins of a lane.
const LANE_BINS: usize = 256 / WARP;

/// The two children of a split, or the root alone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Siblings {
    /// The smaller child's slot holds its histogram. The larger's holds the parent's, which the search subtracts from.
    pub slots: [usize; 2],
    /// The rows of each on all workers.
    pub rows: [usize; 2],
    pub is_root: bool,
}

/// It has a block for each pair of siblings and feature, and a warp for each sibling.
#[derive(Clone, Copy)]
pub(super) struct Search {
    pub criterion: Criterion,
    pub scale: Scale,
    pub shape: Shape,
    pub features: DevicePtr<FeatureBins>,
    pub siblings: DevicePtr<Siblings>,
    /// `[slot][bin][feature]`.
    pub histograms: DevicePtr<Sums>,
    /// `[slot][feature]`: 1 if the feature had a valid split, and so is tried in the leaf's children.
    pub is_alive: DevicePtr<u32>,
    /// `[pair][sibling][feature]`.
    pub splits: DevicePtr<Split>,
}

/// One sibling and feature.
#[derive(Clone, Copy)]
struct Work {
    pair: usize,
    feature: usize,
    is_larger: bool,
    /// Whether to look at its bins at all.
    is_tried: bool,
    slot: usize,
    smaller_slot: usize,
    rows: usize,
    bins: FeatureBins,
}

impl Search {
    /// Must come before either sibling's [`report`](Self::report).
    #[inline(always)]
    unsafe fn work(&self, block: usize, is_larger: bool) -> Work {
        let features = (self.shape.features as u32).max(1);
        let (pair, feature) = ((block as u32 / features) as usize, (block as u32 % features) as usize);
        // SAFETY: the block is one of the launch, and a parent's slot has been reported.
        unsafe {
            let (Siblings { slots: [smaller_slot, larger_slot], rows, is_root }, bins) =
                (self.siblings.read(pair), self.features.read(feature));
            let is_tried = match is_root {
                true => bins.is_usable && !is_larger,
                false => self.is_alive.read(larger_slot * self.shape.features + feature) != 0,
            };
            let (slot, rows) = if is_larger { (larger_slot, rows[1]) } else { (smaller_slot, rows[0]) };
            let is_tried = is_tried && self.criterion.can_split(rows);
            Work { pair, feature, is_larger, is_tried, slot, smaller_slot, rows, bins }
        }
    }

    #[inline(always)]
    fn cell(&self, slot: usize, bin: usize, feature: usize) -> usize {
        slot * self.shape.cells() + bin * self.shape.features + feature
    }

    /// The sibling's sums in the bins from `first` on. The larger's are left in its slot, so call this once.
    #[inline(always)]
    unsafe fn take_sums<const BINS: usize>(&self, work: Work, first: usize) -> [Sums; BINS] {
        let mut sums = [[0; 2]; BINS];
        let count = self.shape.bins.saturating_sub(first);
        // SAFETY: the cells are in their slots. The larger's are this thread's alone, and the smaller's do not change.
        unsafe {
            for (index, sums) in sums.iter_mut().enumerate().filter(|&(index, _)| index < count) {
                *sums = self.histograms.read(self.cell(work.smaller_slot, first + index, work.feature));
                if work.is_larger {
                    *sums = subtract(self.histograms.read(self.cell(work.slot, first + index, work.feature)), *sums);
                }
            }
            for (index, &sums) in sums.iter().enumerate().filter(|&(index, _)| work.is_larger && index < count) {
                self.histograms.write(self.cell(work.slot, first + index, work.feature), sums);
            }
        }
        sums
    }

    /// A categorical feature is only subtracted here, and is left alive for its own search.
    #[inline(always)]
    unsafe fn report(&self, work: Work, split: Split) {
        let is_alive = if work.bins.is_categorical { work.is_tried } else { split.gain > 0.0 };
        let split = Split { gain: if work.bins.is_categorical { 0.0 } else { split.gain }, ..split };
        // SAFETY: both places belong to this sibling and feature.
        unsafe {
            self.is_alive.write(work.slot * self.shape.features + work.feature, is_alive.into());
            self.splits
                .write((2 * work.pair + usize::from(work.is_larger)) * self.shape.features + work.feature, split);
        }
    }

    /// The best split among `BINS` bins from `first` on, and the scan that found it. `share` gives, of a tally of these
    /// bins, that of all lower bins and that of all.
    #[inline(always)]
    unsafe fn scan<const BINS: usize>(
        &self,
        work: Work,
        first: usize,
        share: impl Fn(Tally) -> [Tally; 2],
    ) -> (Scan<'_>, Candidate) {
        // SAFETY: the caller takes these bins once.
        let sums = unsafe { self.take_sums::<BINS>(work, first) };
        let [_, leaf] = share(Tally { sums: sums.into_iter().fold([0; 2], add), rows: 0 });
        let scan = Scan::new(&self.criterion, &self.scale, work.bins, Tally { rows: work.rows as i64, ..leaf });
        let (mut tallies, mut own) = ([Tally::default(); BINS], Tally::default());
        for index in 0..BINS {
            own = own.plus(scan.tally(first + index, sums[index]));
            tallies[index] = own;
        }
        let ([lower, present], mut best) = (share(own), Candidate::default());
        for (index, &through) in tallies.iter().enumerate() {
            best = best.better(scan.candidate(first + index, lower.plus(through), present));
        }
        (scan, best)
    }

    /// The CPU device's version.
    ///
    /// # Safety
    /// As for a launch of `blocks`.
    pub unsafe fn run_on_cpu(&self, blocks: usize) {
        // SAFETY: as in the kernel.
        (0..blocks).into_par_iter().for_each(|block| unsafe {
            for work in [false, true].map(|is_larger| self.work(block, is_larger)) {
                let alone = |own| [Tally::default(), own];
                let found = work.is_tried.then(|| match work.bins.values {
                    ..32 => self.scan::<32>(work, 0, alone),
                    _ => self.scan::<256>(work, 0, alone),
                });
                self.report(work, found.map_or(Split::default(), |(scan, best)| scan.split(work.feature, best)));
            }
        });
    }
}

// SAFETY: a block touches only its own feature of its own slots, and the barrier parts reading the parent's flag from
// replacing it. Whole warps take the same way to the collectives.
unsafe impl Kernel for Search {
    const THREADS: usize = 2 * WARP;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        // SAFETY: as above.
        unsafe {
            let work = self.work(thread.block(), thread.warp() == 1);
            thread.barrier();
            let mut split = Split::default();
            if work.is_tried {
                let (scan, best) = self.scan::<LANE_BINS>(work, thread.lane() * LANE_BINS, |own| {
                    let prefix = thread.warp_scan(Some(own), Tally::plus);
                    [prefix.before.unwrap_or_default(), prefix.total.unwrap_or_default()]
                });
                split = scan.split(work.feature, thread.warp_reduce(Some(best), Candidate::better).unwrap_or_default());
            }
            if thread.lane() == 0 {
                self.report(work, split);
            }
        }
    }
}
