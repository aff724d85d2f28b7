//! The numbers by which this LLVM knows opcodes, linkages and the like. They have changed between versions, so they are
//! read off `numbering.ll`, which has a sample of each.

use super::{Context, Module, Place, Value, copy_message};
use crate::step::error::{Error, Result};
use std::sync::OnceLock;

/// What an instruction or a constant expression does, as far as the step cares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode(u8);

macro_rules! opcodes {
    ($($name:ident = $($mnemonic:literal)|*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name,)* }

        impl Opcode {
            $(pub const $name: Self = Self(Index::$name as u8);)*
        }

        const MNEMONICS: &[(&str, Opcode)] = &[$($(($mnemonic, Opcode::$name),)*)*];
    };
}

opcodes! {
    OTHER = ;
    SWITCH = "switch";
    INVOKE = "invoke";
    ADD = "add";
    SUBTRACT = "sub";
    MULTIPLY = "mul";
    UNSIGNED_QUOTIENT = "udiv";
    SIGNED_QUOTIENT = "sdiv";
    UNSIGNED_REMAINDER = "urem";
    SIGNED_REMAINDER = "srem";
    SHIFT_LEFT = "shl";
    SHIFT_RIGHT = "lshr";
    SIGNED_SHIFT_RIGHT = "ashr";
    AND = "and";
    OR = "or";
    XOR = "xor";
    FLOAT_NEGATE = "fneg";
    FLOAT_ARITHMETIC = "fadd" | "fsub" | "fmul" | "fdiv" | "fcmp" | "fptrunc";
    FLOAT_REMAINDER = "frem";
    ALLOCA = "alloca";
    LOAD = "load";
    STORE = "store";
    OFFSET = "getelementptr";
    TRUNCATE = "trunc";
    ZERO_EXTEND = "zext";
    SIGN_EXTEND = "sext";
    FLOAT_TO_UNSIGNED = "fptoui";
    FLOAT_TO_SIGNED = "fptosi";
    UNSIGNED_TO_FLOAT = "uitofp";
    SIGNED_TO_FLOAT = "sitofp";
    FLOAT_EXTEND = "fpext";
    POINTER_TO_INTEGER = "ptrtoint" | "ptrtoaddr";
    INTEGER_TO_POINTER = "inttoptr";
    ADDRESS_SPACE_CAST = "addrspacecast";
    COMPARE = "icmp";
    PHI = "phi";
    CALL = "call";
    SELECT = "select";
    COMPARE_SWAP = "cmpxchg";
    ATOMIC_UPDATE = "atomicrmw";
    FENCE = "fence";
    FREEZE = "freeze";
    REPACK = "bitcast" | "extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue";
}

/// The one sample that an LLVM before 22 cannot read.
const NEWER: &str =
    "define i64 @samples(ptr %pointer) {\n%address = ptrtoaddr ptr %pointer to i64\nret i64 %address\n}";

pub(super) struct Numbering {
    /// In the order of the samples.
    opcodes: Vec<(i32, Opcode)>,
    by_number: Vec<Opcode>,
    pub external: i32,
    pub internal: i32,
    pub default_visibility: i32,
    pub hidden: i32,
    pub not_atomic: i32,
    pub relaxed: i32,
    pub tests: [(i32, &'static str); 12],
    pub float_sum: i32,
    pub unsigned_offset: u32,
    pub kernel_convention: u32,
    pub float_quotient: i32,
    pub no_memory_effects: u64,
    pub integer_type: i32,
    pub pointer_type: i32,
    pub vector_type: i32,
    pub scalable_vector_type: i32,
    pub float_type: i32,
    pub double_type: i32,
    pub struct_type: i32,
}

static NUMBERING: OnceLock<Numbering> = OnceLock::new();

pub(super) fn get() -> &'static Numbering {
    NUMBERING.get().expect("LLVM is loaded first")
}

pub(super) fn learn() -> Result<()> {
    let context = Context::new();
    let (module, newer) = (Module::parse(&context, include_str!("numbering.ll"))?, Module::parse(&context, NEWER));
    let symbol = |name| module.symbol(name).expect("`numbering.ll` has it");
    let modules = [&module].into_iter().chain(newer.as_ref().ok());
    let samples: Vec<_> = modules.flat_map(Module::definitions).flat_map(Value::instructions).collect();

    let opcodes: Vec<_> =
        samples.iter().map(|&sample| (llvm!(LLVMGetInstructionOpcode(sample.0)), opcode_in_text(sample))).collect();
    let mut by_number = vec![Opcode::OTHER; opcodes.iter().map(|&(number, _)| number as usize + 1).max().unwrap_or(0)];
    opcodes.iter().for_each(|&(number, opcode)| by_number[number as usize] = opcode);
    if let Some((lost, _)) = MNEMONICS.iter().find(|(_, opcode)| !by_number.contains(opcode)) {
        return Err(Error::Llvm(format!("it has no number for `{lost}`")));
    }

    let sample = |name| samples.iter().find(|sample| sample.name() == name).expect("`numbering.ll` has it").0;
    let [integer_type, pointer_type, vector_type, float_type, double_type, struct_type, scalable_vector_type] =
        [0, 1, 2, 3, 4, 5, 6].map(|index| llvm!(LLVMGetTypeKind(symbol("samples").parameter(index).ty().0)));
    let effects = symbol("pure").attribute(Place::Function, "memory");
    NUMBERING.get_or_init(|| Numbering {
        opcodes,
        by_number,
        external: llvm!(LLVMGetLinkage(symbol("hidden").0)),
        internal: llvm!(LLVMGetLinkage(symbol("internal").0)),
        default_visibility: llvm!(LLVMGetVisibility(symbol("internal").0)),
        hidden: llvm!(LLVMGetVisibility(symbol("hidden").0)),
        not_atomic: llvm!(LLVMGetOrdering(sample("load"))),
        relaxed: llvm!(LLVMGetOrdering(sample("atomicrmw"))),
        tests: ["eq", "ne", "ult", "ugt", "slt", "sgt", "ule", "uge", "sle", "sge", "uno", "ord"]
            .map(|name| (Value(sample(name)).predicate().unwrap_or(-1), name)),
        float_sum: llvm!(LLVMGetInstructionOpcode(sample("fadd"))),
        unsigned_offset: llvm!(LLVMGEPGetNoWrapFlags(sample("getelementptr"))),
        kernel_convention: llvm!(LLVMGetFunctionCallConv(symbol("kernel").0)),
        float_quotient: llvm!(LLVMGetInstructionOpcode(sample("fdiv"))),
        no_memory_effects: llvm!(LLVMGetEnumAttributeValue(effects)),
        integer_type,
        pointer_type,
        vector_type,
        scalable_vector_type,
        float_type,
        double_type,
        struct_type,
    });
    Ok(())
}

fn opcode_in_text(instruction: Value) -> Opcode {
    let text = copy_message(llvm!(LLVMPrintValueToString(instruction.0)));
    let first_word = text.split_once(" = ").map_or(&*text, |(_, operation)| operation).split_whitespace().next();
    MNEMONICS.iter().find(|(mnemonic, _)| Some(*mnemonic) == first_word).map_or(Opcode::OTHER, |&(_, opcode)| opcode)
}

impl Opcode {
    pub(super) fn of_number(number: i32) -> Self {
        get().by_number.get(number as usize).copied().unwrap_or(Self::OTHER)
    }

    pub(super) fn number(self) -> i32 {
        get().opcodes.iter().find(|&&(_, opcode)| opcode == self).expect("each has a sample").0
    }
}
