//! Gives the `half` crate's conversions of `f16` the GPU's instructions.
//!
//! On x86 the crate asks whether the CPU has F16C, and then calls a function that cannot be inlined. A GPU has no
//! feature, which would leave some thirty instructions in software. So those questions alone are answered with yes.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;

const CONVERSIONS: [(&str, &str); 2] = [
    ("half::binary16::arch::x86::f16_to_f32_x86_f16c", "warpline.from_half"),
    ("half::binary16::arch::x86::f32_to_f16_x86_f16c", "warpline.to_half"),
];

pub fn redirect(module: &Module) {
    for function in module.definitions() {
        let name = names::demangle(&function.name());
        let Some((_, supplied)) = CONVERSIONS.iter().find(|(path, _)| *path == name) else { continue };
        let supplied = module.symbol(supplied).expect("`support.ll` has it");
        for call in function.calls().into_iter().filter(|_| function.signature() == supplied.signature()) {
            for from in call.block().predecessors() {
                let branch = from.terminator();
                if let ([on_true, _], true) = (from.successors().as_slice(), asks_for_feature(branch.operand(0), 16)) {
                    branch.set_condition(module.context.integer(1).constant((*on_true == call.block()).into()));
                }
            }
            call.replace(Builder::before(call).call(supplied, &call.arguments()));
        }
    }
}

/// Whether a condition depends on nothing but `std`'s detection of features, at most `depth` steps back.
fn asks_for_feature(value: Value, depth: usize) -> bool {
    let is_detection = |symbol: Value| names::demangle(&symbol.name()).starts_with("std_detect::");
    if let Some(callee) = value.callee() {
        is_detection(callee)
    } else if value.is_instruction() && value.is(Opcode::LOAD) {
        is_detection(value.operand(0))
    } else {
        let mut inputs = value.operands().filter(|operand| !operand.is_constant()).peekable();
        value.is_instruction()
            && depth > 0
            && inputs.peek().is_some()
            && inputs.all(|input| asks_for_feature(input, depth - 1))
    }
}
