use rand_core::{Infallible, SeedableRng, TryRng, utils};

/// A random number generator that any thread can start anywhere: Philox4x32-10. It is not for cryptography.
///
/// It implements the traits of `rand` 0.10, and gives the same numbers on the host and on every device.
///
/// ```
/// use rand::RngExt;
/// use warpline::{Philox, prelude::*};
///
/// let roll = |i: u64| Philox::new(7, i).random_range(1..=6);
/// let rolls = Device::best()?.range(0..100).map(roll).collect()?;
/// assert_eq!(rolls.to_vec()?, (0..100).map(roll).collect::<Vec<_>>());
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Philox {
    seed: u64,
    stream: u64,
    next_block: u64,
    /// The first `unused` are still to come. They shift down, since indexing would keep them out of registers.
    words: [u32; 4],
    unused: u32,
}

impl Philox {
    /// The start of one of a seed's streams. They do not overlap, and each has 2^66 words.
    ///
    /// ```
    /// use rand::Rng;
    /// use warpline::Philox;
    ///
    /// assert_eq!(Philox::new(0, 0).next_u32(), 0x6627_E8D5);
    /// assert_ne!(Philox::new(0, 1).next_u32(), 0x6627_E8D5);
    /// ```
    #[inline]
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, next_block: 0, words: [0; 4], unused: 0 }
    }
}

/// Block `number` of a stream.
#[inline(always)]
pub(super) fn block(seed: u64, stream: u64, number: u64) -> [u32; 4] {
    let halves = |word: u64| (word as u32, (word >> 32) as u32);
    let (mut key, (a, b), (c, d)) = (halves(seed), halves(number), halves(stream));
    let mut words = [a, b, c, d];
    for _ in 0..10 {
        let [a, b, c, d] = words;
        let (first, second) = (halves(u64::from(a) * 0xD251_1F53), halves(u64::from(c) * 0xCD9E_8D57));
        words = [second.1 ^ b ^ key.0, second.0, first.1 ^ d ^ key.1, first.0];
        key = (key.0.wrapping_add(0x9E37_79B9), key.1.wrapping_add(0xBB67_AE85));
    }
    words
}

impl TryRng for Philox {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        if self.unused == 0 {
            (self.words, self.unused) = (block(self.seed, self.stream, self.next_block), 4);
            self.next_block = self.next_block.wrapping_add(1);
        }
        let [next, b, c, d] = self.words;
        (self.words, self.unused) = ([b, c, d, 0], self.unused.wrapping_sub(1));
        Ok(next)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }

    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// The seed and then the stream, both little-endian.
impl SeedableRng for Philox {
    type Seed = [u8; 16];

    #[inline]
    fn from_seed(seed: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(seed);
        Self::new(bits as u64, (bits >> 64) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::block;

    #[test]
    fn blocks_match_the_known_answers_of_philox() {
        assert_eq!(block(0, 0, 0), [0x6627_E8D5, 0xE169_C58D, 0xBC57_AC4C, 0x9B00_DBD8]);
        assert_eq!(block(!0, !0, !0), [0x408F_276D, 0x41C8_3B0E, 0xA20B_C7C6, 0x6D54_51FD]);
        let digits_of_pi = block(0x299F_31D0_A409_3822, 0x0370_7344_1319_8A2E, 0x85A3_08D3_243F_6A88);
        assert_eq!(digits_of_pi, [0xD16C_FE09, 0x94FD_CCEB, 0x5001_E420, 0x2412_6EA1]);
    }
}
