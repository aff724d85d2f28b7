//! Tells LLVM which pointers are to global memory, and when the parameters need an ordinary address.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;

/// Replaces each marker by a cast to the global address space and back, which `infer-address-spaces` must see next.
pub fn lower_markers(module: &Module) {
    for call in module.calls_of(names::GLOBAL) {
        call.replace(as_global(module, &Builder::before(call), call.operand(0)));
    }
}

/// Casts the base and not the sum, so that accesses near each other share one address register.
fn as_global(module: &Module, builder: &Builder, pointer: Value) -> Value {
    if pointer.is_instruction() && pointer.is(Opcode::OFFSET) {
        let base = as_global(module, builder, pointer.operand(0));
        let sum = builder.copy_of(pointer);
        sum.set_operand(0, base);
        return sum;
    }
    let global = builder.cast(Opcode::ADDRESS_SPACE_CAST, pointer, module.context.global_pointer());
    builder.cast(Opcode::ADDRESS_SPACE_CAST, global, pointer.ty())
}

/// NVPTX crashes on parameters whose address is compared or taken as a number, unless the address also escapes. This
/// lets it escape into an unused cast. The parameters are still read in place.
pub fn expose_parameters(module: &Module, entry: Value) {
    let parameters = entry.parameter(0);
    let mut pending = parameters.users();
    while let Some(user) = pending.pop() {
        if user.is(Opcode::OFFSET) {
            pending.extend(user.users());
        } else if !user.is(Opcode::LOAD) && !user.callee().is_some_and(|callee| callee.name().starts_with("llvm.mem")) {
            let builder = Builder::before(entry.blocks()[0].terminator());
            builder.cast(Opcode::ADDRESS_SPACE_CAST, parameters, module.context.global_pointer());
            return;
        }
    }
}
