//! Rolls the 21-mers along each read, sorts them, and makes a histogram of the runs' lengths.

use super::tasks::kmer_count as task;
use crate::{measure, verify};
use task::{BINS, K, READ_LENGTH};
use warpline::{Result, prelude::*};

/// Stands for no 21-mer, in half the bytes of an `Option<u64>`.
const NO_KMER: u64 = u64::MAX;

fn spectrum(bases: &DeviceVec<u8>) -> Result<Vec<usize>> {
    let rolled = bases.iter().chunks(READ_LENGTH).walk(
        |_| (0u64, 0u64, 0u32),
        |(forward, reverse, known), letter| {
            // A, C, T and G become 0, 1, 2 and 3, so a complement differs in the upper bit.
            let base = u64::from(letter >> 1 & 3);
            *forward = (*forward << 2 | base) & ((1 << (2 * K)) - 1);
            *reverse = *reverse >> 2 | (base ^ 2) << (2 * K - 2);
            *known = if letter == b'N' { 0 } else { *known + 1 };
            if *known >= K as u32 { u64::min(*forward, *reverse) } else { NO_KMER }
        },
    );
    let mut kmers = rolled.filter(|kmer| kmer != NO_KMER).collect()?;
    kmers.sort()?;
    kmers.iter().runs(&kmers).count().map(|(_, count)| count.min(BINS - 1)).histogram(BINS)?.to_vec()
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let bases = device.upload(&input.bases)?;
    let bins = measure(device, "draft_kmer_count", bases.len() / READ_LENGTH, 0, || spectrum(&bases))?;
    let answer: Vec<f64> = bins.iter().enumerate().map(|(count, kmers)| (count * kmers) as f64).collect();
    verify("draft_kmer_count", &answer, task::TOLERANCE, || task::serial(&input));
    Ok(())
}
