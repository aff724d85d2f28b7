//! Makes one loop again of one that the host's optimiser has split into two.
//!
//! It turns a loop with a `continue` into an inner loop for that way round and an outer one for the rest. Each lane of a
//! warp would then wait for all the others to leave the inner loop, in every turn of the outer one.

use super::effects::may_meet_others;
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
        if header.start() != header.terminator() || next == header {
            return None;
        }
        let outer = flow.loop_at(header)?;
        let inner = flow.loop_at(next)?;
        let is_only_way_in = next.predecessors().len() == inner.latches.len() + 1;
        let are_apart = outer.latches.iter().all(|latch| !inner.latches.contains(latch));
        let has_collective = outer.instructions().any(may_meet_others);
        let is_short = outer.instructions().count() <= 2 * inner.instructions().count();
        let has_switch = outer.instructions().any(|instruction| instruction.is(Opcode::SWITCH));
        (is_only_way_in && are_apart && is_short && !has_collective && !has_switch).then_some((outer, inner))
    })
}

/// Leads the ways back of both loops to one new latch, and that to the outer header.
fn merge(context: &Context, outer: &Loop, inner: &Loop) {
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
