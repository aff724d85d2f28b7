//! A function's control flow: the order of its blocks, their dominators, and its natural loops.

use crate::step::llvm::{Block, Builder, Value};
use std::collections::{HashMap, HashSet};

pub struct Flow {
    /// The blocks that can be reached, in reverse postorder. A block comes after those that dominate it.
    pub blocks: Vec<Block>,
    places: HashMap<Block, usize>,
    /// The place of each block's immediate dominator. The entry has its own.
    dominators: Vec<usize>,
}

pub struct Loop {
    pub header: Block,
    pub latches: Vec<Block>,
    /// In the order of [`Flow::blocks`], so the header is the first.
    pub blocks: Vec<Block>,
}

/// A branch's way from one block to another.
#[derive(Clone, Copy, PartialEq)]
pub struct Edge {
    pub from: Block,
    pub to: Block,
}

impl Edge {
    pub fn all_from(from: Block) -> impl Iterator<Item = Self> {
        from.successors().into_iter().map(move |to| Self { from, to })
    }
}

impl Flow {
    pub fn of(function: Value) -> Self {
        let blocks = reverse_postorder(function.blocks()[0]);
        let places = blocks.iter().copied().zip(0..).collect();
        let mut flow = Self { blocks, places, dominators: vec![0] };
        while flow.improve_dominators() {}
        flow
    }

    /// One round of the algorithm of Cooper, Harvey and Kennedy. Tells whether it changed anything.
    fn improve_dominators(&mut self) -> bool {
        let before = self.dominators.clone();
        for place in 1..self.blocks.len() {
            let sources = self.blocks[place].predecessors().into_iter().filter_map(|from| self.place(from));
            let known = sources.filter(|&source| source < self.dominators.len());
            let dominator = known.reduce(|one, other| self.common_dominator(one, other));
            let dominator = dominator.expect("one predecessor comes earlier");
            match self.dominators.get_mut(place) {
                Some(old) => *old = dominator,
                None => self.dominators.push(dominator),
            }
        }
        self.dominators != before
    }

    fn common_dominator(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            let later = if one > other { &mut one } else { &mut other };
            *later = self.dominators[*later];
        }
        one
    }

    /// Where a block is in [`Self::blocks`].
    pub fn place(&self, block: Block) -> Option<usize> {
        self.places.get(&block).copied()
    }

    /// The last block that every way to each of the `blocks` leads through.
    pub fn dominator_of(&self, blocks: impl IntoIterator<Item = Block>) -> Block {
        let places = blocks.into_iter().filter_map(|block| self.place(block));
        self.blocks[places.reduce(|one, other| self.common_dominator(one, other)).unwrap_or(0)]
    }

    /// Whether every way to `later` leads through `earlier`.
    pub fn dominates(&self, earlier: Block, later: Block) -> bool {
        let places = self.place(earlier).zip(self.place(later));
        places.is_some_and(|(earlier, later)| self.common_dominator(earlier, later) == earlier)
    }

    /// A loop comes before those that it holds.
    pub fn loops(&self) -> Vec<Loop> {
        self.blocks.iter().filter_map(|&header| self.loop_at(header)).collect()
    }

    pub fn loop_at(&self, header: Block) -> Option<Loop> {
        let mut latches = header.predecessors();
        latches.retain(|&from| self.dominates(header, from));
        if latches.is_empty() {
            return None;
        }
        let mut inside = HashSet::from([header]);
        let mut pending = latches.clone();
        while let Some(block) = pending.pop() {
            if inside.insert(block) {
                pending.extend(block.predecessors());
            }
        }
        let blocks = self.blocks.iter().copied().filter(|block| inside.contains(block)).collect();
        Some(Loop { header, latches, blocks })
    }
}

fn reverse_postorder(entry: Block) -> Vec<Block> {
    let mut order = Vec::new();
    let mut seen = HashSet::from([entry]);
    let mut path = vec![(entry, entry.successors())];
    while let Some((block, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if seen.insert(next) => path.push((next, next.successors())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Loop {
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// The block from which the loop is entered, if there is only one.
    pub fn entry(&self) -> Option<Block> {
        let mut entries = self.header.predecessors();
        entries.retain(|from| !self.latches.contains(from));
        <[Block; 1]>::try_from(entries).ok().map(|[only]| only)
    }

    /// Whether `value` is computed outside the loop, and so is the same in each iteration.
    pub fn is_invariant(&self, value: Value) -> bool {
        !value.is_instruction() || !self.blocks.contains(&value.block())
    }

    /// Whether a branch at the end of `block` can leave the loop.
    pub fn is_left_from(&self, block: Block) -> bool {
        block.successors().iter().any(|next| !self.blocks.contains(next))
    }
}

/// Tells the `phi`s at the ends of some edges that each of these now starts at another block. All other edges from the
/// `removed` blocks to them are gone.
pub fn move_edges(moved: &[(Edge, Block)], removed: &[Block]) {
    let mut seen = HashSet::new();
    let targets = moved.iter().map(|(edge, _)| edge.to).filter(|&to| seen.insert(to));
    targets.for_each(|target| update_phis(target, removed, moved));
}

fn update_phis(target: Block, removed: &[Block], moved: &[(Edge, Block)]) {
    for old in target.phis() {
        let new = Builder::before(old).phi(old.ty());
        let kept = old.operands().zip(old.incoming_blocks()).filter(|(_, from)| !removed.contains(from));
        kept.for_each(|(value, from)| new.add_incoming(value, from));
        let added = moved.iter().filter(|(edge, _)| edge.to == target);
        added.for_each(|&(edge, from)| new.add_incoming(old.incoming_from(edge.from), from));
        old.replace(new);
    }
}

/// Makes the branch at the end of `block`, which stays in its loop if its condition is true, always do so.
pub fn stay_in_loop(block: Block) {
    let (_, [inside, outside]) = block.choice().expect("it ends in a branch");
    block.terminator().erase();
    Builder::at_end(block).jump(inside);
    update_phis(outside, &[block], &[]);
}
