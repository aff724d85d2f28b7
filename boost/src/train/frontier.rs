//! Leaf-wise growth, many leaves at a step.
//!
//! Leaf-wise growth splits the best leaf, one at a time, which would leave a GPU waiting on hundreds of tiny launches.
//! But a leaf's best split does not depend on when it is made. So each step replays the growth over the nodes known
//! so far, and splits at once the leaves that the replay reaches. Their children may push some of them out of a later
//! replay; that work is wasted, but the tree is exactly the one of splitting one leaf at a time.

use super::split::{BinSet, Split};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A set of rows: the root, or a side of a split.
#[derive(Clone, Debug)]
pub(super) struct Node {
    /// Where this worker's rows are in the order of its depth.
    pub places: Range<usize>,
    /// Its rows on all workers.
    pub rows: usize,
    pub depth: usize,
    /// Its best split, if one is valid.
    pub split: Option<Split>,
    /// The bins that go left, if that split is categorical.
    pub category_bins: Option<BinSet>,
    /// The slot of its histogram, while it may yet be split.
    pub slot: Option<usize>,
    /// Its left child, once it is split. The right child follows.
    pub left_child: Option<usize>,
}

/// A split that leaf-wise growth makes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub node: usize,
    /// The node's number as a leaf, which its left child keeps.
    pub leaf: usize,
    pub split: Split,
}

/// The splits of a tree of at most `leaves`, in order, if nothing were below the nodes that are not split yet.
///
/// More nodes can only delay a split, so one that is missing here is missing from every later replay.
pub(super) fn replay(nodes: &[Node], leaves: usize) -> Vec<Turn> {
    // Gains are positive, so their bits have their order.
    let entry = |node: usize, leaf: usize| {
        nodes[node].split.map(|split| (split.gain.to_bits(), Reverse(split.rule.feature), Reverse(leaf), node))
    };
    let mut waiting: BinaryHeap<_> = entry(0, 0).into_iter().collect();
    let mut turns = Vec::new();
    while turns.len() + 1 < leaves
        && let Some((_, _, Reverse(leaf), node)) = waiting.pop()
    {
        turns.extend(nodes[node].split.map(|split| Turn { node, leaf, split }));
        if let Some(left) = nodes[node].left_child {
            waiting.extend(entry(left, leaf).into_iter().chain(entry(left + 1, turns.len())));
        }
    }
    turns
}

/// The turns to take next: those not taken yet, but for the latest, which children of the others are likely to displace.
///
/// Children at `most_depth` displace none.
pub(super) fn next_batch(nodes: &[Node], turns: &[Turn], leaves: usize, most_depth: usize) -> Vec<Turn> {
    let open: Vec<Turn> = turns.iter().copied().filter(|turn| nodes[turn.node].left_child.is_none()).collect();
    let undecided = leaves - 1 - (turns.len() - open.len());
    let mut fertile = 0;
    let is_early = |turn: &Turn| {
        fertile += usize::from(nodes[turn.node].depth + 1 < most_depth);
        fertile <= undecided.div_ceil(3).max(4)
    };
    open.into_iter().take_while(is_early).collect()
}
