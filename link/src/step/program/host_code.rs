//! Takes out of functions what only suits the host.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;

const HOST_ATTRIBUTES: &[&str] = &[
    "target-cpu",
    "target-features",
    "tune-cpu",
    "probe-stack",
    "frame-pointer",
    "noinline",
    "optnone",
    "optsize",
    "minsize",
    "cold",
    "uwtable",
    "nonlazybind",
    "ssp",
    "sspstrong",
    "sspreq",
];

pub fn adapt(module: &Module) {
    // Its first value may be long out of date when a kernel runs. A use that is left in the end is refused.
    for variable in module.variables().into_iter().filter(|variable| variable.is_mutable()) {
        if !variable.is_declaration() {
            variable.distrust_initializer();
        }
    }
    module.functions().into_iter().for_each(|function| function.remove_attributes(HOST_ATTRIBUTES));
    for function in module.definitions() {
        function.remove_personality();
        function.add_attributes(&["alwaysinline", "convergent", "nounwind"]);
        // The host's verdicts on unrolling and vectorising.
        function.blocks().into_iter().for_each(|block| block.terminator().set_metadata("llvm.loop", None));
        function.instructions().into_iter().for_each(|instruction| adapt_instruction(module, instruction));
    }
}

fn adapt_instruction(module: &Module, instruction: Value) {
    match instruction.opcode() {
        Some(Opcode::CALL) => {
            instruction.remove_call_attribute("noinline");
            if let Some(text) = instruction.callee().and_then(Value::as_assembly) {
                translate_assembly(module, instruction, text.trim());
            }
        }
        // libm reads its own locals this way to raise flags, which a GPU lacks.
        Some(Opcode::LOAD) if instruction.operand(0).is(Opcode::ALLOCA) => instruction.clear_volatile(),
        // NVPTX would drop the ordering.
        Some(Opcode::ATOMIC_UPDATE) if instruction.relax() => {
            for place in [instruction].into_iter().chain(instruction.next()) {
                call_supplied(module, &Builder::before(place), names::ORDER, &[]);
            }
        }
        _ => {}
    }
}

fn call_supplied(module: &Module, builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    builder.call(module.symbol(name).expect("`support.ll` has it"), arguments)
}

/// Rewrites the assembly that has a meaning on the GPU. Any other is refused if it is left after optimising.
fn translate_assembly(module: &Module, call: Value, text: &str) {
    let (builder, arguments, ty) = (Builder::before(call), call.arguments(), call.ty());
    let is_square_root = ["sqrtss ", "sqrtsd ", "fsqrt "].iter().any(|name| text.starts_with(name));
    if text.contains("warpline_global") {
        call.replace(call_supplied(module, &builder, names::GLOBAL, &arguments));
    } else if text.is_empty() && ty == module.context.void() {
        // `black_box`.
        call.erase();
    } else if let (true, Some(float), 1) = (is_square_root, ty.float_name(), arguments.len()) {
        // libm's, when some crate turns on its `arch` feature.
        call.replace(builder.call(module.declare(&format!("llvm.sqrt.{float}"), ty.function(&[ty])), &arguments));
    }
}

/// Debug checks that were taken out leave assumptions on addresses, which would keep arrays out of registers.
pub fn drop_assumptions(module: &Module) {
    module.calls_of("llvm.assume").into_iter().for_each(Value::erase);
}
