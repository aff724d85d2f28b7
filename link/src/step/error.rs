//! Why the step can fail.

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

const HEADING: &str = "\nerror: warpline: ";
const ADD_FLAG: &str = "help: add `rustflags = [\"--emit=llvm-bc\"]` under `[build]` in `.cargo/config.toml`, or add that \
                        flag to RUSTFLAGS if it is set, and leave `lto` off";

#[derive(Debug)]
pub enum Error {
    /// The platform or toolchain cannot run the step.
    Unsupported(String),
    /// A file or process, and what went wrong with it.
    Io(String, String),
    /// This file holds code that kernels need, but no usable bitcode.
    NoBitcode(String),
    /// The replay would have to repeat this cargo command.
    NotRepeatable(String),
    /// What went wrong in the replay.
    Replay(String),
    /// This source file changed between the build and its replay.
    Edited(PathBuf),
    /// The kernels depend on a macro that expands differently each time, in one of these files' crates.
    RandomMacro(Vec<PathBuf>),
    /// The bitcode of this file yields fewer kernels than its machine code has.
    KernelsLost { file: PathBuf, found: usize },
    /// Kernels hold code that cannot run on a GPU.
    Refused(Vec<Refusal>),
    /// LLVM failed, or the device crate broke its contract with this one.
    Llvm(String),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    /// The caller's functions whose closures are in the kernel.
    pub closures: Vec<String>,
    /// What the code does, to follow "because it".
    pub reason: String,
    pub remedy: &'static str,
    /// The kernel's type.
    pub kernel: String,
    /// The functions that lead to the code, outermost first.
    pub chain: Vec<String>,
    /// The file and line in the caller's closure, where debug information has them.
    pub place: Option<String>,
}

impl Error {
    /// For `map_err`.
    pub fn at<E: fmt::Display>(path: impl AsRef<Path>) -> impl FnOnce(E) -> Self {
        move |error| Self::Io(path.as_ref().display().to_string(), error.to_string())
    }

    pub fn exit(self) -> ! {
        use io::Write;
        let _ = writeln!(io::stderr(), "{HEADING}{self}");
        // Other threads may be inside LLVM, whose exit handlers would pull its tables from under them.
        unsafe extern "C" {
            safe fn _exit(status: i32) -> !;
        }
        _exit(1)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsupported(reason) | Self::Replay(reason) => write!(out, "{reason}"),
            Self::Io(subject, error) => write!(out, "{subject}: {error}"),
            Self::NoBitcode(file) => {
                write!(out, "`{file}` was built without the bitcode that kernels are made from\n  {ADD_FLAG}")
            }
            Self::NotRepeatable(command) => {
                write!(
                    out,
                    "kernels are made from bitcode, and `cargo {command}` cannot be repeated to get it\n  {ADD_FLAG}"
                )
            }
            Self::Edited(file) => write!(out, "`{}` changed during the build\n  help: build again", file.display()),
            Self::RandomMacro(files) => {
                let names = files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
                write!(
                    out,
                    "a kernel depends on a procedural macro in `{}` that expands differently each time, so a repeated \
                     build would give it other code than the host has\n  {ADD_FLAG}",
                    names.collect::<Vec<_>>().join("` or `")
                )
            }
            Self::KernelsLost { file, found } => write!(
                out,
                "`{}` holds more kernels than the {found} that LLVM {} finds in its bitcode\n  help: leave \
                 `-Csymbol-mangling-version` at `legacy` or `v0`, and see `docs/setup.md` for the versions of Rust \
                 that were tried",
                file.display(),
                super::llvm::version()
            ),
            Self::Refused(refusals) => {
                write!(
                    out,
                    "{}",
                    refusals.iter().map(Refusal::to_string).collect::<Vec<_>>().join(&format!("\n{HEADING}"))
                )
            }
            Self::Llvm(message) => {
                write!(out, "the GPU compiler failed: {}\n  note: this is a fault in Warpline", message.trim())
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { reason, remedy, kernel, closures, chain, place } = self;
        match closures.as_slice() {
            [] => write!(out, "a kernel")?,
            closures => write!(out, "a closure in `{}`", closures.join("` or `"))?,
        }
        writeln!(out, " cannot run on a GPU, because it {reason}")?;
        if let Some(place) = place {
            writeln!(out, "  --> {place}")?;
        }
        for (depth, function) in chain.iter().enumerate() {
            writeln!(out, "  {} {function}", if depth == 0 { "call chain:" } else { "         ->" })?;
        }
        write!(out, "  kernel: {kernel}\n  help: {remedy}")
    }
}
