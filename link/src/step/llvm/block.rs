//! Basic blocks.

use super::{Builder, Handle, Opcode, Value, list};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub(super) Handle);

impl Block {
    pub fn function(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstInstruction(self.0)), |instruction| llvm!(LLVMGetNextInstruction(instruction)), Value)
    }

    pub fn phis(self) -> Vec<Value> {
        self.instructions().into_iter().take_while(|instruction| instruction.is(Opcode::PHI)).collect()
    }

    /// The first instruction that is no `phi`.
    pub fn start(self) -> Value {
        self.instructions().into_iter().find(|instruction| !instruction.is(Opcode::PHI)).expect("it has a terminator")
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        (0..llvm!(LLVMGetNumSuccessors(terminator))).map(|at| Self(llvm!(LLVMGetSuccessor(terminator, at)))).collect()
    }

    pub fn predecessors(self) -> Vec<Self> {
        // A block is a value, which the branches to it use.
        Value(self.0).users().into_iter().filter(|user| user.is_instruction()).map(Value::block).collect()
    }

    /// A new, empty block just above this one.
    pub fn add_before(self) -> Self {
        Self(llvm!(LLVMInsertBasicBlockInContext(self.function().context(), self.0, c"".as_ptr())))
    }

    /// Moves the instructions before `instruction` to a new block, which gets this one's predecessors and has no
    /// terminator yet.
    pub fn split_before(self, instruction: Value) -> Self {
        let head = self.add_before();
        for from in self.predecessors() {
            for (index, _) in from.successors().into_iter().enumerate().filter(|&(_, to)| to == self) {
                llvm!(LLVMSetSuccessor(from.terminator().0, index as u32, head.0));
            }
        }
        let builder = Builder::at_end(head);
        let mut first = Value(llvm!(LLVMGetFirstInstruction(self.0)));
        while first != instruction {
            let next = first.next().expect("the block holds the instruction");
            builder.take(first);
            first = next;
        }
        head
    }
}
