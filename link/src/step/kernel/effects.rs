//! What an instruction may do besides giving a value.

use crate::step::llvm::{Module, Opcode, Value};
use crate::step::names;

pub fn calls(instruction: Value, start_of_name: &str) -> bool {
    instruction.callee().is_some_and(|callee| callee.name().starts_with(start_of_name))
}

/// Whether an instruction could do harm with the wrong operands, or by running at all.
pub fn has_effect(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LOAD) => !is_own_place(instruction.operand(0)),
        Some(Opcode::STORE | Opcode::ATOMIC_UPDATE | Opcode::COMPARE_SWAP | Opcode::FENCE) => true,
        Some(Opcode::CALL) => {
            let notes = [names::GUARD_END, "llvm.lifetime.", "llvm.experimental.noalias."];
            !is_arithmetic(instruction) && !notes.iter().any(|note| calls(instruction, note))
        }
        _ => false,
    }
}

/// Whether a call only computes a value from its arguments, whichever they are.
pub fn is_arithmetic(call: Value) -> bool {
    let callee = call.callee().expect("it is a call");
    match callee.as_assembly() {
        Some(_) => call.is_pure_call(),
        None => callee.is_function() && callee.is_declaration() && callee.has_attribute("speculatable"),
    }
}

/// Whether `address` is a fixed place among the kernel's parameters or a thread's variables.
fn is_own_place(address: Value) -> bool {
    if address.is(Opcode::OFFSET) {
        return address.operands().skip(1).all(Value::is_constant) && is_own_place(address.operand(0));
    }
    address.is_parameter() || address.is(Opcode::ALLOCA)
}

/// Whether an instruction is the end of a guard, or a call with effects, which may be a shuffle or a barrier.
pub fn may_meet_others(instruction: Value) -> bool {
    calls(instruction, names::GUARD_END) || instruction.is(Opcode::CALL) && has_effect(instruction)
}

/// Whether an instruction loads from global memory, and is neither atomic nor volatile.
pub fn is_global_load(module: &Module, instruction: Value) -> bool {
    instruction.is(Opcode::LOAD)
        && instruction.operand(0).ty() == module.context.global_pointer()
        && instruction.is_ordinary_access()
}

/// Whether it divides by a number that is not constant.
pub fn is_division(instruction: Value) -> bool {
    const DIVISIONS: [Opcode; 4] =
        [Opcode::UNSIGNED_QUOTIENT, Opcode::SIGNED_QUOTIENT, Opcode::UNSIGNED_REMAINDER, Opcode::SIGNED_REMAINDER];
    DIVISIONS.iter().any(|&division| instruction.is(division)) && !instruction.operand(1).is_constant()
}
