//! Laying out a table, as `warpline_device::hash` describes it.

use super::coding::{Coding, with_coding};
use super::group::Grouped;
use crate::plan::{Exclusive, Filtered, Plan, collect_counted};
use crate::primitives::{Dense, reduce_to_host};
use crate::runtime::{Access, Array, Job};
use crate::{Item, Result};
use warpline_device::hash::{HashKey, Homes, MapView, bucket_len, hash, map_view};
use warpline_device::instruction::gpu;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};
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
    with_coding!(K, |C| HashTable::of_firsts::<C>(job, Grouped::for_firsts::<K, C>(job, pairs)?))
}

/// All values, and a table of where each key's start and end. It waits for the number of keys.
#[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
pub(crate) fn multimap<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
) -> Result<(HashTable<K, [usize; 2]>, Array<V>)> {
    with_coding!(K, |C| {
        let grouped = Grouped::all::<K, C>(job, pairs)?;
        Ok((HashTable::of_ranges::<C, V>(job, grouped)?, grouped.values().collect(job)?))
    })
}

impl<K: HashKey> HashTable<K, [usize; 2]> {
    fn of_ranges<C: Coding<K>, V: Item>(job: &Job, grouped: Grouped<C::Rest, V>) -> Result<Self> {
        let (hashes, starts) = (job.temporary(grouped.len)?, job.temporary(grouped.len)?);
        let firsts = grouped.firsts().map(|(start, hash, _)| (hash, start));
        // SAFETY: the job owns room for all that may come, and each start is a pair's index.
        unsafe {
            let len = collect_counted(firsts, job, (Store(hashes), Store(starts)))?;
            let entry = move |number: usize| {
                let (start, end) =
                    (starts.read(number), if number + 1 < len { starts.read(number + 1) } else { grouped.len });
                (C::join(hashes.read(number), grouped.payloads.read(start).0), [start, end])
            };
            Self::lay_out(job, Dense { source: Slice(hashes), len }, Dense::indices(len).mapped(entry).source)
        }
    }
}

impl<K: HashKey, V: Item> HashTable<K, V> {
    fn of_firsts<C: Coding<K>>(job: &Job, grouped: Grouped<C::Rest, V>) -> Result<Self> {
        let (hashes, payloads) = (job.temporary(grouped.len)?, job.temporary(grouped.len)?);
        let firsts = grouped.firsts().map(|(_, hash, payload)| (hash, payload));
        // SAFETY: the job owns room for all that may come.
        unsafe {
            let len = collect_counted(firsts, job, (Store(hashes), Store(payloads)))?;
            let entries = Grouped { hashes, payloads, len }.items();
            let entries = entries.mapped(|(hash, (rest, value))| (C::join(hash, rest), value));
            Self::lay_out(job, Dense { source: Slice(hashes), len }, entries.source)
        }
    }

    /// An entry's slot is its home, or the one after the entry before. So the slots that are left free before it are
    /// the greatest `home - index` so far, which is a scan.
    ///
    /// # Safety
    /// The job has an entry for each hash.
    unsafe fn lay_out(job: &Job, hashes: Dense<Slice<u32>>, entries: impl Source<Item = (K, V)>) -> Result<Self> {
        let (len, homes) = (hashes.len, Homes::for_entries::<(K, V)>(hashes.len));
        let gaps = gaps(hashes, homes, bucket_len::<(K, V)>());
        let end = len + most(job, gaps)?;
        let room = end.next_multiple_of(bucket_len::<(K, V)>());
        // SAFETY: each entry fills the slots from the entry before up to its own, and the last also those after it.
        // Only stored hashes decide which those are, so all are written once.
        unsafe {
            let slots = Array::uninit(job.device(), room)?;
            let start = slots.raw().bind(job, Access::Overwrite)?;
            let fill = move |(before, ((index, own), entry)): (usize, ((usize, usize), (K, V)))| {
                let last = if index + 1 == len { room - 1 } else { index + before.max(own) };
                let mut slot = index + before;
                while slot <= last {
                    start.write(slot, entry);
                    slot = warpline_device::registers::opaque(slot + 1);
                }
            };
            let filled = gaps.scanned(Exclusive(0), usize::max).zip(gaps.enumerated().source.zip(entries)).map(fill);
            filled.drive(job, Discard, Discard).map(|()| Self { slots, len, end, homes })
        }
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
        Ok(Filtered(slots.enumerated().mapped(entry)))
    }
}

/// For each entry, the free slots that it needs before it to reach its home.
fn gaps(hashes: Dense<Slice<u32>>, homes: Homes, bucket_len: usize) -> Dense<impl Source<Item = usize>> {
    hashes.enumerated().mapped(move |(index, hash)| homes.of(hash, bucket_len).saturating_sub(index))
}

fn most(job: &Job, numbers: Dense<impl Source<Item = usize>>) -> Result<usize> {
    reduce_to_host(job, numbers.mapped(Some), usize::max, Option::unwrap_or_default)
}
