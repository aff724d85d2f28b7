//! A random order of indices that is computed, not stored.

use super::generator::block;

const ROUNDS: usize = 12;
/// A cipher on fewer bits mixes badly.
const LEAST_BITS: u32 = 8;

/// A Feistel cipher on the bits of an index, applied again until it gives one below `len`.
#[derive(Clone, Copy)]
pub(super) struct Permutation {
    len: u64,
    bits: u32,
    keys: [u32; ROUNDS],
    /// The cipher alone makes only even permutations.
    swaps_first_two: bool,
}

impl Permutation {
    pub fn new(len: usize, seed: u64) -> Self {
        let word = |index: usize| block(seed, len as u64, index as u64 / 4)[index % 4];
        let bits = (usize::BITS - len.saturating_sub(1).leading_zeros()).max(LEAST_BITS);
        Self { len: len as u64, bits, keys: std::array::from_fn(word), swaps_first_two: word(ROUNDS) % 2 == 1 }
    }

    /// Where `index`, which is below `len`, goes.
    #[inline(always)]
    pub fn of(&self, index: usize) -> usize {
        let mut word = self.encipher(index as u64);
        while word >= self.len {
            word = self.encipher(word);
        }
        word as usize
    }

    #[inline(always)]
    fn encipher(&self, word: u64) -> u64 {
        let (low_bits, high_bits) = (self.bits / 2, self.bits.div_ceil(2));
        let (mut low, mut high) = ((word & !(!0 << low_bits)) as u32, (word >> low_bits) as u32);
        for pair in 0..ROUNDS / 2 {
            high ^= mix(low, self.keys[2 * pair]) >> (32 - high_bits);
            low ^= mix(high, self.keys[2 * pair + 1]) >> (32 - low_bits);
        }
        let word = u64::from(high) << low_bits | u64::from(low);
        word ^ u64::from(self.swaps_first_two && word < 2)
    }
}

/// A hash whose high bits depend on all bits of both.
#[inline(always)]
fn mix(half: u32, key: u32) -> u32 {
    let product = u64::from(half ^ key) * 0xD251_1F53;
    (product as u32 ^ (product >> 32) as u32).wrapping_mul(0xCD9E_8D57)
}
