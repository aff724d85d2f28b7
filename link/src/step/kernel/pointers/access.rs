//! The memory that an instruction touches.

use crate::step::llvm::{Opcode, Value};

#[derive(Default)]
pub struct Access {
    pub from: Option<Value>,
    pub to: Option<Value>,
    /// What it writes, unless it copies.
    pub value: Option<Value>,
}

impl Access {
    pub fn of(instruction: Value) -> Self {
        let operand = |index| Some(instruction.operand(index));
        match instruction.opcode() {
            Some(Opcode::LOAD) => Self { from: operand(0), ..Self::default() },
            Some(Opcode::STORE) => Self { to: operand(1), value: operand(0), from: None },
            Some(Opcode::ATOMIC_UPDATE) => Self { to: operand(0), value: operand(1), from: operand(0) },
            Some(Opcode::COMPARE_SWAP) => Self { to: operand(0), value: operand(2), from: operand(0) },
            _ if calls(instruction, "llvm.memset") => Self { to: operand(0), value: operand(1), from: None },
            _ if calls(instruction, "llvm.mem") => Self { to: operand(0), from: operand(1), value: None },
            _ => Self::default(),
        }
    }
}

pub fn calls(value: Value, prefix: &str) -> bool {
    value.callee().is_some_and(|callee| callee.name().starts_with(prefix))
}
