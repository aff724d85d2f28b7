//! What the step needs to know of the toolchain, asked while cargo runs the build script.

use super::error::{Error, Result};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// Names the LLVM library to use in place of rustc's own.
pub const LLVM_VARIABLE: &str = "WARPLINE_LLVM";

pub fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(Error::at(name))
}

pub fn rustc() -> Command {
    Command::new(variable("RUSTC").unwrap_or("rustc".into()))
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(Error::at(command.get_program()))?;
    if !output.status.success() {
        return Err(Error::at(command.get_program())(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Fails unless the program is built for a platform that the step knows, whose byte order and pointers are a GPU's.
pub fn check_target() -> Result<()> {
    let [os, cpu, bits, order] =
        ["OS", "ARCH", "POINTER_WIDTH", "ENDIAN"].map(|name| variable(&format!("CARGO_CFG_TARGET_{name}")));
    if os? == "linux" && ["x86_64", "aarch64"].contains(&cpu?.as_str()) && bits? == "64" && order? == "little" {
        return Ok(());
    }
    let target = variable("TARGET")?;
    Err(Error::Unsupported(format!("the GPU needs a build for x86-64 or AArch64 Linux, not one for {target}")))
}

/// The LLVM that the user names, or else the one that rustc uses: its own, or the system's where a distribution built it.
pub fn llvm_library() -> Result<PathBuf> {
    if let Some(named) = env::var_os(LLVM_VARIABLE).filter(|named| !named.is_empty()) {
        return Ok(named.into());
    }
    let sysroot = PathBuf::from(output_of(rustc().args(["--print", "sysroot"]))?);
    let is_llvm = |path: &PathBuf| {
        // A linker script of the same name lies beside the library.
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libLLVM"))
            && path.metadata().is_ok_and(|file| file.len() > 4096)
    };
    let own = fs::read_dir(sysroot.join("lib")).into_iter().flatten().flatten().map(|entry| entry.path()).find(is_llvm);
    own.or_else(|| {
        let libraries = output_of(Command::new("ldd").arg(sysroot.join("bin/rustc"))).ok()?;
        libraries.split_whitespace().map(PathBuf::from).find(is_llvm)
    })
    .ok_or_else(|| {
        Error::Unsupported(format!(
            "this rustc has no shared LLVM library; name one in {LLVM_VARIABLE}, or use rustup's"
        ))
    })
}

/// Fails if LLVM of this major `version` is too old for the bitcode that rustc writes.
pub fn check_reads_bitcode(version: u32) -> Result<()> {
    let about = output_of(rustc().arg("-vV"))?;
    match about.lines().find_map(|line| line.strip_prefix("LLVM version: ")?.split('.').next()?.parse::<u32>().ok()) {
        Some(needed) if needed > version => Err(Error::Unsupported(format!(
            "{LLVM_VARIABLE} names LLVM {version}, which cannot read the bitcode of this rustc; name LLVM {needed} or later"
        ))),
        _ => Ok(()),
    }
}

/// The program that rustc links through.
pub fn linker() -> String {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let by_flag = flags.rsplit('\x1f').find_map(|flag| {
        flag.trim_start_matches("-C").trim_start_matches("--codegen=").trim_start().strip_prefix("linker=")
    });
    by_flag.map(String::from).or(env::var("RUSTC_LINKER").ok()).unwrap_or("cc".into())
}
