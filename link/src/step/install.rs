//! Puts the build script in front of the linker.
//!
//! rustc links through a C compiler, which is told that a copy of the script is its `ld`. Every link is also given a
//! table without kernels, which says why there are none. The hook takes that out again, so it stays only where the hook
//! did not run.

use super::error::{Error, Result};
use super::llvm::Cpu;
use super::process::Process;
use super::table::Table;
use super::{kernel, llvm, replay, self_check, toolchain};
use object::{Architecture, Object};
use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The name under which gcc looks for its linker.
pub const STAND_IN: &str = "collect2";
/// The link to LLVM's library.
pub const LLVM: &str = "llvm";
/// Set while a linker is tried.
pub const PROBE: &str = "WARPLINE_PROBE";
const NO_KERNELS: &str = "no_kernels.o";
const PASSED_OVER: &str = "the linker did not run Warpline's compile step, though the build script had set it up. \
    Choose a linker only through cargo's configuration or RUSTFLAGS, where the script can see it";

/// Sets up the hook's folder, which holds this script, a link to LLVM, and the cache.
pub fn install() -> Result<()> {
    println!("cargo::rerun-if-env-changed={}", toolchain::LLVM_VARIABLE);
    toolchain::check_target()?;
    let folder = Path::new(&toolchain::variable("OUT_DIR")?).join("warpline");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map_err(Error::at(&folder))?;

    let no_kernels = folder.join(NO_KERNELS);
    write_reason(&no_kernels, PASSED_OVER)?;
    println!("cargo::rustc-link-arg={}", no_kernels.display());
    let argument = prepare(&folder).and_then(|()| diversion(&folder));
    argument.map(|argument| println!("cargo::rustc-link-arg={argument}")).or_else(|reason| {
        write_reason(&no_kernels, &format!("the program was built for the CPU only, because {reason}"))?;
        Err(reason)
    })
}

fn prepare(folder: &Path) -> Result<()> {
    let library = toolchain::llvm_library()?;
    kernel::start(&library)?;
    toolchain::check_reads_bitcode(llvm::version())?;
    self_check::unless_tested()?;
    Process::read(std::process::id())?;
    // A link to the script would dangle once the project's folder is moved.
    env::current_exe()
        .and_then(|script| fs::copy(script, folder.join(STAND_IN)))
        .and_then(|_| symlink(STAND_IN, folder.join(replay::WRAPPER)))
        .and_then(|()| symlink(library.canonicalize()?, folder.join(LLVM)))
        .map_err(Error::at(folder))
}

/// The argument, gcc's or clang's, that makes rustc's linker run the stand-in in place of `ld`. Each is tried.
fn diversion(folder: &Path) -> Result<String> {
    let linker = toolchain::linker();
    let is_heeded = |argument: &String| {
        let mut link = Command::new(&linker);
        link.args([argument, "-shared", "-nostdlib", NO_KERNELS, "-o", "probe"]).current_dir(folder).env(PROBE, "1");
        link.output().is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains(PROBE))
    };
    let arguments = [format!("-B{}/", folder.display()), format!("--ld-path={}", folder.join(STAND_IN).display())];
    arguments.into_iter().find(is_heeded).ok_or_else(|| {
        Error::Unsupported(format!(
            "the linker `{linker}` will not run Warpline's compile step; link through gcc or clang, and pick `ld` with \
             `-Clink-arg=-fuse-ld=..`"
        ))
    })
}

pub fn answer_probe() -> ! {
    println!("{PROBE}");
    std::process::exit(0)
}

/// Whether [`install`] gave the linker this argument, in this or another package's build script.
pub fn is_ours(argument: &OsStr) -> bool {
    let argument = argument.to_string_lossy();
    argument.starts_with("-B") && argument.ends_with("/warpline/")
        || argument.starts_with("--ld-path=") && argument.ends_with(&format!("/warpline/{STAND_IN}"))
        || argument.ends_with(&format!("/warpline/{NO_KERNELS}"))
}

/// Writes a table with only a `reason`. rustc assembles it, since the reason may be that there is no LLVM to use.
fn write_reason(object: &Path, reason: &str) -> Result<()> {
    let source = object.with_extension("rs");
    let text = format!("#![no_std]\ncore::arch::global_asm!({:?});", Table::absent(reason).assembly());
    fs::write(&source, text).map_err(Error::at(&source))?;
    let mut rustc = toolchain::rustc();
    rustc.args(["--target", &toolchain::variable("TARGET")?, "--crate-type=lib", "--emit=obj", "-o"]);
    toolchain::output_of(rustc.args([object, &source])).map(drop)
}

/// The CPU that the program is linked for. The table without kernels in the hook's `folder` was assembled for it.
pub fn target_cpu(folder: &Path) -> Result<Cpu> {
    let path = folder.join(NO_KERNELS);
    let bytes = fs::read(&path).map_err(Error::at(&path))?;
    match object::File::parse(&*bytes).map_err(Error::at(&path))?.architecture() {
        Architecture::X86_64 => Ok(Cpu::X86_64),
        Architecture::Aarch64 => Ok(Cpu::Aarch64),
        other => Err(Error::at(&path)(format!("it is an object for {other:?}"))),
    }
}
