//! Finding the first of each set of equal keys by atomics.

use crate::Result;
use crate::primitives::{Dense, for_each, reduce_to_host};
use crate::runtime::Job;
use warpline_device::atomic;
use warpline_device::hash::{HashKey, hash};
use warpline_device::source::{Slice, Source};

const INDEX_BITS: u32 = 24;
const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;

/// The keys that go first in a longer input. All threads would otherwise contend for the commonest.
const HEAD: usize = 1 << 10;

/// A table with a slot for each different key, which lasts as long as the job.
///
/// A slot is zero, or holds eight bits of a key's hash above the complement of its least index. Which slot a key gets
/// depends on timing, and that index does not.
#[derive(Clone, Copy)]
pub(super) struct Claims(Dense<Slice<u32>>);

impl Claims {
    /// The claims of fewer than 2^24 `keys`, which may be made several times.
    pub fn new<K: HashKey>(job: &Job, keys: Dense<impl Source<Item = Option<K>>>) -> Result<Self> {
        assert!(keys.len <= INDEX_MASK as usize);
        let room = 2 * keys.len;
        let slots = job.zeroed::<u32>(room)?;
        let claim = move |(index, key): (usize, Option<K>)| {
            let Some(key) = key else { return };
            let hash = hash(key);
            let own = hash << INDEX_BITS | !(index as u32) & INDEX_MASK;
            let mut slot = ((u64::from(hash) * room as u64) >> 32) as usize;
            // SAFETY: the slot is in bounds, and is only touched atomically. Each claim holds the index of a key.
            unsafe {
                loop {
                    let place = slots.offset(slot).as_ptr();
                    let mut other = atomic::load(place);
                    if other == 0 {
                        let Err(winner) = atomic::compare_exchange(place, 0, own) else { return };
                        other = winner;
                    }
                    if (other ^ own) >> INDEX_BITS == 0 && keys.source.get(index_of(other)) == Some(key) {
                        if other < own {
                            atomic::fetch_max(place, own);
                        }
                        return;
                    }
                    slot = if slot + 1 == room { 0 } else { slot + 1 };
                }
            }
        };
        let head = if keys.len > 32 * HEAD { HEAD } else { 0 };
        for_each(job, keys.enumerated().window(0, head), claim)?;
        for_each(job, keys.enumerated().window(head, keys.len), claim)?;
        Ok(Self(Dense { source: Slice(slots), len: room }))
    }

    /// The first index of each key, in any order and with gaps.
    pub fn firsts(self) -> Dense<impl Source<Item = Option<usize>>> {
        self.0.mapped(|claim| (claim != 0).then(|| index_of(claim)))
    }

    /// Waits for the number of different keys. It is inlined, so that only programs that call it get its kernel.
    #[inline(always)]
    pub fn count(self, job: &Job) -> Result<usize> {
        let ones = self.0.mapped(|claim| Some(u32::from(claim != 0)));
        reduce_to_host(job, ones, u32::wrapping_add, Option::unwrap_or_default).map(|count| count as usize)
    }
}

#[inline(always)]
fn index_of(claim: u32) -> usize {
    (!claim & INDEX_MASK) as usize
}
