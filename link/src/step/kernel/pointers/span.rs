//! The bounds of a number of bytes that is worked out at run time.

use super::access::calls;
use crate::step::llvm::{Block, Opcode, Value};

/// From `least` to `most`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    least: i64,
    most: i64,
}

/// No object is this large, so a bound this far out stands for none.
const FAR: i64 = 1 << 48;

impl Span {
    pub const ALL: Self = Self { least: -FAR, most: FAR };

    pub fn exact(number: i64) -> Self {
        Self::new(number, number)
    }

    fn new(least: i64, most: i64) -> Self {
        let is_near = |bound: &i64| bound.unsigned_abs() < FAR as u64;
        Self { least: Some(least).filter(is_near).unwrap_or(-FAR), most: Some(most).filter(is_near).unwrap_or(FAR) }
    }

    pub fn plus(self, other: Self) -> Self {
        let add = |a: i64, b: i64| if a.abs() == FAR || b.abs() == FAR { FAR } else { a + b };
        Self::new(add(self.least, other.least), add(self.most, other.most))
    }

    /// The bytes that an access of `len` may touch, if it starts in this span.
    pub fn extended(self, len: u64) -> Self {
        self.plus(Self::new(0, len.saturating_sub(1).min(FAR as u64) as i64))
    }

    /// Holds both. A bound that must move is given up, so that a loop's spans soon stop growing.
    pub fn widened(self, other: Self) -> Self {
        let least = if other.least < self.least { -FAR } else { self.least };
        Self { least, most: if other.most > self.most { FAR } else { self.most } }
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (least, most) = (self.least.max(other.least), self.most.min(other.most));
        (least <= most).then_some(Self { least, most })
    }

    /// How far the `index` of the offset instruction `offset` moves its pointer, by `stride` bytes for each step.
    pub fn of_index(index: Value, stride: i64, offset: Value) -> Self {
        const DEPTH: usize = 6;
        if index.ty().integer_bits() != Some(64) {
            return Self::ALL;
        } else if let Some(number) = index.as_integer() {
            return Self::exact((number as i64).wrapping_mul(stride));
        }
        let most = if offset.is_instruction() { greatest(index, offset.block(), DEPTH) } else { u64::MAX };
        match most.saturating_mul(stride as u64) {
            bytes if bytes < FAR as u64 => Self::new(0, bytes as i64),
            bytes if bytes <= i64::MAX as u64 || offset.only_advances() => Self::new(0, FAR),
            _ => Self::ALL,
        }
    }
}

/// What the unsigned `value` cannot exceed in `block`.
fn greatest(value: Value, block: Block, depth: usize) -> u64 {
    let Some(bits) = value.ty().integer_bits().filter(|&bits| bits <= 64) else { return u64::MAX };
    let of = |index| greatest(value.operand(index), block, depth - 1);
    let constant = || value.operand(1).as_integer();
    let computed = match value.opcode().filter(|_| depth > 0) {
        None => value.as_integer(),
        Some(Opcode::ZERO_EXTEND) => Some(of(0)),
        Some(Opcode::AND) => Some(of(0).min(of(1))),
        Some(Opcode::UNSIGNED_REMAINDER) => Some(of(1).saturating_sub(1)),
        Some(Opcode::ADD | Opcode::OR) => of(0).checked_add(of(1)),
        Some(Opcode::MULTIPLY) => of(0).checked_mul(of(1)),
        Some(Opcode::SHIFT_LEFT) => constant().and_then(|amount| of(0).checked_mul(1 << (amount % 64))),
        Some(Opcode::SHIFT_RIGHT) => constant().map(|amount| of(0) >> (amount % 64)),
        Some(Opcode::SELECT) => Some(of(1).max(of(2))),
        Some(Opcode::CALL) if calls(value, "llvm.umin.") => Some(of(0).min(of(1))),
        Some(Opcode::PHI) => counter_bound(value),
        Some(_) => None,
    };
    computed.into_iter().chain(checked_bound(value, block, depth)).fold(u64::MAX >> (64 - bits), u64::min)
}

/// The bound of a loop's counter, which starts at a constant and rises by another.
fn counter_bound(counter: Value) -> Option<u64> {
    /// One thread would need weeks for so many.
    const MOST_TURNS: u64 = 1 << 50;
    let rise = |next: Value| match next.opcode() {
        Some(Opcode::ADD) if next.operand(0) == counter => next.operand(1).as_integer()?.checked_mul(MOST_TURNS),
        _ => next.as_integer(),
    };
    counter.operands().try_fold(0u64, |sum, next| sum.checked_add(rise(next)?))
}

/// The bound that a comparison puts on `value`, shortly before the only way into `block`.
fn checked_bound(value: Value, mut block: Block, depth: usize) -> Option<u64> {
    const BLOCKS_BACK: usize = 8;
    for _ in 0..BLOCKS_BACK {
        // Further back, a loop's check may have been of the value before this one.
        if depth == 0 || !value.is_instruction() || value.block() == block {
            break;
        }
        let [before] = block.predecessors()[..] else { break };
        if let ([on_true, _], false) = (&before.successors()[..], before.terminator().is(Opcode::SWITCH)) {
            let condition = before.terminator().operand(0);
            let is_at = |index| condition.operand(index) == value;
            let of = |index| greatest(condition.operand(index), before, depth - 1);
            match (condition.tested(), *on_true == block) {
                (Some("ult"), true) if is_at(0) => return Some(of(1).saturating_sub(1)),
                (Some("eq"), true) | (Some("ugt"), false) if is_at(0) => return Some(of(1)),
                (Some("eq"), true) | (Some("ult"), false) if is_at(1) => return Some(of(0)),
                _ => {}
            }
        }
        block = before;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_bound_stays_missing() {
        let onward = Span::exact(16).widened(Span::exact(20));
        assert_eq!(onward.plus(Span::exact(-8)), Span { least: 8, most: FAR });
        assert_eq!(Span::ALL.plus(onward), Span::ALL);
        assert_eq!([8, 9].map(|start| Span::exact(start).extended(8).overlap(onward)), [None, Some(Span::exact(16))]);
    }
}
