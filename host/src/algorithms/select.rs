//! The keys that a sort would put at some indices, by radix selection where that is quicker than the sort.

use super::sort::{is_radix_key, sort, sort_segments};
use crate::plan::Plan;
use crate::primitives::{self, Dense, Segmentation};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey, tuning};
use std::array::from_fn;
use warpline_device::kernels::Threshold;
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::{Mapped, Sink, Store};
use warpline_device::source::Source;

/// The indices that are wanted among so many sorted keys. It cannot panic.
pub(crate) trait Wanted<const N: usize>: Fn(usize) -> [usize; N] + Item {}

impl<const N: usize, F: Fn(usize) -> [usize; N] + Item> Wanted<N> for F {}

/// Index `n`, however many the keys are.
pub(crate) fn nth(n: usize) -> impl Wanted<1> {
    move |_| [n]
}

/// The index that is nearest to each fraction of the way from the first key to the last. A tie goes to the later one.
pub(crate) fn quantiles<const N: usize>(fractions: [f64; N]) -> Result<impl Wanted<N>> {
    const { assert!(N > 0, "`quantiles` needs at least one fraction") };
    if let Some(stray) = fractions.iter().find(|fraction| !(0.0..=1.0).contains(*fraction)) {
        return Err(Error::invalid(format!("a quantile is a fraction from 0 to 1, but {stray} was asked for")));
    }
    Ok(move |len: usize| {
        let last = len.saturating_sub(1);
        fractions.map(|fraction| ((fraction * last as f64).round() as usize).min(last))
    })
}

/// Whether a thread's registers hold `N` such keys, and a block's shared memory their counters.
const fn can_select<K: SortKey, const N: usize>() -> bool {
    is_radix_key::<K>() && N <= 16 && N * K::KEY_BYTES <= 64
}

/// Puts the wanted keys at index 0, or `None` if one of their indices is past the end. Keys are made several times.
///
/// # Safety
/// The job has bound the sink, which has room for one item.
pub(crate) unsafe fn select<K: SortKey, const N: usize>(
    job: &Job,
    keys: impl Plan<Item = K>,
    wanted: impl Wanted<N>,
    sink: impl Sink<Option<[K; N]>>,
) -> Result<()> {
    // SAFETY: by this function's contract, and one segment has all keys.
    unsafe {
        if const { can_select::<K, N>() } {
            let thresholds = primitives::select(job, keys.sparse(job)?, Whole, wanted, 0)?;
            primitives::apply(job, thresholds, Mapped { function: keys_of, inner: sink })
        } else {
            let sorted = keys.collect(job)?.into_scratch(job)?;
            sort(job, sorted)?;
            let sorted = sorted.items();
            primitives::apply(job, Dense::indices(1).mapped(move |_| pick(sorted, wanted)), sink)
        }
    }
}

/// As [`select`], for each segment.
pub(crate) fn select_of_each<K: SortKey, const N: usize>(
    job: &Job,
    keys: Dense<impl Source<Item = K>>,
    given: Segmentation<impl Bounds>,
    wanted: impl Wanted<N>,
) -> Result<Dense<impl Source<Item = Option<[K; N]>>>> {
    // SAFETY: each way checks the bounds first, and puts a result for each segment.
    unsafe {
        let found = job.uninit(given.segments())?;
        if const { can_select::<K, N>() } && tuning::are_segments_worth_selecting(keys.len, given.segments()) {
            let thresholds = primitives::select(job, keys.mapped(Some), given.verified(job, keys.len)?, wanted, 0)?;
            primitives::apply(job, thresholds.mapped(keys_of), Store(found.start()))?;
        } else {
            let sorted = keys.copied(job)?;
            sort_segments(job, sorted, given)?;
            let (sorted, bounds) = (sorted.items(), given.bounds);
            let pick_in = move |segment| {
                let start = bounds.offset(segment);
                pick(sorted.window(start, bounds.offset(segment + 1) - start), wanted)
            };
            primitives::apply(job, Dense::indices(found.len()).mapped(pick_in), Store(found.start()))?;
        }
        Ok(found.items())
    }
}

#[inline(always)]
fn keys_of<K: SortKey, const N: usize>(thresholds: [Threshold; N]) -> Option<[K; N]> {
    let are_found = thresholds.iter().all(|threshold| threshold.rank > 0);
    are_found.then(|| thresholds.map(|threshold| K::from_ordered_bits(threshold.bits)))
}

#[inline(always)]
fn pick<K: SortKey, const N: usize>(sorted: Dense<impl Source<Item = K>>, wanted: impl Wanted<N>) -> Option<[K; N]> {
    let indices = wanted(sorted.len);
    let are_found = indices.iter().all(|&index| index < sorted.len);
    are_found.then(|| from_fn(|which| sorted.get(indices[which]).unwrap_or(K::FIRST_KEY)))
}
