//! A context, and the types and constants that live in it.

use super::{Handle, Value, copy_message, numbering};
use crate::step::error::{Error, Result};
use std::cell::RefCell;
use std::ffi::c_void;

/// Owns modules and types. It stays on one thread.
pub struct Context {
    pub(super) handle: Handle,
    errors: Box<RefCell<Vec<String>>>,
}

impl Context {
    pub fn new() -> Self {
        extern "C" fn note(diagnostic: Handle, errors: *mut c_void) {
            const ERROR: i32 = 0;
            if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
                // SAFETY: this is the context's box, which lives as long as the context.
                let errors = unsafe { &*errors.cast::<RefCell<Vec<String>>>() };
                errors.borrow_mut().push(copy_message(llvm!(LLVMGetDiagInfoDescription(diagnostic))));
            }
        }
        let context = Self { handle: llvm!(LLVMContextCreate()), errors: Box::default() };
        llvm!(LLVMContextSetDiagnosticHandler(context.handle, note, (&raw const *context.errors).cast_mut().cast()));
        llvm!(LLVMContextSetDiscardValueNames(context.handle, 1));
        context
    }

    /// Fails if a call returned a nonzero `status` or has reported an error.
    pub(super) fn check(&self, status: i32) -> Result<()> {
        let errors = self.errors.take();
        if status == 0 && errors.is_empty() { Ok(()) } else { Err(Error::Llvm(errors.join("\n"))) }
    }

    pub fn void(&self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.handle)))
    }

    pub fn integer(&self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.handle, bits)))
    }

    pub fn float(&self) -> Type {
        Type(llvm!(LLVMFloatTypeInContext(self.handle)))
    }

    pub fn bfloat(&self) -> Type {
        Type(llvm!(LLVMBFloatTypeInContext(self.handle)))
    }

    pub fn pointer(&self, address_space: u32) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.handle, address_space)))
    }

    /// A pointer to a GPU's global memory.
    pub fn global_pointer(&self) -> Type {
        self.pointer(1)
    }

    /// `number` as a pointer.
    pub fn address(&self, number: u64) -> Value {
        Value(llvm!(LLVMConstIntToPtr(self.integer(64).constant(number).0, self.pointer(0).0)))
    }

    pub fn bytes(&self, bytes: &[u8]) -> Value {
        Value(llvm!(LLVMConstStringInContext2(self.handle, bytes.as_ptr(), bytes.len(), 1)))
    }

    /// Metadata that lists constants or other metadata.
    pub fn tuple(&self, constants: &[Value]) -> Value {
        let items: Vec<_> = constants.iter().map(|constant| llvm!(LLVMValueAsMetadata(constant.0))).collect();
        let node = llvm!(LLVMMDNodeInContext2(self.handle, items.as_ptr(), items.len()));
        Value(llvm!(LLVMMetadataAsValue(self.handle, node)))
    }

    /// The `llvm.loop` metadata that holds one `hint` with its `arguments`. LLVM wants it to name itself first.
    pub fn loop_hint(&self, hint: &str, arguments: &[Value]) -> Value {
        let name = llvm!(LLVMMDStringInContext2(self.handle, hint.as_ptr(), hint.len()));
        let itself = llvm!(LLVMTemporaryMDNode(self.handle, std::ptr::null(), 0));
        let hint = self.tuple(&[&[Value(llvm!(LLVMMetadataAsValue(self.handle, name)))], arguments].concat());
        let items = [itself, llvm!(LLVMValueAsMetadata(hint.0))];
        let node = llvm!(LLVMMDNodeInContext2(self.handle, items.as_ptr(), items.len()));
        llvm!(LLVMMetadataReplaceAllUsesWith(itself, node));
        Value(llvm!(LLVMMetadataAsValue(self.handle, node)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.handle));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(pub(super) Handle);

impl Type {
    fn kind(self) -> i32 {
        llvm!(LLVMGetTypeKind(self.0))
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == numbering::get().pointer_type
    }

    pub fn is_struct(self) -> bool {
        self.kind() == numbering::get().struct_type
    }

    /// Whether it is a vector whose length is a multiple of `vscale`, which only the CPU knows.
    pub fn is_scalable(self) -> bool {
        self.kind() == numbering::get().scalable_vector_type
    }

    /// The number of a vector's items.
    pub fn lane_count(self) -> u32 {
        llvm!(LLVMGetVectorSize(self.0))
    }

    /// A vector of `len` items of this type.
    pub fn vector(self, len: usize) -> Self {
        Self(llvm!(LLVMVectorType(self.0, len as u32)))
    }

    /// A vector's item, or else the type itself.
    pub fn scalar(self) -> Self {
        let is_vector = self.kind() == numbering::get().vector_type || self.is_scalable();
        if is_vector { Self(llvm!(LLVMGetElementType(self.0))) } else { self }
    }

    pub fn integer_bits(self) -> Option<u32> {
        (self.kind() == numbering::get().integer_type).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    /// The bits of an integer, an `f32`, an `f64`, or a vector of those.
    pub fn number_bits(self) -> Option<u32> {
        match self.float_name() {
            Some("f32") => Some(32),
            Some(_) => Some(64),
            None if self.scalar() == self => self.integer_bits(),
            None => Some(self.scalar().number_bits()? * self.lane_count()),
        }
    }

    /// Rust's name for a float type.
    pub fn float_name(self) -> Option<&'static str> {
        match self.kind() {
            kind if kind == numbering::get().float_type => Some("f32"),
            kind if kind == numbering::get().double_type => Some("f64"),
            _ => None,
        }
    }

    pub fn array(self, len: u64) -> Self {
        Self(llvm!(LLVMArrayType2(self.0, len)))
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(llvm!(LLVMFunctionType(self.0, parameters.as_ptr().cast(), parameters.len() as u32, 0)))
    }

    /// A constant of this integer type.
    pub fn constant(self, number: u64) -> Value {
        Value(llvm!(LLVMConstInt(self.0, number, 0)))
    }

    /// An array of `constants` of this type.
    pub fn constants(self, constants: &[Value]) -> Value {
        Value(llvm!(LLVMConstArray2(self.0, constants.as_ptr().cast(), constants.len() as u64)))
    }

    /// A value of this type that may hold anything.
    pub fn undefined(self) -> Value {
        Value(llvm!(LLVMGetUndef(self.0)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }
}
