//! Proves that an operator works field by field: each by a sum, an extreme or a bit operation, or by keeping one operand's.
//!
//! Atomics may make such a fold. The operator is known by what it computes and not by
//! its form: every bit of its result is compared with each candidate's, for all operands at once.
//! `device/src/fieldwise/fields.rs` asks, and unpacks the answer.

mod probe;

use super::logic::{Bit, Diagrams, FALSE, FloatOperation, Logic, TRUE, constant};
use super::{INLINE, cost};
use crate::step::error::{Error, Result};
use crate::step::llvm::{Linkage, Machine, Module, Value};
use crate::step::names;
use probe::Probe;
use std::collections::HashMap;

/// The answer has a byte for each field.
const MOST_FIELDS: usize = 8;

/// What an operator does to one field. The device crate has the same numbers.
#[derive(Clone, Copy)]
enum Kind {
    Sum = 1,
    Or,
    And,
    Xor,
    UnsignedMax,
    UnsignedMin,
    SignedMax,
    SignedMin,
    /// By the order in which Warpline sorts floats.
    SortedMax,
    SortedMin,
    FloatMax,
    FloatMin,
    FloatSum,
    /// These two keep up to four bytes of the left or the right operand.
    First,
    Last,
}

const KINDS: [Kind; 15] = {
    use Kind::*;
    [
        Sum,
        Or,
        And,
        Xor,
        UnsignedMax,
        UnsignedMin,
        SignedMax,
        SignedMin,
        SortedMax,
        SortedMin,
        FloatMax,
        FloatMin,
        FloatSum,
        First,
        Last,
    ]
};

/// Replaces each call of `instruction::fields` by the packed fields of its operator, or by zero if the operator does not
/// work field by field. Returns the last of those constants.
///
/// It comes before inlining, so that no work is spent on the code for other kinds of field.
pub fn examine_all(module: &Module, machine: &Machine) -> Result<u64> {
    if module.calls_of(names::FIELDS).is_empty() {
        return Ok(0);
    }
    machine.run(module, "function(sroa)")?;
    let mut answers = HashMap::new();
    let mut answer = 0;
    for call in module.calls_of(names::FIELDS) {
        let probe = call.operand(0);
        answer = answers.get(&probe).copied().map_or_else(|| examine(module, probe, machine), Ok)?;
        answers.insert(probe, answer);
        call.replace(call.ty().constant(answer));
    }
    machine.run(module, "ipsccp,function(simplifycfg<no-speculate-blocks>),globaldce")?;
    Ok(answer)
}

fn examine(module: &Module, probe: Value, machine: &Machine) -> Result<u64> {
    let alone = module.clone();
    let probe = alone.symbol(&probe.name()).ok_or_else(|| Error::Llvm("a probe is not constant".into()))?;
    alone.definitions().into_iter().for_each(|function| function.set_linkage(Linkage::Internal));
    probe.set_linkage(Linkage::External);
    machine.run(&alone, &format!("globaldce,{INLINE}"))?;
    cost::unroll_short_loops(&alone, probe, machine)?;
    Ok(fields_of(probe).unwrap_or(0))
}

/// A byte for each field: its kind, the logarithm of its size, and how many such sizes of padding come before it.
fn fields_of(function: Value) -> Option<u64> {
    let mut probe = Probe::run(function)?;
    let mut fields = Vec::new();
    let mut end = 0;
    for offset in probe.result_offsets() {
        if offset < end {
            continue;
        }
        let (size, kind) = [8, 4, 2, 1].into_iter().filter(|size| offset % size == 0).find_map(|size| {
            let [left, right, result] = probe.field(offset, size)?;
            Some((size, KINDS.into_iter().find(|&kind| gives(&mut probe.logic, kind, [&left, &right], &result))?))
        })?;
        let gap = Some((offset - end) / size).filter(|&gap| gap < 4)?;
        fields.push(kind as u64 | u64::from(size.ilog2()) << 4 | (gap as u64) << 6);
        end = offset + size;
    }
    let is_proved = fields.len() <= MOST_FIELDS && !probe.logic.diagrams.has_given_up();
    is_proved.then(|| fields.into_iter().rev().fold(0, |packed, field| packed << 8 | field))
}

/// Whether an operation of this `kind` gives `result` for all operands.
fn gives(logic: &mut Logic, kind: Kind, [left, right]: [&[Bit]; 2], result: &[Bit]) -> bool {
    let diagrams = &mut logic.diagrams;
    let mut bitwise = |how: fn(&mut Diagrams, Bit, Bit) -> Bit| {
        (0..result.len()).all(|bit| how(diagrams, left[bit], right[bit]) == result[bit])
    };
    let takes_right = match kind {
        Kind::Or => return bitwise(Diagrams::or),
        Kind::And => return bitwise(Diagrams::and),
        Kind::Xor => return bitwise(Diagrams::xor),
        Kind::First => return result == left && result.len() <= 32,
        Kind::Last => return result == right && result.len() <= 32,
        Kind::Sum => return diagrams.add(left, right) == result,
        Kind::FloatSum => return logic.float_result(FloatOperation::Sum, left, right) == result,
        Kind::FloatMax => return logic.float_result(FloatOperation::Max, left, right) == result,
        Kind::FloatMin => return logic.float_result(FloatOperation::Min, left, right) == result,
        Kind::UnsignedMax => diagrams.is_less(left, right),
        Kind::UnsignedMin => diagrams.is_less(right, left),
        Kind::SignedMax => diagrams.is_less_signed(left, right),
        Kind::SignedMin => diagrams.is_less_signed(right, left),
        Kind::SortedMax | Kind::SortedMin if result.len() < 32 => return false,
        Kind::SortedMax => sorts_before(diagrams, left, right),
        Kind::SortedMin => sorts_before(diagrams, right, left),
    };
    (0..result.len()).all(|bit| diagrams.select(takes_right, right[bit], left[bit]) == result[bit])
}

/// Whether one `f32` or `f64` comes before another in a sort, where every NaN is greatest.
fn sorts_before(diagrams: &mut Diagrams, left: &[Bit], right: &[Bit]) -> Bit {
    let [left, right] = [left, right].map(|float| {
        let (&sign, rest) = float.split_last().expect("a float has bits");
        let mut flipped: Vec<_> = rest.iter().map(|&bit| diagrams.xor(bit, sign)).collect();
        flipped.push(diagrams.select(sign, FALSE, TRUE));
        let fraction_bits = if float.len() == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS } - 1;
        let negative_nans = constant((1 << fraction_bits) - 1, float.len());
        diagrams.subtract(&flipped, &negative_nans)
    });
    diagrams.is_less(&left, &right)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::kernel::sample;

    /// The answer for a probe whose `body` makes `%result` of `%a` and `%b`, all of type `ty`.
    fn fields(ty: &str, body: &str) -> u64 {
        let text = format!(
            "declare void @panic()
            define void @probe(ptr %op, ptr %left, ptr %right, ptr %out) {{
            start:
                %a = load {ty}, ptr %left
                %b = load {ty}, ptr %right
                {body}
                store {ty} %result, ptr %out
                ret void
            }}"
        );
        sample::with_module(&text, |module| fields_of(module.symbol("probe").unwrap()).unwrap_or(0))
    }

    fn field(kind: Kind, size: u64) -> u64 {
        kind as u64 | u64::from(size.ilog2()) << 4
    }

    #[test]
    fn an_operator_is_known_in_any_form() {
        let by_branches = "%less = icmp sle i64 %b, %a
            br i1 %less, label %swap, label %end
            swap: br label %end
            end: %result = phi i64 [ %b, %swap ], [ %a, %start ]";
        assert_eq!(fields("i64", by_branches), field(Kind::SignedMin, 8));
        assert_eq!(fields("i8", "%result = call i8 @llvm.umax.i8(i8 %b, i8 %a)"), field(Kind::UnsignedMax, 1));
        let by_negation = "%minus = sub i32 0, %a\n%result = sub i32 %b, %minus";
        assert_eq!(fields("i32", by_negation), field(Kind::Sum, 4));
        assert_eq!(fields("double", "%result = fadd double %b, %a"), field(Kind::FloatSum, 8));
    }

    #[test]
    fn fields_are_found_inside_a_word() {
        let sum_and_or = "%sum = add i64 %a, %b
            %or = or i64 %a, %b
            %low = and i64 %sum, u0xFFFFFFFF
            %high = and i64 %or, u0xFFFFFFFF00000000
            %result = or i64 %low, %high";
        assert_eq!(fields("i64", sum_and_or), field(Kind::Sum, 4) | field(Kind::Or, 4) << 8);
    }

    #[test]
    fn bytes_of_one_operand_are_followed_through_copies() {
        let copy = |from: &str| {
            format!(
                "%held = alloca [3 x i8]
                %from = getelementptr i8, ptr {from}, i64 1
                call void @llvm.memcpy.p0.p0.i64(ptr %held, ptr %from, i64 3, i1 false)
                %to = getelementptr i8, ptr %out, i64 1
                call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %held, i64 3, i1 false)
                %result = add i8 %a, %b"
            )
        };
        let sum_and = |kind| field(Kind::Sum, 1) | field(kind, 1) << 8 | field(kind, 2) << 16;
        let found = ["%left", "%right", "%op"].map(|from| fields("i8", &copy(from)));
        assert_eq!(found, [sum_and(Kind::First), sum_and(Kind::Last), 0]);
    }

    #[test]
    fn an_operator_that_differs_for_any_operands_is_not() {
        for (ty, body) in [
            ("i32", "%result = sub i32 %a, %b"),
            ("i32", "%result = mul i32 %a, %b"),
            ("i128", "%result = add i128 %a, %b"),
            ("float", "%result = fsub float %a, %b"),
            ("float", "%result = fadd float %a, %a"),
            ("float", "%more = fcmp ogt float %a, %b\n%result = select i1 %more, float %a, float %b"),
            ("i64", "%sum = add i64 %a, %b\n%odd = icmp eq i64 %a, 12345\n%result = select i1 %odd, i64 %b, i64 %sum"),
            ("i32", "%step = load i32, ptr %op\n%sum = add i32 %a, %b\n%result = add i32 %sum, %step"),
            ("i32", "call void @panic()\n%result = add i32 %a, %b"),
            ("i32", "store i32 %a, ptr %op\n%result = add i32 %a, %b"),
        ] {
            assert_eq!(fields(ty, body), 0, "{body}");
        }
    }

    #[test]
    fn a_byte_is_a_bool_only_if_the_operator_promises_it() {
        let or = |flag: &str| format!("%bit = trunc {flag} i8 %a to i1\n%result = select i1 %bit, i8 1, i8 %b");
        assert_eq!([fields("i8", &or("nuw")), fields("i8", &or(""))], [field(Kind::Or, 1), 0]);
        let only_if_small = "%bit = trunc nuw i8 %a to i1
            %or = select i1 %bit, i8 1, i8 %b
            %is_small = icmp ult i8 %a, 2
            %result = select i1 %is_small, i8 %or, i8 7";
        assert_eq!(fields("i8", only_if_small), 0);
    }

    #[test]
    fn a_proof_that_would_take_too_long_is_given_up() {
        assert_eq!(fields("i64", "%high = lshr i64 %a, 32\n%result = add i64 %high, %b"), 0);
    }
}
