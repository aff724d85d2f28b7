//! The step, in the order in which it runs.
//!
//! The build script [`install`]s itself in front of the linker. There, as the [`hook`], it finds the bitcode of the
//! linker's [`inputs`], gathers what kernels reach into one [`program`], compiles each [`kernel`] of it, and links in the
//! [`table`] of them. Where there is no bitcode, the [`replay`] makes it.

mod cache;
mod cargo_line;
mod compile;
mod error;
mod expansion;
mod hook;
mod inputs;
mod install;
mod kernel;
mod llvm;
mod names;
mod process;
mod program;
mod replay;
mod self_check;
mod table;
mod toolchain;
mod variables;

use error::Result;
use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

/// Installs the hook, or does the job that this copy of the build script was started for and exits.
pub fn start() -> Result<()> {
    // The script runs under another name, which lies in the hook's folder.
    let name = PathBuf::from(env::args_os().next().unwrap_or_default());
    let Err(error) = match name.file_name().and_then(OsStr::to_str) {
        Some(install::STAND_IN) if env::var_os(install::PROBE).is_some() => install::answer_probe(),
        Some(install::STAND_IN) => hook::link(&name.with_file_name("")),
        Some(replay::WRAPPER) => replay::wrap_rustc(),
        _ => return install::install(),
    };
    error.exit()
}
