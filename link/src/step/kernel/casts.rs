//! Casts a float to an integer by the GPU's own instruction, which saturates as `as` does. LLVM would clamp it first.

use super::effects::calls;
use crate::step::llvm::{Builder, Module, Opcode, Value};

pub fn shorten(module: &Module) {
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        for (intrinsic, sign) in [("llvm.fptoui.sat.", 'u'), ("llvm.fptosi.sat.", 's')] {
            if let Some(integer) = calls(call, intrinsic).then(|| convert(module, call, sign)).flatten() {
                call.replace(integer);
                break;
            }
        }
    }
}

fn convert(module: &Module, call: Value, sign: char) -> Option<Value> {
    let float = call.operand(0);
    let source = float.ty().float_name()?;
    let bits = call.ty().integer_bits().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    // Given a wider register, NVIDIA's assembler can lose the sign of a 16-bit result that is then shifted.
    let (register_bits, kind) = match bits {
        64 => (64, 'l'),
        32 => (32, 'r'),
        _ => (16, 'h'),
    };
    let register = module.context.integer(register_bits);
    let constraints = format!("={kind},{}", if source == "f64" { 'd' } else { 'f' });
    let conversion = format!("cvt.rzi.{sign}{bits}.{source} $0, $1;");
    // With 64 bits on either side, a NaN does not become 0.
    let text = match (source, bits) {
        ("f32", ..=32) => conversion,
        _ => format!(
            "{{ .reg .pred nan; setp.nan.{source} nan, $1, $1; {conversion} selp.b{register_bits} $0, 0, $0, nan; }}"
        ),
    };
    let builder = Builder::before(call);
    Some(builder.cast(Opcode::TRUNCATE, builder.assembly(&text, &constraints, register, &[float]), call.ty()))
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;

    fn ptx(intrinsic: &str, float: &str, integer: &str) -> String {
        let text = format!(
            "define {integer} @cast({float} %float) {{
                %integer = call {integer} @llvm.{intrinsic}.sat({float} %float)
                ret {integer} %integer
            }}"
        );
        sample::ptx(&text, super::shorten)
    }

    #[test]
    fn a_narrow_cast_is_one_instruction() {
        let ptx = ptx("fptoui", "float", "i8");
        assert!(ptx.contains("cvt.rzi.u8.f32") && !ptx.contains("setp") && !ptx.contains("max"), "{ptx}");
    }

    #[test]
    fn a_narrow_cast_fills_a_narrow_register() {
        let ptx = ptx("fptosi", "float", "i16");
        assert!(ptx.contains("cvt.rzi.s16.f32 %rs"), "{ptx}");
    }

    #[test]
    fn a_wide_cast_only_tests_for_nan() {
        for ptx in [ptx("fptosi", "float", "i64"), ptx("fptosi", "double", "i32")] {
            assert!(ptx.contains("setp.nan") && ptx.matches("setp").count() == 1, "{ptx}");
        }
    }
}
