//! Finds the Merkle root of n = 3 million leaves of 128 bytes each, by SHA-256.
//!
//! A leaf is given as 32 words, each of which stands for four bytes, the most significant first. The lowest level of
//! the tree is the leaves' digests. Each next level has the digest of each pair of neighbours, which is a message of
//! 64 bytes. A last node with no partner moves up unchanged. SHA-256 is the standard one, with its padding.
//!
//! The leaves are on the device when the clock starts. When it stops, the root is on the host. The usual method hashes
//! the leaves, and then one level after another.
//!
//! The answer is the root's 32 bytes.
use crate::harness::{bits, size};

pub const TOLERANCE: f64 = 0.0;
pub const LEAF_WORDS: usize = 32;
pub const INITIAL_STATE: [u32; 8] =
    [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];
pub const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5, 0xd807aa98,
    0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786,
    0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8,
    0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13,
    0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819,
    0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a,
    0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
    0xc67178f2,
];

/// The leaves lie one after another.
pub struct Input {
    pub words: Vec<u32>,
}

pub fn input() -> Input {
    Input { words: (0..size(3_000_000, 2_731) * LEAF_WORDS).map(|at| bits(1, at) as u32).collect() }
}

fn compress(state: [u32; 8], block: &[u32]) -> [u32; 8] {
    let sum = |terms: &[u32]| terms.iter().fold(0u32, |sum, &term| sum.wrapping_add(term));
    let mut schedule = [0; 64];
    schedule[..16].copy_from_slice(block);
    for round in 16..64 {
        let (early, late) = (schedule[round - 15], schedule[round - 2]);
        let early_mix = early.rotate_right(7) ^ early.rotate_right(18) ^ early >> 3;
        let late_mix = late.rotate_right(17) ^ late.rotate_right(19) ^ late >> 10;
        schedule[round] = sum(&[schedule[round - 16], early_mix, schedule[round - 7], late_mix]);
    }
    let mut working = state;
    for round in 0..64 {
        let [a, b, c, d, e, f, g, h] = working;
        let e_mix = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let a_mix = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let common = sum(&[h, e_mix, (e & f) ^ (!e & g), ROUND_CONSTANTS[round], schedule[round]]);
        working = [sum(&[common, a_mix, (a & b) ^ (a & c) ^ (b & c)]), a, b, c, d.wrapping_add(common), e, f, g];
    }
    std::array::from_fn(|word| state[word].wrapping_add(working[word]))
}

/// The message is of whole blocks of 16 words.
fn sha256(message: &[u32]) -> [u32; 8] {
    let mut padding = [0; 16];
    (padding[0], padding[15]) = (1 << 31, 32 * message.len() as u32);
    compress(message.chunks(16).fold(INITIAL_STATE, compress), &padding)
}

pub fn serial(input: &Input) -> Vec<f64> {
    let mut level: Vec<[u32; 8]> = input.words.chunks(LEAF_WORDS).map(sha256).collect();
    while level.len() > 1 {
        let parent = |pair: &[[u32; 8]]| if pair.len() == 2 { sha256(pair.as_flattened()) } else { pair[0] };
        level = level.chunks(2).map(parent).collect();
    }
    level[0].iter().flat_map(|word| word.to_be_bytes()).map(f64::from).collect()
}
