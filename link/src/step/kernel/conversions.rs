//! Keeps NVIDIA's assembler from skipping a conversion to a float whose bits are then converted as an integer.
//!
//! It can take the two for one conversion of the original, so that `(flag as u8 as f32).to_bits() as u64` is 1.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use std::collections::HashSet;

/// Adds 0 to each such float. That changes none, since no integer becomes -0.
pub fn separate(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let is_to_float = |value: &Value| value.is(Opcode::UNSIGNED_TO_FLOAT) || value.is(Opcode::SIGNED_TO_FLOAT);
    for conversion in instructions.filter(is_to_float).filter(|&float| is_read_as_integer(float)) {
        let (text, constraints) = match conversion.ty().float_name() {
            Some("f32") => ("add.rn.f32 $0, $1, 0f00000000;", "=f,f"),
            Some(_) => ("add.rn.f64 $0, $1, 0d0000000000000000;", "=d,d"),
            None => continue,
        };
        let builder = Builder::before(conversion);
        conversion.replace(builder.assembly(text, constraints, conversion.ty(), &[builder.copy_of(conversion)]));
    }
}

fn is_read_as_integer(float: Value) -> bool {
    let (mut pending, mut seen) = (float.users(), HashSet::new());
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(Opcode::REPACK) if user.ty().scalar().integer_bits().is_some() => return true,
            Some(Opcode::REPACK | Opcode::PHI | Opcode::SELECT | Opcode::FREEZE) if seen.insert(user) => {
                pending.extend(user.users());
            }
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::separate;
    use crate::step::kernel::sample;

    fn converted_flag(follower: &str) -> String {
        format!(
            "define i64 @convert(i1 %flag) {{
                %float = uitofp i1 %flag to float
                %word = {follower} float %float to i32
                %result = zext i32 %word to i64
                ret i64 %result
            }}"
        )
    }

    #[test]
    fn an_addition_lies_between_a_conversion_and_the_use_of_its_bits() {
        let ptx = sample::ptx(&converted_flag("bitcast"), separate);
        let places = ["cvt.rn.f32.", "add.rn.f32", "cvt.u64.u32"].map(|name| ptx.find(name));
        assert!(places[0].is_some() && places.is_sorted(), "{ptx}");
    }

    #[test]
    fn a_float_that_is_used_as_a_number_is_left_alone() {
        let text = converted_flag("fptoui");
        assert_eq!(sample::ptx(&text, separate), sample::ptx(&text, |_| ()));
    }
}
