//! Building a packed table, as `warpline_device::hash` describes it: by atomics from few pairs, and by a sort from many.

use super::claims::Claims;
use super::coding::{Coding, with_coding};
use super::group::ByHash;
use crate::plan::Plan;
use crate::primitives::{Dense, for_each, reduce_to_host, spread};
use crate::runtime::{Access, Array, Job};
use crate::{Device, Error, Item, Result, tuning};
use warpline_device::atomic;
use warpline_device::hash::{HashKey, Homes, PackedView, bucket_len, hash};
use warpline_device::instruction::gpu;
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::view::view;

/// Larger pairs are not stored with a filter's gaps between them.
const LARGEST_WITH_GAPS: usize = 64;

/// A table as it was built.
pub(crate) struct PackedTable<K, V> {
    pub slots: Array<(K, V)>,
    /// The number of entries.
    len: usize,
    /// The slot after the last entry. Copies of that entry fill up its bucket.
    end: usize,
    pub(super) homes: Homes,
}

/// A table of each key's first value. It waits for their number.
pub(crate) fn map<K: HashKey, V: Item>(job: &Job, pairs: impl Plan<Item = (K, V)>) -> Result<PackedTable<K, V>> {
    let are_few = |len| tuning::are_keys_few(job.limits(), len);
    if const { size_of::<(K, V)>() <= LARGEST_WITH_GAPS } && are_few(pairs.count().bound()) {
        return PackedTable::of_few(job, pairs.sparse(job)?.stored(job)?);
    }
    // A filter before a step that hashes mostly looks something up itself.
    let pairs = pairs.sifted().dense(job)?;
    if are_few(pairs.len) {
        return PackedTable::of_few(job, pairs.mapped(Some).stored(job)?);
    }
    with_coding!(K, mixed = true, |C| {
        PackedTable::of_entries::<C>(job, ByHash::for_firsts::<K, C>(job, pairs)?.firsts(job)?)
    })
}

/// All values, and a table of where each key's start and end. It waits for the number of keys.
#[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
pub(crate) fn multimap<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
) -> Result<(PackedTable<K, [usize; 2]>, Array<V>)> {
    with_coding!(K, mixed = true, |C| {
        let grouped = ByHash::all::<K, C>(job, pairs)?;
        Ok((PackedTable::of_ranges::<C, V>(job, grouped)?, grouped.values().collect(job)?))
    })
}

impl<K, V> PackedTable<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn device(&self) -> &Device {
        &self.slots.raw().buffer.home
    }
}

impl<K: HashKey> PackedTable<K, [usize; 2]> {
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

impl<K: HashKey, V: Item> PackedTable<K, V> {
    pub fn empty(device: &Device) -> Result<Self> {
        // SAFETY: there are no slots to write.
        let slots = unsafe { Array::uninit(device, 0) }?;
        Ok(Self { slots, len: 0, end: 0, homes: Homes::for_entries::<(K, V)>(0) })
    }

    /// Finds each key's first pair, and then the slot of each of those.
    fn of_few(job: &Job, pairs: Dense<Slice<Option<(K, V)>>>) -> Result<Self> {
        let claims = Claims::new(job, pairs.mapped(|pair| pair.map(|(key, _)| key)))?;
        let len = claims.count(job)?;
        if len == 0 {
            return Self::empty(job.device());
        }
        let bucket_len = bucket_len::<(K, V)>();
        let homes = Self::homes(job, len);
        // SAFETY: a pair that has a claim is there.
        let pair = move |index: usize| unsafe { pairs.source.get(index).unwrap_unchecked() };
        let hashed = claims.firsts().mapped(move |first| first.map(|index| (hash(pair(index).0), index)));
        // SAFETY: there are `len` claims.
        let order = unsafe { in_order_of_hash(job, hashed, len, homes, bucket_len) }?;
        let (end, last) = last_taken(job, order)?;
        let entries = order.window(0, end.next_multiple_of(bucket_len));
        let slots = entries.mapped(move |rank| pair(index_of(if rank == 0 { last } else { rank }))).collect(job)?;
        Ok(Self { slots, len, end, homes })
    }

    fn homes(job: &Job, len: usize) -> Homes {
        Homes::for_entries::<(K, V)>(len * tuning::table_sparsity(job.limits(), len * size_of::<(K, V)>()))
    }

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
        let len = hashes.len;
        let homes = Self::homes(job, len);
        let bucket_len = bucket_len::<(K, V)>();
        let likely_end = homes.of(u32::MAX, bucket_len) + len.min(LIKELY_OVERFLOW);
        // SAFETY: by this function's contract; only stored hashes decide the shifts.
        let (slots, end) =
            unsafe { spread(job, shifts(hashes, homes, bucket_len), entries, (likely_end, bucket_len)) }?;
        if u32::try_from(slots.len() / bucket_len).is_err() {
            return Err(Error::TooLong);
        }
        Ok(Self { slots, len, end, homes })
    }

    /// What makes the view, which only the job's own work may call.
    pub fn viewer<'a>(&'a self, job: &Job) -> Result<impl Fn() -> PackedView<'a, K, V> + Item> {
        // SAFETY: the slots are the table's own, and stay borrowed.
        Ok(unsafe { viewer(self.slots.raw().items(job)?, self.homes) })
    }

    /// The slots up to the last entry.
    pub(super) fn used_slots(&self, job: &Job) -> Result<Dense<Slice<(K, V)>>> {
        Ok(Dense { source: Slice(self.slots.raw().bind(job, Access::Read)?), len: self.end })
    }
}

/// What makes the view of `slots`, which only the job's own work may call.
///
/// # Safety
/// They are none, or all of a packed table that the job has bound and that outlives the view.
pub(super) unsafe fn viewer<'a, K: HashKey + 'a, V: Item + 'a>(
    slots: Dense<Slice<(K, V)>>,
    homes: Homes,
) -> impl Fn() -> PackedView<'a, K, V> + Item {
    let buckets = (slots.len / bucket_len::<(K, V)>()) as u32;
    // SAFETY: by this function's contract; a table is whole buckets in an allocation of their own.
    move || unsafe { PackedView::new(view(slots.source.0, slots.len, gpu()), homes, buckets) }
}

/// The entries among `slots`, without their copies. A copy lies before its home.
pub(super) fn without_copies<K: HashKey, V: Item>(
    slots: Dense<Slice<(K, V)>>,
    homes: Homes,
) -> Dense<impl Source<Item = Option<(K, V)>>> {
    let entry =
        move |(slot, (key, value))| (homes.of(hash(key), bucket_len::<(K, V)>()) <= slot).then_some((key, value));
    slots.enumerated().mapped(entry)
}

/// A number that is greater for an entry that comes earlier, and is never zero.
#[inline(always)]
fn rank_of(hash: u32, index: usize) -> u64 {
    !(u64::from(hash) << 32 | index as u64)
}

#[inline(always)]
fn index_of(rank: u64) -> usize {
    !rank as u32 as usize
}

/// For each slot, the rank of its entry, or zero. An entry pushes later ones along, so the result does not depend on timing.
///
/// # Safety
/// At most `len` of the `entries` are there. Each is a hash and an index below `u32::MAX`.
unsafe fn in_order_of_hash(
    job: &Job,
    entries: Dense<impl Source<Item = Option<(u32, usize)>>>,
    len: usize,
    homes: Homes,
    bucket_len: usize,
) -> Result<Dense<Slice<u64>>> {
    let room = (homes.of(u32::MAX, bucket_len) + len).next_multiple_of(bucket_len);
    let ranks = job.zeroed::<u64>(room)?;
    let settle = move |entry: Option<(u32, usize)>| {
        let Some((hash, index)) = entry else { return };
        let mut slot = homes.of(hash, bucket_len);
        let mut carried = rank_of(hash, index);
        while carried != 0 {
            // SAFETY: each slot that it passes holds another entry, so it stays within `len` slots of its home.
            carried = carried.min(unsafe { atomic::fetch_max(ranks.offset(slot).as_ptr(), carried) });
            slot += 1;
        }
    };
    for_each(job, entries, settle).map(|()| Dense { source: Slice(ranks), len: room })
}

/// Waits for the slot after the last rank that is not zero, and for that rank.
#[inline(always)]
fn last_taken(job: &Job, ranks: Dense<Slice<u64>>) -> Result<(usize, u64)> {
    let taken = ranks.enumerated().mapped(|(slot, rank)| (rank != 0).then_some((slot + 1, rank)));
    reduce_to_host(job, taken, |_, later| later, Option::unwrap_or_default)
}

/// How far each entry's home is past its index. Apart from `lay_out`, so that all tables share their kernels.
fn shifts(hashes: Dense<Slice<u32>>, homes: Homes, bucket_len: usize) -> Dense<impl Source<Item = usize>> {
    hashes.enumerated().mapped(move |(index, hash)| homes.of(hash, bucket_len).saturating_sub(index))
}
