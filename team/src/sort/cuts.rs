//! Where each rank's sorted items must be cut, so that every rank gets exactly its share.
//!
//! This is a multi-sequence selection by regular sampling. Items are ordered by key, then by rank, then by index, so no
//! two are equal and repeated keys need no special care. Each rank searches for the start of its own share. For every
//! rank's items it keeps a window that must contain the cut, and narrows all windows in each round from samples that
//! are one stride apart. The stride shrinks to one, where the samples are the items and the cut is exact.

use crate::step::{Outcome, Step};
use warpline::SortKey;

/// By how much the stride shrinks in a round. A search gets up to twice this many samples for each rank of the team.
const SHRINK: usize = 64;

/// The least and the greatest index at which a rank's items may be cut.
type Window = [usize; 2];

/// The last item of each whole block of `stride` items in a window.
fn sampled([low, high]: Window, stride: usize) -> impl ExactSizeIterator<Item = usize> {
    (0..(high - low) / stride).map(move |block| low + (block + 1) * stride - 1)
}

/// The index of the first of this rank's `len` sorted items that goes to each rank, and then `len`.
pub(super) fn find<K: SortKey>(
    step: &Step,
    len: usize,
    keys_at: &dyn Fn(&[usize]) -> warpline::Result<Vec<K>>,
) -> Outcome<Vec<usize>> {
    let (team, extents) = (step.team, step.extents(len)?);
    let total = extents[team.size() - 1].end;
    // For each rank, where this rank's share may start among that rank's items.
    let mut searched: Vec<Window> = extents.iter().map(|extent| [0, extent.len()]).collect();
    // For each rank, where that rank's share may start among this rank's items.
    let mut own: Vec<Window> = vec![[0, len]; team.size()];
    let mut stride = total.div_ceil(2 * SHRINK * team.size()).max(1);
    loop {
        let keys = keys_at(&own.iter().flat_map(|&window| sampled(window, stride)).collect::<Vec<_>>())?;
        let mut rest = &keys[..];
        let lists: Vec<&[K]> = own.iter().flat_map(|&window| rest.split_off(..sampled(window, stride).len())).collect();
        // SAFETY: sort keys are made of numbers. Both ends count the samples of the same window.
        let samples = unsafe { step.trade(|rank| lists[rank], |rank| sampled(searched[rank], stride).len()) }?;
        narrow(&mut searched, &samples, stride, team.share(total).start);
        own = step.all_to_all(&searched)?;
        if stride == 1 {
            return Ok(own.iter().map(|&[cut, _]| cut).chain([len]).collect());
        }
        stride = stride.div_ceil(SHRINK);
    }
}

/// Narrows each rank's window round the cut that has `target` items before it, over all ranks. Afterwards the windows
/// together span less than two strides for each rank, and nothing if the stride is one.
fn narrow<K: SortKey>(windows: &mut [Window], samples: &[Vec<K>], stride: usize, target: usize) {
    let mut merged: Vec<(K, usize)> =
        samples.iter().enumerate().flat_map(|(rank, keys)| keys.iter().map(move |&key| (key, rank))).collect();
    merged.sort_by(|(a, _), (b, _)| b.precedes(*a).cmp(&a.precedes(*b)));

    // `missing` items lie between the windows' starts and the cut. Each sample before the cut accounts for one stride of
    // them, which leaves under one stride for each rank. That bounds how many of `merged` come before the cut.
    let missing = target - windows.iter().map(|[low, _]| low).sum::<usize>();
    let most = (missing / stride).min(merged.len());
    let least = missing.saturating_sub(windows.len() * (stride - 1)).div_ceil(stride).min(most);
    let count_by_rank = |prefix: usize| {
        let mut counts = vec![0; samples.len()];
        merged[..prefix].iter().for_each(|&(_, rank)| counts[rank] += 1);
        counts
    };
    for (([low, high], least), most) in windows.iter_mut().zip(count_by_rank(least)).zip(count_by_rank(most)) {
        *high = (*low + (most + 1) * stride - 1).min(*high);
        *low += least * stride;
    }
}
