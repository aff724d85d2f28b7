//! The step, in the order in which it runs.
//!
//! The [`hook`] puts the build script in front of the linker. There it finds the bitcode of the linker's [`inputs`],
//! gathers what kernels reach into one [`program`], compiles each [`kernel`] of it, and links in the [`table`] of them.
//! Where there is no bitcode, the [`replay`] makes it.

mod cache;
mod cargo_line;
mod compile;
mod error;
mod hook;
mod inputs;
mod kernel;
mod llvm;
mod names;
mod process;
mod program;
mod replay;
mod table;
mod toolchain;

use error::Result;
use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

/// Installs the hook, or does the job that this copy of the build script was started for and exits.
pub fn start() -> Result<()> {
    // The script runs under a link's name, and the link lies in the hook's folder.
    let name = PathBuf::from(env::args_os().next().unwrap_or_default());
    let Err(error) = match name.file_name().and_then(OsStr::to_str) {
        Some(hook::STAND_IN) => hook::link(&name.with_file_name("")),
        Some(replay::WRAPPER) => replay::wrap_rustc(),
        _ => return hook::install(),
    };
    error.exit()
}
