//! Products of two 32-bit numbers, as hashes and random generators take them.
//!
//! The optimiser widens a chain of such steps to 64 bits. NVPTX then asks for whole 64-bit products, each of which costs
//! one instruction more.

use crate::step::llvm::{Builder, Module, Opcode, Value};

/// Lesser factors are mostly strides, which are better left to be merged with their addresses.
const LEAST_FACTOR: u64 = 1 << 16;
const MOST_DEPTH: u32 = 5;

pub fn shorten(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let products: Vec<_> = instructions.filter(|&instruction| is_widened_product(instruction)).collect();
    for product in products {
        let builder = Builder::before(product);
        let factors =
            [0, 1].map(|index| builder.cast(Opcode::TRUNCATE, product.operand(index), module.context.integer(32)));
        product.replace(builder.assembly("mul.wide.u32 $0, $1, $2;", "=l,r,r", product.ty(), &factors));
    }
}

fn is_widened_product(value: Value) -> bool {
    value.is(Opcode::MULTIPLY)
        && value.ty().integer_bits() == Some(64)
        && value.operand(1).as_integer().is_some_and(|factor| (LEAST_FACTOR..1 << 32).contains(&factor))
        && !value.operand(0).is(Opcode::ZERO_EXTEND)
        && fits_32_bits(value.operand(0), MOST_DEPTH)
}

/// Whether the upper half of a 64-bit `value` is known to be 0.
fn fits_32_bits(value: Value, depth: u32) -> bool {
    let fits = |index| depth > 0 && fits_32_bits(value.operand(index), depth - 1);
    match value.opcode() {
        Some(Opcode::ZERO_EXTEND) => value.operand(0).ty().integer_bits().is_some_and(|bits| bits <= 32),
        Some(Opcode::SHIFT_RIGHT) => value.operand(1).as_integer().is_some_and(|bits| bits >= 32),
        Some(Opcode::AND) => fits(1) || fits(0),
        Some(Opcode::OR | Opcode::XOR) => fits(0) && fits(1),
        _ => value.as_integer().is_some_and(|number| number >> 32 == 0),
    }
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;

    #[test]
    fn only_factors_of_32_bits_are_cut() {
        let is_cut = |(shift, mask, factor): (u32, u64, u64)| {
            let text = format!(
                "define i64 @mix(i64 %a, i64 %b) {{
                    %high = lshr i64 %a, {shift}
                    %low = and i64 %b, {mask}
                    %both = xor i64 %high, %low
                    %product = mul i64 %both, {factor}
                    ret i64 %product
                }}"
            );
            sample::ptx(&text, super::shorten).contains("mul.wide.u32")
        };
        assert!(is_cut((32, 0xFFFF_FFFF, 0xD251_1F53)));
        for case in [(31, 0xFFFF_FFFF, 0xD251_1F53), (32, 0x1_FFFF_FFFF, 0xD251_1F53), (32, 0xFFFF_FFFF, 0x1_D251_1F53)]
        {
            assert!(!is_cut(case), "{case:x?}");
        }
    }
}
