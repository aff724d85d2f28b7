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

    /// The instructions between its `phi`s and its terminator.
    pub fn body(self) -> Vec<Value> {
        let mut instructions = self.instructions();
        instructions.pop();
        instructions.retain(|instruction| !instruction.is(Opcode::PHI));
        instructions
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

    /// Makes its branches to `old` go to `new`. The `phi`s of both are left as they are.
    pub fn redirect(self, old: Self, new: Self) {
        for (index, _) in self.successors().into_iter().enumerate().filter(|&(_, to)| to == old) {
            llvm!(LLVMSetSuccessor(self.terminator().0, index as u32, new.0));
        }
    }

    /// What a two-way branch at its end tests, and where that goes if it is true and if it is false.
    pub fn choice(self) -> Option<(Value, [Self; 2])> {
        let targets = <[Self; 2]>::try_from(self.successors()).ok()?;
        let is_choice = targets[0] != targets[1] && !self.terminator().is(Opcode::SWITCH);
        is_choice.then(|| (self.terminator().condition(), targets))
    }

    /// Deletes a block that nothing branches to.
    pub fn erase(self) {
        llvm!(LLVMDeleteBasicBlock(self.0));
    }

    /// A new, empty block just above this one.
    pub fn add_before(self) -> Self {
        Self(llvm!(LLVMInsertBasicBlockInContext(self.function().context(), self.0, c"".as_ptr())))
    }

    /// Moves the instructions before `instruction` to a new block, which gets this one's predecessors and has no
    /// terminator yet.
    pub fn split_before(self, instruction: Value) -> Self {
        let head = self.add_before();
        self.predecessors().into_iter().for_each(|from| from.redirect(self, head));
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
