//! Writes out `memset`, which NVPTX does byte by byte.

use crate::step::llvm::{Builder, Module, Opcode, Value};

/// A longer fill stays a loop.
const MOST_STORES: u64 = 128;

/// Turns each fill of a known length into the widest stores that it allows.
pub fn widen(module: &Module) {
    let fills = module.functions().into_iter().filter(|function| function.name().starts_with("llvm.memset"));
    for fill in fills.flat_map(Value::calls) {
        let Some(len) = fill.operand(2).as_integer() else { continue };
        // Neighbouring stores of 8 bytes are merged later, where they are aligned for that.
        let width: u64 = 1 << (len | fill.alignment_of(0) | 8).trailing_zeros();
        if len / width > MOST_STORES {
            continue;
        }
        let builder = Builder::before(fill);
        let unit = module.context.integer(8 * width as u32);
        let byte = builder.cast(Opcode::ZERO_EXTEND, fill.operand(1), unit);
        let repeated =
            builder.combine(Opcode::MULTIPLY, byte, unit.constant(0x0101_0101_0101_0101 >> (64 - 8 * width)));
        for offset in (0..len).step_by(width as usize) {
            builder.store(repeated, fill.operand(0), offset, 1 << (fill.alignment_of(0) | offset).trailing_zeros());
        }
        fill.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;

    #[test]
    fn an_array_is_filled_by_words() {
        let text = "define void @clear(ptr addrspace(1) %items) {
            call void @llvm.memset.p1.i64(ptr addrspace(1) align 4 %items, i8 1, i64 124, i1 0)
            ret void
        }";
        let ptx = sample::ptx(text, super::widen);
        assert_eq!(ptx.matches("st.global").count(), 31, "{ptx}");
        assert!(ptx.contains("16843009") && ptx.contains("+120]"), "{ptx}");
    }
}
