//! The positions of the 15-puzzle at each distance from its goal: a search whose set of visited states grows.

use crate::harness::size;
use crate::{measure, verify};
use std::collections::HashSet;
use warpline::{Result, prelude::*};

/// Four bits for each cell, and 0 for the blank.
const GOAL: u64 = 0xFEDC_BA98_7654_3210;

fn slide(board: u64, direction: usize) -> Option<u64> {
    let blank = (board.wrapping_sub(0x1111_1111_1111_1111) & !board & 0x8888_8888_8888_8888).trailing_zeros() / 4;
    let from = match direction {
        0 if blank % 4 > 0 => blank - 1,
        1 if blank % 4 < 3 => blank + 1,
        2 if blank >= 4 => blank - 4,
        3 if blank < 12 => blank + 4,
        _ => return None,
    };
    let tile = board >> (4 * from) & 15;
    Some(board ^ tile << (4 * from) ^ tile << (4 * blank))
}

fn moves(frontier: &DeviceVec<u64>) -> impl DeviceIterator<Item = u64> {
    frontier.device().range(0..4 * frontier.len()).with(frontier).filter_map(|(i, boards)| slide(boards[i / 4], i % 4))
}

fn search(device: &Device, depth: usize) -> Result<Vec<u32>> {
    let (mut frontier, mut counts) = (device.upload(&[GOAL])?, Vec::new());
    let mut seen = frontier.iter().collect_set()?;
    for _ in 0..depth {
        frontier = seen.edit(moves(&frontier), 1, |board, seen| seen.insert(board).then_some(board))?;
        counts.push(frontier.len() as u32);
    }
    Ok(counts)
}

fn reference(depth: usize) -> Vec<f64> {
    let (mut seen, mut frontier) = (HashSet::from([GOAL]), vec![GOAL]);
    let level = |_| {
        let moves = frontier.iter().flat_map(|&board| (0..4).filter_map(move |direction| slide(board, direction)));
        frontier = moves.filter(|&board| seen.insert(board)).collect();
        frontier.len() as f64
    };
    (0..depth).map(level).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let depth = size(23, 13);
    let counts = measure(device, "puzzle", depth, 0, || search(device, depth))?;
    verify("puzzle", &counts, 0.0, || reference(depth));
    Ok(())
}
