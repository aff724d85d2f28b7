//! Walks of uneven depth through tables of nodes.

use crate::Program;
use crate::bench::answers;
use crate::harness::{below, size, unit};
use crate::table::Table;
use std::array::from_fn;
use warpline::prelude::*;

const FEATURES: usize = 16;
const TREES: usize = 16;
/// The places for one tree's nodes. Its root is at 1.
const TREE_NODES: usize = 1 << 10;
const BOXES: usize = 1 << 15;
const TRIE_NODES: usize = 1 << 18;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("score_forest", |bench| {
        let n = size(1 << 20, 5000);
        let features = bench.tabulate(n * FEATURES, |i| unit(1, i))?;
        let nodes = bench.tabulate(TREES * TREE_NODES, split)?;
        let roots = bench.tabulate(TREES, |tree| (tree * TREE_NODES + 1) as u32)?;
        bench.fold(answers!(score_forest, bench.device.range(0..n), [features, nodes, roots], []))
    }),
    ("stab_boxes", |bench| {
        let points = bench.tabulate(size(1 << 22, 5000), |i| [unit(1, i), unit(2, i)])?;
        let boxes = bench.tabulate(BOXES, bounds)?;
        bench.every_consumer(answers!(stab_boxes, points.iter(), [boxes], []))
    }),
    ("find_root", |bench| {
        let members = bench.random(size(1 << 23, 5000), 1, 1 << 16)?;
        let parents =
            bench.tabulate(1 << 16, |i| (if below(2, i, 16) == 0 { i } else { below(3, i, i + 1) }) as u32)?;
        bench.map(answers!(find_root, members.iter(), [parents], []))
    }),
    ("longest_prefix", |bench| {
        let keys = bench.random(size(1 << 24, 5000), 1, 1 << 32)?;
        let trie = bench.tabulate(TRIE_NODES, trie_node)?;
        bench.groups(answers!(longest_prefix, keys.iter(), [trie], []))
    }),
];

/// A leaf has no left child, and keeps its score in `right`.
#[derive(Clone, Copy)]
struct Split {
    feature: u32,
    threshold: f32,
    left: u32,
    right: u32,
}

fn split(i: usize) -> Split {
    let place = i % TREE_NODES;
    let is_leaf = place >= TREE_NODES / 2 || (place >= 8 && below(2, i, 6) == 0);
    let left = if is_leaf { 0 } else { (i + place) as u32 };
    let right = if is_leaf { below(3, i, 1000) as u32 } else { left + 1 };
    Split { feature: below(4, i, FEATURES) as u32, threshold: unit(5, i), left, right }
}

fn score_forest(row: usize, features: impl Table<f32>, nodes: impl Table<Split>, roots: impl Table<u32>) -> u32 {
    let mut score = 0;
    for root in roots.iter() {
        let mut node = nodes[root as usize];
        while node.left != 0 {
            let goes_left = features[row * FEATURES + node.feature as usize] < node.threshold;
            node = nodes[if goes_left { node.left } else { node.right } as usize];
        }
        score += node.right;
    }
    score
}

#[derive(Clone, Copy)]
struct Bounds {
    low: [f32; 2],
    high: [f32; 2],
}

/// The children of `node` are `2 * node` and the next, and halve its cell. A margin makes neighbours overlap.
fn bounds(node: usize) -> Bounds {
    let mut low = [0.0; 2];
    let mut width = [1.0; 2];
    let depth = node.max(1).ilog2() as usize;
    for level in 0..depth {
        width[level % 2] /= 2.0;
        if (node >> (depth - 1 - level)) & 1 == 1 {
            low[level % 2] += width[level % 2];
        }
    }
    let margin = if node < BOXES / 2 { 0.5 } else { unit(3, node) - 0.5 } / 128.0;
    Bounds { low: from_fn(|axis| low[axis] - margin), high: from_fn(|axis| low[axis] + width[axis] + margin) }
}

/// The sum of the leaves that hold the point, if any does.
fn stab_boxes(point: [f32; 2], boxes: impl Table<Bounds>) -> Option<u32> {
    let mut stack = [0; 32];
    stack[0] = 1;
    let mut depth = 1;
    let mut sum = 0;
    while depth > 0 {
        depth -= 1;
        let node: u32 = stack[depth];
        let Bounds { low, high } = boxes[node as usize];
        if (0..2).any(|axis| point[axis] < low[axis] || point[axis] > high[axis]) {
            continue;
        }
        if node as usize >= boxes.len() / 2 {
            sum += node;
        } else {
            stack[depth] = 2 * node;
            stack[depth + 1] = 2 * node + 1;
            depth += 2;
        }
    }
    (sum > 0).then_some(sum)
}

fn find_root(mut member: u32, parents: impl Table<u32>) -> u32 {
    while parents[member as usize] != member {
        member = parents[member as usize];
    }
    member
}

/// A child or a route of 0 is missing.
#[derive(Clone, Copy)]
struct TrieNode {
    children: [u32; 4],
    route: u32,
}

fn trie_node(i: usize) -> TrieNode {
    let child = |digit| {
        let child = 4 * i + digit + 1;
        if child < TRIE_NODES && (i < 5 || below(2, child, 8) > 0) { child as u32 } else { 0 }
    };
    TrieNode { children: from_fn(child), route: if below(3, i, 3) == 0 { i as u32 } else { 0 } }
}

fn longest_prefix(key: u32, trie: impl Table<TrieNode>) -> Option<u32> {
    let mut node = 0;
    let mut best = None;
    for shift in (0..32).step_by(2) {
        node = trie[node].children[(key >> shift) as usize % 4] as usize;
        if node == 0 {
            break;
        }
        if trie[node].route != 0 {
            best = Some(trie[node].route);
        }
    }
    best
}
