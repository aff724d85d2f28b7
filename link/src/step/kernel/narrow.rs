//! Rewrites the 16-bit instructions that NVIDIA's assembler gets wrong.
//!
//! It does `neg.s16` and `abs.s16` in 32 bits, and takes the result for a valid 16-bit one, so `i16::MIN` does not wrap.
//! LLVM makes them out of many patterns, which is why this works on the PTX.

pub fn mend(ptx: &str) -> String {
    ptx.split_inclusive('\n').map(|line| widened(line).map_or(line.into(), std::borrow::Cow::Owned)).collect()
}

fn widened(line: &str) -> Option<String> {
    let (name, operands) = line.trim().strip_suffix(';')?.split_once(".s16 ")?;
    let (result, operand) = operands.trim().split_once(',').filter(|_| name == "neg" || name == "abs")?;
    Some(format!(
        "\t{{ .reg .b32 wide; cvt.s32.s16 wide,{operand}; {name}.s32 wide, wide; cvt.u16.u32 {result}, wide; }}\n"
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_two_instructions_change() {
        let kept = "\tmin.s16 \t%rs1, %rs2, %rs3;\n\tneg.s32 \t%r1, %r2;\n\tneg.s16x2 \t%r1, %r2;\n";
        let wide = "\t{ .reg .b32 wide; cvt.s32.s16 wide, %rs2; abs.s32 wide, wide; cvt.u16.u32 %rs1, wide; }\n";
        assert_eq!(super::mend(&format!("{kept}\tabs.s16 \t%rs1, %rs2;\n")), format!("{kept}{wide}"));
    }
}
