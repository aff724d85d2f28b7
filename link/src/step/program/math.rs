//! Sends the operations that the host leaves to its C library or its compiler's runtime to the device crate's `math`.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;

/// The symbol that would do the job of `instruction`. If the device crate has no such function, LLVM does the job.
pub fn replacement(instruction: Value) -> Option<String> {
    let is_wide = |value: Value| value.ty().scalar().integer_bits() > Some(64);
    let float = || instruction.ty().scalar().float_name();
    let (name, float) = match instruction.opcode()? {
        Opcode::FLOAT_REMAINDER => ("fmod".into(), float()?),
        Opcode::UNSIGNED_QUOTIENT if is_wide(instruction) => ("quotient".into(), "u128"),
        Opcode::SIGNED_QUOTIENT if is_wide(instruction) => ("quotient".into(), "i128"),
        Opcode::UNSIGNED_REMAINDER if is_wide(instruction) => ("remainder".into(), "u128"),
        Opcode::SIGNED_REMAINDER if is_wide(instruction) => ("remainder".into(), "i128"),
        Opcode::UNSIGNED_TO_FLOAT if is_wide(instruction.operand(0)) => ("from_u128".into(), float()?),
        Opcode::SIGNED_TO_FLOAT if is_wide(instruction.operand(0)) => ("from_i128".into(), float()?),
        Opcode::FLOAT_TO_UNSIGNED if is_wide(instruction) => ("to_u128".into(), "f64"),
        Opcode::FLOAT_TO_SIGNED if is_wide(instruction) => ("to_i128".into(), "f64"),
        Opcode::CALL | Opcode::INVOKE if float().is_some() || is_wide(instruction) => {
            let callee = instruction.callee().filter(|callee| callee.is_function() && callee.is_declaration())?.name();
            match callee.split('.').collect::<Vec<_>>().as_slice() {
                ["llvm", "fptoui", "sat", ..] => ("to_u128".into(), "f64"),
                ["llvm", "fptosi", "sat", ..] => ("to_i128".into(), "f64"),
                ["llvm", name, ..] => ((*name).into(), float()?),
                [name] if float()? == "f32" => (name.strip_suffix('f')?.into(), "f32"),
                _ => (callee, float()?),
            }
        }
        _ => return None,
    };
    Some(format!("{}{name}_{float}", names::MATH))
}

pub fn redirect(module: &Module) {
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        let Some(name) = replacement(instruction) else { continue };
        let Some(function) = module.symbol(&name) else { continue };
        // Equal functions may have been merged behind an alias.
        let function = if function.is_function() { function } else { function.operand(0) };
        let operands =
            if instruction.callee().is_some() { instruction.arguments() } else { instruction.operands().collect() };
        let builder = Builder::before(instruction);
        let widen = |(index, operand): (usize, Value)| {
            let how = match operand.ty().float_name() {
                Some(_) => Opcode::FLOAT_EXTEND,
                None if name.contains("_i128") => Opcode::SIGN_EXTEND,
                None => Opcode::ZERO_EXTEND,
            };
            builder.cast(how, operand, function.parameter(index as u32).ty())
        };
        let arguments: Vec<_> = operands.into_iter().enumerate().map(widen).collect();
        instruction.replace(builder.cast(Opcode::TRUNCATE, builder.call(function, &arguments), instruction.ty()));

        // It stays a pure call while guards are made and loops unrolled, but a constant power or divisor must fold,
        // and a sine or cosine must show its parts.
        if !["powi", "quotient", "remainder", "_sin_", "_cos_"].iter().any(|folding| name.contains(folding)) {
            keep_as_call(function);
        }
    }
    let is_inner = |function: &Value| [names::RARE, names::PART].iter().any(|start| function.name().starts_with(start));
    module.definitions().into_iter().filter(is_inner).for_each(keep_as_call);
}

fn keep_as_call(function: Value) {
    function.remove_attributes(&["alwaysinline", "convergent"]);
    function.add_attributes(&["noinline", "willreturn"]);
    function.make_pure();
}
