//! Compiles a test's IR.

use super::{BASE_ARCHITECTURE, PTX_VERSION};
use crate::step::llvm::{Context, Machine, Module, Output};
use crate::step::toolchain;

/// The PTX of the module `text`, after `rewrite` and no other pass.
pub fn ptx(text: &str, rewrite: fn(&Module)) -> String {
    ptx_for(BASE_ARCHITECTURE, text, rewrite)
}

/// The same for GPUs of another compute capability.
pub fn ptx_for(architecture: u32, text: &str, rewrite: fn(&Module)) -> String {
    super::start(&toolchain::llvm_library().unwrap()).unwrap();
    let (context, machine) = (Context::new(), Machine::gpu(architecture, PTX_VERSION).unwrap());
    let module = Module::parse(&context, text).unwrap();
    machine.adopt(&module);
    rewrite(&module);
    module.verify().unwrap();
    String::from_utf8(machine.emit(&module, Output::Assembly).unwrap()).unwrap()
}

/// What `look` finds in the module `text`.
pub fn with_module<R>(text: &str, look: impl FnOnce(&Module) -> R) -> R {
    super::start(&toolchain::llvm_library().unwrap()).unwrap();
    look(&Module::parse(&Context::new(), text).unwrap())
}
