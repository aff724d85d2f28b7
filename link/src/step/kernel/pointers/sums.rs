//! Takes sums apart, so that the distance between two addresses is known to be no address.

use crate::step::llvm::{Opcode, Value};

const DEPTH: usize = 6;

/// The values that `sum` adds, and those that it takes away.
pub fn terms(sum: Value) -> [Vec<Value>; 2] {
    let (mut terms, mut pending) = ([Vec::new(), Vec::new()], vec![(sum, false, DEPTH)]);
    while let Some((value, is_taken, depth)) = pending.pop() {
        let mut open = |index, flips: bool| pending.push((value.operand(index), is_taken != flips, depth - 1));
        match value.opcode().filter(|_| depth > 0) {
            Some(opcode @ (Opcode::ADD | Opcode::SUBTRACT)) => {
                open(0, false);
                open(1, opcode == Opcode::SUBTRACT);
            }
            // LLVM writes `a - b - 1` as `a + !b`.
            Some(Opcode::XOR) if value.operand(1) == value.ty().constant(u64::MAX) => open(0, true),
            _ => terms[usize::from(is_taken)].push(value),
        }
    }
    terms
}

/// Whether `value` is a pointer that was cast to a number, on every path.
pub fn is_cast(value: Value) -> bool {
    fn within(value: Value, depth: usize) -> bool {
        match value.opcode().filter(|_| depth > 0) {
            Some(Opcode::POINTER_TO_INTEGER) => true,
            Some(Opcode::TRUNCATE | Opcode::FREEZE | Opcode::PHI) => value.operands().all(|it| within(it, depth - 1)),
            Some(Opcode::SELECT) => value.operands().skip(1).all(|it| within(it, depth - 1)),
            _ => false,
        }
    }
    within(value, DEPTH)
}
