//! The hash function, the two layouts of a table, and how a closure reads or edits a map or a set.

mod editors;
mod open;
mod packed;
mod views;

pub use editors::{MapEditor, SetEditor, map_editor, set_editor, take_entry};
pub use open::{Changes, OpenSlots, Slot};
pub use packed::{Homes, PackedView, bucket_len};
pub use views::{MapView, MultiMapView, SetView, map_view, multimap_view, range_of, set_view};

use crate::Item;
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

/// Takes 32 bits at a time, each through a bijection in which every bit reaches the high ones. Those choose a key's place.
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
        self.0 = (mixed ^ mixed >> 15).wrapping_mul(FACTORS[1]);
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

/// [`hash`], above 32 more bits that tell apart nearly all keys which share it.
#[inline(always)]
pub fn long_hash(key: impl Hash) -> u64 {
    let mut mixer = Mixer(!SEED);
    key.hash(&mut mixer);
    u64::from(hash(key)) << 32 | u64::from(mixer.0)
}

/// The `u32` that has this `hash`.
#[inline(always)]
pub fn unhash(hash: u32) -> u32 {
    let mixed = hash.wrapping_mul(INVERSES[1]);
    let mixed = (mixed ^ mixed >> 15 ^ mixed >> 30).wrapping_mul(INVERSES[0]);
    mixed ^ mixed >> 16 ^ SEED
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

    #[test]
    fn the_cells_of_a_grid_seldom_share_a_hash() {
        for shift in [0, 8, 16, 24] {
            let mut hashes: [u32; 1 << 16] =
                core::array::from_fn(|cell| hash([cell as u32 / 256, cell as u32 % 256].map(|axis| axis << shift)));
            hashes.sort_unstable();
            // Random hashes would have half a collision on average.
            assert!(hashes.windows(2).filter(|pair| pair[0] == pair[1]).count() < 5, "a stride of 2^{shift}");
        }
    }
}
