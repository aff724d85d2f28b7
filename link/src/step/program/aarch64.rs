//! Gives the GPU a body for the AArch64 instructions that portable-looking crates use without asking the CPU.
//!
//! Each is recognised exactly. Any other is left as it is, and is refused if a kernel still has it after optimising.

use crate::step::error::Result;
use crate::step::llvm::{Builder, Machine, Module, Value};

pub fn translate(module: &Module, machine: &Machine) -> Result<()> {
    let bodies = Module::parse(module.context, include_str!("aarch64.ll"))?;
    machine.adopt(&bodies);
    module.link(bodies)?;
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        if let Some(body) = call.callee().and_then(|callee| body_of_assembly(module, callee)) {
            call.replace(Builder::before(call).call(body, &call.arguments()));
        }
    }
    // This is `spin_loop`.
    module.calls_of("llvm.aarch64.isb").into_iter().for_each(Value::erase);
    // `rand`'s `StdRng` rotates its words by this.
    module.calls_of("llvm.aarch64.neon.tbl1.v16i8").into_iter().for_each(look_up_bytes);
    Ok(())
}

/// The function of `aarch64.ll` that has the text, the constraints and the types of `assembly`.
fn body_of_assembly(module: &Module, assembly: Value) -> Option<Value> {
    let text = assembly.as_assembly()?;
    let (constraints, signature) = assembly.assembly_operands();
    let operands = constraints.split(",~").next()?;
    module.symbol(&format!("warpline.aarch64 {text} | {operands}")).filter(|body| body.signature() == signature)
}

/// Replaces NEON's `tbl`, which gives zero for an index that is outside its table.
fn look_up_bytes(call: Value) {
    let (builder, table, byte) = (Builder::before(call), call.operand(0), call.ty().scalar());
    let look_up = |index| {
        let is_inside = builder.compare(index, "ult", byte.constant(table.ty().lane_count().into()));
        builder.select(is_inside, builder.lane(table, index), byte.zero())
    };
    let bytes: Vec<_> = builder.lanes(call.operand(1)).into_iter().map(look_up).collect();
    call.replace(builder.vector(&bytes));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::kernel::{BASE_ARCHITECTURE, PTX_VERSION, sample};

    /// Whether `call`, whose result is of type `ty`, folds to the constant `result` once it is translated.
    fn gives(ty: &str, call: &str, result: &str) -> bool {
        let text = format!(
            "define {ty} @got() {{\n%result = call {ty} {call}\nret {ty} %result\n}}\n@want = constant {ty} {result}"
        );
        sample::with_module(&text, |module| {
            translate(module, &Machine::gpu(BASE_ARCHITECTURE, PTX_VERSION).unwrap()).unwrap();
            module.verify().unwrap();
            module.run("cgscc(inline),function(instcombine)").unwrap();
            let last = module.symbol("got").unwrap().blocks()[0].terminator();
            Some(last.operand(0)) == module.symbol("want").unwrap().initializer()
        })
    }

    fn assembly(text: &str, constraints: &str, arguments: &str) -> String {
        format!("asm \"{text}\", \"{constraints},~{{cc}}\"({arguments})")
    }

    #[test]
    fn libms_assembly_keeps_its_meaning() {
        for (ty, size) in [("float", 's'), ("double", 'd')] {
            let [x, y, z] = [0, 2, 3].map(|operand| format!("${{{operand}:{size}}}"));
            let arguments = format!("{ty} 2.0, {ty} 3.0, {ty} 4.0");
            assert!(gives(ty, &assembly(&format!("fmadd {x}, {x}, {y}, {z}"), "=&w,0,w,w", &arguments), "10.0"));
            for (name, argument, result) in
                [("fsqrt", "9.0", "3.0"), ("frintn", "2.5", "2.0"), ("frintn", "3.5", "4.0")]
            {
                assert!(gives(
                    ty,
                    &assembly(&format!("{name} {x}, {x}"), "=&w,0", &format!("{ty} {argument}")),
                    result
                ));
            }
        }
    }

    /// An `f64` just above the tie between the `f16`s 1.0 and its successor. As an `f32` it is that tie.
    const ABOVE_TIE: &str = "double 0x3FF0020000000001";

    #[test]
    fn halfs_assembly_keeps_its_meaning() {
        // The operands are 6 and 2, and the results 8, 4, 12 and 3.
        for (name, result) in [("fadd", "u0x4800"), ("fsub", "u0x4400"), ("fmul", "u0x4A00"), ("fdiv", "u0x4200")] {
            let text = format!("{name} ${{0:h}}, ${{1:h}}, ${{2:h}}");
            assert!(gives("i16", &assembly(&text, "=&w,w,w", "i16 u0x4600, i16 u0x4000"), result), "{name}");
        }
        let (halves, floats) =
            ("<i16 u0x3C00, i16 u0x4000, i16 0, i16 0>", "<float 1.0, float 2.0, float 0.0, float 0.0>");
        for (ty, text, argument, result) in [
            ("float", "fcvt ${0:s}, ${1:h}", "i16 u0x4600", "6.0"),
            ("double", "fcvt ${0:d}, ${1:h}", "i16 u0x4600", "6.0"),
            ("i16", "fcvt ${0:h}, ${1:s}", "float 6.0", "u0x4600"),
            ("i16", "fcvt ${0:h}, ${1:d}", ABOVE_TIE, "u0x3C01"),
            ("<4 x float>", "fcvtl ${0}.4s, ${1}.4h", &format!("<4 x i16> {halves}"), floats),
            ("<4 x i16>", "fcvtn ${0}.4h, ${1}.4s", &format!("<4 x float> {floats}"), halves),
        ] {
            assert!(gives(ty, &assembly(text, "=&w,w", argument), result), "{text}");
        }
    }

    #[test]
    fn four_doubles_are_converted_by_way_of_floats() {
        let halves = "<4 x i16> <i16 u0x3C00, i16 u0x4000, i16 u0x4200, i16 u0x4400>";
        let floats = "<2 x i64> <i64 u0x400000003F800000, i64 u0x4080000040400000>";
        let doubles = |first| format!("<2 x double> <{first}, double 2.0>, <2 x double> <double 3.0, double 4.0>");
        let widen = "fcvtl ${2}.4s, ${3}.4h\nfcvtl ${0}.2d, ${2}.2s\nfcvtl2 ${1}.2d, ${2}.4s";
        let (call, result) =
            (assembly(widen, "=w,=w,=&w,w", halves), format!("{{ {}, {floats} }}", doubles("double 1.0")));
        assert!(gives("{ <2 x double>, <2 x double>, <2 x i64> }", &call, &result));
        let narrow = "fcvtn ${1}.2s, ${2}.2d\nfcvtn2 ${1}.4s, ${3}.2d\nfcvtn ${0}.4h, ${1}.4s";
        let call = assembly(narrow, "=w,=&w,w,w", &doubles(ABOVE_TIE));
        let result = format!("{{ {halves}, {} }}", floats.replace("3F800000", "3F801000"));
        assert!(gives("{ <4 x i16>, <2 x i64> }", &call, &result));
    }

    #[test]
    fn assembly_that_only_looks_alike_is_left_for_the_refusal() {
        let root = "fsqrt ${0:s}, ${0:s}";
        assert!(!gives("float", &assembly(&format!("{root}\n{root}"), "=&w,0", "float 16.0"), "4.0"));
        assert!(!gives("float", &assembly(root, "=&w,w", "float 16.0"), "4.0"));
        assert!(!gives("double", &assembly(root, "=&w,0", "double 16.0"), "4.0"));
    }

    #[test]
    fn a_look_up_outside_its_table_gives_zero() {
        let bytes = |bytes: [u8; 16]| format!("<{}>", bytes.map(|byte| format!("i8 {byte}")).join(", "));
        let table = std::array::from_fn(|index| 100 + index as u8);
        let indices = [3, 0, 15, 16, 255, 128, 1, 1, 8, 9, 10, 11, 17, 13, 14, 2];
        let call = format!("@llvm.aarch64.neon.tbl1.v16i8(<16 x i8> {}, <16 x i8> {})", bytes(table), bytes(indices));
        assert!(gives("<16 x i8>", &call, &bytes(indices.map(|index| *table.get(usize::from(index)).unwrap_or(&0)))));
    }
}
