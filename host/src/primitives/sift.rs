use super::{Dense, put_one, running_folds};
use crate::backend::cpu;
use crate::runtime::{Job, Scratch};
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::kernels::{MARKED_STRETCH, MarkKept, PICKED_STRETCH, PickKept};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP};

const MARKED_IN_PICKED: usize = PICKED_STRETCH / MARKED_STRETCH;

/// Which items a filter keeps, in memory that lasts as long as the job.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    pub count: usize,
    /// The items that were sifted.
    len: usize,
    words: DevicePtr<u32>,
    ends: DevicePtr<usize>,
    /// Of `PICKED_STRETCH` items. They fill whole blocks.
    stretches: usize,
}

/// Notes which items are true, and waits for their number.
pub(crate) fn sift(job: &Job, Dense { source, len }: Dense<impl Source<Item = bool>>) -> Result<Kept> {
    with_shape!(Stretches<()>, job, len, |shape| {
        let warps = shape.threads() / WARP;
        let stretches = stretches_for(len, shape);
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
        Kept::counted(job, len, words, Dense { source: Slice(counts.cast()), len: stretches })
    })
}

/// The stretches that hold `len` items, and fill whole blocks.
fn stretches_for(len: usize, shape: impl Shape) -> usize {
    len.div_ceil(PICKED_STRETCH).next_multiple_of(shape.threads() / WARP)
}

impl Kept {
    /// The set bits among `len`, which `word` gives 32 at a time, with none set past them. It waits for their number.
    pub fn of_words(job: &Job, len: usize, word: impl Fn(usize) -> u32 + Item) -> Result<Self> {
        let stretches = with_shape!(Stretches<()>, job, len, |shape| stretches_for(len, shape));
        let real = Dense::indices(len.div_ceil(WARP)).mapped(word);
        let words = Dense::indices(stretches * WARP).mapped(move |index| real.get(index).unwrap_or(0)).copied(job)?;
        let rows = Dense { source: Slice(words.start().cast::<[u32; WARP]>()), len: stretches };
        let counts = rows.mapped(|row| row.into_iter().map(u32::count_ones).fold(0, u32::wrapping_add) as usize);
        let (ends, count) = running_folds(job, counts, usize::wrapping_add)?;
        Ok(Self { count, len, words: words.start(), ends, stretches })
    }

    #[inline(always)]
    fn counted(
        job: &Job,
        len: usize,
        words: DevicePtr<u32>,
        counts: Dense<Slice<[u32; MARKED_IN_PICKED]>>,
    ) -> Result<Self> {
        let sums = counts.mapped(|counts| counts.into_iter().fold(0, u32::wrapping_add) as usize);
        let (ends, count) = running_folds(job, sums, usize::wrapping_add)?;
        Ok(Self { count, len, words, ends, stretches: counts.len })
    }

    /// Makes the kept items alone, and packs them in order. The source has as many as were sifted.
    pub unsafe fn pick<S: Source>(self, job: &Job, source: S, sink: impl Sink<S::Item>) -> Result<()> {
        let Self { count, words, ends, stretches, .. } = self;
        // SAFETY: by this module's contract; each warp has its words and its end.
        unsafe {
            if count == 0 {
                Ok(())
            } else if job.is_on_cpu() {
                job.on_cpu("PickKept", count, move || cpu::pick_kept(source, stretches, (words, ends), sink))
            } else {
                with_shape!(Stretches<()>, job, count, |shape| {
                    job.launch(PickKept { shape, source, sink, words, ends }, stretches * WARP / shape.threads())
                })
            }
        }
    }

    /// The kept ones of `items`, which are as many as were sifted.
    pub fn copied<'a, S: Source>(self, job: &'a Job, items: Dense<S>) -> Result<Scratch<'a, S::Item>> {
        assert_eq!(items.len, self.len);
        // SAFETY: the kept items fill the room.
        unsafe {
            let kept = job.uninit(self.count)?;
            self.pick(job, items.source, Store(kept.start())).map(|()| kept)
        }
    }

    /// The same for pairs, whose halves go apart.
    pub fn unzipped<'a, A: Item, B: Item>(
        self,
        job: &'a Job,
        pairs: Dense<impl Source<Item = (A, B)>>,
    ) -> Result<(Scratch<'a, A>, Scratch<'a, B>)> {
        assert_eq!(pairs.len, self.len);
        // SAFETY: the kept pairs fill the room.
        unsafe {
            let halves = (job.uninit(self.count)?, job.uninit(self.count)?);
            self.pick(job, pairs.source, (Store(halves.0.start()), Store(halves.1.start()))).map(|()| halves)
        }
    }

    /// The index of each kept item, and then the number of all items.
    #[inline(always)]
    pub fn offsets(self, job: &Job) -> Result<Dense<Slice<usize>>> {
        // SAFETY: the indices and that number fill the room.
        unsafe {
            let offsets = job.uninit(self.count + 1)?;
            self.pick(job, Counter, Store(offsets.start()))?;
            put_one(job, self.len, Store(offsets.start().offset(self.count))).map(|()| offsets.items())
        }
    }
}
