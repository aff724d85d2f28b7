//! Keeps LLVM from taking two items of an array for the same one, or for neighbours.
//!
//! To merge accesses, it multiplies the distance between two indices by the item's size, in the indices' own type. For
//! `u8` indices of `u32` items, a distance of 64 thus counts as none.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// No such product overflows in this width. LLVM looks through only the last extension of an index.
const ALMOST_ALL_BITS: u32 = 63;

/// Extends each index that is at risk in two steps, which become one instruction again.
pub fn widen(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for extension in instructions.filter(|&instruction| is_index_at_risk(instruction)) {
        let how = extension.opcode().expect("it is an instruction");
        let step = Builder::before(extension).cast(how, extension.operand(0), module.context.integer(ALMOST_ALL_BITS));
        extension.set_operand(0, step);
    }
}

/// Of two indices whose distance overflows, the constants of at least one make up a quarter of the range.
fn is_index_at_risk(value: Value) -> bool {
    let is_extension = value.is(Opcode::ZERO_EXTEND) || value.is(Opcode::SIGN_EXTEND);
    if !is_extension || value.ty().integer_bits() != Some(64) {
        return false;
    }
    let (narrow, stride) = (value.operand(0), greatest_stride(value));
    let Some(bits) = narrow.ty().integer_bits().filter(|&bits| stride > 0 && bits < ALMOST_ALL_BITS) else {
        return false;
    };
    constant_part(narrow, &mut HashMap::new()).saturating_mul(stride) >= (1 << bits) / 4
}

/// The size of the largest items that `index` counts, also after something is added to it. It is 0 if there are none.
fn greatest_stride(index: Value) -> u64 {
    let (mut pending, mut seen, mut greatest) = (index.users(), HashSet::new(), 0);
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(Opcode::OFFSET) => greatest = greatest.max(user.stride()),
            Some(Opcode::ADD | Opcode::SUBTRACT | Opcode::OR | Opcode::XOR) if seen.insert(user) => {
                pending.extend(user.users());
            }
            _ => {}
        }
    }
    greatest
}

/// A bound on the constant term of `value`, when it is written as a sum.
fn constant_part(value: Value, known: &mut HashMap<Value, u64>) -> u64 {
    if let (Some(number), Some(bits)) = (value.as_integer(), value.ty().integer_bits()) {
        return ((number << (64 - bits)) as i64 >> (64 - bits)).unsigned_abs();
    }
    if let Some(&bound) = known.get(&value) {
        return bound;
    }
    // A loop's counter leads back to itself.
    known.insert(value, 0);
    let mut part = |operand| constant_part(operand, known);
    let second = || value.operand(1).as_integer();
    let bound = match value.opcode() {
        Some(Opcode::ADD | Opcode::SUBTRACT | Opcode::OR | Opcode::XOR | Opcode::PHI | Opcode::SELECT) => {
            value.operands().map(part).fold(0, u64::saturating_add)
        }
        Some(Opcode::MULTIPLY) => value.operands().map(part).fold(1, u64::saturating_mul),
        Some(Opcode::SHIFT_LEFT) => {
            second().map_or(0, |bits| part(value.operand(0)).saturating_mul(2u64.saturating_pow(bits as u32)))
        }
        Some(Opcode::AND) => second().map_or(0, |mask| part(value.operand(0)).min(mask)),
        Some(Opcode::SHIFT_RIGHT | Opcode::UNSIGNED_QUOTIENT) => second().map_or(0, |_| part(value.operand(0))),
        Some(Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND | Opcode::TRUNCATE) => part(value.operand(0)),
        _ => 0,
    };
    known.insert(value, bound);
    bound
}

#[cfg(test)]
mod tests {
    use super::widen;
    use crate::step::kernel::sample;

    /// Reads the item whose index is `operation` of 40 and a small number, and the item `distance` after it.
    fn two_items(operation: &str, extension: &str, bits: u32, distance: u64) -> String {
        format!(
            "define i32 @difference(ptr addrspace(1) %items, i{bits} %any) {{
                %step = and i{bits} %any, 15
                %near = {operation} nuw nsw i{bits} 40, %step
                %far = {operation} nuw nsw i{bits} {}, %step
                %near_index = {extension} i{bits} %near to i64
                %far_index = {extension} i{bits} %far to i64
                %at_near = getelementptr inbounds i32, ptr addrspace(1) %items, i64 %near_index
                %at_far = getelementptr inbounds i32, ptr addrspace(1) %items, i64 %far_index
                %first = load i32, ptr addrspace(1) %at_near, align 8
                %second = load i32, ptr addrspace(1) %at_far, align 4
                %result = sub i32 %first, %second
                ret i32 %result
            }}",
            40 + distance
        )
    }

    #[test]
    fn distant_items_are_read_apart() {
        for (extension, bits) in ["zext", "sext"].into_iter().flat_map(|how| [8, 16, 32].map(|bits| (how, bits))) {
            for distance in [1 << (bits - 2), (1 << (bits - 2)) + 1] {
                let ptx = sample::ptx(&two_items("sub", extension, bits, distance), widen);
                assert_eq!(ptx.matches("ld.global").count(), 2, "{ptx}");
            }
        }
    }

    #[test]
    fn an_index_with_small_constants_is_left_alone() {
        for text in [16, 32].map(|bits| two_items("sub", "zext", bits, 1)) {
            assert_eq!(sample::ptx(&text, widen), sample::ptx(&text, |_| ()));
        }
    }

    #[test]
    fn neighbours_are_still_read_at_once() {
        for bits in [8, 16, 32] {
            let ptx = sample::ptx(&two_items("add", "zext", bits, 1), widen);
            assert_eq!(ptx.matches("ld.global").count(), 1, "{ptx}");
        }
    }
}
