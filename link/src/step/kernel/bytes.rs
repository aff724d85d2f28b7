//! Keeps LLVM 21 from comparing two `i8`s as unsigned, which it does if it has read both as parts of words.

use crate::step::llvm::{self, Builder, Module, Opcode, Value};

/// The cure keeps LLVM from merging some operations on bytes, so the other versions are spared it.
const FAULTY_VERSION: u32 = 21;

/// Passes each byte that may be part of a word through a move that LLVM cannot see into, and that NVIDIA's assembler
/// removes. Many operations become comparisons, so only the users that cannot read a sign keep the byte itself.
pub fn keep_signs(module: &Module) {
    if llvm::version() != FAULTY_VERSION {
        return;
    }
    let register = module.context.integer(16);
    let is_byte_of_word =
        |value: &Value| value.ty().integer_bits() == Some(8) && (value.is(Opcode::LOAD) || value.is(Opcode::REPACK));
    for byte in module.definitions().into_iter().flat_map(Value::instructions).filter(is_byte_of_word) {
        let mut users = byte.users();
        users.retain(|user| !user.is(Opcode::STORE) && !user.is(Opcode::ZERO_EXTEND));
        if users.is_empty() {
            continue;
        }
        let builder = Builder::before(byte.next().expect("a block does not end in a load"));
        let widened = builder.cast(Opcode::ZERO_EXTEND, byte, register);
        let hidden = builder.assembly("mov.b16 $0, $1;", "=h,h", register, &[widened]);
        let hidden = builder.cast(Opcode::TRUNCATE, hidden, byte.ty());
        users.into_iter().for_each(|user| user.replace_operand(byte, hidden));
    }
}

#[cfg(test)]
mod tests {
    use crate::step::kernel::sample;

    /// The registers that get a byte of a word without its sign.
    fn unsigned_bytes(ptx: &str) -> Vec<&str> {
        let extractions = ptx.lines().filter(|line| line.contains("prmt.b32") && line.contains(", 0, 0x777"));
        extractions.filter_map(|line| line.split_whitespace().nth(1)).collect()
    }

    #[test]
    fn bytes_of_one_word_are_compared_with_their_signs() {
        let comparisons = [
            "%result = icmp slt i8 %first, %second",
            "%order = call i8 @llvm.scmp.i8.i8(i8 %first, i8 %second)
             store i8 %order, ptr %rest
             %result = icmp sge i8 %third, %fourth",
        ];
        for comparison in comparisons {
            let text = format!(
                "define i1 @compare(ptr addrspace(1) %word, ptr %rest) {{
                    %at_second = getelementptr i8, ptr addrspace(1) %word, i64 1
                    %at_third = getelementptr i8, ptr addrspace(1) %word, i64 2
                    %at_fourth = getelementptr i8, ptr addrspace(1) %word, i64 3
                    %first = load i8, ptr addrspace(1) %word, align 4
                    %second = load i8, ptr addrspace(1) %at_second
                    %third = load i8, ptr addrspace(1) %at_third
                    %fourth = load i8, ptr addrspace(1) %at_fourth
                    %sum = add i8 %third, %fourth
                    store volatile i8 %sum, ptr %rest
                    {comparison}
                    ret i1 %result
                }}"
            );
            let ptx = sample::ptx(&text, super::keep_signs);
            assert_eq!(ptx.matches("ld.global").count(), 1, "{ptx}");
            let signed_comparisons = ptx.lines().filter(|line| line.contains("setp.") && line.contains(".s32"));
            for line in signed_comparisons {
                assert!(!unsigned_bytes(&ptx).iter().any(|register| line.contains(register)), "{ptx}");
            }
        }
    }
}
