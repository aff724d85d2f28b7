//! The memory that an instruction touches.

use super::place::TO_THE_END;
use crate::step::llvm::{Opcode, Value};
use crate::step::names;

/// The functions that take an address and do not follow it.
const NOT_FOLLOWING: [&str; 3] = [names::GLOBAL, "llvm.lifetime.", "llvm.ptrmask."];

#[derive(Clone, Copy)]
pub enum Access {
    /// Its instruction's result may hold what it reads.
    Read { from: Value, len: u64 },
    /// It fills `len` bytes with `value`.
    Write { to: Value, len: u64, value: Value },
    /// A call that copies, or the store of what a load has read.
    Copy { to: Value, from: Value, len: u64 },
    /// A call that may return its other arguments or what any argument points to, or write that to the object `at`.
    Unknown { at: Value },
}

impl Access {
    /// All that `instruction` does, in the module of `function`.
    pub fn of(instruction: Value, function: Value) -> Vec<Self> {
        let operand = |index| instruction.operand(index);
        let write = |to, value: Value| Self::Write { to, len: function.size_of(value.ty()), value };
        let read = |from, value: Value| Self::Read { from, len: function.size_of(value.ty()) };
        let len = || operand(2).as_integer().unwrap_or(TO_THE_END);
        let calls_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| calls(instruction, prefix));
        match instruction.opcode() {
            Some(Opcode::LOAD) => vec![read(operand(0), instruction)],
            Some(Opcode::STORE) if operand(0).is(Opcode::LOAD) => {
                vec![Self::Copy { to: operand(1), from: operand(0).operand(0), len: function.size_of(operand(0).ty()) }]
            }
            Some(Opcode::STORE) => vec![write(operand(1), operand(0))],
            Some(Opcode::ATOMIC_UPDATE) => vec![read(operand(0), operand(1)), write(operand(0), operand(1))],
            Some(Opcode::COMPARE_SWAP) => vec![read(operand(0), operand(2)), write(operand(0), operand(2))],
            _ if instruction.callee().is_none() || calls_any(&NOT_FOLLOWING) => Vec::new(),
            _ if calls_any(&["llvm.memcpy.", "llvm.memmove."]) => {
                vec![Self::Copy { to: operand(0), from: operand(1), len: len() }]
            }
            _ if calls_any(&["llvm.memset.p0."]) => vec![Self::Write { to: operand(0), len: len(), value: operand(1) }],
            _ => {
                let addresses = instruction.arguments().into_iter().filter(|value| value.ty().scalar().is_pointer());
                addresses.map(|at| Self::Unknown { at }).collect()
            }
        }
    }

    /// The addresses that it follows.
    pub fn addresses(self) -> Vec<Value> {
        match self {
            Self::Read { from: at, .. } | Self::Write { to: at, .. } | Self::Unknown { at } => vec![at],
            Self::Copy { to, from, .. } => vec![to, from],
        }
    }
}

pub fn calls(value: Value, prefix: &str) -> bool {
    value.callee().is_some_and(|callee| callee.name().starts_with(prefix))
}
