//! Turns each copy that is long, or of unknown length, into a loop of the widest accesses that it allows.
//!
//! NVPTX would copy byte by byte, and would silently drop a `memmove` between two address spaces.

use crate::step::error::Result;
use crate::step::llvm::{Builder, Linkage, Machine, Module, Opcode};

/// NVPTX writes a shorter copy out as loads and stores.
const LONG: u64 = 128;
const WIDEST: u64 = 16;

pub fn expand(module: &Module, machine: &Machine) -> Result<()> {
    let (context, mut loops) = (module.context, Vec::new());
    for function in module.functions() {
        let may_overlap = function.name().starts_with("llvm.memmove");
        if !may_overlap && !function.name().starts_with("llvm.memcpy") {
            continue;
        }
        for call in
            function.calls().into_iter().filter(|call| call.operand(2).as_integer().is_none_or(|len| len >= LONG))
        {
            let [to, from, bytes] = [0, 1, 2].map(|index| call.operand(index));
            let multiples = bytes.as_integer().unwrap_or(1) | call.alignment_of(0) | call.alignment_of(1) | WIDEST;
            let width = 1 << multiples.trailing_zeros();
            let name = format!("warpline.long_copy.{width}");
            if module.symbol(&name).is_none() {
                let unit = if width == WIDEST { "<4 x i32>".into() } else { format!("i{}", 8 * width) };
                let text = include_str!("long_copy.ll").replace("WIDTH", &width.to_string()).replace("UNIT", &unit);
                let source = Module::parse(context, &text)?;
                machine.adopt(&source);
                module.link(source)?;
            }
            let (builder, function) = (Builder::before(call), module.symbol(&name).expect("it was just linked"));
            let [to, from] = [to, from].map(|side| builder.cast(Opcode::ADDRESS_SPACE_CAST, side, context.pointer(0)));
            let bytes = builder.cast(Opcode::ZERO_EXTEND, bytes, context.integer(64));
            builder.call(function, &[to, from, bytes, context.integer(1).constant(may_overlap.into())]);
            call.erase();
            loops.push(function);
        }
    }
    loops.iter().for_each(|function| function.set_linkage(Linkage::Internal));
    if loops.is_empty() { Ok(()) } else { machine.run(module, "always-inline,globaldce") }
}
