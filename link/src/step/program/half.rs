//! Gives the `half` crate's conversions of `f16` the GPU's instructions.
//!
//! The crate asks whether the CPU has F16C on x86, or FP16 on AArch64, and then calls a function that cannot be inlined.
//! A GPU has no feature, which would leave some thirty instructions in software. So those questions alone are answered
//! with yes. With `target-cpu` it asks nothing, and its functions are inlined. Either way the CPU's instructions are left
//! to translate: F16C's here, and FP16's in `aarch64.rs`.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;

/// Starts the path of each of the crate's functions that use the CPU's instructions.
const IN_HARDWARE: [&str; 2] = ["half::binary16::arch::x86::", "half::binary16::arch::aarch64::"];

/// F16C's instructions that narrow, and their bodies in `support.ll`. LLVM itself rewrites those that widen.
const NARROWING: [(&str, &str); 2] =
    [("llvm.x86.vcvtps2ph.128", "warpline.four_halves"), ("llvm.x86.vcvtps2ph.256", "warpline.eight_halves")];
const ROUND_TO_NEAREST: u64 = 0;

pub fn redirect(module: &Module) {
    let narrows = |function: &Value| NARROWING.iter().any(|&(instruction, _)| function.name() == instruction);
    let is_in_hardware = |function: &Value| {
        let path = names::demangle(&function.name());
        narrows(function) || IN_HARDWARE.iter().any(|start| path.starts_with(start))
    };
    let users = module.functions().into_iter().filter(is_in_hardware).flat_map(Value::users);
    for block in users.filter(|user| user.is_instruction()).map(Value::block) {
        for from in block.predecessors() {
            let branch = from.terminator();
            if matches!(from.successors()[..], [_, _]) && asks_for_feature(branch.operand(0), 16) {
                branch.set_condition(module.context.integer(1).constant((from.successors()[0] == block).into()));
            }
        }
    }
    for (instruction, supplied) in NARROWING {
        let supplied = module.symbol(supplied).expect("`support.ll` has it");
        for call in module.calls_of(instruction) {
            if call.operand(1).as_integer() == Some(ROUND_TO_NEAREST) {
                call.replace(Builder::before(call).call(supplied, &[call.operand(0)]));
            }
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
