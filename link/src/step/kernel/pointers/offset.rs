//! The step of a number of bytes that is worked out at run time.

use crate::step::llvm::{Opcode, Value};

/// `start` plus some multiple of `step`. A step of 0 makes it exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset {
    pub start: i64,
    pub step: u64,
}

fn common_step(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_step(b, a % b) }
}

impl Offset {
    pub const ANY: Self = Self { start: 0, step: 1 };

    pub fn exact(start: i64) -> Self {
        Self { start, step: 0 }
    }

    fn new(start: i64, step: u64) -> Self {
        Self { start: start.checked_rem_euclid(step as i64).unwrap_or(start), step }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.start.wrapping_add(other.start), common_step(self.step, other.step))
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1))
    }

    pub fn times(self, factor: i64) -> Self {
        let step = self.step.checked_mul(factor.unsigned_abs()).filter(|&step| step < 1 << 48);
        step.map_or(Self::ANY, |step| Self::new(self.start.wrapping_mul(factor), step))
    }

    /// What holds of both.
    pub fn either(self, other: Self) -> Self {
        Self::new(self.start, common_step(common_step(self.step, other.step), self.start.abs_diff(other.start)))
    }

    /// Whether `len` bytes here can meet `other_len` bytes at `other`.
    pub fn meets(self, len: u64, other: Self, other_len: u64) -> bool {
        let Self { start: ahead, step } = other.minus(self);
        match step {
            0 => ahead.unsigned_abs() < if ahead < 0 { other_len } else { len },
            _ => (ahead as u64) < len || step - (ahead as u64) < other_len,
        }
    }

    /// What still holds once a multiple of 2 to the power of `bits` may have been added.
    fn wrapped(self, bits: u32) -> Self {
        Self::new(self.start, common_step(self.step, 1 << bits.min(32)))
    }

    pub fn of_index(index: Value) -> Self {
        const DEPTH: usize = 6;
        Self::of_integer(index, true, DEPTH)
    }

    /// What is known of `value`, as a signed or an unsigned number.
    fn of_integer(value: Value, is_signed: bool, depth: usize) -> Self {
        let Some(bits) = value.ty().integer_bits().filter(|&bits| bits <= 64) else { return Self::ANY };
        if let Some(number) = value.as_integer() {
            let spare_bits = if is_signed { 64 - bits } else { 0 };
            return Self::exact((number as i64) << spare_bits >> spare_bits);
        }
        let Some(opcode) = value.opcode().filter(|_| depth > 0 && value.is_instruction()) else { return Self::ANY };
        let of = |operand| Self::of_integer(operand, is_signed, depth - 1);
        let constant = || Some(of(value.operand(1))).filter(|known| known.step == 0).map(|known| known.start);
        // Of an operation that may wrap, only the low bits are known. No index of 64 bits comes near its sign.
        let result = |operation: Value, known: Self| {
            let is_exact = operation.cannot_wrap(is_signed) || bits == 64 && operation.cannot_wrap(!is_signed);
            if is_exact { known } else { known.wrapped(bits) }
        };
        let known = match opcode {
            Opcode::ADD => Some(result(value, of(value.operand(0)).plus(of(value.operand(1))))),
            Opcode::SUBTRACT => Some(result(value, of(value.operand(0)).minus(of(value.operand(1))))),
            Opcode::MULTIPLY => constant().map(|factor| result(value, of(value.operand(0)).times(factor))),
            Opcode::SHIFT_LEFT => constant()
                .filter(|amount| (0..48).contains(amount))
                .map(|amount| result(value, of(value.operand(0)).times(1 << amount))),
            Opcode::AND => constant().map(|mask| Self::ANY.times(1 << mask.trailing_zeros().min(32))),
            Opcode::ZERO_EXTEND => Some(Self::of_integer(value.operand(0), false, depth - 1)),
            Opcode::SIGN_EXTEND if is_signed => Some(of(value.operand(0))),
            Opcode::FREEZE => Some(of(value.operand(0))),
            Opcode::SELECT => Some(of(value.operand(1)).either(of(value.operand(2)))),
            Opcode::PHI => {
                let is_step = |next: &Value| next.is(Opcode::ADD) && next.is_instruction() && next.operand(0) == value;
                let (steps, firsts): (Vec<_>, Vec<_>) = value.operands().partition(is_step);
                let step_on = |known: Self, next: &Value| known.either(result(*next, known.plus(of(next.operand(1)))));
                firsts.into_iter().map(of).reduce(Self::either).map(|first| steps.iter().fold(first, step_on))
            }
            _ => None,
        };
        known.unwrap_or(Self::ANY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_of_an_arrays_items_stay_apart() {
        let first_fields = Offset::ANY.times(24);
        assert!(first_fields.meets(8, Offset::exact(48), 8) && first_fields.meets(8, Offset::exact(20), 8));
        assert!(!first_fields.meets(8, Offset::exact(56), 16));
        assert_eq!(Offset::exact(8).either(Offset::exact(-16)), first_fields.plus(Offset::exact(32)));
    }

    #[test]
    fn exact_offsets_meet_only_where_they_overlap() {
        let meets = |start| Offset::exact(8).meets(8, Offset::exact(start), 4);
        assert_eq!([4, 5, 15, 16].map(meets), [false, true, true, false]);
    }
}
