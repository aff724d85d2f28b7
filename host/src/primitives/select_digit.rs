use super::{Dense, SegmentPiece, SegmentPieces};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result, SortKey};
use warpline_device::kernels::{SelectDigit, SelectionShare, Threshold};
use warpline_device::segments::Bounds;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// For each segment, finds the keys that a sort would put at the indices that are `wanted` of so many keys. The job keeps
/// the answers. With one key wanted, it may stop at a lower bound that at most `room` keys are above.
///
/// Keys have up to 16 bytes, and are made several times. The bounds are checked, and `wanted` cannot panic.
pub(crate) unsafe fn select<K: SortKey, B: Bounds, const N: usize>(
    job: &Job,
    keys: Dense<impl Source<Item = Option<K>>>,
    bounds: B,
    wanted: impl Fn(usize) -> [usize; N] + Item,
    room: usize,
) -> Result<Dense<Slice<[Threshold; N]>>> {
    let segments = bounds.count() - 1;
    // SAFETY: by this function's contract, and each segment writes its own thresholds.
    let thresholds = unsafe {
        if job.is_on_cpu() {
            let thresholds = job.temporary(segments)?;
            let select_in = move |segment| {
                let items = bounds.offset(segment)..bounds.offset(segment + 1).min(keys.len);
                cpu::select(keys.source, items, wanted).map(|found| thresholds.write(segment, found))
            };
            job.on_cpu("SelectDigit", keys.len, move || (0..segments).try_for_each(select_in))?;
            thresholds
        } else if const { !B::IS_WHOLE } && tuning::are_selections_short(keys.len, segments) {
            with_shape!(SelectInShort<()>, job, keys.len, |shape| launch(shape, job, keys, bounds, wanted, room))?
        } else {
            with_shape!(SelectDigit<()>, job, keys.len, |shape| launch(shape, job, keys, bounds, wanted, room))?
        }
    };
    Ok(Dense { source: Slice(thresholds), len: segments })
}

/// The first blocks take the pieces of long segments, in a launch for each pass. Each other segment has a block of its own
/// in the first launch.
unsafe fn launch<H: Shape, K: SortKey, S: Source<Item = Option<K>>, const N: usize>(
    shape: H,
    job: &Job,
    Dense { source: keys, len }: Dense<S>,
    bounds: impl Bounds,
    wanted: impl Fn(usize) -> [usize; N] + Item,
    room: usize,
) -> Result<DevicePtr<[Threshold; N]>> {
    type Sizes<S, const N: usize, H> = SelectDigit<S, (), (), N, H>;
    let segments = bounds.count() - 1;
    let average = len / segments.max(1);
    let tally = tuning::tally_layout(32 << 10, job.limits(), N * Sizes::<S, N, H>::BINS, 1, average)
        .expect("that is room for one copy");
    let pieces = SegmentPieces::new(job, bounds, len, tuning::selection_piece(job.limits(), H::THREADS, len))?;
    let slots = pieces.slots;

    // One allocation holds the thresholds and the counts.
    let threshold_words = segments * size_of::<[Threshold; N]>() / size_of::<usize>();
    let words = job.zeroed::<usize>(threshold_words + segments.min(slots) * Sizes::<S, N, H>::COUNTS)?;
    let (thresholds, counts) = (words.cast(), words.offset(threshold_words));
    // SAFETY: each block has a slot or a segment. Long segments differ both in their numbers and in their first slots.
    let shares = move |block: usize| unsafe {
        let SegmentPiece { segment, number, count } = match block.checked_sub(slots) {
            None => pieces.in_slot(block)?,
            Some(segment) => pieces.uncut(segment)?,
        };
        let [start, end] = pieces.ends(segment);
        let counts = counts.offset(if segments <= slots { segment } else { block - number } * Sizes::<S, N, H>::COUNTS);
        Some(SelectionShare { segment, start, end, block: number, blocks: count, counts })
    };
    for pass in 0..Sizes::<S, N, H>::PASSES {
        let kernel = SelectDigit { shape, keys, shares, wanted, room, pass, thresholds, tally };
        // SAFETY: by this module's contract; the zeros are as the kernel needs them.
        unsafe { job.launch(kernel, if pass == 0 { slots + segments } else { slots }) }?;
    }
    Ok(thresholds)
}
