//! What the step needs to know of the toolchain, asked while cargo runs the build script.

use super::error::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(Error::at(name))
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(Error::at(command.get_program()))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Fails unless the program is built for the kind of CPU that builds it, and the step knows that kind.
pub fn check_target() -> Result<()> {
    let [os, cpu] = ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_ARCH"].map(variable);
    let (os, cpu, bits) = (os?, cpu?, variable("CARGO_CFG_TARGET_POINTER_WIDTH")?);
    if os == "linux" && cpu == env::consts::ARCH && bits == "64" && ["x86_64", "aarch64"].contains(&cpu.as_str()) {
        return Ok(());
    }
    let target = variable("TARGET")?;
    Err(Error::Unsupported(format!("the GPU needs a native build on x86-64 or AArch64 Linux, not one for {target}")))
}

/// The LLVM that rustc uses: its own, or the system's where a distribution built rustc.
pub fn llvm_library() -> Result<PathBuf> {
    let sysroot = PathBuf::from(output_of(
        Command::new(variable("RUSTC").unwrap_or("rustc".into())).args(["--print", "sysroot"]),
    )?);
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
    .ok_or_else(|| Error::Unsupported("this rustc has no shared LLVM library; use one from rustup".into()))
}

/// The argument that makes rustc's linker, a C compiler, run `stand_in` in place of `ld`.
pub fn divert_linker(stand_in: &Path) -> Result<String> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let by_flag = flags.rsplit('\x1f').find_map(|flag| {
        flag.trim_start_matches("-C").trim_start_matches("--codegen=").trim_start().strip_prefix("linker=")
    });
    let linker = by_flag.map(String::from).or(env::var("RUSTC_LINKER").ok()).unwrap_or("cc".into());
    let version = output_of(Command::new(&linker).arg("--version").env("LC_ALL", "C"))?;
    if version.contains("clang") {
        Ok(format!("--ld-path={}", stand_in.display()))
    } else if version.contains("Free Software Foundation") && !version.starts_with("GNU ld") {
        Ok(format!("-B{}", stand_in.with_file_name("").display()))
    } else {
        Err(Error::Unsupported(format!(
            "the linker `{linker}` is neither gcc nor clang; use one of them, and pick `ld` with `-Clink-arg=-fuse-ld=..`"
        )))
    }
}
