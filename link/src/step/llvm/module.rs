//! A module: functions and globals.

use super::{Context, Handle, Machine, Type, Value, c_string, copy_message, list, take_buffer};
use crate::step::error::{Error, Result};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

pub struct Module<'a> {
    pub(super) handle: Handle,
    pub context: &'a Context,
}

impl<'a> Module<'a> {
    pub fn new(context: &'a Context, machine: &Machine) -> Self {
        let module = Self { handle: llvm!(LLVMModuleCreateWithNameInContext(c"".as_ptr(), context.handle)), context };
        machine.adopt(&module);
        module
    }

    /// Reads `bitcode` except for the bodies of its functions, which linking or [`Self::read_body`] reads.
    pub fn open(context: &'a Context, bitcode: &'a [u8]) -> Result<Self> {
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr(), bitcode.len(), c"".as_ptr(), 0));
        let mut handle = null_mut();
        context.check(llvm!(LLVMGetBitcodeModuleInContext2(context.handle, buffer, &mut handle)))?;
        Ok(Self { handle, context })
    }

    pub fn parse(context: &'a Context, text: &str) -> Result<Self> {
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr(), text.len(), c"".as_ptr()));
        let (mut handle, mut message) = (null_mut(), null());
        llvm!(LLVMContextSetDiscardValueNames(context.handle, 0));
        let status = llvm!(LLVMParseIRInContext(context.handle, buffer, &mut handle, &mut message));
        llvm!(LLVMContextSetDiscardValueNames(context.handle, 1));
        if status == 0 { Ok(Self { handle, context }) } else { Err(Error::Llvm(copy_message(message))) }
    }

    /// The C API reads a body only on the way to running passes on it, so this runs none.
    pub fn read_body(&self, function: Value) {
        let passes = llvm!(LLVMCreateFunctionPassManagerForModule(self.handle));
        llvm!(LLVMRunFunctionPassManager(passes, function.0));
        llvm!(LLVMDisposePassManager(passes));
    }

    /// Takes from `other` its external definitions and what they reach.
    pub fn link(&self, other: Self) -> Result<()> {
        self.context.check(llvm!(LLVMLinkModules2(self.handle, ManuallyDrop::new(other).handle)))
    }

    /// Runs `passes`, written as for `opt -passes`, for no machine in particular.
    pub fn run(&self, passes: &str) -> Result<()> {
        self.run_for(null_mut(), None, passes)
    }

    pub(super) fn run_for(&self, machine: Handle, function: Option<Value>, passes: &str) -> Result<()> {
        // By name, `instcombine` would insist on reaching a fixed point in one round.
        let passes = c_string(&passes.replace("instcombine", "instcombine<no-verify-fixpoint>"));
        let options = llvm!(LLVMCreatePassBuilderOptions());
        let error = match function {
            Some(function) => llvm!(LLVMRunPassesOnFunction(function.0, passes.as_ptr(), machine, options)),
            None => llvm!(LLVMRunPasses(self.handle, passes.as_ptr(), machine, options)),
        };
        llvm!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() {
            self.context.check(0)
        } else {
            Err(Error::Llvm(copy_message(llvm!(LLVMGetErrorMessage(error)))))
        }
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: i32 = 2;
        let mut message = null();
        match llvm!(LLVMVerifyModule(self.handle, RETURN_STATUS, &mut message)) {
            0 => Ok(()),
            _ => Err(Error::Llvm(copy_message(message))),
        }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(LLVMWriteBitcodeToMemoryBuffer(self.handle)))
    }

    pub fn text(&self) -> String {
        copy_message(llvm!(LLVMPrintModuleToString(self.handle)))
    }

    /// Drops debug information and `global_asm!`.
    pub fn strip(&self, keeps_lines: bool) {
        if !keeps_lines {
            llvm!(LLVMStripModuleDebugInfo(self.handle));
        }
        llvm!(LLVMSetModuleInlineAsm2(self.handle, c"".as_ptr(), 0));
    }

    pub fn functions(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstFunction(self.handle)), |function| llvm!(LLVMGetNextFunction(function)), Value)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstGlobal(self.handle)), |variable| llvm!(LLVMGetNextGlobal(variable)), Value)
    }

    pub fn aliases(&self) -> Vec<Value> {
        list(llvm!(LLVMGetFirstGlobalAlias(self.handle)), |alias| llvm!(LLVMGetNextGlobalAlias(alias)), Value)
    }

    /// Functions, variables and aliases.
    pub fn symbols(&self) -> Vec<Value> {
        [self.functions(), self.variables(), self.aliases()].concat()
    }

    pub fn symbol(&self, name: &str) -> Option<Value> {
        let text = c_string(name);
        Value::new(llvm!(LLVMGetNamedFunction(self.handle, text.as_ptr())))
            .or_else(|| Value::new(llvm!(LLVMGetNamedGlobal(self.handle, text.as_ptr()))))
            .or_else(|| Value::new(llvm!(LLVMGetNamedGlobalAlias(self.handle, name.as_ptr(), name.len()))))
    }

    /// Every call of the function `name`.
    pub fn calls_of(&self, name: &str) -> Vec<Value> {
        self.symbol(name).map(Value::calls).unwrap_or_default()
    }

    /// A new function. LLVM adds a number to a name that is taken.
    pub fn add_function(&self, name: &str, signature: Type) -> Value {
        Value(llvm!(LLVMAddFunction(self.handle, c_string(name).as_ptr(), signature.0)))
    }

    /// The function `name`, declared if it is new.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.symbol(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// Adds a property of a kernel to `nvvm.annotations`.
    pub fn annotate(&self, kernel: Value, name: &str, value: Value) {
        let context = self.context.handle;
        let name =
            llvm!(LLVMMetadataAsValue(context, llvm!(LLVMMDStringInContext2(context, name.as_ptr(), name.len()))));
        let node = self.context.tuple(&[kernel, Value(name), value]);
        llvm!(LLVMAddNamedMetadataOperand(self.handle, c"nvvm.annotations".as_ptr(), node.0));
    }

    pub fn add_constant(&self, name: &str, value: Value) -> Value {
        let variable = llvm!(LLVMAddGlobal(self.handle, value.ty().0, c_string(name).as_ptr()));
        llvm!(LLVMSetInitializer(variable, value.0));
        llvm!(LLVMSetGlobalConstant(variable, 1));
        Value(variable)
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self { handle: llvm!(LLVMCloneModule(self.handle)), context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.handle));
    }
}
