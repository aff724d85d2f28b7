//! Values: functions, variables, constants and instructions.

use super::{Block, Handle, Opcode, Type, api, copy_bytes, copy_text, list, numbering};
use std::ptr::null_mut;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) Handle);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
}

/// Where on a function an attribute sits.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Place {
    Result = 0,
    FirstParameter = 1,
    Function = u32::MAX,
}

/// Whether a value is of the class that `$test`, one of the `LLVMIsA…` functions, stands for.
macro_rules! is_a {
    ($test:ident($value:expr)) => {
        !llvm!($test($value.0)).is_null()
    };
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()))
}

/// Any value.
impl Value {
    pub(super) fn new(handle: Handle) -> Option<Self> {
        (!handle.is_null()).then_some(Self(handle))
    }

    pub(super) fn context(self) -> Handle {
        llvm!(LLVMGetTypeContext(self.ty().0))
    }

    pub fn is_parameter(self) -> bool {
        is_a!(LLVMIsAArgument(self))
    }

    pub fn is_function(self) -> bool {
        is_a!(LLVMIsAFunction(self))
    }

    pub fn is_variable(self) -> bool {
        is_a!(LLVMIsAGlobalVariable(self))
    }

    pub fn is_symbol(self) -> bool {
        is_a!(LLVMIsAGlobalValue(self))
    }

    pub fn is_constant(self) -> bool {
        is_a!(LLVMIsAConstant(self))
    }

    pub fn is_undefined(self) -> bool {
        llvm!(LLVMIsUndef(self.0)) != 0
    }

    /// Whether it is a constant with no bit set.
    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.0)) != 0
    }

    pub fn is_instruction(self) -> bool {
        is_a!(LLVMIsAInstruction(self))
    }

    /// What an instruction or a constant expression does.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            return Some(Opcode::of_number(llvm!(LLVMGetInstructionOpcode(self.0))));
        }
        is_a!(LLVMIsAConstantExpr(self)).then(|| Opcode::of_number(llvm!(LLVMGetConstOpcode(self.0))))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut len = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut len));
        copy_text(start, len)
    }

    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr(), name.len()));
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let count = if is_a!(LLVMIsAUser(self)) { llvm!(LLVMGetNumOperands(self.0)) } else { 0 };
        (0..count as u32).filter_map(move |index| Self::new(llvm!(LLVMGetOperand(self.0, index))))
    }

    pub fn operand(self, index: usize) -> Self {
        self.operands().nth(index).expect("the value has this operand")
    }

    pub fn users(self) -> Vec<Self> {
        list(llvm!(LLVMGetFirstUse(self.0)), |at| llvm!(LLVMGetNextUse(at)), |at| Self(llvm!(LLVMGetUser(at))))
    }

    pub fn replace_uses(self, with: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    /// The value of a constant integer of up to 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        let fits = is_a!(LLVMIsAConstantInt(self)) && self.ty().integer_bits()? <= 64;
        fits.then(|| llvm!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// The value of a constant array of bytes.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        (is_a!(LLVMIsAConstantDataArray(self)) && llvm!(LLVMIsConstantString(self.0)) != 0).then(|| {
            let mut len = 0;
            let start = llvm!(LLVMGetAsString(self.0, &mut len));
            copy_bytes(start, len)
        })
    }

    /// The text of inline assembly.
    pub fn as_assembly(self) -> Option<String> {
        is_a!(LLVMIsAInlineAsm(self)).then(|| {
            let mut len = 0;
            let start = llvm!(LLVMGetInlineAsmAsmString(self.0, &mut len));
            copy_text(start, len)
        })
    }

    /// The constraints on the operands of inline assembly, and the type of function that it is called as.
    pub fn assembly_operands(self) -> (String, Type) {
        let mut len = 0;
        let start = llvm!(LLVMGetInlineAsmConstraintString(self.0, &mut len));
        (copy_text(start, len), Type(llvm!(LLVMGetInlineAsmFunctionType(self.0))))
    }

    /// What a call calls: a function, assembly or a pointer.
    pub fn callee(self) -> Option<Self> {
        matches!(self.opcode()?, Opcode::CALL | Opcode::INVOKE).then(|| Self(llvm!(LLVMGetCalledValue(self.0))))
    }

    /// The value that a variable starts with.
    pub fn initializer(self) -> Option<Self> {
        self.is_variable().then(|| Self::new(llvm!(LLVMGetInitializer(self.0))))?
    }
}

/// A function, variable or alias.
impl Value {
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    /// Also drops what the host's linker was to be told of the symbol.
    pub fn set_linkage(self, linkage: Linkage) {
        let numbers = numbering::get();
        llvm!(LLVMSetVisibility(self.0, numbers.default_visibility));
        llvm!(LLVMSetLinkage(self.0, if linkage == Linkage::External { numbers.external } else { numbers.internal }));
        if is_a!(LLVMIsAGlobalObject(self)) {
            llvm!(LLVMSetComdat(self.0, null_mut()));
            llvm!(LLVMSetSection(self.0, c"".as_ptr()));
        }
    }

    /// The bytes that a value of `ty` takes in this symbol's module.
    pub fn size_of(self, ty: Type) -> u64 {
        llvm!(LLVMABISizeOfType(self.layout(), ty.0))
    }

    /// Where part `index` of the struct, array or vector `ty` starts in this symbol's module, and the part's type.
    pub fn part_of(self, ty: Type, index: u64) -> (u64, Type) {
        if ty.is_struct() {
            let field = Type(llvm!(LLVMStructGetTypeAtIndex(ty.0, index as u32)));
            return (llvm!(LLVMOffsetOfElement(self.layout(), ty.0, index as u32)), field);
        }
        let item = Type(llvm!(LLVMGetElementType(ty.0)));
        (index.wrapping_mul(self.size_of(item)), item)
    }

    fn layout(self) -> Handle {
        llvm!(LLVMGetModuleDataLayout(llvm!(LLVMGetGlobalParent(self.0))))
    }

    /// Keeps the symbol inside the program or shared library that it is linked into.
    pub fn hide(self) {
        llvm!(LLVMSetVisibility(self.0, numbering::get().hidden));
    }
}

/// A variable.
impl Value {
    pub fn is_mutable(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.0)) == 0
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.0)) != 0
    }

    /// Stops the optimiser from trusting the first value.
    pub fn distrust_initializer(self) {
        llvm!(LLVMSetExternallyInitialized(self.0, 1));
    }

    pub fn delete_variable(self) {
        llvm!(LLVMDeleteGlobal(self.0));
    }
}

/// A function.
impl Value {
    pub fn signature(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn parameter(self, index: u32) -> Self {
        Self(llvm!(LLVMGetParam(self.0, index)))
    }

    pub fn blocks(self) -> Vec<Block> {
        list(llvm!(LLVMGetFirstBasicBlock(self.0)), |block| llvm!(LLVMGetNextBasicBlock(block)), Block)
    }

    pub fn add_block(self) -> Block {
        Block(llvm!(LLVMAppendBasicBlockInContext(self.context(), self.0, c"".as_ptr())))
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The instructions that call it.
    pub fn calls(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn make_kernel(self) {
        llvm!(LLVMSetFunctionCallConv(self.0, numbering::get().kernel_convention));
    }

    /// Says that it neither reads nor writes memory.
    pub fn make_pure(self) {
        self.add_attribute(Place::Function, "memory", numbering::get().no_memory_effects);
    }

    pub fn remove_personality(self) {
        llvm!(LLVMSetPersonalityFn(self.0, null_mut()));
    }

    pub fn has_attribute(self, name: &str) -> bool {
        !self.attribute(Place::Function, name).is_null()
    }

    pub(super) fn attribute(self, place: Place, name: &str) -> Handle {
        llvm!(LLVMGetEnumAttributeAtIndex(self.0, place as u32, attribute_kind(name)))
    }

    /// Adds attributes without a value to the function itself.
    pub fn add_attributes(self, names: &[&str]) {
        names.iter().for_each(|name| self.add_attribute(Place::Function, name, 0));
    }

    pub fn add_attribute(self, place: Place, name: &str, number: u64) {
        self.attach(place, llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind(name), number)));
    }

    pub fn add_type_attribute(self, place: Place, name: &str, ty: Type) {
        self.attach(place, llvm!(LLVMCreateTypeAttribute(self.context(), attribute_kind(name), ty.0)));
    }

    pub fn add_text_attribute(self, place: Place, name: &str, text: &str) {
        let (name_len, text_len) = (name.len() as u32, text.len() as u32);
        let attribute =
            llvm!(LLVMCreateStringAttribute(self.context(), name.as_ptr(), name_len, text.as_ptr(), text_len));
        self.attach(place, attribute);
    }

    fn attach(self, place: Place, attribute: Handle) {
        llvm!(LLVMAddAttributeAtIndex(self.0, place as u32, attribute));
    }

    pub fn remove_attributes(self, names: &[&str]) {
        let place = Place::Function as u32;
        for name in names {
            match attribute_kind(name) {
                0 => llvm!(LLVMRemoveStringAttributeAtIndex(self.0, place, name.as_ptr(), name.len() as u32)),
                kind => llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, place, kind)),
            }
        }
    }
}

/// An instruction.
impl Value {
    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Self> {
        Self::new(llvm!(LLVMGetNextInstruction(self.0)))
    }

    pub fn is_float_quotient(self) -> bool {
        llvm!(LLVMGetInstructionOpcode(self.0)) == numbering::get().float_quotient
    }

    /// A call's arguments.
    pub fn arguments(self) -> Vec<Self> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.0)) as usize).collect()
    }

    /// Where each operand of a `phi` comes from.
    pub fn incoming_blocks(self) -> impl Iterator<Item = Block> {
        (0..self.operands().count() as u32).map(move |index| Block(llvm!(LLVMGetIncomingBlock(self.0, index))))
    }

    /// The operand of a `phi` that comes from `block`.
    pub fn incoming_from(self, block: Block) -> Self {
        self.operand(self.incoming_blocks().position(|from| from == block).expect("it is a predecessor"))
    }

    pub fn add_incoming(self, value: Self, from: Block) {
        llvm!(LLVMAddIncoming(self.0, &value.0, &from.0, 1));
    }

    /// The values of a `switch`, each with its target.
    pub fn cases(self) -> Vec<(Self, Block)> {
        // SAFETY: that is the function's signature. Before LLVM 22 there is none, and the values are operands.
        let get =
            unsafe { api::get().library.get::<unsafe extern "C" fn(Handle, u32) -> Handle>("LLVMGetSwitchCaseValue") };
        let value = |index: usize| match &get {
            // SAFETY: this is a `switch`, and the index is that of a successor other than the default.
            Ok(get) => Self(unsafe { get(self.0, index as u32) }),
            Err(_) => self.operand(2 * index),
        };
        self.block().successors().into_iter().enumerate().skip(1).map(|(index, to)| (value(index), to)).collect()
    }

    /// Takes back the promises of a call or a load that no operand or result is poison, so that it can run at any time.
    pub fn allow_poison(self) {
        if self.callee().is_some() {
            for place in 0..=self.arguments().len() as u32 {
                llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, place, attribute_kind("noundef")));
            }
        }
        self.set_metadata("noundef", None);
    }

    /// Whether a call promises to touch no memory.
    pub fn is_pure_call(self) -> bool {
        let effects = llvm!(LLVMGetCallSiteEnumAttribute(self.0, Place::Function as u32, attribute_kind("memory")));
        !effects.is_null() && llvm!(LLVMGetEnumAttributeValue(effects)) == numbering::get().no_memory_effects
    }

    /// Promises that the address which a call returns is a multiple of `bytes`.
    pub fn align_result(self, bytes: u64) {
        let attribute = llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind("align"), bytes));
        llvm!(LLVMAddCallSiteAttribute(self.0, Place::Result as u32, attribute));
    }

    /// What a call promises of the address that it returns.
    pub fn result_alignment(self) -> u64 {
        self.alignment_at(Place::Result as u32)
    }

    /// What a call promises of the address that is its argument `index`.
    pub fn alignment_of(self, index: u32) -> u64 {
        self.alignment_at(Place::FirstParameter as u32 + index)
    }

    fn alignment_at(self, place: u32) -> u64 {
        let attribute = llvm!(LLVMGetCallSiteEnumAttribute(self.0, place, attribute_kind("align")));
        if attribute.is_null() { 1 } else { llvm!(LLVMGetEnumAttributeValue(attribute)) }
    }

    /// The type that an offset's first index counts.
    pub fn indexed_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// The bytes by which an offset instruction moves for each step of its first index.
    pub fn stride(self) -> u64 {
        self.block().function().size_of(self.indexed_type())
    }

    /// The bytes of a local variable, unless it is an array of a length that is known only at run time.
    pub fn local_size(self) -> Option<u64> {
        Some(self.operand(0).as_integer()? * self.block().function().size_of(Type(llvm!(LLVMGetAllocatedType(self.0)))))
    }

    /// Whether a sum, difference, product, left shift or truncation promises not to wrap, as a signed or an unsigned one.
    pub fn cannot_wrap(self, is_signed: bool) -> bool {
        0 != if is_signed { llvm!(LLVMGetNSW(self.0)) } else { llvm!(LLVMGetNUW(self.0)) }
    }

    /// Whether an offset promises that none of its indices is negative.
    pub fn only_advances(self) -> bool {
        llvm!(LLVMGEPGetNoWrapFlags(self.0)) & numbering::get().unsigned_offset != 0
    }

    pub fn is_float_sum(self) -> bool {
        llvm!(LLVMGetInstructionOpcode(self.0)) == numbering::get().float_sum
    }

    /// What a comparison asks, by LLVM's name for it, if `numbering.ll` has a sample of that.
    pub fn tested(self) -> Option<&'static str> {
        let predicate = self.predicate()?;
        numbering::get().tests.iter().find(|&&(number, _)| number == predicate).map(|&(_, name)| name)
    }

    /// LLVM numbers the tests of integers and of floats apart, and gives 0 for a value of the other kind.
    pub(super) fn predicate(self) -> Option<i32> {
        Some(llvm!(LLVMGetICmpPredicate(self.0)).max(llvm!(LLVMGetFCmpPredicate(self.0)))).filter(|&number| number != 0)
    }

    pub fn has_metadata(self, name: &str) -> bool {
        let kind = llvm!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr(), name.len() as u32));
        !llvm!(LLVMGetMetadata(self.0, kind)).is_null()
    }

    pub fn remove_call_attribute(self, name: &str) {
        llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, Place::Function as u32, attribute_kind(name)));
    }

    pub fn set_operand(self, index: usize, value: Self) {
        llvm!(LLVMSetOperand(self.0, index as u32, value.0));
    }

    pub fn replace_operand(self, old: Self, new: Self) {
        let places = self.operands().enumerate().filter(|&(_, operand)| operand == old);
        places.for_each(|(index, _)| self.set_operand(index, new));
    }

    /// What a two-way branch tests.
    pub fn condition(self) -> Self {
        Self(llvm!(LLVMGetCondition(self.0)))
    }

    /// Sets what a two-way branch tests.
    pub fn set_condition(self, condition: Self) {
        llvm!(LLVMSetCondition(self.0, condition.0));
    }

    pub fn set_metadata(self, name: &str, node: Option<Self>) {
        let kind = llvm!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr(), name.len() as u32));
        llvm!(LLVMSetMetadata(self.0, kind, node.map_or(null_mut(), |node| node.0)));
    }

    /// Takes back the promise that an addition, subtraction, product or left shift has no signed overflow.
    pub fn allow_signed_wrap(self) {
        llvm!(LLVMSetNSW(self.0, 0));
    }

    /// The bytes to which a load or store is aligned.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.0))
    }

    /// Aligns a local variable to at least so many bytes.
    pub fn raise_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.0, self.alignment().max(bytes)));
    }

    /// Whether a load or store is neither atomic nor volatile.
    pub fn is_ordinary_access(self) -> bool {
        llvm!(LLVMGetOrdering(self.0)) == numbering::get().not_atomic && llvm!(LLVMGetVolatile(self.0)) == 0
    }

    /// Makes a load or store an ordinary one.
    pub fn clear_volatile(self) {
        llvm!(LLVMSetVolatile(self.0, 0));
    }

    /// Makes an atomic access relaxed, and tells whether it was stronger.
    pub fn relax(self) -> bool {
        let relaxed = numbering::get().relaxed;
        let was_stronger = llvm!(LLVMGetOrdering(self.0)) != relaxed;
        llvm!(LLVMSetOrdering(self.0, relaxed));
        was_stronger
    }

    /// Deletes an instruction that nothing uses.
    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Deletes an instruction, and gives its users `value`.
    pub fn replace(self, value: Self) {
        self.replace_uses(value);
        self.erase();
    }
}
