//! Parting different keys that have one hash.
//!
//! A *break* is a place whose hash is that of the place before, and whose key is not. The stretch from each break to
//! the next, or to the next hash, gets a label for its key. A stable sort by label then moves just those stretches.

use super::group::ByHash;
use crate::algorithms::{expand, sort_with};
use crate::plan::Plan;
use crate::primitives::{Dense, apply, for_each, reduce_to_host, sift};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::order::partition_point;
use warpline_device::sink::Store;
use warpline_device::source::{Slice, Source};

/// The breaks among which each first looks for its key. Hardly any hash has more, unless `Hash` leaves something out.
const FIRST_SPAN: usize = 64;

/// Makes equal keys adjacent, among `pairs` that are only sorted by hash.
pub(super) fn part<R: HashKey, V: Item>(job: &Job, pairs: ByHash<R, V>) -> Result<()> {
    let ByHash { hashes, payloads, len } = pairs;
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
        let breaks = breaks.copied(job, Dense::indices(len))?.items();
        let earliest = earliest_equals(job, pairs, breaks, FIRST_SPAN)?;
        // Labels rise with the hash. The key before a hash's first break gets the lowest, since its start stays put.
        let label = move |number: usize| {
            let first = breaks.source.get(first_of_hash(hashes, breaks.source, number));
            let is_first_key = payloads.read(first - 1).0 == payloads.read(breaks.source.get(number)).0;
            if is_first_key { 2 * first } else { 2 * earliest.get(number) + 1 }
        };
        let labels = Dense::indices(breaks.len).mapped(label).stored(job)?.source.0;
        let [from, to] = moves(job, (hashes, len), breaks, labels)?;
        let moved = from.mapped(move |place| payloads.read(place)).stored(job)?;
        for_each(job, to.zipped(moved)?, move |(place, payload)| payloads.write(place, payload))
    }
}

/// The number of the first of the `places` that has the hash of place `number`.
///
/// # Safety
/// The places rise, up to that one, and each has a hash.
#[inline(always)]
unsafe fn first_of_hash(hashes: DevicePtr<u32>, places: Slice<usize>, number: usize) -> usize {
    // SAFETY: by this function's contract.
    unsafe {
        let hash = hashes.read(places.get(number));
        partition_point(0, number, |other| hashes.read(places.get(other)) < hash)
    }
}

/// For each of the `places`, the earliest of them that has its key.
///
/// Each looks among at most `span` places of its hash. Those that find none before them go on with a longer span. So
/// the comparisons grow with the places times the different keys of a hash, wherever a key first comes.
///
/// # Safety
/// The places are some, rise, and are those of pairs.
unsafe fn earliest_equals<R: HashKey, V: Item>(
    job: &Job,
    pairs: ByHash<R, V>,
    places: Dense<Slice<usize>>,
    span: usize,
) -> Result<Slice<usize>> {
    let ByHash { hashes, payloads, .. } = pairs;
    // SAFETY: by this function's contract. Whatever `Eq` says, the first place leads, and a leader's number is clamped.
    unsafe {
        let rank = move |number: usize| number - first_of_hash(hashes, places.source, number);
        let in_span = move |number: usize| {
            let (place, earlier) = (places.source.get(number), number - rank(number) % span..number);
            let key = payloads.read(place).0;
            earlier.map(|other| places.source.get(other)).find(|&other| payloads.read(other).0 == key).unwrap_or(place)
        };
        let found = Dense::indices(places.len).mapped(in_span).stored(job)?;
        let is_beyond = Dense::indices(places.len).mapped(move |number| Some(rank(number) >= span));
        if places.len <= span || !reduce_to_host(job, is_beyond, |a, b| a | b, Option::unwrap_or_default)? {
            return Ok(found.source);
        }
        let leaders = sift(job, found.zipped(places)?.mapped(leads))?.copied(job, places)?.items();
        let of_leaders = earliest_equals(job, pairs, leaders, span * 4)?;
        let follow = move |leader: usize| {
            of_leaders.get(partition_point(0, leaders.len - 1, |other| leaders.source.get(other) < leader))
        };
        Ok(found.mapped(follow).stored(job)?.source)
    }
}

/// Apart from its caller, so that all types of key share their kernel.
#[inline(always)]
fn leads((found, own): (usize, usize)) -> bool {
    found == own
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
        let [keys, from, to] = [job.uninit(members.len)?, job.uninit(members.len)?, job.uninit(members.len)?];
        let member = move |(number, rank)| (labels.read(number), place(number) + rank, place(number) + rank);
        apply(job, members.mapped(member), (Store(keys.start()), Store(from.start()), Store(to.start())))?;
        sort_with(job, keys, from).map(|()| [from.items(), to.items()])
    }
}
