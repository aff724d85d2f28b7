//! Reads an item's fields at once, also where the closure needs some of them only after a branch.
//!
//! The optimiser moves each field's load down to its first use. On a GPU that makes several trips to the cache, one after
//! another, where one wide load would have done.

use super::effects::{calls, has_effect, is_global_load};
use crate::step::llvm::{Block, Builder, Module, Opcode, Value};
use crate::step::names;

const WIDEST: u32 = 16;
/// How many branches a load may be moved across.
const MOST_BRANCHES: usize = 8;

/// Moves a load of global memory up to an earlier one in the same aligned word, which shows that it cannot fault.
pub fn load_together(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for load in instructions.filter(|&instruction| is_global_load(module, instruction)) {
        let (base, offset) = place_of(load);
        let Some(bytes) = load.ty().number_bits().map(|bits| u64::from(bits / 8)) else { continue };
        let holds_it = |first: &Value| {
            let (first_base, start) = place_of(*first);
            let end = offset.wrapping_sub(start).saturating_add(bytes);
            first_base == base && end <= first.alignment().min(WIDEST).into()
        };
        let earlier = loads_before(load).into_iter().filter(|&first| is_global_load(module, first));
        if let Some(first) = earlier.filter(|first| first.block() != load.block()).rfind(holds_it) {
            let distance = offset.wrapping_sub(place_of(first).1);
            let alignment = 1 << (u64::from(first.alignment()) | distance).trailing_zeros();
            let builder = Builder::before(first.next().expect("a block does not end in a load"));
            load.replace(builder.load(load.ty(), first.operand(0), distance, alignment));
        }
    }
}

/// Does the same for a load through a `phi` of items, which is how the optimiser writes a walk from node to node.
/// It must see the markers of global memory, which say how items are aligned.
pub fn load_before_phis(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for load in instructions.filter(|&instruction| is_ordinary_load(instruction)) {
        let (phi, offset) = place_of(load);
        let Some(bytes) = load.ty().number_bits().map(|bits| u64::from(bits / 8)) else { continue };
        if !phi.is(Opcode::PHI) || phi.block() != load.block() || !is_before_writes(load) {
            continue;
        }
        let first_load = |(item, from): (Value, Block)| {
            let word = alignment_of(item).min(WIDEST.into());
            let is_in_word = |first: &Value| matches!(place_of(*first), (base, start) if base == item && start < word);
            let first = loads_before(from.terminator()).into_iter().rfind(is_in_word)?;
            (offset.saturating_add(bytes) <= word).then_some((first, word))
        };
        let firsts = phi.operands().zip(phi.incoming_blocks()).map(first_load);
        let Some(firsts) = firsts.collect::<Option<Vec<_>>>() else { continue };
        let field = Builder::before(phi).phi(load.ty());
        for ((first, word), from) in firsts.into_iter().zip(phi.incoming_blocks()) {
            // A `switch` may have several ways here, which must bring the same value.
            let known = field.incoming_blocks().any(|known| known == from).then(|| field.incoming_from(from));
            let alignment = 1 << (word | offset).trailing_zeros();
            let load = || Builder::before(first).load(load.ty(), place_of(first).0, offset, alignment);
            field.add_incoming(known.unwrap_or_else(load), from);
        }
        load.replace(field);
    }
}

/// What an address in global memory is sure to be a multiple of.
fn alignment_of(address: Value) -> u64 {
    if calls(address, names::GLOBAL) {
        address.result_alignment()
    } else if address.is_instruction() && address.is(Opcode::OFFSET) && address.operands().count() == 2 {
        1 << (alignment_of(address.operand(0)) | address.stride()).trailing_zeros()
    } else {
        1
    }
}

fn is_ordinary_load(instruction: Value) -> bool {
    instruction.is(Opcode::LOAD) && instruction.is_ordinary_access()
}

fn may_write(instruction: Value) -> bool {
    has_effect(instruction) && !is_ordinary_load(instruction)
}

/// Whether nothing above `load` in its block could write.
fn is_before_writes(load: Value) -> bool {
    !load.block().instructions().into_iter().take_while(|&one| one != load).any(may_write)
}

/// A load's address, as a pointer and the bytes from there, which wrap if they are negative.
fn place_of(load: Value) -> (Value, u64) {
    let address = load.operand(0);
    let is_field = address.is_instruction() && address.is(Opcode::OFFSET) && address.operands().count() == 2;
    let index = is_field.then(|| address.operand(1)).filter(|index| index.ty().integer_bits() == Some(64));
    let index = index.and_then(Value::as_integer);
    index.map_or((address, 0), |index| (address.operand(0), index.wrapping_mul(address.stride())))
}

/// The loads that always run before `instruction`, with nothing between that could write. The latest comes first.
fn loads_before(instruction: Value) -> Vec<Value> {
    let only_predecessor = |block: &Block| <[Block; 1]>::try_from(block.predecessors()).ok().map(|[only]| only);
    let blocks = std::iter::successors(Some(instruction.block()), only_predecessor).take(MOST_BRANCHES);
    let backwards = blocks.flat_map(|block| block.instructions().into_iter().rev());
    let unwritten = backwards.skip_while(|&one| one != instruction).take_while(|&one| !may_write(one));
    unwritten.filter(|&one| is_ordinary_load(one)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::llvm::Context;
    use crate::step::{kernel, toolchain};

    /// The loads after the branch, in a function that reads a second field only if the first is 0, after it has done `between`.
    fn loads(alignment: u32, offset: i32, between: &str) -> usize {
        let text = format!(
            "define i32 @second(ptr addrspace(1) %item, ptr addrspace(1) %other) {{
                %first = load i32, ptr addrspace(1) %item, align {alignment}
                %is_zero = icmp eq i32 %first, 0
                br i1 %is_zero, label %read, label %skip
            read:
                {between}
                %field = getelementptr inbounds i8, ptr addrspace(1) %item, i64 {offset}
                %second = load i32, ptr addrspace(1) %field, align 4
                ret i32 %second
            skip:
                ret i32 7
            }}"
        );
        kernel::start(&toolchain::llvm_library().unwrap()).unwrap();
        let context = Context::new();
        let module = Module::parse(&context, &text).unwrap();
        load_together(&module);
        module.verify().unwrap();
        let after_branch = module.symbol("second").unwrap().blocks()[1].instructions();
        after_branch.into_iter().filter(|instruction| instruction.is(Opcode::LOAD)).count()
    }

    /// The loads that go through the `phi`, in a walk over nodes of 16 bytes that does `between` in each step.
    fn loads_through_phi(alignment: u32, between: &str) -> usize {
        let text = format!(
            "declare ptr @{global}(ptr)
            define i32 @walk(ptr %table, i32 %root) {{
            start:
                %nodes = call align {alignment} ptr @{global}(ptr %table)
                %first = getelementptr [4 x i32], ptr %nodes, i32 %root
                %first_child = load i32, ptr %first
                br label %step
            step:
                %node = phi ptr [ %first, %start ], [ %next, %step ]
                %child = phi i32 [ %first_child, %start ], [ %next_child, %step ]
                %field = getelementptr i8, ptr %node, i64 12
                %weight = load i32, ptr %field
                %next = getelementptr [4 x i32], ptr %nodes, i32 %child
                %next_child = load i32, ptr %next
                {between}
                %is_leaf = icmp eq i32 %next_child, 0
                br i1 %is_leaf, label %end, label %step
            end:
                ret i32 %weight
            }}",
            global = names::GLOBAL
        );
        kernel::start(&toolchain::llvm_library().unwrap()).unwrap();
        let context = Context::new();
        let module = Module::parse(&context, &text).unwrap();
        load_before_phis(&module);
        module.verify().unwrap();
        let instructions = module.symbol("walk").unwrap().instructions().into_iter();
        instructions.filter(|&one| one.is(Opcode::LOAD) && place_of(one).0.is(Opcode::PHI)).count()
    }

    #[test]
    fn a_walk_reads_each_node_at_once_unless_it_might_fault_or_change() {
        assert_eq!(loads_through_phi(16, ""), 0);
        assert_eq!([loads_through_phi(8, ""), loads_through_phi(16, "store i32 1, ptr %table")], [1, 1]);
    }

    #[test]
    fn a_field_in_the_same_word_is_read_before_the_branch() {
        assert_eq!([loads(8, 4, ""), loads(16, 12, "")], [0, 0]);
    }

    #[test]
    fn a_field_that_might_fault_or_change_is_read_after_it() {
        assert_eq!([loads(4, 4, ""), loads(8, 8, ""), loads(32, 16, ""), loads(16, -4, "")], [1, 1, 1, 1]);
        assert_eq!(loads(8, 4, "store i32 1, ptr addrspace(1) %other"), 1);
    }
}
