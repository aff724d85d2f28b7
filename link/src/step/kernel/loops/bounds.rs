//! Takes the bounds checks of counters out of loops.
//!
//! One test before a loop tells whether such a check would pass in every iteration that the loop can have. If so, a thread
//! runs the loop without it. Otherwise it runs a copy that still has it, since it may leave early, or do more before it fails.

use super::flow::{Flow, Loop, stay_in_loop};
use super::gather::Unchecked;
use crate::step::kernel::effects::may_meet_others;
use crate::step::llvm::{Block, Builder, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// In a longer loop a check costs too little to be worth a copy.
const MOST_INSTRUCTIONS: usize = 200;

/// The loops of `function` that may be worth a copy.
pub fn candidates(function: Value) -> Vec<Loop> {
    let mut loops = Flow::of(function).loops();
    let headers: HashSet<_> = loops.iter().map(|cycle| cycle.header).collect();
    loops.retain(|cycle| {
        let is_innermost = !cycle.blocks[1..].iter().any(|block| headers.contains(block));
        is_innermost && cycle.instructions().count() <= MOST_INSTRUCTIONS && !cycle.instructions().any(may_meet_others)
    });
    loops
}

/// `checks` are the blocks that end in one. The loop gives all its results by `phi`s at its exits.
pub fn hoist<'a>(cycle: &'a Loop, checks: &HashSet<Block>) -> Option<Unchecked<'a>> {
    let counted = Counted::new(cycle)?;
    let blocks = cycle.blocks.iter().filter(|block| checks.contains(block));
    let hoisted: Vec<_> = blocks.filter_map(|&block| counted.check(block)).collect();
    let jump = counted.preheader.terminator();
    let builder = Builder::before(jump);
    let passes = hoisted.iter().map(|check| counted.always_passes(check, &builder));
    let all_pass = passes.reduce(|one, other| builder.both(one, other))?;

    let checked = copy(cycle);
    builder.branch(all_pass, cycle.header, checked);
    jump.erase();
    hoisted.iter().for_each(|check| stay_in_loop(check.block));
    let indices = hoisted.iter().map(|check| check.index).collect();
    Some(Unchecked { cycle, preheader: counted.preheader, checked, indices })
}

/// A value that grows by 1 in each iteration, and wraps.
struct Counter {
    phi: Value,
    /// What is added to the `phi`.
    terms: Vec<Value>,
}

/// A loop that goes on only while a counter has not reached `end`.
struct Counted<'a> {
    cycle: &'a Loop,
    preheader: Block,
    /// What the latch compares with the end, and the end.
    count: Counter,
    end: Value,
}

/// Holds if `index < len`.
struct Check {
    block: Block,
    index: Value,
    /// The index, or what it extends.
    counter: Counter,
    len: Value,
}

/// The test under which the branch of `block` stays in the loop, as `left != right` or `left < right`.
fn stays_if(cycle: &Loop, block: Block) -> Option<(Value, &'static str, Value)> {
    let (condition, [if_true, _]) = block.choice().filter(|_| cycle.is_left_from(block))?;
    let test = condition.tested()?;
    let [left, right] = [0, 1].map(|index| condition.operand(index));
    match (test, cycle.blocks.contains(&if_true)) {
        ("eq", false) | ("ne", true) if cycle.is_invariant(left) => Some((right, "!=", left)),
        ("eq", false) | ("ne", true) => Some((left, "!=", right)),
        ("ult", true) => Some((left, "<", right)),
        ("ugt", true) => Some((right, "<", left)),
        _ => None,
    }
}

fn counter(cycle: &Loop, value: Value) -> Option<Counter> {
    if cycle.is_invariant(value) {
        return None;
    }
    if value.is(Opcode::PHI) && value.block() == cycle.header {
        let next = value.incoming_from(cycle.latches[0]);
        let steps = next.is(Opcode::ADD) && next.operand(0) == value && next.operand(1).as_integer() == Some(1);
        return steps.then(|| Counter { phi: value, terms: Vec::new() });
    }
    let side = [0, 1].into_iter().find(|&side| value.is(Opcode::ADD) && cycle.is_invariant(value.operand(side)))?;
    let mut counter = counter(cycle, value.operand(1 - side))?;
    counter.terms.push(value.operand(side));
    Some(counter)
}

impl<'a> Counted<'a> {
    fn new(cycle: &'a Loop) -> Option<Self> {
        let [latch] = cycle.latches[..] else { return None };
        let preheader = cycle.entry().filter(|entry| entry.successors().len() == 1)?;
        // Rotation can leave the test just above an empty latch.
        let last_test = if cycle.is_left_from(latch) { latch } else { *latch.predecessors().first()? };
        let is_in_each_iteration = last_test == latch || latch.predecessors().len() == 1;
        let (count, _, end) = stays_if(cycle, last_test).filter(|_| is_in_each_iteration)?;
        cycle.is_invariant(end).then_some(Self { cycle, preheader, count: counter(cycle, count)?, end })
    }

    fn check(&self, block: Block) -> Option<Check> {
        let (index, "<", len) = stays_if(self.cycle, block)? else { return None };
        let counted = if index.is(Opcode::ZERO_EXTEND) { index.operand(0) } else { index };
        let is_like_count = counted.ty() == self.end.ty() && self.cycle.is_invariant(len);
        is_like_count.then_some(Check { block, index, counter: counter(self.cycle, counted)?, len })
    }

    /// The latch lets at most `end - count + 1` iterations run, if that wraps to 0 for all numbers of its type.
    fn always_passes(&self, check: &Check, builder: &Builder) -> Value {
        let count = self.first(&self.count, builder);
        let before_count = builder.combine(Opcode::SUBTRACT, count, count.ty().constant(1));
        let iterations = builder.combine(Opcode::SUBTRACT, builder.freeze(self.end), before_count);
        let first = self.first(&check.counter, builder);
        let end = builder.combine(Opcode::ADD, first, iterations);
        let len = builder.freeze(check.len);
        let is_beyond = builder.compare(builder.cast(Opcode::ZERO_EXTEND, end, len.ty()), "ugt", len);
        builder.both(builder.compare(first, "ult", end), builder.not(is_beyond))
    }

    /// A counter's value in the first iteration. The loop might leave before it reads a term that is poison.
    fn first(&self, counter: &Counter, builder: &Builder) -> Value {
        let start = builder.freeze(counter.phi.incoming_from(self.preheader));
        counter.terms.iter().fold(start, |sum, &term| builder.combine(Opcode::ADD, sum, builder.freeze(term)))
    }
}

/// Adds a copy of the loop, which leaves to the same blocks and expects the same preheader. Returns its header.
fn copy(cycle: &Loop) -> Block {
    let blocks: HashMap<_, _> = cycle.blocks.iter().map(|&old| (old, cycle.header.function().add_block())).collect();
    let mut values = HashMap::new();
    for old in cycle.instructions() {
        let builder = Builder::at_end(blocks[&old.block()]);
        values.insert(old, if old.is(Opcode::PHI) { builder.phi(old.ty()) } else { builder.copy_of(old) });
    }
    let value = |old| values.get(&old).copied().unwrap_or(old);
    let block = |old| blocks.get(&old).copied().unwrap_or(old);
    for old in cycle.instructions() {
        if old.is(Opcode::PHI) {
            let ways = old.operands().zip(old.incoming_blocks());
            ways.for_each(|(incoming, from)| value(old).add_incoming(value(incoming), block(from)));
        } else {
            old.operands().enumerate().for_each(|(index, operand)| value(old).set_operand(index, value(operand)));
        }
    }
    for &from in &cycle.blocks {
        for to in from.successors() {
            if cycle.blocks.contains(&to) {
                block(from).redirect(to, block(to));
            } else {
                to.phis().into_iter().for_each(|phi| phi.add_incoming(value(phi.incoming_from(from)), block(from)));
            }
        }
    }
    block(cycle.header)
}
