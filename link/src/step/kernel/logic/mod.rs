//! What integer instructions and short branches compute from some numbers, bit for bit.

mod diagram;

use crate::step::llvm::{Block, Opcode, Value};
pub use diagram::{Bit, Diagrams, FALSE, TRUE, constant};
use std::collections::HashMap;

/// A limit that no conversion and no operator comes near.
const MOST_DEPTH: usize = 48;

/// An operation on two floats that commutes. Its result is not worked out: each of its bits is a new variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FloatOperation {
    Sum,
    /// These two pass over a NaN.
    Max,
    Min,
}

pub struct Logic {
    pub diagrams: Diagrams,
    /// Branches are followed from here on.
    start: Block,
    known: HashMap<Value, Option<Vec<Bit>>>,
    float_results: HashMap<(FloatOperation, [Vec<Bit>; 2]), Vec<Bit>>,
    variables: usize,
    depth: usize,
}

/// The bits of an integer, an `f32` or an `f64`.
pub fn width(value: Value) -> Option<usize> {
    let of_float = || if value.ty().float_name()? == "f32" { Some(32) } else { Some(64) };
    value.ty().integer_bits().map(|bits| bits as usize).or_else(of_float)
}

/// The `f32` that `value` is the absolute value of.
pub fn of_absolute(value: Value) -> Option<Value> {
    (value.callee()?.name() == "llvm.fabs.f32").then(|| value.operand(0))
}

impl Logic {
    /// The caller has the first `variables` for the inputs that it [defines](Self::define).
    pub fn starting_at(start: Block, variables: usize, most_work: usize) -> Self {
        let diagrams = Diagrams::new(most_work);
        Self { diagrams, start, known: HashMap::new(), float_results: HashMap::new(), variables, depth: 0 }
    }

    pub fn define(&mut self, input: Value, bits: Vec<Bit>) {
        self.known.insert(input, Some(bits));
    }

    /// The bits of `value`, if it depends on the inputs alone.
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
        let result = (self.depth <= MOST_DEPTH).then(|| step(self)).flatten();
        self.depth -= 1;
        result.filter(|_| !self.diagrams.has_given_up())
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
            Opcode::FREEZE => self.bits(value.operand(0)),
            Opcode::SIGN_EXTEND => self.bits(value.operand(0)).map(|bits| sign_extended(&bits, width)),
            Opcode::SIGNED_SHIFT_RIGHT => {
                let distance = value.operand(1).as_integer().filter(|&distance| distance < width as u64)? as usize;
                Some(sign_extended(&self.bits(value.operand(0))?[distance..], width))
            }
            Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT => {
                let distance = value.operand(1).as_integer().filter(|&distance| distance < width as u64)? as usize;
                let bits = self.bits(value.operand(0))?;
                let is_left = opcode == Opcode::SHIFT_LEFT;
                Some(resized(if is_left { [vec![FALSE; distance], bits].concat() } else { bits[distance..].into() }))
            }
            Opcode::CALL => match of_absolute(value) {
                Some(float) => self.bits(float).map(|bits| resized(bits[..width - 1].into())),
                None => self.extreme(value),
            },
            Opcode::AND => self.bitwise(value, Diagrams::and),
            Opcode::OR => self.bitwise(value, Diagrams::or),
            Opcode::XOR => self.bitwise(value, Diagrams::xor),
            Opcode::ADD => self.operands(value).map(|[left, right]| self.diagrams.add(&left, &right)),
            Opcode::SUBTRACT => self.operands(value).map(|[left, right]| self.diagrams.subtract(&left, &right)),
            Opcode::FLOAT_ARITHMETIC if value.is_float_sum() => {
                self.operands(value).map(|[left, right]| self.float_result(FloatOperation::Sum, &left, &right))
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

    fn operands(&mut self, value: Value) -> Option<[Vec<Bit>; 2]> {
        Some([self.bits(value.operand(0))?, self.bits(value.operand(1))?])
    }

    /// The result of a `call`, if it is of an intrinsic for the greater or the lesser of two numbers.
    fn extreme(&mut self, call: Value) -> Option<Vec<Bit>> {
        let name = call.callee()?.name();
        let operation = name.strip_prefix("llvm.")?.split('.').next()?;
        let [left, right] = (call.arguments().len() == 2).then(|| self.operands(call))??;
        let takes_right = match operation {
            "umax" => self.diagrams.is_less(&left, &right),
            "umin" => self.diagrams.is_less(&right, &left),
            "smax" => self.diagrams.is_less_signed(&left, &right),
            "smin" => self.diagrams.is_less_signed(&right, &left),
            "maxnum" | "maximumnum" => return Some(self.float_result(FloatOperation::Max, &left, &right)),
            "minnum" | "minimumnum" => return Some(self.float_result(FloatOperation::Min, &left, &right)),
            _ => return None,
        };
        self.select(takes_right, call.operand(1), left)
    }

    /// The variables that stand for this `operation` on these floats, in either order.
    pub fn float_result(&mut self, operation: FloatOperation, left: &[Bit], right: &[Bit]) -> Vec<Bit> {
        let key = (operation, [left.min(right).to_vec(), left.max(right).to_vec()]);
        let new_variables = || {
            self.variables += left.len();
            (self.variables - left.len()..self.variables).map(|number| self.diagrams.variable(number)).collect()
        };
        self.float_results.entry(key).or_insert_with(new_variables).clone()
    }

    fn bitwise(&mut self, value: Value, how: fn(&mut Diagrams, Bit, Bit) -> Bit) -> Option<Vec<Bit>> {
        let [left, right] = self.operands(value)?;
        Some(left.into_iter().zip(right).map(|(left, right)| how(&mut self.diagrams, left, right)).collect())
    }

    fn select(&mut self, condition: Bit, if_true: Value, if_false: Vec<Bit>) -> Option<Vec<Bit>> {
        let pairs = self.bits(if_true)?.into_iter().zip(if_false);
        Some(pairs.map(|(if_true, if_false)| self.diagrams.select(condition, if_true, if_false)).collect())
    }

    fn compare(&mut self, comparison: Value) -> Option<Bit> {
        let test = comparison.tested()?;
        let left = self.bits(comparison.operand(0))?;
        if let "uno" | "ord" = test {
            let is_nan = (comparison.operand(1).is_zero() && left.len() <= 32).then(|| self.is_nan(&left))?;
            return Some(if test == "uno" { is_nan } else { self.diagrams.not(is_nan) });
        }
        let right = self.bits(comparison.operand(1))?;
        let is_less = if test.starts_with('s') { Diagrams::is_less_signed } else { Diagrams::is_less };
        let is_greater = is_less(&mut self.diagrams, &right, &left);
        let is_less = is_less(&mut self.diagrams, &left, &right);
        let differ = self.diagrams.or(is_less, is_greater);
        match test {
            "ult" | "slt" => Some(is_less),
            "ugt" | "sgt" => Some(is_greater),
            "ule" | "sle" => Some(self.diagrams.not(is_greater)),
            "uge" | "sge" => Some(self.diagrams.not(is_less)),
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

fn sign_extended(bits: &[Bit], width: usize) -> Vec<Bit> {
    (0..width).map(|place| bits[place.min(bits.len() - 1)]).collect()
}
