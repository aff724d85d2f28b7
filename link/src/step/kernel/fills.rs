//! Writes out `memset`, which NVPTX does byte by byte.

use super::copies::{WIDEST, inline_loops, supply_loop};
use crate::step::error::Result;
use crate::step::llvm::{Builder, Machine, Module, Opcode, Value};

/// A longer fill becomes a loop.
const MOST_STORES: u64 = 128;

fn fills(module: &Module) -> Vec<Value> {
    let functions = module.functions().into_iter().filter(|function| function.name().starts_with("llvm.memset"));
    functions.flat_map(Value::calls).collect()
}

fn alignment(fill: Value) -> u64 {
    let to = fill.operand(0);
    fill.alignment_of(0).max(if to.is(Opcode::ALLOCA) { to.alignment().into() } else { 1 })
}

/// The length of a fill and the width of its stores, if those are few.
fn short_stores(fill: Value) -> Option<(u64, u64)> {
    let len = fill.operand(2).as_integer()?;
    // Neighbouring stores of 8 bytes are merged later, where they are aligned for that.
    let width = 1 << (len | alignment(fill) | 8).trailing_zeros();
    (len / width <= MOST_STORES).then_some((len, width))
}

/// Turns each fill that is long, or of unknown length, into a loop of the widest stores that it allows.
pub fn expand_long(module: &Module, machine: &Machine) -> Result<()> {
    let (context, mut loops) = (module.context, Vec::new());
    for fill in fills(module).into_iter().filter(|&fill| short_stores(fill).is_none() && alignment(fill) > 1) {
        let width = alignment(fill).min(WIDEST);
        let function = supply_loop(module, machine, "long_fill", include_str!("long_fill.ll"), width)?;
        let builder = Builder::before(fill);
        let to = builder.cast(Opcode::ADDRESS_SPACE_CAST, fill.operand(0), context.pointer(0));
        let bytes = builder.cast(Opcode::ZERO_EXTEND, fill.operand(2), context.integer(64));
        builder.call(function, &[to, fill.operand(1), bytes]);
        fill.erase();
        loops.push(function);
    }
    inline_loops(module, machine, &loops)
}

/// Turns each short fill into the widest stores that it allows.
pub fn widen(module: &Module) {
    for fill in fills(module) {
        let Some((len, width)) = short_stores(fill) else { continue };
        let builder = Builder::before(fill);
        let unit = module.context.integer(8 * width as u32);
        let byte = builder.cast(Opcode::ZERO_EXTEND, fill.operand(1), unit);
        let repeated =
            builder.combine(Opcode::MULTIPLY, byte, unit.constant(0x0101_0101_0101_0101 >> (64 - 8 * width)));
        for offset in (0..len).step_by(width as usize) {
            builder.store(repeated, fill.operand(0), offset, 1 << (alignment(fill) | offset).trailing_zeros());
        }
        fill.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::{BASE_ARCHITECTURE, PTX_VERSION, locals, sample};
    use crate::step::llvm::Machine;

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

    #[test]
    fn a_long_local_array_of_bytes_is_filled_by_vectors() {
        let text = "define i8 @clear(i64 %index, i8 %byte) {
            %items = alloca [2003 x i8], align 1
            call void @llvm.memset.p0.i64(ptr align 1 %items, i8 %byte, i64 2003, i1 0)
            %place = getelementptr i8, ptr %items, i64 %index
            %item = load volatile i8, ptr %place
            ret i8 %item
        }";
        let ptx = sample::ptx(text, |module| {
            locals::align(module);
            super::expand_long(module, &Machine::gpu(BASE_ARCHITECTURE, PTX_VERSION).unwrap()).unwrap();
        });
        let stores: Vec<_> = ptx.lines().filter(|line| line.contains("\tst.") && !line.contains("param")).collect();
        assert!(stores[0].contains(".v") && stores.len() <= 4, "{ptx}");
    }
}
