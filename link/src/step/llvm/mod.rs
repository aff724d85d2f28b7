//! A typed face on LLVM's C API, from the copy of LLVM that ships with rustc.
//!
//! Contexts, modules, builders and machines own their handles. [`Value`], [`Block`] and [`Type`] are plain handles
//! into them, under two rules that the types do not enforce: none is used after it or its module is deleted, and a
//! method that names a kind of value is called on that kind only.
//!
//! The only numbers of LLVM's that are written here are arguments which no module can show: the kind of output, the
//! optimisation level, the verifier's action, an error's severity and an attribute's place. The self-check uses them.

/// Calls a function of the C API.
macro_rules! llvm {
    ($name:ident($($argument:expr),*)) => {{
        let function = $crate::step::llvm::api::get().$name;
        #[allow(unused_unsafe)]
        // SAFETY: handles are live and of the right kind by this module's rules, and buffers outlive the call.
        unsafe { function($($argument),*) }
    }};
}

mod api;
mod block;
mod builder;
mod context;
mod lines;
mod machine;
mod module;
mod numbering;
mod value;

pub use block::Block;
pub use builder::Builder;
pub use context::{Context, Type};
pub use lines::Line;
pub use machine::{Cpu, Machine, Output, start};
pub use module::Module;
pub use numbering::Opcode;
pub use value::{Linkage, Place, Value};

use crate::step::error::{Error, Result};
use api::Handle;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;

/// Loads LLVM. It must come before anything else in this module.
pub fn load(path: &Path) -> Result<()> {
    let unusable = |cause| Error::Unsupported(format!("the LLVM in `{}` cannot be used: {cause}", path.display()));
    api::load(path).map_err(unusable)?;
    numbering::learn().map_err(|error| unusable(error.to_string()))
}

/// LLVM's major version.
pub fn version() -> u32 {
    let mut major = 0;
    llvm!(LLVMGetVersion(&mut major, std::ptr::null_mut(), std::ptr::null_mut()));
    major
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Copies bytes that LLVM lends.
fn copy_bytes(start: *const u8, len: usize) -> Vec<u8> {
    // SAFETY: LLVM returned this pointer with this length, and nothing has run since.
    if len == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start, len) }.to_vec() }
}

fn copy_text(start: *const u8, len: usize) -> String {
    String::from_utf8(copy_bytes(start, len)).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// Copies a message from LLVM. They are few, and end the step, so they are not freed.
fn copy_message(message: *const c_char) -> String {
    // SAFETY: LLVM's messages end in a zero.
    if message.is_null() { String::new() } else { unsafe { CStr::from_ptr(message) }.to_string_lossy().into() }
}

fn take_buffer(buffer: Handle) -> Vec<u8> {
    let bytes = copy_bytes(llvm!(LLVMGetBufferStart(buffer)), llvm!(LLVMGetBufferSize(buffer)));
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// One of LLVM's linked lists, collected so that the caller may change it.
fn list<T>(first: Handle, next: impl Fn(Handle) -> Handle, wrap: impl Fn(Handle) -> T) -> Vec<T> {
    let live = |handle: Handle| (!handle.is_null()).then_some(handle);
    std::iter::successors(live(first), |&handle| live(next(handle))).map(wrap).collect()
}
