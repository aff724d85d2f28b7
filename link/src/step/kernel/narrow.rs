//! Rewrites the 16-bit instructions that NVIDIA's assembler gets wrong.
//!
//! It does `neg.s16` and `abs.s16` in 32 bits, and takes the result for a valid 16-bit one, so `i16::MIN` does not wrap.
//! On Hopper it does `min` and `max` on both halves of a register, and can read a later comparison off the wrong half.
//! LLVM makes these out of many patterns, which is why this works on the PTX.

pub fn mend(ptx: &str) -> String {
    ptx.split_inclusive('\n').map(|line| widened(line).map_or(line.into(), std::borrow::Cow::Owned)).collect()
}

/// The same instruction in 32 bits, if `line` has one of them.
fn widened(line: &str) -> Option<String> {
    let (instruction, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (name, sign) = instruction.strip_suffix("16")?.split_once('.')?;
    if !matches!((name, sign), ("neg" | "abs", "s") | ("min" | "max", "s" | "u")) {
        return None;
    }
    let (result, sources) = operands.trim().split_once(", ")?;
    let mut text = String::from("\t{ .reg .b16 narrow; .reg .b32 wide<2>;");
    let mut wide_sources = String::new();
    // A source may be a number, which `cvt` would not cut to 16 bits.
    for (place, source) in sources.split(", ").enumerate() {
        text += &format!(" mov.b16 narrow, {source}; cvt.{sign}32.{sign}16 wide{place}, narrow;");
        wide_sources += &format!(", wide{place}");
    }
    Some(format!("{text} {name}.{sign}32 wide0{wide_sources}; cvt.u16.u32 {result}, wide0; }}\n"))
}

#[cfg(test)]
mod tests {
    use super::mend;

    #[test]
    fn other_instructions_stay() {
        let kept = "\tadd.s16 \t%rs1, %rs2, %rs3;\n\tmin.s32 \t%r1, %r2, 3;\n\tneg.s16x2 \t%r1, %r2;\n\tmin.f16 \t%rs1, %rs2, %rs3;\n";
        assert_eq!(mend(kept), kept);
    }

    #[test]
    fn operands_are_extended_by_the_instructions_sign() {
        let start = "\t{ .reg .b16 narrow; .reg .b32 wide<2>; mov.b16 narrow, %rs2;";
        let end = "cvt.u16.u32 %rs1, wide0; }\n";
        assert_eq!(
            mend("\tabs.s16 \t%rs1, %rs2;\n"),
            format!("{start} cvt.s32.s16 wide0, narrow; abs.s32 wide0, wide0; {end}")
        );
        let both = "cvt.u32.u16 wide0, narrow; mov.b16 narrow, -3; cvt.u32.u16 wide1, narrow;";
        assert_eq!(mend("\tmin.u16 \t%rs1, %rs2, -3;\n"), format!("{start} {both} min.u32 wide0, wide0, wide1; {end}"));
    }
}
