//! Reads an item's fields at once, also where the closure needs some of them only after a branch.
//!
//! The optimiser moves each field's load down to its first use. On a GPU that makes several trips to the cache, one after
//! another, where one wide load would have done.

use super::effects::{has_effect, is_global_load};
use crate::step::llvm::{Block, Builder, Module, Opcode, Value};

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
        let earlier = loads_before(module, load).into_iter();
        if let Some(first) = earlier.filter(|first| first.block() != load.block()).rfind(holds_it) {
            let distance = offset.wrapping_sub(place_of(first).1);
            let alignment = 1 << (u64::from(first.alignment()) | distance).trailing_zeros();
            let builder = Builder::before(first.next().expect("a block does not end in a load"));
            load.replace(builder.load(load.ty(), first.operand(0), distance, alignment));
        }
    }
}

/// A load's address, as a pointer and the bytes from there, which wrap if they are negative.
fn place_of(load: Value) -> (Value, u64) {
    let address = load.operand(0);
    let is_field = address.is_instruction() && address.is(Opcode::OFFSET) && address.operands().count() == 2;
    let index = is_field.then(|| address.operand(1)).filter(|index| index.ty().integer_bits() == Some(64));
    let index = index.and_then(Value::as_integer);
    index.map_or((address, 0), |index| (address.operand(0), index.wrapping_mul(address.stride())))
}

/// The loads that always run before `load`, with nothing between that could write. The latest comes first.
fn loads_before(module: &Module, load: Value) -> Vec<Value> {
    let only_predecessor = |block: &Block| <[Block; 1]>::try_from(block.predecessors()).ok().map(|[only]| only);
    let blocks = std::iter::successors(Some(load.block()), only_predecessor).take(MOST_BRANCHES);
    let backwards = blocks.flat_map(|block| block.instructions().into_iter().rev());
    let is_ordinary_load = |one: Value| one.is(Opcode::LOAD) && one.is_ordinary_access();
    let unwritten =
        backwards.skip_while(|&one| one != load).take_while(|&one| is_ordinary_load(one) || !has_effect(one));
    unwritten.filter(|&one| is_global_load(module, one)).collect()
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
