//! Parting different keys that have one hash.
//!
//! A *break* is a place whose hash is that of the place before, and whose key is not. The stretch from each break to
//! the next, or to the next hash, gets a label for its key. A stable sort by label then moves just those stretches.

use super::group::Grouped;
use crate::algorithms::{expand, sort_with};
use crate::plan::Plan;
use crate::primitives::{Dense, apply, sift};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::order::partition_point;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Counter, Slice};

/// Makes equal keys adjacent, among `pairs` that are only sorted by hash.
pub(super) fn part<R: HashKey, V: Item>(job: &Job, pairs: Grouped<R, V>) -> Result<()> {
    let Grouped { hashes, payloads, len } = pairs;
    let is_break = |(before, (hash, rest)): (Option<(u32, R)>, (u32, R))| {
        before.is_some_and(|before| before.0 == hash && before.1 != rest)
    };
    let breaks = sift(job, pairs.keys().adjacent().mapped(is_break))?;
    if breaks.count == 0 {
        return Ok(());
    }
    // SAFETY: breaks are places after the first. Whatever `Eq` says, the places that `moves` gives are in bounds, and
    // each is written once.
    unsafe {
        let breaks = breaks.stored(job, Counter)?;
        let place = move |number: usize| breaks.source.0.read(number);
        // Labels rise with the hash. The key before a hash's first break gets the lowest, since its start stays put.
        let label = move |number: usize| {
            let (hash, key) = (hashes.read(place(number)), payloads.read(place(number)).0);
            let first = partition_point(0, number, |other| hashes.read(place(other)) < hash);
            if payloads.read(place(first) - 1).0 == key {
                return 2 * first;
            }
            2 * (first..number).find(|&other| payloads.read(place(other)).0 == key).unwrap_or(number) + 1
        };
        let labels = Dense::indices(breaks.len).mapped(label).stored(job)?.source.0;
        let [from, to] = moves(job, (hashes, len), breaks, labels)?;
        let moved = from.mapped(move |place| payloads.read(place)).stored(job)?;
        apply(job, to.zipped(moved)?.mapped(move |(place, payload)| payloads.write(place, payload)), Discard)
    }
}

/// The places of all stretches, in order of label and in their own order. It is inlined, so that only programs that
/// call it get its kernels.
///
/// # Safety
/// The job owns the hashes, and a label for each of the breaks, which rise.
#[inline(always)]
unsafe fn moves(
    job: &Job,
    (hashes, len): (DevicePtr<u32>, usize),
    breaks: Dense<Slice<usize>>,
    labels: DevicePtr<usize>,
) -> Result<[Dense<Slice<usize>>; 2]> {
    // SAFETY: by this function's contract.
    unsafe {
        let place = move |number: usize| if number < breaks.len { breaks.source.0.read(number) } else { len };
        let length = move |number: usize| {
            let (start, hash) = (place(number), hashes.read(place(number)));
            partition_point(start, place(number + 1), |other| hashes.read(other) == hash) - start
        };
        let members = expand(job, Dense::indices(breaks.len).mapped(length).stored(job)?)?;
        let [keys, from, to] = [job.temporary(members.len)?, job.temporary(members.len)?, job.temporary(members.len)?];
        let member = move |(number, rank)| (labels.read(number), place(number) + rank, place(number) + rank);
        apply(job, members.mapped(member), (Store(keys), Store(from), Store(to)))?;
        sort_with(job, keys, from, members.len)?;
        Ok([from, to].map(|places| Dense { source: Slice(places), len: members.len }))
    }
}
