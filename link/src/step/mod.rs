//! The step, in the order in which it runs.
//!
//! The [`hook`] puts the build script in front of the linker. There it finds the bitcode of the linker's [`inputs`],
//! gathers what kernels reach into one [`program`], compiles each [`kernel`] of it, and links in the [`table`] of them.

mod cache;
mod compile;
mod error;
mod hook;
mod inputs;
mod kernel;
mod llvm;
mod names;
mod process;
mod program;
mod table;
mod toolchain;

use error::Result;

/// Installs the hook, or does the job that this copy of the build script was started for and exits.
pub fn start() -> Result<()> {
    match hook::folder_if_linking() {
        Some(folder) => match hook::link(&folder) {
            Err(error) => error.exit(),
        },
        None => hook::install(),
    }
}
