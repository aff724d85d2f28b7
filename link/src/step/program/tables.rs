//! Turns the host's tables of distances back into tables of addresses.
//!
//! The host's optimiser makes one from a `match` that chooses among constants. PTX cannot hold such distances.

use crate::step::llvm::{Builder, Module, Opcode, Value};

pub fn make_absolute(module: &Module) {
    for table in module.variables() {
        let entries = table.initializer().into_iter().flat_map(Value::operands);
        let addresses: Option<Vec<_>> = entries.map(|entry| address_of(entry, table)).collect();
        if let Some(addresses) = addresses.filter(|addresses| !addresses.is_empty()) {
            table.replace_uses(module.add_constant("", module.context.pointer(0).constants(&addresses)));
        }
    }
    let load = module.symbol("warpline.load_entry").expect("`support.ll` has it");
    for function in module.functions().into_iter().filter(|it| it.name().starts_with("llvm.load.relative.")) {
        for call in function.calls() {
            let builder = Builder::before(call);
            let offset = builder.cast(Opcode::SIGN_EXTEND, call.operand(1), module.context.integer(64));
            call.replace(builder.call(load, &[call.operand(0), offset]));
        }
    }
}

/// The address that `entry` stands for, if it is the distance to that from `table`, cut to 32 bits.
fn address_of(entry: Value, table: Value) -> Option<Value> {
    let operand = |value: Value, opcode, index| value.is(opcode).then(|| value.operand(index));
    let distance = operand(entry, Opcode::TRUNCATE, 0)?;
    let side = |index| operand(operand(distance, Opcode::SUBTRACT, index)?, Opcode::POINTER_TO_INTEGER, 0);
    side(0).filter(|_| side(1) == Some(table))
}
