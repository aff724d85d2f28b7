//! Makes a short loop one basic block, with one way out.
//!
//! A warp whose lanes part runs every path of the body anyway, some of them several times, and pays for each branch.
//! Here each block gets a predicate instead. Which exit a thread took, and what it brings there, is found after the loop.

use super::choices::Choices;
use super::flow::{Edge, Flow, Loop, move_edges};
use crate::step::kernel::effects::{calls, has_effect, is_division, may_meet_others};
use crate::step::kernel::predicate::{loads, skip_unless};
use crate::step::llvm::{Block, Builder, Module, Opcode, Value};

/// The limit for the whole loop.
const MOST_INSTRUCTIONS: usize = 120;
/// The limits for all the blocks that an iteration can skip, and for each. If all lanes skip one, it is now paid for in vain.
const MOST_OPTIONAL: usize = 36;
const MOST_IN_OPTIONAL_BLOCK: usize = 10;

pub fn rewrite(module: &Module, function: Value) {
    let flow = Flow::of(function);
    let mut loops = flow.loops();
    loops.retain(|cycle| is_worthwhile(&flow, cycle));
    for cycle in loops {
        linearise(module, &flow, &cycle);
    }
}

fn is_worthwhile(flow: &Flow, cycle: &Loop) -> bool {
    let goes_forward = |&from: &Block| {
        let mut inner = from.successors().into_iter().filter(|to| cycle.blocks[1..].contains(to));
        inner.all(|to| flow.place(to) > flow.place(from))
    };
    let is_optional = |block: &&Block| !cycle.latches.iter().all(|&latch| flow.dominates(**block, latch));
    let optional: Vec<_> = cycle.blocks.iter().filter(is_optional).map(|block| block.body()).collect();
    cycle.blocks.len() > 1
        && cycle.blocks.iter().all(goes_forward)
        && cycle.instructions().count() <= MOST_INSTRUCTIONS
        && optional.iter().map(Vec::len).sum::<usize>() <= MOST_OPTIONAL
        && optional.iter().all(|body| body.len() <= MOST_IN_OPTIONAL_BLOCK && !body.iter().copied().any(is_subroutine))
        && !cycle.instructions().any(|instruction| instruction.is(Opcode::SWITCH))
        && cycle.blocks.iter().any(|&block| cycle.is_left_from(block))
        && cycle.blocks.iter().flat_map(|block| block.body()).all(can_take_predicate)
}

/// Whether the assembler makes a routine of it, which is slowest for the operands that a branch is there to avoid.
fn is_subroutine(instruction: Value) -> bool {
    instruction.is_float_quotient() || calls(instruction, "llvm.sqrt.")
}

fn can_take_predicate(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LOAD | Opcode::STORE) => instruction.is_ordinary_access(),
        _ if calls(instruction, "llvm.assume") => true,
        _ if calls(instruction, "llvm.lifetime.") => false,
        _ => !has_effect(instruction) && !may_meet_others(instruction) && !is_division(instruction),
    }
}

fn linearise(module: &Module, flow: &Flow, cycle: &Loop) {
    let header = cycle.header;
    let block = header.add_before();
    let mut choices = Choices::new(module.context, flow, cycle, Builder::at_end(block));
    let builder = Builder::at_end(block);
    let entries: Vec<_> = header.predecessors().into_iter().filter(|from| !cycle.blocks.contains(from)).collect();
    let carried: Vec<_> = header.phis().into_iter().map(|phi| (phi, builder.phi(phi.ty()))).collect();
    carried.iter().for_each(|&(old, new)| old.replace_uses(new));

    // The blocks' instructions follow each other, and `phi`s become selects.
    let mut optional = Vec::new();
    header.body().into_iter().for_each(|instruction| builder.take(instruction));
    for &from in &cycle.blocks[1..] {
        from.phis().into_iter().for_each(|phi| phi.replace(choices.value_of(phi)));
        let is_reached = choices.is_reached(from);
        for instruction in from.body() {
            builder.take(instruction);
            optional.push((instruction, is_reached));
        }
    }

    for &(old, new) in &carried {
        entries.iter().for_each(|&from| new.add_incoming(old.incoming_from(from), from));
        new.add_incoming(choices.value_of(old), block);
    }
    let goes_on = choices.is_any_taken(&Vec::from_iter(cycle.latches.iter().map(|&from| Edge { from, to: header })));
    let after = header.add_before();
    builder.branch(goes_on, block, after);
    entries.iter().for_each(|from| from.redirect(header, block));
    leave(after, cycle, &mut choices);

    cycle.blocks.iter().for_each(|old| old.terminator().erase());
    cycle.blocks.iter().for_each(|old| old.erase());
    optional.into_iter().for_each(|(instruction, is_reached)| put_under(module, is_reached, instruction));
}

/// The ways out of a loop, in groups that bring the same values to the same block. The largest group comes last.
fn exits(cycle: &Loop) -> Vec<Vec<Edge>> {
    let outcome = |Edge { from, to }| (to, Vec::from_iter(to.phis().into_iter().map(|phi| phi.incoming_from(from))));
    let edges = cycle.blocks.iter().copied().flat_map(Edge::all_from);
    let mut groups = Vec::<Vec<Edge>>::new();
    for edge in edges.filter(|edge| !cycle.blocks.contains(&edge.to)) {
        match groups.iter_mut().find(|group| outcome(group[0]) == outcome(edge)) {
            Some(group) => group.push(edge),
            None => groups.push(vec![edge]),
        }
    }
    groups.sort_by_key(Vec::len);
    groups
}

/// Writes, from `block` on, the branches that lead a thread where its exit did. A failed check is again a branch there.
fn leave(mut block: Block, cycle: &Loop, choices: &mut Choices) {
    let groups = exits(cycle);
    choices.builder = Builder::at_end(block);
    let tests: Vec<_> = groups[..groups.len() - 1].iter().map(|group| choices.is_any_taken(group)).collect();
    let mut moved = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        moved.push((group[0], block));
        let builder = Builder::at_end(block);
        match tests.get(number) {
            Some(&is_taken) => {
                block = cycle.header.add_before();
                builder.branch(is_taken, group[0].to, block);
            }
            None => builder.jump(group[0].to),
        }
    }
    move_edges(&moved, &cycle.blocks);
}

/// Makes an instruction, which now runs in every iteration, do nothing unless its old block `is_reached`.
fn put_under(module: &Module, is_reached: Value, instruction: Value) {
    if calls(instruction, "llvm.assume") {
        instruction.erase();
    } else if let Some(function) = loads::predicated(module, instruction) {
        loads::replace(module, instruction, function, is_reached, &Builder::before(instruction));
    } else if has_effect(instruction) {
        skip_unless(is_reached, instruction);
    } else {
        instruction.allow_poison();
    }
}
