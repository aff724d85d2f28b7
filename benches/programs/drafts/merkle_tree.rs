//! Hashes the leaves, and then one level after another, with a thread for each digest.

use super::tasks::merkle_tree as task;
use crate::{measure, verify};
use std::array::from_fn;
use task::{INITIAL_STATE, LEAF_WORDS, ROUND_CONSTANTS};
use warpline::{Result, prelude::*};

type Digest = [u32; 8];
type Block = [u32; 16];

#[inline(always)]
fn compress(state: Digest, block: Block) -> Digest {
    let mut schedule = [0u32; 64];
    schedule[..16].copy_from_slice(&block);
    for round in 16..64 {
        let (early, late) = (schedule[round - 15], schedule[round - 2]);
        let early_mix = early.rotate_right(7) ^ early.rotate_right(18) ^ early >> 3;
        let late_mix = late.rotate_right(17) ^ late.rotate_right(19) ^ late >> 10;
        let older = schedule[round - 16].wrapping_add(schedule[round - 7]);
        schedule[round] = older.wrapping_add(early_mix).wrapping_add(late_mix);
    }
    let mut working = state;
    for round in 0..64 {
        let [a, b, c, d, e, f, g, h] = working;
        let e_mix = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let a_mix = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let word = ROUND_CONSTANTS[round].wrapping_add(schedule[round]);
        let common = h.wrapping_add(e_mix).wrapping_add((e & f) ^ (!e & g)).wrapping_add(word);
        let first = common.wrapping_add(a_mix).wrapping_add((a & b) ^ (a & c) ^ (b & c));
        working = [first, a, b, c, d.wrapping_add(common), e, f, g];
    }
    from_fn(|word| state[word].wrapping_add(working[word]))
}

/// The last block of a message of `blocks` whole blocks.
fn padding(blocks: u32) -> Block {
    let mut block = [0; 16];
    (block[0], block[15]) = (1 << 31, 512 * blocks);
    block
}

fn root(device: &Device, words: &DeviceVec<u32>) -> Result<Digest> {
    let blocks = words.cast::<Block>()?;
    let leaves = device.range(0..blocks.len() / 2).with(&blocks).map(|(leaf, blocks)| {
        compress(compress(compress(INITIAL_STATE, blocks[2 * leaf]), blocks[2 * leaf + 1]), padding(2))
    });
    let mut level = leaves.collect()?;
    while level.len() > 1 {
        let parents = device.range(0..level.len().div_ceil(2)).with(&level).map(|(parent, level)| {
            let left = level[2 * parent];
            let Some(right) = level.get(2 * parent + 1) else { return left };
            let pair = from_fn(|word| if word < 8 { left[word] } else { right[word - 8] });
            compress(compress(INITIAL_STATE, pair), padding(1))
        });
        level = parents.collect()?;
    }
    level.get(0)
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let words = device.upload(&input.words)?;
    let root = measure(device, "draft_merkle_tree", words.len() / LEAF_WORDS, 0, || root(device, &words))?;
    verify("draft_merkle_tree", root.map(u32::to_be_bytes).as_flattened(), task::TOLERANCE, || task::serial(&input));
    Ok(())
}
