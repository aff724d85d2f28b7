//! Gives conversions of `bf16` the GPU's instructions.
//!
//! The `half` crate converts by integer operations, which the host's optimiser inlines and rearranges. So they are known
//! by what they compute and not by their form: each starts with a test for NaN, and is replaced only if it is proved to
//! give the same bits for every input.

use super::logic::{self, Bit, FALSE, Logic, constant, width};
use super::signs;
use crate::step::llvm::{Builder, Module, Opcode, Value};
use std::collections::HashSet;

/// The bit that makes a NaN of `bf16` a quiet one.
const QUIET: usize = 6;
/// A limit on a proof, which no conversion comes near.
const MOST_WORK: usize = 1 << 14;

/// Whether the module rounds to `bf16`, which only newer GPUs have an instruction for.
pub fn is_rounded(module: &Module) -> bool {
    let mut instructions = module.definitions().into_iter().flat_map(Value::instructions);
    instructions.any(|instruction| instruction.ty() == module.context.bfloat())
}

/// Tells whether it replaced any.
pub fn redirect(module: &Module) -> bool {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    instructions.filter_map(NanTest::of).filter(|test| test.replace_conversions(module) == Some(true)).count() > 0
}

/// Asks whether an `f32` or a `bf16` is NaN.
struct NanTest {
    instruction: Value,
    /// Holds the float, in the `width` bits from `offset` up.
    input: Value,
    offset: u64,
    width: usize,
}

impl NanTest {
    fn of(instruction: Value) -> Option<Self> {
        let (mut input, mut offset, width) = match instruction.tested()? {
            "uno" | "ord" => (instruction.operand(0), 0, width(instruction.operand(0)).filter(|&width| width == 32)?),
            "ugt" | "ult" if instruction.operand(0).is(Opcode::AND) => {
                let mask = instruction.operand(0).operand(1).as_integer()?;
                let width = [16, 32].into_iter().find(|width| mask.count_ones() as usize == width - 1)?;
                (instruction.operand(0).operand(0), mask.trailing_zeros().into(), width)
            }
            "ugt" | "ult" if instruction.operand(0).is(Opcode::REPACK) => {
                (logic::of_absolute(instruction.operand(0).operand(0))?, 0, 32)
            }
            _ => return None,
        };
        // The rest of the conversion may take the float from an earlier step of its unpacking.
        loop {
            match input.opcode() {
                Some(Opcode::SHIFT_RIGHT) if input.operand(1).as_integer().is_some() => {
                    offset += input.operand(1).as_integer()?
                }
                Some(Opcode::TRUNCATE | Opcode::ZERO_EXTEND) => {}
                Some(Opcode::REPACK) if input.operands().count() == 1 && logic::width(input.operand(0)).is_some() => {}
                _ => return (!input.is_constant()).then_some(Self { instruction, input, offset, width }),
            }
            input = input.operand(0);
        }
    }

    fn replace_conversions(&self, module: &Module) -> Option<bool> {
        let mut logic = Logic::starting_at(self.instruction.block(), width(self.input)?, MOST_WORK);
        let input = (0..width(self.input)?).map(|place| logic.diagrams.variable(place)).collect();
        logic.define(self.input, input);
        let float = logic.bits(self.input)?.get(self.offset as usize..)?.get(..self.width)?.to_vec();
        let converted = converted(&mut logic, &float);
        let raised = [constant(0, 16), converted.clone()].concat();
        let is_padded = |bits: &[Bit], start: &[Bit]| {
            bits.strip_prefix(start).is_some_and(|rest| rest.iter().all(|&bit| bit == FALSE))
        };

        let mut has_replaced = false;
        for (value, bits) in self.computed_values(&mut logic) {
            let shift = if is_padded(&bits, &raised) { 16 } else { 0 };
            // The GPU's arithmetic makes a NaN quiet by itself.
            let is_conversion = match self.width {
                16 => shift == 16 && value.ty() == module.context.float() && !signs::are_bits_read(value),
                _ => shift == 16 || is_padded(&bits, &converted),
            };
            if is_conversion {
                let builder = Builder::before(if value.is(Opcode::PHI) { value.block().start() } else { value });
                let whole = module.context.integer(bits.len() as u32);
                let result = builder.cast(Opcode::ZERO_EXTEND, self.convert(module, &builder), whole);
                let result = builder.combine(Opcode::SHIFT_LEFT, result, whole.constant(shift));
                value.replace_uses(builder.reinterpret(result, value.ty()));
                has_replaced = true;
            }
        }
        Some(has_replaced)
    }

    /// What is computed from the input alone, with its bits.
    fn computed_values(&self, logic: &mut Logic) -> Vec<(Value, Vec<Bit>)> {
        let mut pending = self.input.users();
        let mut seen = HashSet::new();
        let mut values = Vec::new();
        while let Some(value) = pending.pop() {
            if let Some(bits) = seen.insert(value).then(|| logic.bits(value)).flatten() {
                values.push((value, bits));
                pending.extend(value.users());
            }
        }
        values
    }

    /// The 16 bits of the float as a `bf16`.
    fn convert(&self, module: &Module, builder: &Builder) -> Value {
        let context = module.context;
        let part = |offset: u64, bits: u32| {
            let whole = context.integer(width(self.input).expect("it has been read") as u32);
            let number = builder.reinterpret(self.input, whole);
            let shifted = builder.combine(Opcode::SHIFT_RIGHT, number, whole.constant(self.offset + offset));
            builder.cast(Opcode::TRUNCATE, shifted, context.integer(bits))
        };
        if self.width == 16 {
            return part(0, 16);
        }
        let float = builder.reinterpret(part(0, 32), context.float());
        let rounded = builder.round_float(float, context.bfloat());
        let rounded = builder.reinterpret(rounded, context.integer(16));
        // The instruction gives one NaN for all, as arithmetic may have done already.
        if self.input.ty() == context.float() && signs::is_arithmetic(self.input) {
            return rounded;
        }
        let word = context.integer(32);
        let magnitude = builder.combine(Opcode::AND, part(0, 32), word.constant(0x7FFF_FFFF));
        let is_nan = builder.compare(magnitude, "ugt", word.constant(0x7F80_0000));
        builder.select(is_nan, builder.combine(Opcode::OR, part(16, 16), rounded.ty().constant(1 << QUIET)), rounded)
    }
}

/// The nearest `bf16` to a `float` of 16 or 32 bits, with ties to even. A NaN keeps its top bits, and becomes quiet.
fn converted(logic: &mut Logic, float: &[Bit]) -> Vec<Bit> {
    let is_nan = logic.is_nan(float);
    let diagrams = &mut logic.diagrams;
    let (dropped, kept) = float.split_at(float.len() - 16);
    let mut increment = constant(0, 16);
    if let Some((&half, rest)) = dropped.split_last() {
        let breaks_tie = rest.iter().fold(kept[0], |any, &bit| diagrams.or(any, bit));
        let rounds_up = diagrams.and(half, breaks_tie);
        increment[0] = diagrams.select(is_nan, FALSE, rounds_up);
    }
    let mut result = diagrams.add(kept, &increment);
    result[QUIET] = diagrams.or(result[QUIET], is_nan);
    result
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;

    /// The branches of `half`'s rounding. With a `sticky` of 0x17FFF, ties go to even.
    fn narrowing(sticky: u32) -> String {
        format!(
            "define i16 @narrow(float %a, float %b) {{
            start:
                %product = fmul float %a, %b
                %bits = bitcast float %product to i32
                %shifted = lshr i32 %bits, 16
                %top = trunc i32 %shifted to i16
                %is_nan = fcmp uno float %product, 0.0
                br i1 %is_nan, label %nan, label %number
            nan:
                %quiet = or i16 %top, 64
                br label %end
            number:
                %low = trunc i32 %bits to i16
                %has_half = icmp slt i16 %low, 0
                %rest = and i32 %bits, {sticky}
                %has_rest = icmp ne i32 %rest, 0
                %rounds_up = and i1 %has_half, %has_rest
                br i1 %rounds_up, label %up, label %end
            up:
                %next = add i16 %top, 1
                br label %end
            end:
                %result = phi i16 [ %quiet, %nan ], [ %top, %number ], [ %next, %up ]
                ret i16 %result
            }}"
        )
    }

    fn widening(user: &str) -> String {
        format!(
            "define float @widen(i32 %pair) {{
                %magnitude = and i32 %pair, u0x7FFF0000
                %is_nan = icmp ugt i32 %magnitude, u0x7F800000
                %top = and i32 %pair, u0xFFFF0000
                %quiet = or i32 %top, u0x00400000
                %bits = select i1 %is_nan, i32 %quiet, i32 %top
                %float = bitcast i32 %bits to float
                %result = {user}
                ret float %result
            }}"
        )
    }

    fn ptx(text: &str) -> String {
        sample::ptx_for(90, text, |module| {
            super::redirect(module);
            module.run("function(instcombine,simplifycfg,adce)").unwrap();
        })
    }

    #[test]
    fn rounding_to_even_is_one_instruction() {
        let ptx = ptx(&narrowing(0x17FFF));
        assert!(ptx.contains("cvt.rn.bf16.f32") && !ptx.contains("setp"), "{ptx}");
    }

    #[test]
    fn rounding_that_differs_for_any_input_is_left_alone() {
        for sticky in [0x7FFF, 0x17FFE, 0x17EFF, 0xFFFF] {
            assert!(!ptx(&narrowing(sticky)).contains("bf16"), "{sticky:#x}");
        }
    }

    #[test]
    fn a_nan_is_made_quiet_only_if_its_bits_can_be_read() {
        assert!(!ptx(&widening("fadd float %float, 1.0")).contains("setp"));
        assert!(ptx(&widening("freeze float %float")).contains("setp"));
    }
}
