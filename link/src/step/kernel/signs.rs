//! Makes a float's negation and absolute value change its sign bit and nothing else, as Rust promises.
//!
//! NVPTX uses `neg` and `abs`, which may give any NaN for a NaN. The optimiser also makes them out of integer operations
//! on `to_bits`. Where only arithmetic reads the result they stay, since there they cost nothing.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use std::collections::HashSet;

/// The intrinsics that may give any NaN for a NaN anyway, or that give no float.
const ARITHMETIC: [&str; 16] = [
    "fma",
    "fmuladd",
    "sqrt",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "round",
    "roundeven",
    "minnum",
    "maxnum",
    "minimumnum",
    "maximumnum",
    "fptosi",
    "fptoui",
    "nvvm",
];

pub fn keep_exact(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let changes: Vec<_> = instructions.filter(|&one| changes_sign(one) && are_bits_read(one)).collect();
    for change in changes {
        let (bits, constraints) = match change.ty().float_name() {
            Some("f32") => (32, "=f,f"),
            Some(_) => (64, "=d,d"),
            None => continue,
        };
        let sign = 1u64 << (bits - 1);
        let (operation, mask) = if change.is(Opcode::FLOAT_NEGATE) { ("xor", sign) } else { ("and", sign - 1) };
        // As plain integer operations, NVPTX would turn them back.
        let text = format!("{operation}.b{bits} $0, $1, {mask:#x};");
        change.replace(Builder::before(change).assembly(&text, constraints, change.ty(), &[change.operand(0)]));
    }
}

fn changes_sign(instruction: Value) -> bool {
    instruction.is(Opcode::FLOAT_NEGATE) || intrinsic(instruction).is_some_and(|name| name == "fabs")
}

/// Whether anything but arithmetic may read `float`.
pub fn are_bits_read(float: Value) -> bool {
    let (mut pending, mut seen) = (float.users(), HashSet::new());
    while let Some(user) = pending.pop() {
        if changes_sign(user) || matches!(user.opcode(), Some(Opcode::PHI | Opcode::SELECT | Opcode::FREEZE)) {
            pending.extend(user.users().into_iter().filter(|&next| seen.insert(next)));
        } else if !is_arithmetic(user) {
            return true;
        }
    }
    false
}

pub fn is_arithmetic(instruction: Value) -> bool {
    let opcodes = [Opcode::FLOAT_ARITHMETIC, Opcode::FLOAT_EXTEND, Opcode::FLOAT_TO_SIGNED, Opcode::FLOAT_TO_UNSIGNED];
    opcodes.into_iter().any(|opcode| instruction.is(opcode))
        || intrinsic(instruction).is_some_and(|name| ARITHMETIC.contains(&name.as_str()))
        || instruction.callee().and_then(Value::as_assembly).is_some_and(|text| text.contains(".approx."))
}

/// `fabs` for a call of `llvm.fabs.f32`.
fn intrinsic(instruction: Value) -> Option<String> {
    Some(instruction.callee()?.name().strip_prefix("llvm.")?.split('.').next()?.into())
}

#[cfg(test)]
mod tests {
    use super::keep_exact;
    use crate::step::kernel::sample;

    /// Functions that change the sign of `%x`, and then get from `%changed` to `%result` by `follower`.
    fn samples(follower: &str) -> impl Iterator<Item = String> {
        ["fneg TYPE %x", "call TYPE @llvm.fabs.NAME(TYPE %x)"].into_iter().flat_map(move |change| {
            let text = format!(
                "define TYPE @sign(TYPE %x, TYPE %y, i1 %is_chosen) {{
                    %changed = {change}
                    %result = {follower}
                    ret TYPE %result
                }}"
            );
            [("float", "f32"), ("double", "f64")].map(|(ty, name)| text.replace("TYPE", ty).replace("NAME", name))
        })
    }

    #[test]
    fn a_result_whose_bits_are_read_is_made_by_integer_operations() {
        let followers = [
            "freeze TYPE %changed",
            "fneg TYPE %changed",
            "select i1 %is_chosen, TYPE %changed, TYPE %y",
            "call TYPE @llvm.copysign.NAME(TYPE %y, TYPE %changed)",
        ];
        for ptx in followers.into_iter().flat_map(samples).map(|text| sample::ptx(&text, keep_exact)) {
            assert!(!ptx.contains("neg.f") && !ptx.contains("abs.f"), "{ptx}");
            assert!(ptx.contains("xor.b") || ptx.contains("and.b"), "{ptx}");
        }
    }

    #[test]
    fn an_operand_of_arithmetic_is_left_alone() {
        let followers = ["fmul TYPE %changed, %y", "call TYPE @llvm.fma.NAME(TYPE %changed, TYPE %y, TYPE %y)"];
        let approximation = samples(r#"call TYPE asm "rsqrt.approx.NAME $0, $1;", "=f,f"(TYPE %changed)"#).take(1);
        for text in followers.into_iter().flat_map(samples).chain(approximation) {
            assert_eq!(sample::ptx(&text, keep_exact), sample::ptx(&text, |_| ()));
        }
    }
}
