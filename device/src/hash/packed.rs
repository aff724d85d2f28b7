//! The layout of a table as it is built, which takes no memory beside its entries.
//!
//! The entries lie in order of hash, each in its home bucket or as soon after as there is room. A slot between entries
//! holds a copy of a later one. So no slot is empty, no key is reserved, and a search ends at a greater hash.

use super::{HashKey, hash};
use crate::Item;
use crate::registers::{Registers, afresh};
use crate::view::View;

/// The slots of type `S` in a bucket, which one load fetches.
pub const fn bucket_len<S>() -> usize {
    match size_of::<S>() {
        1 | 2 | 4 => 4,
        8 => 2,
        _ => 1,
    }
}

/// The number of buckets over which hashes are spread.
#[derive(Clone, Copy, Debug)]
pub struct Homes(u32);

impl Homes {
    /// Enough that `entries` fill half of the slots, as far as that leaves buckets to overflow into.
    pub fn for_entries<S>(entries: usize) -> Self {
        const MOST: usize = u32::MAX as usize / 16 * 15;
        Self(entries.saturating_mul(2).div_ceil(bucket_len::<S>()).min(MOST) as u32)
    }

    #[inline(always)]
    fn bucket(self, hash: u32) -> u32 {
        ((u64::from(hash) * u64::from(self.0)) >> 32) as u32
    }

    /// The first slot in which an entry with this `hash` can be.
    #[inline(always)]
    pub fn of(self, hash: u32, bucket_len: usize) -> usize {
        self.bucket(hash) as usize * bucket_len
    }
}

/// The slots of a packed table.
#[derive(Clone, Copy, Debug)]
pub struct PackedView<'a, K, V> {
    slots: View<'a, (K, V)>,
    homes: Homes,
    /// Arithmetic is most of what a cached look-up costs, so a search counts in 32 bits.
    buckets: u32,
}

impl<'a, K: HashKey, V: Item> PackedView<'a, K, V> {
    /// The view of these slots.
    ///
    /// # Safety
    /// They are so many whole `buckets`, and start at a multiple of 16 bytes.
    #[inline(always)]
    pub unsafe fn new(slots: View<'a, (K, V)>, homes: Homes, buckets: u32) -> Self {
        Self { slots, homes, buckets }
    }

    /// The value of `key`, whose hash is `wanted`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn get(&self, key: K, wanted: u32) -> Option<V> {
        let slots = self.slots.items();
        let len = bucket_len::<(K, V)>();
        let mut number = self.homes.bucket(wanted);
        while number < self.buckets {
            let mut found = None;
            let mut visit = |(other, value)| {
                found = if other == key { Some(value) } else { found };
                other
            };
            // SAFETY: the slots are whole buckets, and aligned for the widest load.
            let last = unsafe {
                // Otherwise the optimiser would step a pointer as well as the number.
                let start = slots.as_ptr().add((afresh(number) as usize).wrapping_mul(len));
                if const { matches!(size_of::<(K, V)>(), 1..=32) } {
                    let bucket = Registers::load_whole(start, len);
                    (0..len - 1).for_each(|slot| _ = visit(bucket.get(slot)));
                    visit(bucket.get(len - 1))
                } else {
                    visit(start.read())
                }
            };
            if found.is_some() | (hash(last) > wanted) {
                return found;
            }
            number += 1;
        }
        None
    }
}
