//! Keeps the loads of later iterations in flight, in a loop that looks up what it reads, as in `x[columns[i]]`.
//!
//! The check of each look-up would make the next iteration wait. But a loop that writes nothing can run twice. So it
//! only notes whether all checks pass, and if not, the thread starts again in the copy that has them. What is left
//! is a counted loop, which can be unrolled.

use super::flow::{Edge, Loop, move_edges, stay_in_loop};
use crate::step::kernel::effects::{has_effect, is_division};
use crate::step::kernel::predicate::loads;
use crate::step::llvm::{Block, Builder, Module, Opcode, Value};
use std::collections::HashSet;

/// Of the loop's body, once it is unrolled.
const COPIES: u64 = 4;
/// In a longer loop, other warps have enough to do while one waits.
const MOST_INSTRUCTIONS: usize = 40;
/// Unrolls only the loops that have a hint.
pub const UNROLL: &str = "function(loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>)";

/// A loop whose checks of counters have been hoisted.
pub struct Unchecked<'a> {
    pub cycle: &'a Loop,
    pub preheader: Block,
    /// The header of the copy that has all checks.
    pub checked: Block,
    /// The indices that are in bounds in every iteration.
    pub indices: Vec<Value>,
}

impl Unchecked<'_> {
    /// The loop must be [a gather](Self::is_gather).
    pub fn defer_checks(&self, module: &Module) {
        let Loop { header, latches, blocks } = self.cycle;
        let latch = latches[0];
        let yes = module.context.integer(1).constant(1);
        let so_far = Builder::before(header.start()).phi(yes.ty());
        let mut all_pass = so_far;
        for &block in blocks {
            block.body().into_iter().for_each(|instruction| self.make_harmless(module, instruction, all_pass));
            if let Some((passes, _)) = block.choice().filter(|_| block != latch) {
                all_pass = Builder::before(block.terminator()).both(all_pass, passes);
                stay_in_loop(block);
            }
        }
        so_far.add_incoming(yes, self.preheader);
        so_far.add_incoming(all_pass, latch);
        let hint = module.context.loop_hint("llvm.loop.unroll.count", &[module.context.integer(32).constant(COPIES)]);
        latch.terminator().set_metadata("llvm.loop", Some(hint));

        let exit = latch.successors().into_iter().find(|next| next != header).expect("it leaves the loop");
        let verdict = exit.add_before();
        Builder::at_end(verdict).branch(all_pass, exit, self.checked);
        latch.redirect(exit, verdict);
        move_edges(&[(Edge { from: latch, to: exit }, verdict)], &[latch]);
        move_edges(&[(Edge { from: self.preheader, to: self.checked }, verdict)], &[]);
    }

    /// Whether the loop only reads, has one path, and ends early only if something that it has read is out of bounds.
    pub fn is_gather(&self, module: &Module, checks: &HashSet<Block>) -> bool {
        let (cycle, latch) = (self.cycle, self.cycle.latches[0]);
        let forks: Vec<_> = cycle
            .blocks
            .iter()
            .filter(|&&block| block != latch)
            .filter_map(|&block| Some((block, block.choice()?)))
            .collect();
        let is_look_up = |&(block, (passes, [if_true, _])): &(Block, (Value, [Block; 2]))| {
            checks.contains(&block)
                && cycle.blocks.contains(&if_true)
                && cycle.is_left_from(block)
                && self.is_of_data(passes)
        };
        let only_reads = |instruction| {
            loads::predicated(module, instruction).is_some() || !has_effect(instruction) && !is_division(instruction)
        };
        cycle.instructions().count() <= MOST_INSTRUCTIONS
            && !forks.is_empty()
            && forks.iter().all(is_look_up)
            && cycle.is_left_from(latch)
            && cycle.instructions().all(only_reads)
    }

    /// Whether `value` does not depend on the loop's state. Its check then cannot be why another index is in bounds.
    fn is_of_data(&self, value: Value) -> bool {
        let mut pending = vec![value];
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            if !self.cycle.is_invariant(value) && !value.is(Opcode::LOAD) && seen.insert(value) {
                pending.extend(value.operands());
            }
        }
        !seen.iter().any(|value| value.is(Opcode::PHI))
    }

    /// After a check has failed, only the loads whose indices are always in bounds still happen.
    fn make_harmless(&self, module: &Module, instruction: Value, all_pass: Value) {
        match loads::predicated(module, instruction) {
            Some(_) if self.is_in_bounds(instruction.operand(0)) => {}
            Some(function) => loads::replace(module, instruction, function, all_pass, &Builder::before(instruction)),
            None => instruction.allow_poison(),
        }
    }

    fn is_in_bounds(&self, address: Value) -> bool {
        if !address.is(Opcode::OFFSET) || address.operands().count() != 2 {
            return false;
        }
        let [base, index] = [0, 1].map(|place| address.operand(place));
        match self.cycle.is_invariant(base) {
            true => self.indices.contains(&index),
            // It is a field of an item.
            false => index.is_constant() && self.is_in_bounds(base),
        }
    }
}
