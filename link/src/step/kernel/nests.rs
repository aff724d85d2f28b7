//! Makes one loop again of one that the host's optimiser has split into two.
//!
//! It turns a loop with a `continue` into an inner loop for that way round and an outer one for the rest. Each lane of a
//! warp would then wait for all the others to leave the inner loop, in every turn of the outer one.

use super::effects::{has_effect, is_division, may_meet_others};
use super::loops::{Flow, Loop};
use crate::step::llvm::{Block, Builder, Context, Module, Opcode, Value};

pub fn flatten(module: &Module) {
    for function in module.definitions() {
        while let Some((outer, inner)) = find_nest(function) {
            merge(module.context, &outer, &inner);
        }
    }
}

/// A loop that starts with another. If the rest of it were much longer than that, lanes would do better to wait.
fn find_nest(function: Value) -> Option<(Loop, Loop)> {
    let flow = Flow::of(function);
    function.blocks().into_iter().find_map(|header| {
        let [next] = header.successors()[..] else { return None };
        let outer = flow.loop_at(header).filter(|_| next != header)?;
        let inner = flow.loop_at(next)?;
        if !can_empty_header(header, next) {
            return None;
        }
        let is_only_way_in = next.predecessors().len() == inner.latches.len() + 1;
        let are_apart = outer.latches.iter().all(|latch| !inner.latches.contains(latch));
        let has_collective = outer.instructions().any(may_meet_others);
        let is_short = outer.instructions().count() <= 2 * inner.instructions().count();
        let has_switch = outer.instructions().any(|instruction| instruction.is(Opcode::SWITCH));
        (is_only_way_in && are_apart && is_short && !has_collective && !has_switch).then_some((outer, inner))
    })
}

/// What the outer header computes before the inner loop, such as that loop's last index.
fn hoisted_into(header: Block) -> Vec<Value> {
    let mut instructions = header.instructions();
    instructions.retain(|&instruction| !instruction.is(Opcode::PHI) && instruction != header.terminator());
    instructions
}

/// Whether an outer loop's header holds only `phi`s, or should be made to by [`empty_header`].
fn can_empty_header(outer: Block, inner: Block) -> bool {
    let hoisted = hoisted_into(outer);
    // In a nest that the programmer wrote, the inner counter starts afresh. After a `continue` it resumes.
    let resumes = inner.phis().iter().all(|phi| outer.phis().contains(&phi.incoming_from(outer)));
    let can_move = hoisted.iter().all(|&instruction| !has_effect(instruction) && !is_division(instruction));
    hoisted.is_empty() || (resumes && can_move)
}

/// Moves the instructions that were [`hoisted_into`] the header to its predecessors, so that it holds only `phi`s.
fn empty_header(header: Block) {
    for hoisted in hoisted_into(header) {
        let phi = Builder::before(header.start()).phi(hoisted.ty());
        for from in header.predecessors() {
            // Two ways from one block must bring the same value.
            let known = phi.incoming_blocks().any(|block| block == from).then(|| phi.incoming_from(from));
            phi.add_incoming(known.unwrap_or_else(|| copy_into(from, hoisted)), from);
        }
        hoisted.replace(phi);
    }
}

/// A copy, at the end of `from`, of the first instruction after a block's `phi`s.
fn copy_into(from: Block, instruction: Value) -> Value {
    let copy = Builder::before(from.terminator()).copy_of(instruction);
    for (index, operand) in instruction.operands().enumerate() {
        if operand.is(Opcode::PHI) && operand.block() == instruction.block() {
            copy.set_operand(index, operand.incoming_from(from));
        }
    }
    copy
}

/// Leads the ways back of both loops to one new latch, and that to the outer header.
fn merge(context: &Context, outer: &Loop, inner: &Loop) {
    empty_header(outer.header);
    let latch = outer.header.function().add_block();
    let builder = Builder::at_end(latch);
    let entries: Vec<_> =
        outer.header.predecessors().into_iter().filter(|from| !outer.latches.contains(from)).collect();
    let phis = [outer.header.phis(), inner.header.phis()].concat();
    // What a `phi` of either header gets when the outer header is entered from a block.
    let on_entry = |phi: Value, from: Block| {
        let value = if phi.block() == inner.header { phi.incoming_from(outer.header) } else { phi };
        if value.is(Opcode::PHI) && value.block() == outer.header { value.incoming_from(from) } else { value }
    };
    let mut replacements = Vec::new();
    for &phi in &phis {
        let next = builder.phi(phi.ty());
        outer.latches.iter().for_each(|&from| next.add_incoming(on_entry(phi, from), from));
        for &from in &inner.latches {
            next.add_incoming(if phi.block() == inner.header { phi.incoming_from(from) } else { phi }, from);
        }
        let merged = Builder::before(outer.header.terminator()).phi(phi.ty());
        entries.iter().for_each(|&from| merged.add_incoming(on_entry(phi, from), from));
        merged.add_incoming(next, latch);
        replacements.push(merged);
    }
    // An empty latch would be folded into the branches to it again.
    builder.pin(context);
    builder.jump(outer.header);
    phis.into_iter().zip(replacements).for_each(|(phi, merged)| phi.replace(merged));
    for nested in [outer, inner] {
        nested.latches.iter().for_each(|from| from.redirect(nested.header, latch));
    }
}

#[cfg(test)]
mod tests {
    use super::flatten;
    use crate::step::kernel::{sample, unroll};

    /// The loops that are left of a nest whose inner counter starts from `first`.
    fn loops_left(first: &str) -> usize {
        let text = format!(
            "define void @march(ptr %items, i32 %start, i32 %end) {{
            entry:
                br label %outer
            outer:
                %resumed = phi i32 [ %start, %entry ], [ %next, %found ]
                %last = call i32 @llvm.smax.i32(i32 %resumed, i32 %end)
                %after = add i32 %last, 1
                br label %inner
            inner:
                %index = phi i32 [ {first}, %outer ], [ %next, %test ]
                %next = add i32 %index, 1
                %is_done = icmp eq i32 %next, %after
                br i1 %is_done, label %exit, label %test
            test:
                %place = getelementptr i32, ptr %items, i32 %index
                %item = load i32, ptr %place
                %is_empty = icmp eq i32 %item, 0
                br i1 %is_empty, label %inner, label %found
            found:
                store i32 %last, ptr %place
                br label %outer
            exit:
                ret void
            }}
            declare i32 @llvm.smax.i32(i32, i32)"
        );
        sample::with_module(&text, |module| {
            flatten(module);
            module.verify().unwrap();
            unroll::loops(module.symbol("march").unwrap()).len()
        })
    }

    #[test]
    fn a_counted_loop_with_a_continue_is_one_loop_and_a_true_nest_stays_two() {
        assert_eq!([loops_left("%resumed"), loops_left("0")], [1, 2]);
    }
}
