//! The hash function, and how a closure reads a map or a set.
//!
//! A table's entries lie in order of hash, each in its home bucket or as soon after as there is room. A slot between
//! entries holds a copy of the next one. So no slot is empty, no key is reserved, and a search ends at a greater hash.

use crate::Item;
use crate::registers::Registers;
use crate::view::View;
use core::hash::{Hash, Hasher};

/// What a map, a set or a fold by key takes as a key: any item that is `Eq` and `Hash`, usually by `derive`.
///
/// As in std, equal keys must hash alike. If they do not, results are unspecified but safe. An item takes a
/// comparison for each different key that hashes like its own. The hash function is fixed, so it does not resist keys that are chosen to collide.
///
/// A key that borrows a table, as a text does, serves folds and `distinct`. Maps and sets keep theirs, which are `'static`.
pub trait HashKey: Item + Eq + Hash {}

impl<K: Item + Eq + Hash> HashKey for K {}

const SEED: u32 = 0x9E37_79B9;
const FACTORS: [u32; 2] = [0x7FEB_352D, 0x846C_A68B];
const INVERSES: [u32; 2] = [0x1D69_E2A5, 0x4302_1123];

/// Takes 32 bits at a time, each through a bijection in which every bit reaches every other.
struct Mixer(u32);

macro_rules! narrow_writes {
    ($($name:ident: $type:ty),*) => {$(
        #[inline(always)]
        fn $name(&mut self, number: $type) {
            self.write_u32(number.into());
        }
    )*};
}

impl Hasher for Mixer {
    #[inline(always)]
    fn write_u32(&mut self, word: u32) {
        let mixed = self.0 ^ word;
        let mixed = (mixed ^ mixed >> 16).wrapping_mul(FACTORS[0]);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(FACTORS[1]);
        self.0 = mixed ^ mixed >> 16;
    }

    narrow_writes!(write_u8: u8, write_u16: u16);

    #[inline(always)]
    fn write_u64(&mut self, number: u64) {
        self.write_u32((number >> 32) as u32);
        self.write_u32(number as u32);
    }

    #[inline(always)]
    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u32(u32::from_le_bytes(word)));
        if !rest.is_empty() {
            self.write_u32(rest.iter().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        }
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.into()
    }
}

/// The hash of `key`, which is the same on every device.
#[inline(always)]
pub fn hash(key: impl Hash) -> u32 {
    let mut mixer = Mixer(SEED);
    key.hash(&mut mixer);
    mixer.0
}

/// The `u32` that has this `hash`.
#[inline(always)]
pub fn unhash(hash: u32) -> u32 {
    let mixed = (hash ^ hash >> 16).wrapping_mul(INVERSES[1]);
    let mixed = (mixed ^ mixed >> 15 ^ mixed >> 30).wrapping_mul(INVERSES[0]);
    mixed ^ mixed >> 16 ^ SEED
}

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

/// A map that a closure can read. It comes from `with(&map)`.
#[derive(Clone, Copy, Debug)]
pub struct MapView<'a, K, V> {
    slots: View<'a, (K, V)>,
    homes: Homes,
}

/// The view of a map with these slots.
///
/// # Safety
/// They are whole buckets, and start at a multiple of 16 bytes.
#[inline(always)]
pub unsafe fn map_view<K, V>(slots: View<'_, (K, V)>, homes: Homes) -> MapView<'_, K, V> {
    MapView { slots, homes }
}

impl<K: HashKey, V: Item> MapView<'_, K, V> {
    /// The value of `key`, if the map has it.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, key: K) -> Option<V> {
        let (slots, wanted, len) = (self.slots.items(), hash(key), bucket_len::<(K, V)>());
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

    /// Whether the map has `key`.
    #[inline(always)]
    #[track_caller]
    pub fn contains_key(&self, key: K) -> bool {
        self.get(key).is_some()
    }
}

/// A set that a closure can read. It comes from `with(&set)`.
#[derive(Clone, Copy, Debug)]
pub struct SetView<'a, K>(MapView<'a, K, ()>);

/// The view of a map's keys.
#[inline(always)]
pub fn set_view<K>(keys: MapView<'_, K, ()>) -> SetView<'_, K> {
    SetView(keys)
}

impl<K: HashKey> SetView<'_, K> {
    /// Whether the set has `key`.
    #[inline(always)]
    #[track_caller]
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }
}

/// A map with several values for a key, which a closure can read. It comes from `with(&multimap)`.
#[derive(Clone, Copy, Debug)]
pub struct MultiMapView<'a, K, V> {
    ranges: MapView<'a, K, [usize; 2]>,
    values: View<'a, V>,
}

/// The view of `values`, among which each key has a start and an end.
#[inline(always)]
pub fn multimap_view<'a, K, V>(ranges: MapView<'a, K, [usize; 2]>, values: View<'a, V>) -> MultiMapView<'a, K, V> {
    MultiMapView { ranges, values }
}

impl<'a, K: HashKey, V: Item> MultiMapView<'a, K, V> {
    /// The values of `key`, in the order in which they came. A key that is absent has none.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, key: K) -> View<'a, V> {
        let [start, end] = self.ranges.get(key).unwrap_or_default();
        self.values.slice(start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_comes_back_from_its_hash() {
        for word in (0..=u32::MAX).step_by(65_521).chain([u32::MAX]) {
            assert_eq!((unhash(hash(word)), unhash(hash(word as i32))), (word, word));
        }
    }

    #[test]
    fn strided_keys_spread_evenly() {
        for shift in 0..48 {
            let mut counts = [0; 256];
            (0..1u64 << 16).for_each(|key| counts[hash(key << shift) as usize >> 24] += 1);
            assert!(counts.iter().all(|count| (170..350).contains(count)), "a stride of 2^{shift}");
        }
    }
}
