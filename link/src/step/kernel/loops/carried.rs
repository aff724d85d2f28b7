//! Gives a first value to everything that a loop carries from one iteration to the next.
//!
//! The payload of an `Option` that starts as `None` has none. NVIDIA's assembler then finds only one write to its
//! register, takes the register for a constant, and reads this iteration's value where the last one's was meant.

use super::flow::Flow;
use crate::step::llvm::{Module, Opcode, Value};
use std::collections::HashSet;

/// Replaces by zero each undefined value with which a loop may start.
pub fn define_first_values(module: &Module) {
    let loops = module.definitions().into_iter().flat_map(|function| Flow::of(function).loops());
    let mut pending = Vec::new();
    for cycle in loops {
        let from_outside = |phi: Value| {
            let sources = phi.incoming_blocks().enumerate().filter(|(_, from)| !cycle.latches.contains(from));
            sources.map(move |(index, _)| (phi, index))
        };
        pending.extend(cycle.header.phis().into_iter().flat_map(from_outside));
    }

    let mut seen = HashSet::new();
    while let Some((user, index)) = pending.pop() {
        let value = user.operand(index);
        if value.is_undefined() {
            user.set_operand(index, value.ty().zero());
        } else if passes_operands_on(value) && seen.insert(value) {
            pending.extend((0..value.operands().count()).map(|index| (value, index)));
        }
    }
}

fn passes_operands_on(value: Value) -> bool {
    value.is_instruction() && matches!(value.opcode(), Some(Opcode::PHI | Opcode::FREEZE | Opcode::REPACK))
}

#[cfg(test)]
mod tests {
    use super::define_first_values;
    use crate::step::kernel::sample;

    #[test]
    fn only_what_enters_a_loop_becomes_zero() {
        let text = "define i32 @last(ptr %place, i1 %is_known, i32 %known) {
            start:
                br i1 %is_known, label %given, label %ready
            given:
                br label %ready
            ready:
                %maybe = phi i32 [undef, %start], [%known, %given]
                %unused = phi i32 [undef, %start], [%known, %given]
                %frozen = freeze i32 poison
                br label %again
            again:
                %direct = phi i32 [undef, %ready], [%item, %again]
                %merged = phi i32 [%maybe, %ready], [%item, %again]
                %thawed = phi i32 [%frozen, %ready], [undef, %again]
                %item = load volatile i32, ptr %place
                %goes_on = icmp ne i32 %item, 0
                br i1 %goes_on, label %again, label %done
            done:
                ret i32 %unused
            }";
        let text = sample::with_module(text, |module| {
            define_first_values(module);
            module.text()
        });
        for line in [
            "%maybe = phi i32 [ 0, %start ]",
            "%unused = phi i32 [ undef, %start ]",
            "%frozen = freeze i32 0",
            "%direct = phi i32 [ 0, %ready ]",
            "%thawed = phi i32 [ %frozen, %ready ], [ undef, %again ]",
        ] {
            assert!(text.contains(line), "{line} is not in {text}");
        }
    }
}
