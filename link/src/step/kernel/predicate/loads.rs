//! Loads under a predicate. NVIDIA's assembler would often keep a branch round one, and LLVM has no word for them.

use crate::step::error::Result;
use crate::step::kernel::effects::is_global_load;
use crate::step::llvm::{Builder, Linkage, Machine, Module, Opcode, Value};

pub const NAME: &str = "warpline.load_if.";

/// Adds the functions of `loads.ll`, which go once they are inlined.
pub fn supply(module: &Module, machine: &Machine) -> Result<()> {
    if is_supplied(module) {
        return Ok(());
    }
    let source = Module::parse(module.context, include_str!("loads.ll"))?;
    machine.adopt(&source);
    module.link(source)?;
    let supplied = module.definitions().into_iter().filter(|function| function.name().starts_with(NAME));
    supplied.for_each(|function| function.set_linkage(Linkage::Internal));
    Ok(())
}

fn is_supplied(module: &Module) -> bool {
    module.symbol(&format!("{NAME}8")).is_some()
}

pub fn inline(module: &Module, machine: &Machine) -> Result<()> {
    if is_supplied(module) { machine.run(module, "always-inline,globaldce") } else { Ok(()) }
}

/// The function that can stand for `load`, if that is one ordinary access to global memory.
pub fn predicated(module: &Module, load: Value) -> Option<Value> {
    let bits = load.ty().number_bits().filter(|&bits| is_global_load(module, load) && bits <= 8 * load.alignment())?;
    module.symbol(&format!("{NAME}{bits}"))
}

/// Replaces `load`, before which `builder` stands, by a call of its [`predicated`] function.
pub fn replace(module: &Module, load: Value, function: Value, is_wanted: Value, builder: &Builder) {
    let mut loaded = builder.call(function, &[is_wanted, load.operand(0)]);
    if let Some(bits @ ..32) = load.ty().number_bits() {
        // The instruction has cleared the upper bits, which LLVM would do again.
        for extension in load.users().into_iter().filter(|user| user.is(Opcode::ZERO_EXTEND)) {
            match extension.ty().integer_bits() {
                Some(..32) => extension.replace_uses(builder.cast(Opcode::TRUNCATE, loaded, extension.ty())),
                Some(_) => extension.replace_uses(builder.cast(Opcode::ZERO_EXTEND, loaded, extension.ty())),
                None => {}
            }
        }
        loaded = builder.cast(Opcode::TRUNCATE, loaded, module.context.integer(bits));
    }
    load.replace(builder.reinterpret(loaded, load.ty()));
}
