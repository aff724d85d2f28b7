//! What integer instructions and short branches compute from one number, bit for bit.

use super::diagram::{Bit, Diagrams, FALSE, TRUE, constant};
use crate::step::llvm::{Block, Opcode, Value};
use std::collections::HashMap;

/// Limits that no conversion comes near.
const MOST_DEPTH: usize = 24;
const MOST_WORK: usize = 1 << 14;

pub struct Logic {
    pub diagrams: Diagrams,
    /// Branches are followed from here on.
    start: Block,
    known: HashMap<Value, Option<Vec<Bit>>>,
    depth: usize,
}

/// The bits of an integer or an `f32`.
pub fn width(value: Value) -> Option<usize> {
    let ty = value.ty();
    ty.integer_bits().map(|bits| bits as usize).or((ty.float_name() == Some("f32")).then_some(32))
}

/// The `f32` that `value` is the absolute value of.
pub fn of_absolute(value: Value) -> Option<Value> {
    (value.callee()?.name() == "llvm.fabs.f32").then(|| value.operand(0))
}

impl Logic {
    /// Each bit of `input` is a variable.
    pub fn new(input: Value, start: Block) -> Option<Self> {
        let mut diagrams = Diagrams::new();
        let bits = (0..width(input)?).map(|place| diagrams.variable(place)).collect();
        Some(Self { diagrams, start, known: HashMap::from([(input, Some(bits))]), depth: 0 })
    }

    /// The bits of `value`, if it depends on the input alone.
    pub fn bits(&mut self, value: Value) -> Option<Vec<Bit>> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        self.known.insert(value, None);
        let bits = self.deeper(|logic| logic.compute(value));
        self.known.insert(value, bits.clone());
        bits
    }

    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= MOST_DEPTH && self.diagrams.size() <= MOST_WORK).then(|| step(self)).flatten();
        self.depth -= 1;
        result
    }

    fn compute(&mut self, value: Value) -> Option<Vec<Bit>> {
        let width = width(value)?;
        if let Some(number) = value.as_integer() {
            return Some(constant(number, width));
        }
        let opcode = value.opcode()?;
        let resized = |bits: Vec<Bit>| bits.into_iter().chain(std::iter::repeat(FALSE)).take(width).collect();
        match opcode {
            Opcode::TRUNCATE | Opcode::ZERO_EXTEND => self.bits(value.operand(0)).map(resized),
            Opcode::REPACK if value.operands().count() == 1 => self.bits(value.operand(0)),
            Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT => {
                let distance = value.operand(1).as_integer().filter(|&distance| distance < width as u64)? as usize;
                let bits = self.bits(value.operand(0))?;
                let is_left = opcode == Opcode::SHIFT_LEFT;
                Some(resized(if is_left { [vec![FALSE; distance], bits].concat() } else { bits[distance..].into() }))
            }
            Opcode::CALL => self.bits(of_absolute(value)?).map(|bits| resized(bits[..width - 1].into())),
            Opcode::AND => self.bitwise(value, Diagrams::and),
            Opcode::OR => self.bitwise(value, Diagrams::or),
            Opcode::XOR => self.bitwise(value, Diagrams::xor),
            Opcode::ADD => {
                let left = self.bits(value.operand(0))?;
                let right = self.bits(value.operand(1))?;
                Some(self.diagrams.add(&left, &right))
            }
            Opcode::SELECT => {
                let condition = self.bits(value.operand(0))?[0];
                let if_false = self.bits(value.operand(2))?;
                self.select(condition, value.operand(1), if_false)
            }
            Opcode::PHI => {
                value.incoming_blocks().zip(value.operands()).try_fold(constant(0, width), |others, (from, operand)| {
                    let condition = self.takes(from, value.block())?;
                    self.select(condition, operand, others)
                })
            }
            _ => self.compare(value).map(|holds| vec![holds]),
        }
    }

    fn bitwise(&mut self, value: Value, how: fn(&mut Diagrams, Bit, Bit) -> Bit) -> Option<Vec<Bit>> {
        let left = self.bits(value.operand(0))?;
        let right = self.bits(value.operand(1))?;
        Some(left.into_iter().zip(right).map(|(left, right)| how(&mut self.diagrams, left, right)).collect())
    }

    fn select(&mut self, condition: Bit, if_true: Value, if_false: Vec<Bit>) -> Option<Vec<Bit>> {
        let pairs = self.bits(if_true)?.into_iter().zip(if_false);
        Some(pairs.map(|(if_true, if_false)| self.diagrams.select(condition, if_true, if_false)).collect())
    }

    fn compare(&mut self, comparison: Value) -> Option<Bit> {
        let test = comparison.tested()?;
        let mut left = self.bits(comparison.operand(0))?;
        if let "uno" | "ord" = test {
            let is_nan = comparison.operand(1).is_zero().then(|| self.is_nan(&left))?;
            return Some(if test == "uno" { is_nan } else { self.diagrams.not(is_nan) });
        }
        let mut right = self.bits(comparison.operand(1))?;
        if let "slt" | "sgt" = test {
            std::mem::swap(left.last_mut()?, right.last_mut()?);
        }
        let is_less = self.diagrams.is_less(&left, &right);
        let is_greater = self.diagrams.is_less(&right, &left);
        let differ = self.diagrams.or(is_less, is_greater);
        match test {
            "ult" | "slt" => Some(is_less),
            "ugt" | "sgt" => Some(is_greater),
            "ne" => Some(differ),
            "eq" => Some(self.diagrams.not(differ)),
            _ => None,
        }
    }

    /// For the bits of an `f32` or a `bf16`.
    pub fn is_nan(&mut self, bits: &[Bit]) -> Bit {
        let magnitude = &bits[..bits.len() - 1];
        self.diagrams.is_less(&constant(0x7F80 << (bits.len() - 16), magnitude.len()), magnitude)
    }

    /// When a thread that has entered `start` goes on from one block to the other.
    fn takes(&mut self, from: Block, to: Block) -> Option<Bit> {
        let is_chosen = match from.successors()[..] {
            [_] => TRUE,
            [if_true, if_false] if if_true != if_false && !from.terminator().is(Opcode::SWITCH) => {
                let condition = self.bits(from.terminator().condition())?[0];
                if if_true == to { condition } else { self.diagrams.not(condition) }
            }
            _ => return None,
        };
        if from == self.start {
            return Some(is_chosen);
        }
        let mut is_reached = None;
        for before in from.predecessors() {
            let enters = self.deeper(|logic| logic.takes(before, from))?;
            is_reached = Some(self.diagrams.or(enters, is_reached.unwrap_or(FALSE)));
        }
        Some(self.diagrams.and(is_reached?, is_chosen))
    }
}
