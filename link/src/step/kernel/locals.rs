//! A kernel's local variables.

use super::guard;
use crate::step::error::Result;
use crate::step::llvm::{Builder, Machine, Module, Opcode, Value};

/// The size of the device crate's `Registers`. Filling a struct of several can keep its loops from being unrolled.
const MOST_BYTES: u64 = 256;

/// Aligns the variables that stay in local memory, so that wide accesses can fill and copy them.
pub fn align(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let is_array = |local: &Value| local.is(Opcode::ALLOCA) && local.local_size().is_some_and(|size| size >= 16);
    instructions.filter(is_array).for_each(|local| local.raise_alignment(16));
}

/// Tells LLVM that a variable holds nothing when its life starts, which it forgets as it makes registers of one. It then
/// moves to registers the variables that are ready for that.
///
/// What a failed guard has not set would otherwise be the value from the last turn of the kernel's loop, and would take a
/// register all the way round that loop.
pub fn forget_old_values(module: &Module, machine: &Machine) -> Result<()> {
    guard::unmark_infallible(module);
    if !guard::can_fail(module) {
        return Ok(());
    }
    let context = module.context;
    let [flag, byte, word] = [1, 8, 64].map(|bits| context.integer(bits));
    let fill = module.declare("llvm.memset.p0.i64", context.void().function(&[context.pointer(0), byte, word, flag]));
    // LLVM would repeat an undefined byte into a word of zeros, so this stands in for one.
    let nothing = module.declare("warpline.nothing", byte.function(&[]));
    for start in module.calls_of("llvm.lifetime.start.p0") {
        let Some(local) = start.arguments().pop().filter(|local| local.is(Opcode::ALLOCA)) else { continue };
        if let Some(size @ ..=MOST_BYTES) = local.local_size() {
            let builder = Builder::before(start.next().expect("a block does not end in a call"));
            builder.call(fill, &[local, builder.call(nothing, &[]), word.constant(size), flag.zero()]);
        }
    }
    machine.run(module, "function(sroa)")?;
    for call in nothing.calls() {
        let widened = call.users().into_iter().filter(|user| user.is(Opcode::ZERO_EXTEND));
        let repeated = widened.flat_map(Value::users).filter(|user| user.is(Opcode::MULTIPLY));
        repeated.for_each(|word| word.replace_uses(word.ty().undefined()));
        call.replace(byte.undefined());
    }
    Ok(())
}
