//! Finds the spectrum of the canonical 21-mers in n = 400,000 DNA reads of 150 bases each.
//!
//! Bases are the ASCII letters A, C, G, T and N. A 21-mer is 21 consecutive bases of one read, none of them N. It
//! counts as the same as its reverse complement. Bin c of the spectrum is the number of distinct 21-mers that occur c
//! times, and the last bin, 255, takes all that occur more often too. The reads come from both strands of a genome
//! with repeats, and 1% of their bases are misread. The number of distinct 21-mers is not known beforehand.
//!
//! The reads are on the device when the clock starts. When it stops, the spectrum is on the host. The usual method
//! packs each 21-mer and its reverse complement in 42 bits, and counts the lesser in a hash table or by sorting.
//!
//! The answer is c times bin c, for c from 0 to 255.
use crate::harness::{below, size};

pub const TOLERANCE: f64 = 0.0;
pub const K: usize = 21;
pub const READ_LENGTH: usize = 150;
pub const BINS: usize = 256;

/// The reads lie one after another.
pub struct Input {
    pub bases: Vec<u8>,
}

pub fn input() -> Input {
    let (reads, genome_length) = (size(400_000, 1_003), size(4_000_000, 3_001));
    let genome_base = |at: usize| {
        let segment = at / 100;
        let family = below(2, segment, 1 + below(3, segment, size(400, 2)));
        let original = if below(1, segment, 4) == 0 { family * 100 + at % 100 } else { at };
        below(4, original, 4) as u8
    };
    let genome: Vec<u8> = (0..genome_length).map(genome_base).collect();
    let mut bases = Vec::with_capacity(reads * READ_LENGTH);
    for read in 0..reads {
        let (start, is_reversed) = (below(5, read, genome_length - READ_LENGTH), below(6, read, 2) == 1);
        for at in 0..READ_LENGTH {
            let base = if is_reversed { 3 - genome[start + READ_LENGTH - 1 - at] } else { genome[start + at] };
            let error = below(7, bases.len(), 400);
            let letter = b"ACGT"[(base as usize + if error < 4 { error } else { 0 }) % 4];
            bases.push(if error == 0 { b'N' } else { letter });
        }
    }
    Input { bases }
}

pub fn serial(input: &Input) -> Vec<f64> {
    let mut kmers = Vec::new();
    for read in input.bases.chunks(READ_LENGTH) {
        let (mut forward, mut reverse, mut known) = (0u64, 0u64, 0);
        for letter in read {
            let Some(base) = b"ACGT".iter().position(|other| other == letter) else {
                known = 0;
                continue;
            };
            forward = (forward << 2 | base as u64) & ((1 << (2 * K)) - 1);
            reverse = reverse >> 2 | (3 - base as u64) << (2 * K - 2);
            known += 1;
            if known >= K {
                kmers.push(forward.min(reverse));
            }
        }
    }
    kmers.sort_unstable();
    let mut answer = vec![0.0; BINS];
    for run in kmers.chunk_by(|a, b| a == b) {
        let bin = run.len().min(BINS - 1);
        answer[bin] += bin as f64;
    }
    answer
}
