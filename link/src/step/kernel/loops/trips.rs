//! Keeps NVIDIA's assembler from miscounting the iterations of a loop that it unrolls.
//!
//! It works out how many are left as if no sum or difference of the counter and its end could wrap. So a loop up to
//! 2^31 can run for ever, and one from `-2_000_000_000` to `2_000_000_000` stops after one iteration.

use super::flow::{Flow, Loop};
use super::ranges::{Range, Ranges};
use crate::step::llvm::{Block, Module, Opcode, Value};
use std::cell::LazyCell;

/// Turns each `setp.eq` and `setp.ne` on bits into the signed form, which nvcc writes. Only for that form does the
/// assembler check, before the unrolled path, that the counter will not wrap.
pub fn sign_equalities(ptx: &str) -> String {
    let tests = ["setp.eq", "setp.ne"].into_iter().flat_map(|test| [(test, 32), (test, 64)]);
    tests.fold(ptx.into(), |ptx: String, (test, bits)| {
        ptx.replace(&format!("{test}.b{bits}"), &format!("{test}.s{bits}"))
    })
}

/// Tells the assembler not to unroll a loop that ends by an inequality, unless its arithmetic is sure to be right.
pub fn keep_doubtful_rolled(module: &Module) {
    let hint = module.context.loop_hint("llvm.loop.unroll.disable", &[]);
    for function in module.definitions() {
        let flow = Flow::of(function);
        let loops = flow.loops();
        let ranges = LazyCell::new(|| Ranges::of(&flow, &loops));
        for cycle in &loops {
            let mut tests = cycle.blocks.iter().filter_map(|&block| ExitTest::at(cycle, block));
            if !tests.all(|test| test.is_counted_rightly(cycle, |value| ranges.within(value, cycle.header))) {
                cycle.latches.iter().for_each(|latch| latch.terminator().set_metadata("llvm.loop", Some(hint)));
            }
        }
    }
}

/// A loop's condition that compares a counter with a loop-invariant end, such as `i < end`.
struct ExitTest {
    counter: Value,
    /// Adds a constant to the counter.
    next: Value,
    end: Value,
    is_signed: bool,
    stays_below_end: bool,
}

impl ExitTest {
    fn at(cycle: &Loop, block: Block) -> Option<Self> {
        let (condition, [if_true, _]) = block.choice().filter(|_| cycle.is_left_from(block))?;
        let test = condition.tested().filter(|test| condition.is(Opcode::COMPARE) && !matches!(*test, "eq" | "ne"))?;
        let is_end_first = cycle.is_invariant(condition.operand(0));
        let [counted, end] = [is_end_first, !is_end_first].map(|index| condition.operand(index.into()));
        // The assembler unrolls no loop over a narrower counter.
        if !cycle.is_invariant(end) || !matches!(end.ty().integer_bits(), Some(32 | 64)) {
            return None;
        }
        let counter = if counted.is(Opcode::ADD) { counted.operand(0) } else { counted };
        if !counter.is(Opcode::PHI) || counter.block() != cycle.header {
            return None;
        }
        let adds_constant = |next: &Value| next.is(Opcode::ADD) && next.operand(1).as_integer().is_some();
        let next = counter.operands().filter(adds_constant).find(|next| next.operand(0) == counter)?;
        let stays_if_less = test.contains('l') == cycle.blocks.contains(&if_true);
        let stays_below_end = stays_if_less != is_end_first;
        Some(Self { counter, next, end, is_signed: test.starts_with('s'), stays_below_end })
    }

    fn is_counted_rightly(&self, cycle: &Loop, range: impl Fn(Value) -> Range) -> bool {
        let all_bits = u64::MAX >> (64 - self.end.ty().integer_bits().expect("it is an integer"));
        let added = self.next.operand(1).as_integer().expect("it is a constant");
        let goes_up = added <= all_bits / 2;
        let step = if goes_up { added } else { added.wrapping_neg() & all_bits };
        if goes_up != self.stays_below_end {
            return false;
        }
        if self.is_signed {
            // If the start, the end and the step are all this small, no sum or difference of them wraps.
            let small = all_bits / 8;
            let is_small = |range: Range| range.greatest <= small || range.least >= all_bits - small;
            let first = cycle.entry().map(|entry| self.counter.incoming_from(entry));
            return step <= small && first.is_some_and(|first| is_small(range(first))) && is_small(range(self.end));
        }
        // The assembler checks the distance to an unsigned end. It misses only a step past that end that wraps.
        match goes_up {
            _ if step == 1 => true,
            true => self.next.cannot_wrap(false) || range(self.end).greatest <= all_bits - step,
            false => range(self.end).least >= step,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{keep_doubtful_rolled, sign_equalities};
    use crate::step::kernel::sample;

    /// A loop from `first` that adds `step`, and goes on while `test` holds.
    fn counted(first: &str, step: i32, test: &str) -> String {
        let text = format!(
            "define void @count(ptr %place, i32 %any, i32 %other) {{
            start:
                %byte = and i32 %other, 255
                br label %again
            again:
                %counter = phi i32 [{first}, %start], [%next, %again]
                store volatile i32 %counter, ptr %place
                %next = add i32 %counter, {step}
                %goes_on = icmp {test}
                br i1 %goes_on, label %again, label %done
            done:
                ret void
            }}"
        );
        sign_equalities(&sample::ptx(&text, keep_doubtful_rolled))
    }

    #[test]
    fn a_loop_whose_count_could_wrap_stays_rolled() {
        for (first, step, test) in [
            ("%any", 1, "slt i32 %next, %other"),
            ("%any", 1 << 20, "sgt i32 2000000000, %next"),
            ("0", -1, "sgt i32 %next, %other"),
            ("0", 3, "ult i32 %next, %other"),
            ("%any", -3, "ugt i32 %next, %byte"),
            ("%any", -1, "ult i32 %next, %other"),
        ] {
            assert!(counted(first, step, test).contains("nounroll"), "from {first} by {step} while {test}");
        }
    }

    #[test]
    fn other_loops_may_be_unrolled() {
        for (first, step, test) in [
            ("%any", 1, "ult i32 %next, %other"),
            ("%any", -1, "ult i32 %other, %next"),
            ("%any", 3, "ult i32 %next, %byte"),
            ("-5", 2, "slt i32 %next, %byte"),
            ("%byte", -1, "sgt i32 %next, -1"),
            ("%any", 4, "ne i32 %next, %other"),
        ] {
            assert!(!counted(first, step, test).contains("nounroll"), "from {first} by {step} while {test}");
        }
    }

    #[test]
    fn a_test_of_equality_is_signed() {
        let ptx = counted("%any", 1, "ne i32 %next, %other");
        assert!(ptx.contains("setp.ne.s32") || ptx.contains("setp.eq.s32"), "{ptx}");
    }
}
