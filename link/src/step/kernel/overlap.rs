//! Answers the host vectoriser's run-time tests of whether two arrays overlap, where one is the thread's own.
//!
//! They never do, but the test would keep the array in local memory, with a second copy of the loop. Distinct objects
//! lie in no promised order, so this picks one.

use crate::step::llvm::{Module, Opcode, Value};
use crate::step::names;

/// Further apart than any array is long.
const APART: u64 = 1 << 48;

pub fn rule_out(module: &Module) {
    for function in module.definitions() {
        let instructions = function.instructions();
        let locals: Vec<_> =
            instructions.iter().copied().filter(|instruction| instruction.is(Opcode::ALLOCA)).collect();
        // Every other object comes first, then the locals in turn.
        let place =
            |object| APART * locals.iter().position(|&local| local == object).map_or(1, |index| index as u64 + 2);
        for instruction in instructions.into_iter().filter(|_| !locals.is_empty()) {
            let compares = instruction.is(Opcode::COMPARE) && instruction.operand(0).ty().is_pointer();
            let measures = instruction.is(Opcode::SUBTRACT) && instruction.users().iter().all(|&user| is_tested(user));
            if !compares && !measures {
                continue;
            }
            let [Some(left), Some(right)] = [0, 1].map(|index| object_of(instruction.operand(index)).map(place)) else {
                continue;
            };
            for (index, place) in [left, right].into_iter().enumerate().filter(|_| left != right) {
                let address = if compares { module.context.address(place) } else { instruction.ty().constant(place) };
                instruction.set_operand(index, address);
            }
        }
    }
}

/// Whether a distance only ends in comparisons.
fn is_tested(user: Value) -> bool {
    user.is(Opcode::COMPARE) || user.is(Opcode::ADD) && user.users().into_iter().all(is_tested)
}

/// The object that an address, as a pointer or a number, is known to be in.
fn object_of(address: Value) -> Option<Value> {
    match address.opcode() {
        Some(Opcode::OFFSET | Opcode::POINTER_TO_INTEGER | Opcode::ADDRESS_SPACE_CAST) => object_of(address.operand(0)),
        Some(Opcode::ADD) if address.operand(1).is_constant() => object_of(address.operand(0)),
        Some(Opcode::ALLOCA) => Some(address),
        Some(Opcode::CALL) => address.callee().filter(|callee| callee.name() == names::GLOBAL).and(Some(address)),
        None if address.ty().is_pointer() && (address.is_parameter() || address.is_variable()) => Some(address),
        _ => None,
    }
}
