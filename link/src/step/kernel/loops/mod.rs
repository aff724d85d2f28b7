//! Shapes the loops of closures for a warp, and keeps NVIDIA's assembler from getting any loop wrong.

mod bounds;
mod carried;
mod choices;
mod flow;
mod gather;
mod linear;
mod ranges;
mod trips;
mod words;

use super::indices;
use super::predicate::{self, loads};
use crate::step::error::Result;
use crate::step::llvm::{Block, Builder, Machine, Module, Opcode, Value};
pub use carried::define_first_values;
use flow::{Edge, move_edges};
pub use flow::{Flow, Loop};
pub use trips::{keep_doubtful_rolled, sign_equalities};
pub use words::hide_counters;

/// A longer `switch` becomes a tree of comparisons.
const MOST_CASES_IN_CHAIN: usize = 6;

/// Neighbouring loads are merged first, since they cannot be once they have a predicate.
const PREPARE: &str = "function(load-store-vectorizer,lower-switch,loop(loop-rotate),instsimplify,loop-simplify,lcssa)";
/// None of these changes a value's type, as `instcombine` would.
const FOLD: &str = "function(instsimplify,reassociate,instsimplify,early-cse)";
const HOIST: &str = "function(instsimplify,early-cse,adce,loop-mssa(licm))";
const CLEAN_UP: &str = "function(instsimplify,early-cse,adce)";

/// Rewrites the loops of a kernel whose closures have some. It runs while checks are still branches.
///
/// Returns whether it has unrolled a [`gather`], whose loads need registers.
pub fn shape(module: &Module, machine: &Machine) -> Result<bool> {
    let loops = || module.definitions().into_iter().flat_map(|function| Flow::of(function).loops());
    loops().flat_map(|cycle| cycle.blocks).for_each(chain_cases);
    loops().for_each(|cycle| ask_for_rotation(&cycle));
    indices::widen(module);
    machine.run(module, PREPARE)?;

    loads::supply(module, machine)?;
    let checks = predicate::check_blocks(module);
    let mut has_gather = false;
    for cycle in module.definitions().into_iter().flat_map(bounds::candidates) {
        if let Some(gather) = bounds::hoist(&cycle, &checks).filter(|unchecked| unchecked.is_gather(module, &checks)) {
            gather.defer_checks(module);
            has_gather = true;
        }
    }
    machine.run(module, FOLD)?;

    module.definitions().into_iter().for_each(|function| words::rewrite(module, function));
    machine.run(module, HOIST)?;
    if has_gather {
        machine.run(module, gather::UNROLL)?;
    }

    module.definitions().into_iter().for_each(|function| linear::rewrite(module, function));
    machine.run(module, CLEAN_UP)?;
    Ok(has_gather)
}

/// Turns a short `switch` at the end of `block` into one test of equality after another.
fn chain_cases(block: Block) {
    let switch = block.terminator();
    let cases = if switch.is(Opcode::SWITCH) { switch.cases() } else { Vec::new() };
    if cases.is_empty() || cases.len() > MOST_CASES_IN_CHAIN {
        return;
    }
    let tested = switch.operand(0);
    let otherwise = block.successors()[0];
    switch.erase();
    let mut moved = Vec::new();
    let mut from = block;
    for (case, to) in cases {
        let next = otherwise.add_before();
        let builder = Builder::at_end(from);
        builder.branch(builder.compare(tested, "eq", case), to, next);
        moved.push((Edge { from: block, to }, from));
        from = next;
    }
    Builder::at_end(from).jump(otherwise);
    moved.push((Edge { from: block, to: otherwise }, from));
    move_edges(&moved, &[block]);
}

/// LLVM moves a loop's test from its start to its end only if that end has no test yet. For a search, which also ends by
/// what it finds, this gives it an empty latch. The loop would otherwise run once more just to find that it is done.
fn ask_for_rotation(cycle: &Loop) {
    let [latch] = cycle.latches[..] else { return };
    let only_counts = !cycle.header.instructions().into_iter().any(|instruction| instruction.is(Opcode::LOAD));
    let ends_by_data = latch.choice().is_some_and(|(condition, _)| is_loaded(cycle, condition, 3));
    if cycle.is_left_from(cycle.header) && only_counts && cycle.is_left_from(latch) && ends_by_data {
        let empty = cycle.header.function().add_block();
        Builder::at_end(empty).jump(cycle.header);
        latch.redirect(cycle.header, empty);
        move_edges(&[(Edge { from: latch, to: cycle.header }, empty)], &[latch]);
    }
}

/// Whether `value` comes from a load in the loop, by at most `depth` operations.
fn is_loaded(cycle: &Loop, value: Value, depth: usize) -> bool {
    if cycle.is_invariant(value) || value.is(Opcode::PHI) {
        return false;
    }
    value.is(Opcode::LOAD) || depth > 0 && value.operands().any(|operand| is_loaded(cycle, operand, depth - 1))
}
