//! Makes loops count and compare in 32 bits, which is the only width that a GPU's registers have.
//!
//! A `usize` takes two instructions for each step or comparison. A byte takes one more to clear its upper bits.

use super::flow::{Flow, Loop};
use super::ranges::Ranges;
use crate::step::llvm::{Block, Builder, Module, Opcode, Type, Value};
use std::collections::HashMap;

const GREATEST: u64 = u32::MAX as u64;

pub fn rewrite(module: &Module, function: Value) {
    let flow = Flow::of(function);
    let loops = flow.loops();
    let ranges = Ranges::of(&flow, &loops);
    let innermost = loops.iter().flat_map(|cycle| cycle.blocks.iter().map(move |&block| (block, cycle))).collect();
    let mut words = Words { ty: module.context.integer(32), ranges, innermost, twins: HashMap::new() };

    // The ranges describe the old instructions, so those stay until all the new ones are written.
    let instructions: Vec<_> = flow.blocks.iter().flat_map(|block| block.instructions()).collect();
    let changes: Vec<_> = instructions.into_iter().filter_map(|old| Some((old, words.replacement(old)?))).collect();
    changes.iter().for_each(|&(old, new)| old.replace_uses(new));
    changes.into_iter().for_each(|(old, _)| old.erase());
}

struct Words<'a> {
    ty: Type,
    ranges: Ranges<'a>,
    /// The innermost loop of each block that is in one.
    innermost: HashMap<Block, &'a Loop>,
    twins: HashMap<Value, Value>,
}

/// The width of an integer of 8, 16 or 64 bits.
fn odd_width(value: Value) -> Option<u32> {
    value.ty().integer_bits().filter(|bits| matches!(bits, 8 | 16 | 64))
}

impl Words<'_> {
    /// The same value, computed from words.
    fn replacement(&mut self, instruction: Value) -> Option<Value> {
        let cycle = *self.innermost.get(&instruction.block())?;
        match instruction.opcode()? {
            Opcode::PHI if self.has_twin_phi(instruction) => {
                let word = self.word(instruction);
                Some(resize(&Builder::before(instruction.block().start()), word, instruction.ty()))
            }
            Opcode::ZERO_EXTEND
                if odd_width(instruction.operand(0)) < Some(32) && self.is_computed(instruction.operand(0)) =>
            {
                let word = self.word(instruction.operand(0));
                Some(resize(&Builder::before(instruction), word, instruction.ty()))
            }
            Opcode::COMPARE if odd_width(instruction.operand(0)).is_some() => self.compare(instruction, cycle),
            _ => None,
        }
    }

    fn has_twin_phi(&self, phi: Value) -> bool {
        odd_width(phi).is_some() && self.ranges.within(phi, phi.block()).fits_word()
    }

    /// Whether `value` comes from an operation in a loop that works as well on words.
    fn is_computed(&self, value: Value) -> bool {
        if !value.is_instruction() || odd_width(value).is_none() || !self.innermost.contains_key(&value.block()) {
            return false;
        }
        match value.opcode() {
            Some(Opcode::PHI) => self.has_twin_phi(value),
            Some(Opcode::ADD | Opcode::SUBTRACT | Opcode::MULTIPLY | Opcode::SELECT) => true,
            Some(Opcode::AND | Opcode::OR | Opcode::XOR) => true,
            Some(Opcode::SHIFT_LEFT) => matches!(value.operand(1).as_integer(), Some(..32)),
            _ => false,
        }
    }

    /// The low 32 bits of `value`, with zeros above a narrower one. They are at hand wherever `value` is.
    fn word(&mut self, value: Value) -> Value {
        if value.ty() == self.ty {
            return value;
        }
        if let Some(number) = value.as_integer() {
            return self.ty.constant(number & GREATEST);
        }
        if let Some(&twin) = self.twins.get(&value) {
            return twin;
        }
        let twin = if value.is(Opcode::ZERO_EXTEND) {
            self.word(value.operand(0))
        } else if !self.is_computed(value) {
            resize(&self.builder_after(value), value, self.ty)
        } else if value.is(Opcode::PHI) {
            let twin = Builder::before(value).phi(self.ty);
            self.twins.insert(value, twin);
            for (incoming, from) in value.operands().zip(value.incoming_blocks()) {
                twin.add_incoming(self.word(incoming), from);
            }
            twin
        } else {
            self.operation(value)
        };
        *self.twins.entry(value).or_insert(twin)
    }

    fn builder_after(&self, value: Value) -> Builder {
        let entry = || self.innermost.keys().next().expect("there is a loop").function().blocks()[0];
        Builder::before(match value.opcode().filter(|_| value.is_instruction()) {
            None => entry().start(),
            Some(Opcode::PHI) => value.block().start(),
            Some(_) => value.next().expect("a terminator has no value"),
        })
    }

    fn operation(&mut self, value: Value) -> Value {
        let opcode = value.opcode().expect("it is an instruction");
        if opcode == Opcode::SELECT {
            let [if_true, if_false] = [1, 2].map(|index| self.word(value.operand(index)));
            return Builder::before(value).select(value.operand(0), if_true, if_false);
        }
        let unmasked = self.unmasked(value);
        match odd_width(value) {
            Some(bits @ ..32) if !matches!(opcode, Opcode::AND | Opcode::OR | Opcode::XOR) => {
                Builder::before(value).combine(Opcode::AND, unmasked, self.ty.constant((1 << bits) - 1))
            }
            _ => unmasked,
        }
    }

    /// Arithmetic on the operands' words. It may set bits above those of a narrow `value`.
    fn unmasked(&mut self, value: Value) -> Value {
        let [left, right] = [0, 1].map(|index| self.word(value.operand(index)));
        let builder = Builder::before(value);
        match subtrahend(value) {
            Some(number) => builder.combine(Opcode::SUBTRACT, left, self.ty.constant(number)),
            None => builder.combine(value.opcode().expect("it is an instruction"), left, right),
        }
    }

    fn compare(&mut self, comparison: Value, cycle: &Loop) -> Option<Value> {
        let (test, sides) = match comparison.tested()? {
            test @ ("eq" | "ne" | "ult") => (test, [0, 1]),
            "ugt" => ("ult", [1, 0]),
            test @ ("slt" | "sgt") => return self.test_sign(comparison, test),
            _ => return None,
        };
        let [left, right] = sides.map(|index| comparison.operand(index));
        let greatest = |value| self.ranges.within(value, comparison.block()).greatest;
        // Such a value compares with a long integer as it does with the nearest word.
        let is_small = |value| greatest(value) < GREATEST;
        let builder = Builder::before(comparison);

        let [left, right] = if greatest(left).max(greatest(right)) <= GREATEST {
            [self.side(left, test, right), self.side(right, test, left)]
        } else if is_small(left) && cycle.is_invariant(right) {
            [self.word(left), self.nearest_word(&builder, right)]
        } else if is_small(right) && cycle.is_invariant(left) {
            [self.nearest_word(&builder, left), self.word(right)]
        } else {
            return None;
        };
        Some(builder.compare(left, test, right))
    }

    /// Whether the top bit of a byte or a half is set, or clear, which LLVM asks by `x < 0` and `x > -1`.
    fn test_sign(&mut self, comparison: Value, test: &str) -> Option<Value> {
        let bits = odd_width(comparison.operand(0)).filter(|&bits| bits < 32)?;
        let top_bit = 1 << (bits - 1);
        let (test, bound) = match (test, comparison.operand(1).as_integer()?) {
            ("slt", 0) => ("ugt", top_bit - 1),
            ("sgt", all_bits) if all_bits == 2 * top_bit - 1 => ("ult", top_bit),
            _ => return None,
        };
        let word = self.word(comparison.operand(0));
        Some(Builder::before(comparison).compare(word, test, self.ty.constant(bound)))
    }

    /// The word that stands for `value` in a comparison with `other`.
    ///
    /// `byte - b'0' < 10` needs no mask, since what wraps is too large either way.
    fn side(&mut self, value: Value, test: &str, other: Value) -> Value {
        let last = subtrahend(value).zip(other.as_integer()).map(|(first, count)| first + count);
        let is_range_test = test == "ult"
            && self.is_computed(value)
            && last.is_some_and(|last| last < 1 << odd_width(value).unwrap_or(0));
        if is_range_test { self.unmasked(value) } else { self.word(value) }
    }

    fn nearest_word(&self, builder: &Builder, value: Value) -> Value {
        let fits = builder.compare(value, "ult", value.ty().constant(GREATEST));
        builder.select(fits, resize(builder, value, self.ty), self.ty.constant(GREATEST))
    }
}

/// The constant that a narrow sum subtracts, as it wraps.
fn subtrahend(value: Value) -> Option<u64> {
    let bits = odd_width(value).filter(|&bits| bits < 32 && value.is(Opcode::ADD))?;
    Some((1 << bits) - value.operand(1).as_integer()?)
}

/// Extends `value` with zeros, or truncates it.
fn resize(builder: &Builder, value: Value, to: Type) -> Value {
    let is_wider = to.integer_bits() > value.ty().integer_bits();
    builder.cast(if is_wider { Opcode::ZERO_EXTEND } else { Opcode::TRUNCATE }, value, to)
}

/// Passes the next value of each counter through a move that LLVM cannot see into, and that NVIDIA's assembler removes.
/// LLVM would otherwise give a counter that is an index 64 bits again, and each array a counter of its own.
pub fn hide_counters(function: Value) {
    for cycle in Flow::of(function).loops() {
        for counter in cycle.header.phis().into_iter().filter(|phi| phi.ty().integer_bits() == Some(32)) {
            let is_step = |next: &Value| next.is(Opcode::ADD) && next.operand(0) == counter;
            let Some(next) = counter.operands().find(is_step) else { continue };
            let builder = Builder::before(next);
            next.replace(builder.assembly("mov.b32 $0, $1;", "=r,r", next.ty(), &[builder.copy_of(next)]));
        }
    }
}
