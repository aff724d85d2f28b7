//! Keeps NVIDIA's assembler from getting the negation of an integer wrong, by writing it as a complement and a sum.
//!
//! LLVM would turn those back, which is why this works on the PTX.

use std::collections::HashSet;

/// An instruction that has no predicate.
struct Instruction<'a> {
    name: &'a str,
    result: &'a str,
    sources: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (name, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
        let mut operands = operands.split(',').map(str::trim);
        Some(Self { name, result: operands.next()?, sources: operands.collect() })
    }
}

/// The assembler takes the result of `abs` to be at least zero, though that of the least integer is not.
pub fn spell_out_absolutes(ptx: &str) -> String {
    replace_lines(ptx, |Instruction { name, result, sources }| {
        let (bits @ ("32" | "64"), &[source]) = (name.strip_prefix("abs.s")?, &sources[..]) else { return None };
        let negation = format!("not.b{bits} negated, {source}; add.s{bits} negated, negated, 1;");
        Some(format!("\t{{ .reg .b{bits} negated; {negation} max.s{bits} {result}, {source}, negated; }}\n"))
    })
}

/// On Hopper the assembler fuses `a.max(-b).max(c)` into one instruction, and drops the negation. It treats `0 - b` as a
/// negation too, and so also `i - b` in the first iteration of an unrolled loop whose counter `i` starts at zero.
pub fn spell_out_in_extremes(ptx: &str) -> String {
    if !ptx.contains("min.s32") && !ptx.contains("max.s32") {
        return ptx.into();
    }
    let instructions: Vec<_> = ptx.lines().filter_map(Instruction::parse).collect();
    let extremes = instructions.iter().filter(|one| matches!(one.name, "min.s32" | "max.s32"));
    let moves = instructions.iter().filter(|one| matches!(one.name, "mov.b32" | "mov.u32") && one.sources.len() == 1);
    let compared = reached(
        extremes.flat_map(|one| one.sources.clone()).collect(),
        &moves.clone().map(|one| [one.result, one.sources[0]]).collect::<Vec<_>>(),
    );
    let may_be_zero = reached(["0"].into(), &moves.map(|one| [one.sources[0], one.result]).collect::<Vec<_>>());

    replace_lines(ptx, |Instruction { name, result, sources }| {
        let [left, right] = match (name, &sources[..]) {
            ("neg.s32", &[only]) => ["0", only],
            ("sub.s32", &[left, right]) => [left, right],
            _ => return None,
        };
        (compared.contains(result) && may_be_zero.contains(left)).then(|| {
            let sum = format!("not.b32 sum, {right}; add.s32 sum, sum, {left}; add.s32 {result}, sum, 1;");
            format!("\t{{ .reg .b32 sum; {sum} }}\n")
        })
    })
}

/// Replaces each instruction for which `rewritten` has a line.
fn replace_lines(ptx: &str, rewritten: impl Fn(Instruction) -> Option<String>) -> String {
    let replaced = |line| Instruction::parse(line).and_then(&rewritten).map_or(line.into(), std::borrow::Cow::Owned);
    ptx.split_inclusive('\n').map(replaced).collect()
}

/// The `operands`, and every register that can be reached from them along the `[from, to]` pairs in `steps`.
fn reached<'a>(mut operands: HashSet<&'a str>, steps: &[[&'a str; 2]]) -> HashSet<&'a str> {
    loop {
        let before = operands.len();
        for &[from, to] in steps {
            if operands.contains(from) {
                operands.insert(to);
            }
        }
        if operands.len() == before {
            return operands;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{spell_out_absolutes, spell_out_in_extremes};

    const MAXIMUM: &str = "\tmov.b32 \t%r4, %r3;\n\tmax.s32 \t%r5, %r1, %r4;\n";

    #[test]
    fn a_difference_from_zero_that_reaches_an_extreme_becomes_a_sum() {
        let sum = |left| {
            format!(
                "\t{{ .reg .b32 sum; not.b32 sum, %r2; add.s32 sum, sum, {left}; add.s32 %r3, sum, 1; }}\n{MAXIMUM}"
            )
        };
        assert_eq!(spell_out_in_extremes(&format!("\tneg.s32 \t%r3, %r2;\n{MAXIMUM}")), sum("0"));
        let counter = "\tmov.b32 \t%r6, 0;\n\tmov.b32 \t%r7, %r6;\n";
        assert_eq!(
            spell_out_in_extremes(&format!("{counter}\tsub.s32 \t%r3, %r7, %r2;\n{MAXIMUM}")),
            counter.to_owned() + &sum("%r7")
        );
    }

    #[test]
    fn other_differences_stay() {
        let kept = format!("\tneg.s32 \t%r8, %r2;\n\tsub.s32 \t%r3, %r7, %r2;\n\tmax.u32 \t%r9, %r1, %r8;\n{MAXIMUM}");
        assert_eq!(spell_out_in_extremes(&kept), kept);
    }

    #[test]
    fn the_absolute_value_of_an_integer_becomes_a_maximum() {
        let sum = "not.b32 negated, %r1; add.s32 negated, negated, 1;";
        let want = format!("\t{{ .reg .b32 negated; {sum} max.s32 %r2, %r1, negated; }}\n\tabs.f32 \t%r3, %r1;\n");
        assert_eq!(spell_out_absolutes("\tabs.s32 \t%r2, %r1;\n\tabs.f32 \t%r3, %r1;\n"), want);
    }
}
