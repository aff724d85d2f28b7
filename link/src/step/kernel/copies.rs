//! Rewrites the copies that LLVM would do badly.

use crate::step::error::Result;
use crate::step::llvm::{Builder, Linkage, Machine, Module, Opcode, Value};

/// NVPTX writes a shorter copy out as loads and stores.
const LONG: u64 = 128;
pub const WIDEST: u64 = 16;

/// Each copy, and whether its two sides may overlap.
fn copies(module: &Module) -> Vec<(Value, bool)> {
    let of_kind = |(prefix, may_overlap)| {
        let functions = module.functions().into_iter().filter(move |function| function.name().starts_with(prefix));
        functions.flat_map(Value::calls).map(move |call| (call, may_overlap))
    };
    [("llvm.memcpy", false), ("llvm.memmove", true)].into_iter().flat_map(of_kind).collect()
}

/// The widest access, up to `limit` bytes, that tiles a copy and is aligned on both sides.
fn width(copy: Value, limit: u64) -> u64 {
    1 << (copy.operand(2).as_integer().unwrap_or(1) | copy.alignment_of(0) | copy.alignment_of(1) | limit)
        .trailing_zeros()
}

fn is_local(pointer: Value) -> bool {
    pointer.is(Opcode::ALLOCA) || pointer.is(Opcode::OFFSET) && is_local(pointer.operand(0))
}

/// Moves items of an odd size, such as three bytes, in and out of local variables byte by byte. They straddle the words
/// that fill the variable, and LLVM cannot put accesses that overlap in part into registers.
pub fn split_odd(module: &Module) {
    let byte = module.context.integer(8);
    for access in module.definitions().into_iter().flat_map(Value::instructions) {
        let (ty, place) = match access.opcode() {
            Some(Opcode::LOAD) => (access.ty(), access.operand(0)),
            Some(Opcode::STORE) => (access.operand(0).ty(), access.operand(1)),
            _ => continue,
        };
        let is_odd = |bits: &u32| bits.is_multiple_of(8) && !bits.is_power_of_two() && is_local(place);
        let Some(bits) = ty.integer_bits().filter(is_odd) else { continue };
        let whole = Builder::before(access.block().function().blocks()[0].instructions()[0]).local(ty);
        let copy = |builder: Builder, to, from| {
            (0..u64::from(bits / 8)).for_each(|at| builder.store(builder.load(byte, from, at, 1), to, at, 1));
        };
        let builder = Builder::before(access);
        if access.is(Opcode::LOAD) {
            copy(Builder::before(access), whole, place);
            access.replace(builder.load(ty, whole, 0, 1));
        } else {
            builder.store(access.operand(0), whole, 0, 1);
            copy(builder, place, whole);
            access.erase();
        }
    }
}

/// Turns each short copy to or from a local variable into loads and stores. A struct that is only ever copied whole
/// would otherwise stay in local memory.
pub fn split_short(module: &Module) {
    for (call, _) in copies(module) {
        let [to, from] = [0, 1].map(|index| call.operand(index));
        let Some(len) = call.operand(2).as_integer().filter(|&len| len < LONG && (is_local(to) || is_local(from)))
        else {
            continue;
        };
        let (builder, width) = (Builder::before(call), width(call, 8));
        let (unit, offsets) = (module.context.integer(8 * width as u32), (0..len).step_by(width as usize));
        let alignment = |side, offset: u64| 1 << (call.alignment_of(side) | offset).trailing_zeros();
        let units: Vec<_> = offsets.clone().map(|at| builder.load(unit, from, at, alignment(1, at))).collect();
        offsets.zip(units).for_each(|(at, unit)| builder.store(unit, to, at, alignment(0, at)));
        call.erase();
    }
}

/// Turns each copy that is long, or of unknown length, into a loop of the widest accesses that it allows. NVPTX would
/// copy byte by byte, and would silently drop a `memmove` between two address spaces.
pub fn expand_long(module: &Module, machine: &Machine) -> Result<()> {
    let (context, mut loops) = (module.context, Vec::new());
    for (call, may_overlap) in copies(module) {
        if call.operand(2).as_integer().is_none_or(|len| len >= LONG) {
            let function =
                supply_loop(module, machine, "long_copy", include_str!("long_copy.ll"), width(call, WIDEST))?;
            let builder = Builder::before(call);
            let [to, from] =
                [0, 1].map(|side| builder.cast(Opcode::ADDRESS_SPACE_CAST, call.operand(side), context.pointer(0)));
            let bytes = builder.cast(Opcode::ZERO_EXTEND, call.operand(2), context.integer(64));
            builder.call(function, &[to, from, bytes, context.integer(1).constant(may_overlap.into())]);
            call.erase();
            loops.push(function);
        }
    }
    inline_loops(module, machine, &loops)
}

/// The function `warpline.<name>.<width>`, which `template` defines for accesses of any width.
pub fn supply_loop(module: &Module, machine: &Machine, name: &str, template: &str, width: u64) -> Result<Value> {
    let name = format!("warpline.{name}.{width}");
    if module.symbol(&name).is_none() {
        let unit = if width == WIDEST { "<4 x i32>".into() } else { format!("i{}", 8 * width) };
        let source =
            Module::parse(module.context, &template.replace("WIDTH", &width.to_string()).replace("UNIT", &unit))?;
        machine.adopt(&source);
        module.link(source)?;
    }
    Ok(module.symbol(&name).expect("it has been linked"))
}

/// Inlines the functions that [`supply_loop`] gave.
pub fn inline_loops(module: &Module, machine: &Machine, loops: &[Value]) -> Result<()> {
    loops.iter().for_each(|function| function.set_linkage(Linkage::Internal));
    if loops.is_empty() { Ok(()) } else { machine.run(module, "always-inline,globaldce") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::llvm::{Context, Output};
    use crate::step::{kernel, toolchain};

    #[test]
    fn a_long_move_between_address_spaces_is_kept_and_wide() -> Result<()> {
        kernel::start(&toolchain::llvm_library()?)?;
        let (context, machine) = (Context::new(), Machine::gpu(kernel::BASE_ARCHITECTURE, kernel::PTX_VERSION)?);
        let text = "define void @drain(ptr addrspace(1) %to, ptr addrspace(3) %from) {
            call void @llvm.memmove.p1.p3.i64(ptr addrspace(1) align 16 %to, ptr addrspace(3) align 16 %from, i64 1200, i1 0)
            ret void
        }";
        let module = Module::parse(&context, text)?;
        machine.adopt(&module);
        expand_long(&module, &machine)?;
        let ptx = String::from_utf8(machine.emit(&module, Output::Assembly)?).unwrap();
        assert!(ptx.contains("ld.shared.v") && ptx.contains("st.global.v"), "{ptx}");
        Ok(())
    }
}
