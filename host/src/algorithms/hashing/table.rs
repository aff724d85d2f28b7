//! Laying out a table, as `warpline_device::hash` describes it.

use super::coding::{Coding, with_coding};
use super::group::ByHash;
use crate::plan::{Filtered, Plan};
use crate::primitives::{Dense, spread};
use crate::runtime::{Access, Array, Job};
use crate::{Item, Result};
use warpline_device::hash::{HashKey, Homes, MapView, bucket_len, hash, map_view};
use warpline_device::instruction::gpu;
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::view::view;

/// What a map or a set owns.
pub(crate) struct HashTable<K, V> {
    pub slots: Array<(K, V)>,
    /// The number of entries.
    pub len: usize,
    /// The slot after the last entry. Copies of that entry fill up its bucket.
    end: usize,
    homes: Homes,
}

/// A table of each key's first value. It waits for their number.
pub(crate) fn map<K: HashKey, V: Item>(job: &Job, pairs: Dense<impl Source<Item = (K, V)>>) -> Result<HashTable<K, V>> {
    with_coding!(K, mixed = true, |C| HashTable::of_entries::<C>(
        job,
        ByHash::for_firsts::<K, C>(job, pairs)?.firsts(job)?
    ))
}

/// All values, and a table of where each key's start and end. It waits for the number of keys.
#[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
pub(crate) fn multimap<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
) -> Result<(HashTable<K, [usize; 2]>, Array<V>)> {
    with_coding!(K, mixed = true, |C| {
        let grouped = ByHash::all::<K, C>(job, pairs)?;
        Ok((HashTable::of_ranges::<C, V>(job, grouped)?, grouped.values().collect(job)?))
    })
}

impl<K: HashKey> HashTable<K, [usize; 2]> {
    fn of_ranges<C: Coding<K>, V: Item>(job: &Job, grouped: ByHash<C::Rest, V>) -> Result<Self> {
        let numbered = Dense { source: Slice(grouped.hashes).zip(Counter), len: grouped.len };
        let (hashes, starts) = grouped.starts(job)?.unzipped(job, numbered)?;
        let (len, hashes, starts) = (hashes.len(), hashes.start(), starts.start());
        // SAFETY: each key has a hash and a start, which is a pair's index.
        unsafe {
            let entry = move |number: usize| {
                let (start, end) =
                    (starts.read(number), if number + 1 < len { starts.read(number + 1) } else { grouped.len });
                (C::join(hashes.read(number), grouped.payloads.read(start).0), [start, end])
            };
            Self::lay_out(job, Dense { source: Slice(hashes), len }, Counter.map(entry))
        }
    }
}

impl<K: HashKey, V: Item> HashTable<K, V> {
    fn of_entries<C: Coding<K>>(job: &Job, grouped: ByHash<C::Rest, V>) -> Result<Self> {
        let entries = grouped.items().mapped(|(hash, (rest, value))| (C::join(hash, rest), value));
        // SAFETY: the hashes are those of the entries.
        unsafe { Self::lay_out(job, Dense { source: Slice(grouped.hashes), len: grouped.len }, entries.source) }
    }

    /// An entry's slot is the first free one from its home on: its index plus the greatest `home - index` so far.
    ///
    /// # Safety
    /// The job has an entry for each hash, and making one runs no closure of a caller's.
    unsafe fn lay_out(job: &Job, hashes: Dense<Slice<u32>>, entries: impl Source<Item = (K, V)>) -> Result<Self> {
        /// How far the last entries are pushed past the last home, unless many hashes are equal.
        const LIKELY_OVERFLOW: usize = 64;
        let (len, homes, bucket_len) = (hashes.len, Homes::for_entries::<(K, V)>(hashes.len), bucket_len::<(K, V)>());
        let likely_end = homes.of(u32::MAX, bucket_len) + len.min(LIKELY_OVERFLOW);
        // SAFETY: by this function's contract; only stored hashes decide the shifts.
        let (slots, end) =
            unsafe { spread(job, shifts(hashes, homes, bucket_len), entries, (likely_end, bucket_len)) }?;
        Ok(Self { slots, len, end, homes })
    }

    /// What makes the view, which only the job's own work may call.
    pub fn viewer<'a>(&'a self, job: &Job) -> Result<impl Fn() -> MapView<'a, K, V> + Item> {
        let (start, len, homes) = (self.slots.raw().bind(job, Access::Read)?, self.slots.len(), self.homes);
        // SAFETY: the slots are the job's device's, stay borrowed, and are whole buckets in an allocation of their own.
        Ok(move || unsafe { map_view(view(start, len, gpu()), homes) })
    }

    /// The entries, in order of hash. A copy of one lies before its home.
    pub fn entries(&self, job: &Job) -> Result<impl Plan<Item = (K, V)>> {
        let (slots, homes) =
            (Dense { source: Slice(self.slots.raw().bind(job, Access::Read)?), len: self.end }, self.homes);
        let entry =
            move |(slot, (key, value))| (homes.of(hash(key), bucket_len::<(K, V)>()) <= slot).then_some((key, value));
        Ok(Filtered::new(slots.enumerated().mapped(entry)))
    }
}

/// How far each entry's home is past its index. Apart from `lay_out`, so that all tables share their kernels.
fn shifts(hashes: Dense<Slice<u32>>, homes: Homes, bucket_len: usize) -> Dense<impl Source<Item = usize>> {
    hashes.enumerated().mapped(move |(index, hash)| homes.of(hash, bucket_len).saturating_sub(index))
}
