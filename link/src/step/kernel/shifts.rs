//! Keeps shifts from two rules of LLVM 22's NVPTX that give wrong values.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use std::collections::HashSet;

pub fn protect(module: &Module) {
    for shift in module.definitions().into_iter().flat_map(Value::instructions) {
        if shift.is(Opcode::SHIFT_LEFT) && may_shift_into_sign(shift) {
            shift.allow_signed_wrap();
        }
        if (shift.is(Opcode::SHIFT_LEFT) || shift.is(Opcode::SHIFT_RIGHT)) && may_be_truncated(shift.operand(1)) {
            hide_amount(module, shift);
        }
    }
}

/// NVPTX turns a widened `x << 31` that cannot overflow into a signed product with `1 << 31`, which is negative.
fn may_shift_into_sign(shift: Value) -> bool {
    let sign_bit = shift.ty().integer_bits().map_or(0, |bits| u64::from(bits) - 1);
    shift.operand(1).as_integer().is_none_or(|amount| amount >= sign_bit)
}

/// Whether NVPTX could find `amount` to be the low half of a wider number.
///
/// It drops the guard of `if n < 64 { x << n } else { 0 }`, since a GPU's shift gives 0 by itself. But that shift reads
/// only 32 bits of `n`. NVPTX makes this pattern out of many others, so the guard itself is not looked for.
fn may_be_truncated(amount: Value) -> bool {
    let (mut pending, mut seen) = (vec![amount], HashSet::new());
    while let Some(value) = pending.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        let is_extension = value.is(Opcode::ZERO_EXTEND) || value.is(Opcode::SIGN_EXTEND);
        let is_wide = value.ty().scalar().integer_bits() > Some(32) && !is_extension;
        // A loop's counter may yet be merged with a wider one.
        if is_wide || value.is(Opcode::PHI) {
            return true;
        }
        if !value.is(Opcode::LOAD) {
            pending.extend(value.operands());
        }
    }
    false
}

/// Passes the amount through a move that LLVM cannot see into, and that NVIDIA's assembler removes.
fn hide_amount(module: &Module, shift: Value) {
    let Some(bits) = shift.ty().integer_bits() else { return };
    let (builder, word) = (Builder::before(shift), module.context.integer(32));
    let (to_word, from_word) =
        if bits > 32 { (Opcode::TRUNCATE, Opcode::ZERO_EXTEND) } else { (Opcode::ZERO_EXTEND, Opcode::TRUNCATE) };
    let hidden = builder.assembly("mov.b32 $0, $1;", "=r,r", word, &[builder.cast(to_word, shift.operand(1), word)]);
    shift.set_operand(1, builder.cast(from_word, hidden, shift.ty()));
}

#[cfg(test)]
mod tests {
    use super::protect;
    use crate::step::kernel::sample;

    /// Ways to give 0 for `%shifted` unless `%n` is less than `BITS`.
    const GUARDS: [&str; 3] = [
        "%fits = icmp ult AMOUNT %n, BITS
         %result = select i1 %fits, iBITS %shifted, iBITS 0",
        "%exceeds = icmp ugt AMOUNT %n, LAST
         %result = select i1 %exceeds, iBITS 0, iBITS %shifted",
        "%fits = icmp ult AMOUNT %n, BITS
         %mask = sext i1 %fits to iBITS
         %result = and iBITS %shifted, %mask",
    ];

    fn guarded_shift(bits: u32, shift: &str, amount_bits: u32, guard: &str) -> String {
        let cast = ["zext", "bitcast", "trunc"][(amount_bits.cmp(&bits) as i8 + 1) as usize];
        let text = format!(
            "define iBITS @guarded(iBITS %x, AMOUNT %n) {{
                %amount = {cast} AMOUNT %n to iBITS
                %shifted = {shift} iBITS %x, %amount
                {guard}
                ret iBITS %result
            }}"
        );
        let text = text.replace("AMOUNT", &format!("i{amount_bits}"));
        text.replace("BITS", &bits.to_string()).replace("LAST", &(bits - 1).to_string())
    }

    #[test]
    fn a_guard_compares_all_bits_of_a_wide_amount() {
        for (bits, amount_bits) in [(16, 64), (32, 64), (64, 64), (32, 128), (64, 128)] {
            for (shift, guard) in ["shl", "lshr"].into_iter().flat_map(|shift| GUARDS.map(|guard| (shift, guard))) {
                let ptx = sample::ptx(&guarded_shift(bits, shift, amount_bits, guard), protect);
                let is_guard = |line: &str| line.contains("setp.lt.u64") || line.contains("setp.gt.u64");
                assert!(ptx.lines().any(is_guard), "{ptx}");
            }
        }
    }

    #[test]
    fn a_shift_by_a_narrow_amount_is_left_alone() {
        for bits in [16, 32, 64] {
            let text = guarded_shift(bits, "shl", 32, GUARDS[0]);
            assert_eq!(sample::ptx(&text, protect), sample::ptx(&text, |_| ()));
        }
    }

    fn widened_shift(bits: u32, amount: u32) -> String {
        let wide = 2 * bits;
        format!(
            "define i{wide} @widened(i{bits} %x) {{
                %shifted = shl nsw i{bits} %x, {amount}
                %result = sext i{bits} %shifted to i{wide}
                ret i{wide} %result
            }}"
        )
    }

    #[test]
    fn a_shift_into_the_sign_does_not_become_a_negative_factor() {
        for bits in [16, 32] {
            let ptx = sample::ptx(&widened_shift(bits, bits - 1), protect);
            assert!(!ptx.contains("mul.wide.s"), "{ptx}");
        }
    }

    #[test]
    fn a_shorter_shift_is_left_alone() {
        for text in [widened_shift(16, 14), widened_shift(32, 30)] {
            assert_eq!(sample::ptx(&text, protect), sample::ptx(&text, |_| ()));
        }
    }
}
