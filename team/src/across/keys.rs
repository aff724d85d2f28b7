//! Sending items to ranks by their keys, and the steps that follow from that.

use super::Across;
use super::folds::{add, first_least, last_greatest};
use crate::step::{Call, Outcome, Step, Stop};
use crate::{Plain, Result};
use std::hash::Hasher;
use std::iter::Sum;
use warpline::prelude::*;
use warpline::{Closure, HashKey, Sortable};

/// A hash that has nothing to do with that of Warpline's tables, whose slots would otherwise fill unevenly on each rank.
struct RankHasher(u64);

impl Hasher for RankHasher {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        let product = (self.0 ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.0 = product ^ (product >> 32);
    }

    #[inline(always)]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline(always)]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.wrapping_mul(0xD6E8_FEB8_6659_FD93)
    }
}

/// Which of `size` ranks gets the items with this key.
#[inline(always)]
fn owner_of(key: impl HashKey, size: usize) -> usize {
    let mut hasher = RankHasher(1);
    key.hash(&mut hasher);
    (((hasher.finish() >> 32) * size as u64) >> 32) as usize
}

impl Step<'_> {
    /// Sends each item to the rank that `rank_of` names. Items arrive in their order over all ranks.
    fn send_to<T: Plain>(
        &self,
        mut items: DeviceVec<T>,
        rank_of: impl Fn(T) -> usize + Closure,
    ) -> Outcome<DeviceVec<T>> {
        let size = self.team.size();
        if size > 1 << u16::BITS {
            return Err(Stop::Own(format!("items can be sent among up to 65,536 ranks, not {size}")));
        }
        let checked_rank_of = move |item| {
            let rank = rank_of(item);
            assert!(rank < size, "there is no rank {rank} in a team of {size}");
            rank as u16
        };
        let mut ranks = items.iter().map(checked_rank_of).collect()?;
        if self.is_alone() {
            return Ok(items);
        }
        ranks.sort_with(&mut items)?;
        let cuts = cuts_between(ranks, size)?;
        Ok(self.deal(items.slice(..), &cuts)?.0)
    }

    /// Brings the items with equal keys to the same rank.
    pub fn shuffle<T: Plain, K: HashKey>(
        &self,
        items: DeviceVec<T>,
        key: impl Fn(T) -> K + Closure,
    ) -> Outcome<DeviceVec<T>> {
        let size = self.team.size();
        if self.is_alone() { Ok(items) } else { self.send_to(items, move |item| owner_of(key(item), size)) }
    }
}

/// Where each rank's items start among the sorted `ranks`, and then their end.
fn cuts_between(ranks: DeviceVec<u16>, size: usize) -> warpline::Result<Vec<usize>> {
    let starts = ranks.iter().lower_bound(ranks.device().range(0..size).map(|rank| rank as u16));
    Ok(starts.collect()?.to_vec()?.into_iter().chain([ranks.len()]).collect())
}

/// The key of a pair. It is one function for all callers, so that they share their kernels.
pub(super) fn key_of<K, V>((key, _): (K, V)) -> K {
    key
}

impl<T: Plain, I: DeviceIterator<Item = T>> Across<'_, I> {
    /// Sends each item to the rank that `rank_of` names, and returns the items that were sent here, in their order over
    /// all ranks. A rank that does not exist counts as a panic.
    pub fn send_to<F: Fn(T) -> usize + Closure>(self, rank_of: F) -> Result<DeviceVec<T>> {
        self.run(Call::new::<T, F>(format_args!("send_to")), |items, step| step.send_to(items.collect()?, rank_of))
    }

    /// Brings all items with equal keys to one rank, which the key's hash picks. Returns the items that were sent here,
    /// in their order over all ranks. Any of Warpline's steps by key then gives these keys' complete results.
    pub fn shuffle_by_key<K: HashKey, F: Fn(T) -> K + Closure>(self, key: F) -> Result<DeviceVec<T>> {
        self.run(Call::new::<T, F>(format_args!("shuffle_by_key")), |items, step| step.shuffle(items.collect()?, key))
    }

    /// Each distinct item once, on the rank that its hash picks.
    pub fn distinct(self) -> Result<DeviceVec<T>>
    where
        T: HashKey,
    {
        self.run(Call::new::<T, ()>(format_args!("distinct")), |items, step| {
            let own = items.distinct().collect()?;
            if step.is_alone() { Ok(own) } else { Ok(step.shuffle(own, |item| item)?.iter().distinct().collect()?) }
        })
    }

    /// The first item with each key, on the rank that the key's hash picks.
    pub fn distinct_by_key<K: HashKey, F: Fn(T) -> K + Closure>(self, key: F) -> Result<DeviceVec<T>> {
        self.run(Call::new::<T, F>(format_args!("distinct_by_key")), |items, step| {
            let own = items.distinct_by_key(key).collect()?;
            if step.is_alone() { Ok(own) } else { Ok(step.shuffle(own, key)?.iter().distinct_by_key(key).collect()?) }
        })
    }
}

impl<'a, K: HashKey + Plain, V: Plain, I: DeviceIterator<Item = (K, V)>> Across<'a, I> {
    /// Groups the values of `(key, value)` pairs by their key.
    pub fn by_key(self) -> AcrossKeys<'a, I> {
        AcrossKeys { pairs: self }
    }
}

/// All ranks' values grouped by key, from [`Across::by_key`]. Each `(key, result)` ends on the rank that the key's hash
/// picks. A rank reduces its own values first, so it sends at most one pair for each key.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until one of its methods is called"]
pub struct AcrossKeys<'a, I> {
    pairs: Across<'a, I>,
}

impl<K: HashKey + Plain, V: Plain, I: DeviceIterator<Item = (K, V)>> AcrossKeys<'_, I> {
    /// Each key's values combined in order by the associative `op`.
    pub fn reduce<F: Fn(V, V) -> V + Closure>(self, op: F) -> Result<DeviceVec<(K, V)>> {
        let call = Call::new::<(K, V), F>(format_args!("by_key().reduce"));
        self.pairs.run(call, |pairs, step| combine_ranks(step, pairs.by_key().reduce(op).collect()?, op))
    }

    /// The sum of each key's values.
    pub fn sum(self) -> Result<DeviceVec<(K, V)>>
    where
        V: Sum,
    {
        self.reduce(add)
    }

    /// The number of each key's values.
    pub fn count(self) -> Result<DeviceVec<(K, usize)>> {
        let call = Call::new::<K, ()>(format_args!("by_key().count"));
        self.pairs.run(call, |pairs, step| combine_ranks(step, pairs.by_key().count().collect()?, usize::wrapping_add))
    }

    /// The first of each key's least values.
    pub fn min(self) -> Result<DeviceVec<(K, V)>>
    where
        V: Sortable,
    {
        self.reduce(first_least(V::sort_key))
    }

    /// The last of each key's greatest values.
    pub fn max(self) -> Result<DeviceVec<(K, V)>>
    where
        V: Sortable,
    {
        self.reduce(last_greatest(V::sort_key))
    }
}

/// Combines the ranks' own results for each key, in rank order.
fn combine_ranks<K: HashKey + Plain, V: Plain>(
    step: &Step,
    own: DeviceVec<(K, V)>,
    op: impl Fn(V, V) -> V + Closure,
) -> Outcome<DeviceVec<(K, V)>> {
    if step.is_alone() { Ok(own) } else { Ok(step.shuffle(own, key_of)?.iter().by_key().reduce(op).collect()?) }
}
