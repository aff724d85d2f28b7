use super::contenders::maxima;
use super::select::nth;
use super::sort::{self, is_radix_key};
use crate::plan::Plan;
use crate::primitives::{self, Dense};
use crate::runtime::{Access, Array, Job, Scratch};
use crate::{Result, SortKey, tuning};
use std::cmp::Reverse;
use std::mem::offset_of;
use warpline_device::DevicePtr;
use warpline_device::kernels::Threshold;
use warpline_device::segments::Whole;
use warpline_device::sink::{Calling, Clipped, Discard, Mapped, Sink, Store};
use warpline_device::source::{Slice, Source};

/// The `k` greatest items lie in the `k` chunks with the greatest maxima, ties going to the earlier chunk. So one read
/// of the items and two selections among about √(len · k) find them.
pub(crate) fn top_k<K: SortKey>(job: &Job, items: Dense<impl Source<Item = K>>, k: usize) -> Result<Array<(usize, K)>> {
    let k = k.min(items.len);
    if k == 0 {
        // SAFETY: it has no items.
        return unsafe { Array::uninit(job.device(), 0) };
    }
    let chunk_bits = (items.len / k).ilog2() / 2;
    // Every item is a candidate where chunks would be too short to save much, or the cache holds all of them.
    let has_chunks = chunk_bits >= 2 && !tuning::stays_cached(job.limits(), items.len.saturating_mul(size_of::<K>()));
    let (chunks, chosen) = if has_chunks { (items.len >> chunk_bits, k) } else { (0, 0) };
    let whole_chunks = Dense { len: chunks << chunk_bits, ..items };
    let best = if has_chunks { best_chunks(job, whole_chunks, chunk_bits, k)? } else { job.temporary(0)? };
    // The items after the last whole chunk are candidates too.
    let (from_chunks, tail) = (chosen << chunk_bits, whole_chunks.len);
    // SAFETY: the chosen chunks and the tail are in bounds, and the finalists' places are among the candidates.
    unsafe {
        let index = move |candidate: usize| match candidate.checked_sub(from_chunks) {
            None => best.read(candidate >> chunk_bits) << chunk_bits | candidate & ((1 << chunk_bits) - 1),
            Some(in_tail) => tail + in_tail,
        };
        let candidates = match items.source.stored().filter(|_| !has_chunks) {
            Some(start) => Dense { source: Slice(start), len: items.len },
            None => Dense::indices(from_chunks + (items.len - tail))
                .mapped(move |number| items.source.get(index(number)))
                .stored(job)?,
        };
        let top = Array::uninit(job.device(), k)?;
        let with_index = move |(candidate, item)| (index(candidate), item);
        let sink = Mapped { function: with_index, inner: Store(top.raw().bind(job, Access::Overwrite)?) };
        Finalists::among(job, candidates, k)?.put_best(job, k, sink).map(|()| top)
    }
}

/// The numbers, in rising order, of the `count` chunks with the greatest maxima.
fn best_chunks<K: SortKey>(
    job: &Job,
    input: Dense<impl Source<Item = K>>,
    chunk_bits: u32,
    count: usize,
) -> Result<DevicePtr<usize>> {
    let best = Finalists::among(job, maxima(input, 1 << chunk_bits).stored(job)?, count)?;
    // SAFETY: there are at least `count` finalists, and room for as many places in each temporary.
    unsafe {
        let are_few = count <= primitives::most_few::<usize>(job);
        if best.room == count && !are_few {
            return sort::sort(job, Scratch::new(best.places, count)).map(|()| best.places);
        }
        let [ranked, rising] = [job.temporary(count)?, job.temporary(count)?];
        best.put_best(job, count, Mapped { function: |(place, _)| place, inner: Store(ranked) })?;
        if !are_few {
            return sort::sort(job, Scratch::new(ranked, count)).map(|()| ranked);
        }
        let sink = Mapped { function: move |index| ranked.read(index), inner: Store(rising) };
        primitives::sort_few(job, (ranked, None, count), count, sink).map(|()| rising)
    }
}

/// Keys and their places, in memory that lasts as long as the job. Of equal keys the earlier comes first.
struct Finalists<K> {
    keys: DevicePtr<Reverse<K>>,
    places: DevicePtr<usize>,
    /// They are at most this many, and exactly so unless the number `above` a threshold says otherwise.
    room: usize,
    above: Option<DevicePtr<usize>>,
}

impl<K: SortKey> Finalists<K> {
    /// At least the `count` greatest keys. There are at least that many, and one.
    fn among(job: &Job, keys: Dense<Slice<K>>, count: usize) -> Result<Self> {
        let few = primitives::most_few::<K>(job);
        let selects = is_radix_key::<K>() && keys.len > few && count <= keys.len / 2;
        // A few more are cheap to sort, and let the selection end early.
        let room = if selects { count.max(few) } else { keys.len };
        let mut finalists = Self { keys: job.temporary(room)?, places: job.temporary(room)?, room, above: None };
        let sink = (Store(finalists.keys), Store(finalists.places));
        let pairs = keys.enumerated();
        // SAFETY: the keys above the threshold have room, and the ties make them up to `count`.
        unsafe {
            if const { is_radix_key::<K>() } && selects {
                let thresholds = primitives::select(job, keys.mapped(Some), Whole, nth(keys.len - count), room)?;
                let threshold = thresholds.source.0.cast::<Threshold>();
                finalists.above = Some(threshold.cast::<u8>().offset(offset_of!(Threshold, above)).cast());
                let marked = pairs.mapped(move |(place, key)| {
                    let (own, least) = (key.ordered_bits(), threshold.read_fixed().bits);
                    (own >= least).then_some((own > least, (Reverse(key), place)))
                });
                // Ties go behind those above the threshold, as far as there is room.
                let ties = Calling(move |tie: usize, item| {
                    let place = threshold.read(0).above + tie;
                    (place < count).then(|| sink.put(place, item));
                });
                primitives::filter::<2, _, _>(job, marked, (sink, ties), Discard)?;
            } else {
                primitives::apply(job, pairs.mapped(|(place, key)| (Reverse(key), place)), sink)?;
            }
        }
        Ok(finalists)
    }

    /// Puts the places and keys of the `count` that they were chosen for, greatest first.
    unsafe fn put_best(self, job: &Job, count: usize, sink: impl Sink<(usize, K)>) -> Result<()> {
        let Self { keys, places, room, above } = self;
        // SAFETY: the job owns both, which have at least `count` finalists. The caller's sink has room.
        unsafe {
            let finalist = move |index| (places.read(index), keys.read(index).0);
            if const { is_radix_key::<K>() } && room <= primitives::most_few::<K>(job) {
                let wanted = if above.is_some() { count } else { room };
                let sink = Clipped { len: count, inner: Mapped { function: finalist, inner: sink } };
                return primitives::sort_few(job, (keys, above, room), wanted, sink);
            }
            sort::sort_with(job, Scratch::new(keys, room), Scratch::new(places, room))?;
            primitives::apply(job, Dense::indices(count).mapped(finalist), sink)
        }
    }
}
