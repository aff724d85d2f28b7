//! Gives SVE's vectors a fixed length, so that they can be split into scalars like the host's other vectors.
//!
//! The host's optimiser writes vectors whose lengths are multiples of `vscale`, which only the CPU knows. That code is
//! right for every `vscale`, so the GPU gets it as the CPU with the shortest vectors would run it: with `vscale` 1.
//! `lanes.rs` then gives that answer to the code that asks for `vscale`.

use crate::step::error::{Error, Result};
use crate::step::llvm::{Module, Value};

pub fn fix_lengths(module: Module<'_>) -> Result<Module<'_>> {
    let is_scalable = |value: Value| value.ty().is_scalable();
    let has_scalable = |instruction: Value| is_scalable(instruction) || instruction.operands().any(is_scalable);
    if !module.definitions().into_iter().flat_map(Value::instructions).any(has_scalable) {
        return Ok(module);
    }
    // LLVM cannot change the type of a value, but it can read the module again.
    let module = Module::parse(module.context, &with_fixed_types(&module.text())?)?;
    // Without a machine, no masked access counts as legal, and each becomes a branch for every lane.
    module.run("function(scalarize-masked-mem-intrin)")?;
    Ok(module)
}

fn with_fixed_types(module: &str) -> Result<String> {
    let mut fixed = String::with_capacity(module.len());
    for line in module.lines() {
        // LLVM escapes the quotes in a name or a string, so every second part is code.
        for (part, is_code) in line.split_inclusive('"').zip([true, false].into_iter().cycle()) {
            if is_code && part.split_once("vscale_range(").is_some_and(|(_, range)| !range.starts_with("1,")) {
                return Err(Error::Llvm("the host's code assumes SVE vectors of more than 128 bits".into()));
            }
            fixed += &if is_code { part.replace("<vscale x ", "<") } else { part.into() };
        }
        fixed.push('\n');
    }
    Ok(fixed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::kernel::sample;
    use crate::step::program::lanes;

    /// The constant that the function of these `lines` returns in `%result`. `V` stands for a scalable vector of `i8`s,
    /// in which `%steps` counts from 0.
    fn result(ty: &str, lines: &str) -> Option<u64> {
        let text = format!(
            "@bytes = constant [4 x i8] c\"\\0A\\0B\\0C\\0D\"\n\
             define {ty} @sample() {{\n%steps = call V @llvm.stepvector()\n{lines}\nret {ty} %result\n}}"
        );
        sample::with_module(&text.replace('V', "<vscale x 4 x i8>"), |module| {
            let module = fix_lengths(module.clone()).unwrap();
            lanes::spell_out(&module);
            module.verify().unwrap();
            module.run("function(instcombine,simplifycfg,instcombine)").unwrap();
            module.symbol("sample").unwrap().blocks()[0].terminator().operands().next()?.as_integer()
        })
    }

    /// The lanes of `%lanes`, which has four bytes.
    fn lanes(lines: &str) -> Option<[u8; 4]> {
        let pack =
            "%word = bitcast V %lanes to <vscale x 1 x i32>\n%result = extractelement <vscale x 1 x i32> %word, i32 0";
        Some((result("i32", &format!("{lines}\n{pack}"))? as u32).to_le_bytes())
    }

    #[test]
    fn vscale_agrees_with_the_lengths() {
        let last = "%scale = call i32 @llvm.vscale()\n%len = mul i32 %scale, 4\n%last = sub i32 %len, 1\n\
                    %result = extractelement V %steps, i32 %last";
        assert_eq!(result("i8", last), Some(3));
    }

    #[test]
    fn shuffles_keep_their_order() {
        assert_eq!(lanes("%lanes = call V @llvm.vector.reverse(V %steps)"), Some([3, 2, 1, 0]));
        let half = "<vscale x 2 x i8>";
        let swap_pairs = format!(
            "%parts = call {{ {half}, {half} }} @llvm.vector.deinterleave2(V %steps)\n\
             %even = extractvalue {{ {half}, {half} }} %parts, 0\n%odd = extractvalue {{ {half}, {half} }} %parts, 1\n\
             %lanes = call V @llvm.vector.interleave2({half} %odd, {half} %even)"
        );
        assert_eq!(lanes(&swap_pairs), Some([1, 0, 3, 2]));
    }

    #[test]
    fn a_partial_sum_takes_every_lane_once() {
        // The intrinsic was experimental until LLVM 22.
        let prefix = if sample::with_module("", |_| crate::step::llvm::version()) < 22 { "experimental." } else { "" };
        let half = "<vscale x 2 x i8>";
        let sum = format!(
            "%sums = call {half} @llvm.{prefix}vector.partial.reduce.add({half} splat (i8 10), V %steps)\n\
             %result = call i8 @llvm.vector.reduce.add({half} %sums)"
        );
        assert_eq!(result("i8", &sum), Some(26));
    }

    #[test]
    fn a_masked_gather_reads_its_active_lanes() {
        let gather = "%mask = icmp ne V %steps, splat (i8 2)\n%places = getelementptr i8, ptr @bytes, V %steps\n\
            %lanes = call V @llvm.masked.gather.nxv4i8.nxv4p0(<vscale x 4 x ptr> %places, i32 1, <vscale x 4 x i1> %mask, V %steps)";
        assert_eq!(lanes(gather), Some([10, 11, 2, 13]));
    }

    #[test]
    fn strings_are_left_alone() {
        let line = "@text = constant [10 x i8] c\"<vscale x \"\n";
        assert_eq!(with_fixed_types(line).unwrap(), line);
    }

    #[test]
    fn code_for_longer_vectors_only_is_an_error() {
        assert!(with_fixed_types("attributes #0 = { vscale_range(1,16) }").is_ok());
        assert!(with_fixed_types("attributes #0 = { vscale_range(2,2) }").is_err());
    }
}
