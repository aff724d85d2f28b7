use super::{Dense, running_folds};
use crate::Result;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::kernels::{MARKED_STRETCH, MarkKept, PICKED_STRETCH, PickKept};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP};

const MARKED_IN_PICKED: usize = PICKED_STRETCH / MARKED_STRETCH;

/// Which items a filter keeps, in memory that lasts as long as the job.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    pub count: usize,
    words: DevicePtr<u32>,
    ends: DevicePtr<usize>,
    /// Of `PICKED_STRETCH` items. They fill whole blocks.
    stretches: usize,
}

/// Notes which items are true, and waits for their number.
pub(crate) fn sift(job: &Job, Dense { source, len }: Dense<impl Source<Item = bool>>) -> Result<Kept> {
    with_shape!(Sift<()>, job, len, |shape| {
        let warps = shape.threads() / WARP;
        let stretches = len.div_ceil(PICKED_STRETCH).next_multiple_of(warps);
        let (words, counts) = (job.temporary(stretches * WARP)?, job.temporary(stretches * MARKED_IN_PICKED)?);
        // SAFETY: the job owns words and a count for each warp.
        unsafe {
            if job.is_on_cpu() {
                job.on_cpu("MarkKept", len, move || {
                    cpu::mark_kept(source, (len, stretches * MARKED_IN_PICKED), words, counts)
                })?;
            } else if len > 0 {
                job.launch(MarkKept { shape, source, len, words, counts }, stretches * MARKED_IN_PICKED / warps)?;
            }
        }
        Kept::counted(job, words, Dense { source: Slice(counts.cast()), len: stretches })
    })
}

impl Kept {
    #[inline(always)]
    fn counted(job: &Job, words: DevicePtr<u32>, counts: Dense<Slice<[u32; MARKED_IN_PICKED]>>) -> Result<Self> {
        let sums = counts.mapped(|counts| counts.into_iter().fold(0, u32::wrapping_add) as usize);
        let (ends, count) = running_folds(job, sums, usize::wrapping_add)?;
        Ok(Self { count, words, ends, stretches: counts.len })
    }

    /// Makes the kept items alone, and packs them in order. The source has as many as were sifted.
    pub unsafe fn pick<S: Source>(self, job: &Job, source: S, sink: impl Sink<S::Item>) -> Result<()> {
        let Self { count, words, ends, stretches } = self;
        // SAFETY: by this module's contract; each warp has its words and its end.
        unsafe {
            if count == 0 {
                Ok(())
            } else if job.is_on_cpu() {
                job.on_cpu("PickKept", count, move || cpu::pick_kept(source, stretches, (words, ends), sink))
            } else {
                with_shape!(Sift<()>, job, count, |shape| {
                    job.launch(PickKept { shape, source, sink, words, ends }, stretches * WARP / shape.threads())
                })
            }
        }
    }

    /// [`pick`](Self::pick), into memory that lasts as long as the job.
    pub unsafe fn stored<S: Source>(self, job: &Job, source: S) -> Result<Dense<Slice<S::Item>>> {
        let start = job.temporary(self.count)?;
        // SAFETY: by this module's contract; there is room for all.
        unsafe { self.pick(job, source, Store(start)) }.map(|()| Dense { source: Slice(start), len: self.count })
    }
}
