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
    module.variables().into_iter().for_each(|variable| answer_detection(module, variable));
    // Its first value may be long out of date when a kernel runs. A use that is left in the end is refused.
    for variable in module.variables().into_iter().filter(|variable| variable.is_mutable()) {
        if !variable.is_declaration() {
            variable.distrust_initializer();
        }
    }
    // `spin_loop`.
    module.calls_of("llvm.x86.sse2.pause").into_iter().for_each(Value::erase);
    module.functions().into_iter().for_each(|function| function.remove_attributes(HOST_ATTRIBUTES));
    for function in module.definitions() {
        function.remove_personality();
        function.add_attributes(&["alwaysinline", "convergent", "nounwind"]);
        // The host's verdicts on unrolling and vectorising.
        function.blocks().into_iter().for_each(|block| block.terminator().set_metadata("llvm.loop", None));
        function.instructions().into_iter().for_each(|instruction| adapt_instruction(module, instruction));
    }
}

/// Replaces a static in which a library remembers what the CPU can do.
fn answer_detection(module: &Module, variable: Value) {
    /// Three words, in each of which the top bit says that the others are known. A GPU has none of the features.
    const NO_FEATURES: [[u8; 8]; 3] = [(1u64 << 63).to_le_bytes(); 3];
    if !variable.is_mutable() {
        return;
    }
    let is_cpufeatures = |path: &str| {
        let is_sibling = |function: Value| names::demangle(&function.name()).starts_with(&format!("{path}init_get"));
        module.functions().into_iter().any(is_sibling)
    };
    let answer = match names::demangle(&variable.name()).as_str() {
        "std_detect::detect::cache::CACHE" => Some(module.context.bytes(NO_FEATURES.as_flattened())),
        "libm::math::arch::x86::fma::fma::FUNC" => module.symbol("warpline_multiply_add64"),
        "libm::math::arch::x86::fma::fmaf::FUNC" => module.symbol("warpline_multiply_add"),
        // The `cpufeatures` crate's, where 255 is "not yet known" and 0 is "absent".
        name if name.strip_suffix("STORAGE").is_some_and(is_cpufeatures) => Some(module.context.bytes(&[0])),
        _ => None,
    };
    if let Some(answer) = answer {
        variable.replace_uses(module.add_constant("", answer));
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
    let is_square_root = ["sqrtss ", "sqrtsd "].iter().any(|name| text.starts_with(name));
    if text.contains("warpline_global") {
        let address = call_supplied(module, &builder, names::GLOBAL, &arguments);
        let alignment = text.split_once("aligned to ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        alignment.into_iter().for_each(|bytes| address.align_result(bytes));
        call.replace(address);
    } else if text.contains("warpline_gpu") {
        call.replace(call_supplied(module, &builder, names::GPU, &[]));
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
