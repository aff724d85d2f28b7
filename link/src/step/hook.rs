//! Puts the build script in front of the linker, and does its job there.
//!
//! rustc links through a C compiler, which is told that the build script is its `ld`. When it calls the script, the
//! script repeats the compiler's own command line, less that argument and plus one object: the table of kernels.

use super::cache::Cache;
use super::error::{Error, Result};
use super::inputs::Inputs;
use super::process::Process;
use super::{compile, llvm, table, toolchain};
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The name under which gcc looks for its linker.
const STAND_IN: &str = "collect2";
const LLVM: &str = "llvm";

/// Sets up the hook's folder, which holds links to this script and to LLVM, and the cache.
pub fn install() -> Result<()> {
    toolchain::check_target()?;
    let library = toolchain::llvm_library()?;
    llvm::load(&library)?;
    Process::read(std::process::id())?;

    let folder = Path::new(&toolchain::variable("OUT_DIR")?).join("warpline");
    let argument = toolchain::divert_linker(&folder.join(STAND_IN))?;
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)
        .and_then(|()| symlink(env::current_exe()?, folder.join(STAND_IN)))
        .and_then(|()| symlink(library, folder.join(LLVM)))
        .map_err(Error::at(&folder))?;
    println!("cargo::rustc-link-arg={argument}");
    Ok(())
}

/// The hook's folder, if this process was started as the linker.
pub fn folder_if_linking() -> Option<PathBuf> {
    let name = PathBuf::from(env::args_os().next()?);
    name.ends_with(STAND_IN).then(|| name.with_file_name(""))
}

/// Compiles the kernels and becomes the real link.
pub fn link(folder: &Path) -> Result<Infallible> {
    let driver = Process::read(parent_id())?;
    let mut arguments = expand_files(&driver.arguments)?;
    arguments.retain(|argument| !is_diversion(argument));
    let output = arguments.iter().skip_while(|argument| *argument != "-o").nth(1).map(PathBuf::from);
    let output = output.ok_or_else(|| Error::at(&driver.program)("the link names no output"))?;

    llvm::load(&folder.join(LLVM))?;
    let table = compile::all(&Inputs::read(&arguments)?, &Cache::new(folder));
    let table = match table {
        // rustdoc keeps no bitcode, and its examples should still run on the CPU.
        Err(Error::NoBitcode(_)) if output.ends_with("rust_out") => table::Table::absent(
            "doctests are not compiled for the GPU; run them with WARPLINE_DEVICE=cpu, or move the code to a test",
        ),
        table => table?,
    };
    table.keep_ptx(&output)?;

    // rustc deletes the folder of its own temporary files, whose name it shows only in their paths.
    let temporary = arguments.iter().map(Path::new).find(|path| path.ends_with("symbols.o")).unwrap_or(&output);
    let [object, list] = ["warpline.o", "warpline.arguments"].map(|extension| temporary.with_extension(extension));
    fs::write(&object, table.object()?).map_err(Error::at(&object))?;
    arguments.push(object.into());
    fs::write(&list, quote(&arguments)).map_err(Error::at(&list))?;
    let mut from_list = OsString::from("@");
    from_list.push(&list);
    Err(Error::at(&driver.program)(driver.command().arg(from_list).exec()))
}

/// Whether this is the argument of [`toolchain::divert_linker`], from this or another package's build script.
fn is_diversion(argument: &OsStr) -> bool {
    let argument = argument.to_string_lossy();
    argument.starts_with("-B") && argument.ends_with("/warpline/")
        || argument.starts_with("--ld-path=") && argument.ends_with(&format!("/warpline/{STAND_IN}"))
}

/// Replaces each `@file` by its arguments. rustc writes one to a line, with a backslash before special characters.
fn expand_files(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(file) = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(argument.clone());
            continue;
        };
        let mut bytes = fs::read(file).map_err(Error::at(file))?.into_iter();
        let mut current = Vec::new();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => current.extend(bytes.next()),
                b'\n' => expanded.push(OsString::from_vec(std::mem::take(&mut current))),
                _ => current.push(byte),
            }
        }
        expanded.extend((!current.is_empty()).then(|| OsString::from_vec(current)));
    }
    Ok(expanded)
}

/// The text of an `@file`.
fn quote(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        for &byte in argument.as_bytes() {
            text.extend((byte.is_ascii_whitespace() || b"\\'\"".contains(&byte)).then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}
