//! The layout of a table as it is built, which takes no memory beside its entries.
//!
//! The entries lie in order of hash, each in its home bucket or as soon after as there is room. A slot between entries
//! holds a copy of a later one. So no slot is empty, no key is reserved, and a search ends at a greater hash.

use super::{HashKey, hash};
use crate::Item;
use crate::registers::Registers;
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
    /// Enough that `entries` fill half of the slots.
    pub fn for_entries<S>(entries: usize) -> Self {
        Self(entries.saturating_mul(2).div_ceil(bucket_len::<S>()).try_into().unwrap_or(u32::MAX))
    }

    /// The first slot in which an entry with this `hash` can be.
    #[inline(always)]
    pub fn of(self, hash: u32, bucket_len: usize) -> usize {
        ((u64::from(hash) * u64::from(self.0)) >> 32) as usize * bucket_len
    }
}

/// The slots of a packed table.
#[derive(Clone, Copy, Debug)]
pub struct PackedView<'a, K, V> {
    slots: View<'a, (K, V)>,
    homes: Homes,
}

impl<'a, K: HashKey, V: Item> PackedView<'a, K, V> {
    /// The view of these slots.
    ///
    /// # Safety
    /// They are whole buckets, and start at a multiple of 16 bytes.
    #[inline(always)]
    pub unsafe fn new(slots: View<'a, (K, V)>, homes: Homes) -> Self {
        Self { slots, homes }
    }

    /// The value of `key`, whose hash is `wanted`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn get(&self, key: K, wanted: u32) -> Option<V> {
        let slots = self.slots.items();
        let len = bucket_len::<(K, V)>();
        let mut start = self.homes.of(wanted, len);
        while start < slots.len() {
            let mut found = None;
            let mut visit = |(other, value)| {
                found = if other == key { Some(value) } else { found };
                other
            };
            let last = if const { matches!(size_of::<(K, V)>(), 1..=32) } {
                // SAFETY: the slots are whole buckets, and aligned for the widest load.
                unsafe {
                    let bucket = Registers::load(slots.as_ptr().add(start), len);
                    (0..len - 1).for_each(|slot| _ = visit(bucket.get(slot)));
                    visit(bucket.get(len - 1))
                }
            } else {
                visit(slots[start])
            };
            if found.is_some() | (hash(last) > wanted) {
                return found;
            }
            start += len;
        }
        None
    }
}
