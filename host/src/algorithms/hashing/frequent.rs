//! The keys at the head of a long input, where they are much of the rest.

use crate::plan::Plan;
use crate::primitives::{Dense, for_each, reduce_to_host, sift};
use crate::runtime::Job;
use crate::{Result, tuning};
use warpline_device::hash::{HashKey, hash};
use warpline_device::registers::Registers;
use warpline_device::sink::Calling;
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{DevicePtr, atomic};

/// The keys that are looked up to see whether a cache pays.
const SAMPLES: usize = 1 << 12;

/// A cache with two slots for each hash, which hold the two earliest keys that want them. It lasts as long as the job.
#[derive(Clone, Copy)]
pub(super) struct Frequent<K> {
    /// A key and its first index. A slot that nobody claims has the first key of all, which is not looked for there.
    slots: DevicePtr<(K, u32)>,
    /// For each slot the complement of that index, so that the earliest is greatest, or else zero.
    claims: DevicePtr<u32>,
    /// The number of slots, which is even.
    len: usize,
    /// The cached keys all come among so many first ones.
    pub head: usize,
    /// How many of the samples it has.
    hits: usize,
}

impl<K: HashKey> Frequent<K> {
    /// A large cache, if it has half of all keys.
    pub fn for_firsts(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Option<Self>> {
        let cache = Self::new(job, keys, tuning::large_cache(job.limits(), keys.len, size_of::<(K, u32)>()))?;
        Ok(cache.filter(|cache| 2 * cache.hits >= SAMPLES))
    }

    /// A small cache if it has half of all keys. If the fold `takes_many`, that must have nearly all, or a large one half.
    pub fn for_folds(job: &Job, keys: Dense<impl Source<Item = K>>, takes_many: bool) -> Result<Option<Self>> {
        let Some(small) = Self::new(job, keys, tuning::small_cache(job.limits(), keys.len))? else { return Ok(None) };
        // With fewer hits than this, the keys are too many for a large cache too.
        let is_large_better = (SAMPLES / 128..SAMPLES * 63 / 64).contains(&small.hits);
        if takes_many && is_large_better {
            Self::for_firsts(job, keys)
        } else {
            Ok((2 * small.hits >= SAMPLES).then_some(small))
        }
    }

    /// So many `slots` for the first `head` keys, of which there may be none.
    fn new(job: &Job, keys: Dense<impl Source<Item = K>>, (head, slots): (usize, usize)) -> Result<Option<Self>> {
        if head == 0 || !job.is_pure() {
            return Ok(None);
        }
        let len = keys.len as u128;
        let index = move |number: usize| match number.checked_sub(head) {
            None => number,
            Some(sample) => ((u128::from(hash(sample as u32)) * len) >> 32) as usize,
        };
        // SAFETY: the head and the samples are in bounds.
        let seen = Dense::indices(head + SAMPLES).mapped(move |number| unsafe { keys.source.get(index(number)) });
        Self::of_stored(job, seen.stored(job)?, slots).map(Some)
    }

    /// From a head that is followed by the samples.
    fn of_stored(job: &Job, seen: Dense<Slice<K>>, slots: usize) -> Result<Self> {
        let head = seen.len - SAMPLES;
        let claims = job.zeroed::<u32>(slots)?;
        // A few keys go first, or all threads would contend for the commonest.
        let parts = [(0, head.min(SAMPLES)), (SAMPLES, head.saturating_sub(SAMPLES))];
        for (way, (start, len)) in (0..2).flat_map(|way| parts.map(|part| (way, part))) {
            // SAFETY: the slots are in bounds, and one launch touches those of its way only atomically. The index is clamped.
            let claim = move |(index, key): (usize, K)| unsafe {
                let first = claims.offset(first_slot(key, slots));
                let place = first.offset(way).as_ptr();
                let has_slot = way == 1 && seen.source.get((!first.read(0) as usize).min(head - 1)) == key;
                if !has_slot && atomic::load(place) < !(index as u32) {
                    atomic::fetch_max(place, !(index as u32));
                }
            };
            for_each(job, seen.enumerated().window(start, len), claim)?;
        }
        let slot = move |claim: u32| {
            let first = if claim == 0 { 0 } else { !claim };
            // SAFETY: it is an index in the head.
            (unsafe { seen.source.get(first as usize) }, first)
        };
        let filled = Dense { source: Slice(claims), len: slots }.mapped(slot).stored(job)?;
        let cache = Self { slots: filled.source.0, claims, len: slots, head, hits: 0 };
        let hits = seen.window(head, SAMPLES).mapped(move |key| Some(u32::from(cache.find(key).is_some())));
        let hits = reduce_to_host(job, hits, u32::wrapping_add, Option::unwrap_or_default)?;
        Ok(Self { hits: hits as usize, ..cache })
    }

    /// Which of the `keys` that it was made for are not cached, or are the first that is.
    pub fn non_repeats(self, keys: Dense<impl Source<Item = K>>) -> Dense<impl Source<Item = bool>> {
        keys.enumerated().mapped(move |(index, key)| self.find(key).is_none_or(|first| first == index))
    }

    /// Gives each cached key a number in place of its first index, and sets the flag at that index. It waits for their count.
    ///
    /// # Safety
    /// The job owns a flag for each key of the head.
    pub unsafe fn number(self, job: &Job, is_first: DevicePtr<bool>) -> Result<usize> {
        let claims = Dense { source: Slice(self.claims), len: self.len };
        let taken = sift(job, claims.mapped(is_claim))?;
        // SAFETY: by this method's contract. Each slot has one thread, and a first index of its own.
        unsafe {
            let number_slot = move |number: usize, slot: usize| {
                let (key, first) = self.slots.read(slot);
                self.slots.write(slot, (key, number as u32));
                is_first.write(first as usize, true);
            };
            taken.pick(job, Counter, Calling(number_slot)).map(|()| taken.count)
        }
    }

    /// The first index or the number of `key`, if it is cached. Only the job's own work may call it.
    #[inline(always)]
    pub fn find(self, key: K) -> Option<usize> {
        let slots = self.slots.offset(first_slot(key, self.len));
        // SAFETY: the slots are in bounds, and are an allocation of their own, so aligned for the widest load.
        let slot = |way: usize| unsafe {
            match size_of::<(K, u32)>() {
                ..=8 => Registers::load(slots.as_ptr(), 2).get(way),
                9..=32 => Registers::load(slots.offset(way).as_ptr(), 1).get(0),
                _ => slots.read(way),
            }
        };
        let find_in = |way: usize| Some(slot(way)).filter(|&(other, _)| other == key);
        find_in(0).or_else(|| find_in(1)).map(|(_, number)| number as usize)
    }
}

/// The first of the two slots that `key` may have, among `len`.
#[inline(always)]
fn first_slot(key: impl HashKey, len: usize) -> usize {
    2 * ((u64::from(hash(key)) * u64::from(len as u32 / 2)) >> 32) as usize
}

#[inline(always)]
fn is_claim(claim: u32) -> bool {
    claim != 0
}
