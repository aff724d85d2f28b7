//! Reorders a long block that holds more values at once than a thread has registers.
//!
//! A stencil runs its closure on one window after another, so each cell that they share lives until the last of them.
//! If every instruction runs as soon as its loads allow, a cell is used up when it comes, and only the windows' results
//! so far stay. NVIDIA's assembler finds that order for some kernels, and spills in others.

use super::effects::{has_effect, is_arithmetic};
use crate::step::llvm::{Builder, Opcode, Value};
use std::collections::HashMap;

/// A block that holds up to this many words is left to the assembler.
const MOST_WORDS: u64 = 160;

pub fn relieve_registers(kernel: Value) {
    for block in kernel.blocks() {
        let present = block.body();
        let present_words = most_words_held(&present);
        if present_words <= MOST_WORDS {
            continue;
        }
        let eager = eager_order(&present);
        // A small gain is not worth parting loads that a kernel has put together.
        if most_words_held(&eager) <= present_words * 2 / 3 {
            let builder = Builder::before(block.terminator());
            eager.into_iter().for_each(|instruction| instruction.replace(builder.copy_of(instruction)));
        }
    }
}

/// The same instructions, where each comes just after the last access to memory that it depends on. One that depends on
/// none comes just before its first user. The accesses keep their order.
fn eager_order(instructions: &[Value]) -> Vec<Value> {
    // An instruction's turn is the place of the access that it follows.
    let mut turns = HashMap::new();
    for (place, &instruction) in instructions.iter().enumerate() {
        let after_operands = || instruction.operands().filter_map(|operand| turns.get(&operand).copied()).max();
        let turn = if can_move(instruction) { after_operands() } else { Some(place) };
        turns.extend(turn.map(|turn| (instruction, turn)));
    }
    for &instruction in instructions.iter().rev() {
        if !turns.contains_key(&instruction) {
            let first_use = instruction.users().iter().filter_map(|user| turns.get(user).copied()).min();
            turns.insert(instruction, first_use.unwrap_or(usize::MAX));
        }
    }
    // The sort is stable, so an operand still comes before its users.
    let mut order = instructions.to_vec();
    order.sort_by_key(|instruction| turns[instruction]);
    order
}

/// Whether it only computes a value, from its operands or from the kernel's parameters, which nothing writes.
fn can_move(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LOAD) => base_of(instruction.operand(0)).is_parameter(),
        Some(Opcode::CALL) => is_arithmetic(instruction),
        _ => !instruction.is(Opcode::ALLOCA) && !has_effect(instruction),
    }
}

fn base_of(pointer: Value) -> Value {
    if pointer.is(Opcode::OFFSET) { base_of(pointer.operand(0)) } else { pointer }
}

/// The most words of their results that are needed at once, if the instructions run in this order.
fn most_words_held(order: &[Value]) -> u64 {
    let places: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    let mut freed_at = vec![0; order.len() + 1];
    let mut held = 0;
    let mut most = 0;
    for (place, instruction) in order.iter().enumerate() {
        held -= freed_at[place];
        // A user that is not among them, such as a `phi`, needs the result until their end.
        let uses = instruction.users().into_iter().map(|user| places.get(&user).copied().unwrap_or(order.len()));
        if let Some(last_use) = uses.max() {
            let words = instruction.block().function().size_of(instruction.ty()).div_ceil(4);
            freed_at[last_use] += words;
            held += words;
            most = most.max(held);
        }
    }
    most
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;
    use crate::step::llvm::Module;
    use std::fmt::Write;

    fn relieve_registers(module: &Module) {
        super::relieve_registers(module.symbol("fold").unwrap());
    }

    /// Loads so many `cells`, and then stores two folds of them, one after the other.
    fn two_folds(cells: usize) -> String {
        let mut text = String::from("define void @fold(i64 %address, float %sum0, float %product0) {\n");
        text += "%cells = inttoptr i64 %address to ptr addrspace(1)\n";
        for cell in 0..cells {
            writeln!(text, "%place{cell} = getelementptr [2 x float], ptr addrspace(1) %cells, i64 {cell}").unwrap();
            writeln!(text, "%cell{cell} = load float, ptr addrspace(1) %place{cell}").unwrap();
        }
        for (fold, operation, place) in [("sum", "fadd", 0), ("product", "fmul", 1)] {
            for cell in 0..cells {
                writeln!(text, "%{fold}{} = {operation} float %{fold}{cell}, %cell{cell}", cell + 1).unwrap();
            }
            writeln!(text, "store float %{fold}{cells}, ptr addrspace(1) %place{place}").unwrap();
        }
        text + "ret void\n}"
    }

    #[test]
    fn a_long_block_uses_up_each_load_and_keeps_its_stores_last() {
        let ptx = sample::ptx(&two_folds(200), relieve_registers);
        let last_load = ptx.rfind("ld.global").unwrap();
        assert_eq!(ptx[last_load..].matches("mul.rn.f32").count(), 1, "{ptx}");
        assert_eq!(ptx[last_load..].matches("st.global").count(), 2, "{ptx}");
    }

    #[test]
    fn a_block_that_fits_in_registers_is_left_alone() {
        let text = two_folds(100);
        assert_eq!(sample::ptx(&text, relieve_registers), sample::ptx(&text, |_| ()));
    }
}
