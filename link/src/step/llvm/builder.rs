//! Writes new instructions.

use super::value::attribute_kind;
use super::{Block, Context, Handle, Opcode, Place, Type, Value, numbering};

pub struct Builder(Handle);

impl Builder {
    pub fn before(instruction: Value) -> Self {
        let builder = Self(llvm!(LLVMCreateBuilderInContext(instruction.context())));
        llvm!(LLVMPositionBuilderBefore(builder.0, instruction.0));
        builder
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self(llvm!(LLVMCreateBuilderInContext(block.function().context())));
        llvm!(LLVMPositionBuilderAtEnd(builder.0, block.0));
        builder
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (start, len) = (arguments.as_ptr().cast(), arguments.len() as u32);
        let call = llvm!(LLVMBuildCall2(self.0, function.signature().0, function.0, start, len, c"".as_ptr()));
        llvm!(LLVMSetInstructionCallConv(call, llvm!(LLVMGetFunctionCallConv(function.0))));
        Value(call)
    }

    /// Inline assembly that only computes a `result` from its arguments. LLVM may move it, but cannot see into it.
    pub fn assembly(&self, text: &str, constraints: &str, result: Type, arguments: &[Value]) -> Value {
        let signature = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>()).0;
        let [(text, text_len), (rules, rules_len)] = [text, constraints].map(|text| (text.as_ptr(), text.len()));
        let code = llvm!(LLVMGetInlineAsm(signature, text, text_len, rules, rules_len, 0, 0, 0, 0));
        let (start, len) = (arguments.as_ptr().cast(), arguments.len() as u32);
        let call = Value(llvm!(LLVMBuildCall2(self.0, signature, code, start, len, c"".as_ptr())));
        for (name, number) in [("nounwind", 0), ("willreturn", 0), ("memory", numbering::get().no_memory_effects)] {
            let attribute = llvm!(LLVMCreateEnumAttribute(call.context(), attribute_kind(name), number));
            llvm!(LLVMAddCallSiteAttribute(call.0, Place::Function as u32, attribute));
        }
        call
    }

    /// Empty assembly, which LLVM neither removes nor copies.
    pub fn pin(&self, context: &Context) {
        let signature = context.void().function(&[]).0;
        let code = llvm!(LLVMGetInlineAsm(signature, "".as_ptr(), 0, "".as_ptr(), 0, 1, 0, 0, 0));
        let call = llvm!(LLVMBuildCall2(self.0, signature, code, std::ptr::null(), 0, c"".as_ptr()));
        for (name, number) in [("convergent", 0), ("memory", numbering::get().no_memory_effects)] {
            let attribute = llvm!(LLVMCreateEnumAttribute(context.handle, attribute_kind(name), number));
            llvm!(LLVMAddCallSiteAttribute(call, Place::Function as u32, attribute));
        }
    }

    /// Converts `value`, unless it is of type `to` already.
    pub fn cast(&self, how: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.0, how.number(), value.0, to.0, c"".as_ptr())))
    }

    /// The same bits as a value of type `to`.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildBitCast(self.0, value.0, to.0, c"".as_ptr())))
    }

    /// The nearest float of the narrower type `to`.
    pub fn round_float(&self, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildFPTrunc(self.0, value.0, to.0, c"".as_ptr())))
    }

    /// The item of `vector` at `index`, or poison if it has none there.
    pub fn lane(&self, vector: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.0, vector.0, index.0, c"".as_ptr())))
    }

    /// The items of `vector`.
    pub fn lanes(&self, vector: Value) -> Vec<Value> {
        (0..vector.ty().lane_count()).map(|index| self.lane(vector, lane_index(vector, index))).collect()
    }

    /// The vector of these `lanes`, of which there is at least one.
    pub fn vector(&self, lanes: &[Value]) -> Value {
        (0..).zip(lanes).fold(lanes[0].ty().vector(lanes.len()).undefined(), |vector, (index, lane)| {
            Value(llvm!(LLVMBuildInsertElement(self.0, vector.0, lane.0, lane_index(vector, index).0, c"".as_ptr())))
        })
    }

    /// The struct of type `ty` with these `fields`.
    pub fn structure(&self, ty: Type, fields: &[Value]) -> Value {
        (0..).zip(fields).fold(ty.undefined(), |whole, (index, field)| {
            Value(llvm!(LLVMBuildInsertValue(self.0, whole.0, field.0, index, c"".as_ptr())))
        })
    }

    pub fn local(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildAlloca(self.0, ty.0, c"".as_ptr())))
    }

    /// Reads at `offset` bytes from `base`.
    pub fn load(&self, ty: Type, base: Value, offset: u64, alignment: u32) -> Value {
        let load = llvm!(LLVMBuildLoad2(self.0, ty.0, self.offset(base, offset), c"".as_ptr()));
        llvm!(LLVMSetAlignment(load, alignment));
        Value(load)
    }

    /// Writes at `offset` bytes from `base`.
    pub fn store(&self, value: Value, base: Value, offset: u64, alignment: u32) {
        let store = llvm!(LLVMBuildStore(self.0, value.0, self.offset(base, offset)));
        llvm!(LLVMSetAlignment(store, alignment));
    }

    fn offset(&self, base: Value, bytes: u64) -> Handle {
        let [byte, word] = [8, 64].map(|bits| Type(llvm!(LLVMIntTypeInContext(base.context(), bits))));
        llvm!(LLVMBuildInBoundsGEP2(self.0, byte.0, base.0, &word.constant(bytes).0, 1, c"".as_ptr()))
    }

    pub fn copy_of(&self, instruction: Value) -> Value {
        let copy = llvm!(LLVMInstructionClone(instruction.0));
        llvm!(LLVMInsertIntoBuilder(self.0, copy));
        Value(copy)
    }

    /// Moves an instruction here.
    pub fn take(&self, instruction: Value) {
        llvm!(LLVMInstructionRemoveFromParent(instruction.0));
        llvm!(LLVMInsertIntoBuilder(self.0, instruction.0));
    }

    /// Arithmetic or a bit operation on two integers.
    pub fn combine(&self, how: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.0, how.number(), left.0, right.0, c"".as_ptr())))
    }

    /// Compares two integers. `test` is a name that [`Value::tested`] gives.
    pub fn compare(&self, left: Value, test: &str, right: Value) -> Value {
        let (predicate, _) =
            numbering::get().tests.into_iter().find(|&(_, name)| name == test).expect("it has a sample");
        Value(llvm!(LLVMBuildICmp(self.0, predicate, left.0, right.0, c"".as_ptr())))
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.0, condition.0, if_true.0, if_false.0, c"".as_ptr())))
    }

    /// `value`, or some fixed value if that is poison.
    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.0, value.0, c"".as_ptr())))
    }

    pub fn not(&self, condition: Value) -> Value {
        self.combine(Opcode::XOR, condition, condition.ty().constant(1))
    }

    /// Whether two conditions hold. The second may be poison if the first does not.
    pub fn both(&self, first: Value, second: Value) -> Value {
        if first.as_integer() == Some(1) { second } else { self.select(first, second, first.ty().zero()) }
    }

    /// A `phi` with no operands yet.
    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildPhi(self.0, ty.0, c"".as_ptr())))
    }

    pub fn jump(&self, to: Block) {
        llvm!(LLVMBuildBr(self.0, to.0));
    }

    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) {
        llvm!(LLVMBuildCondBr(self.0, condition.0, if_true.0, if_false.0));
    }

    pub fn switch(&self, value: Value, cases: &[(Value, Block)], otherwise: Block) {
        let switch = llvm!(LLVMBuildSwitch(self.0, value.0, otherwise.0, cases.len() as u32));
        for (case, block) in cases {
            llvm!(LLVMAddCase(switch, case.0, block.0));
        }
    }

    pub fn return_value(&self, value: Value) {
        llvm!(LLVMBuildRet(self.0, value.0));
    }

    pub fn return_void(&self) {
        llvm!(LLVMBuildRetVoid(self.0));
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.0));
    }
}

fn lane_index(vector: Value, index: u32) -> Value {
    Type(llvm!(LLVMIntTypeInContext(vector.context(), 32))).constant(index.into())
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.0));
    }
}
