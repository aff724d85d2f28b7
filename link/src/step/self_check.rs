//! Tries an LLVM that was never tested on a small kernel whose code is known.

use super::error::{Error, Result};
use super::inputs::Inputs;
use super::kernel::{self, Kernel};
use super::llvm::{self, Context, Cpu, Module};
use super::program::Program;
use super::table::Table;
use std::ops::RangeInclusive;

/// The major versions that `docs/setup.md` lists.
const TESTED: RangeInclusive<u32> = 20..=23;
const SAMPLE: &str = include_str!("self_check.ll");

pub fn unless_tested() -> Result<()> {
    if TESTED.contains(&llvm::version()) { Ok(()) } else { check(SAMPLE) }
}

fn check(sample: &str) -> Result<()> {
    let fault = match find_fault(sample) {
        Ok(None) => return Ok(()),
        Ok(Some(lacking)) => format!("the result lacks {lacking}"),
        Err(error) => error.to_string(),
    };
    Err(Error::Unsupported(format!(
        "LLVM {} was never tested with this version of Warpline, and fails its self-check ({}); update Warpline, or \
         use a Rust whose LLVM is {} to {}",
        llvm::version(),
        fault.lines().next().unwrap_or_default(),
        TESTED.start(),
        TESTED.end()
    )))
}

/// What the compiled `sample` lacks.
fn find_fault(sample: &str) -> Result<Option<&'static str>> {
    let context = Context::new();
    let program =
        Program::gather(&Inputs::of_bitcode("the sample", Module::parse(&context, sample)?.bitcode()), false)?;
    let Kernel { key, images, bounds, .. } = kernel::compile(&program, &program.roots[0], None)?;
    let ptx = images[0].bounded(bounds[0].resident_blocks);
    let (can_fail, lines) = (images[0].can_fail, ptx.lines().map(str::trim).collect::<Vec<_>>());
    let has = |parts: &[&str]| lines.iter().any(|line| parts.iter().all(|part| line.contains(part)));
    let needs = [
        ("the kernel's key", key == [17, 19]),
        ("an entry", has(&[".visible .entry warpline_SelfCheck"])),
        ("the launch bounds", has(&[".maxntid 64"]) && has(&[".minnctapersm 2"])),
        ("the panic", can_fail && program.sites.values().eq([&("check.rs".into(), 42)])),
        ("a wide load of global memory", has(&["ld.global.v"])),
        ("four shuffles", lines.iter().filter(|line| line.starts_with("shfl.sync.bfly")).count() == 4),
        ("an atomic addition of floats", has(&[".global.add.f32"]) && !has(&[".global", ".cas."])),
        ("registers for an array", !has(&[".local"])),
        ("the guard of a shift", has(&["setp.", "64 ", ", 64;"]) || has(&["setp.", "64 ", ", 63;"])),
        ("the sign of a widened shift", !has(&["mul.wide.s32", "-2147483648"])),
        ("a negation that keeps a NaN's bits", !has(&["neg.f32"])),
        ("an object file", Table::default().object(Cpu::OWN)?.starts_with(b"\x7fELF")),
    ];
    Ok(needs.into_iter().find(|(_, is_met)| !is_met).map(|(need, _)| need))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::toolchain;

    fn outcome(from: &str, to: &str) -> String {
        kernel::start(&toolchain::llvm_library().unwrap()).unwrap();
        check(&SAMPLE.replace(from, to)).map_or_else(|error| error.to_string(), |()| "passes".into())
    }

    #[test]
    fn this_llvm_passes() {
        assert_eq!(outcome("", ""), "passes");
    }

    #[test]
    fn a_failure_names_the_version_and_what_is_wrong() {
        let message = outcome("(ptr %items, i32 1,", "(ptr %items, i32 0,");
        assert!(message.starts_with(&format!("LLVM {} was never tested", llvm::version())), "{message}");
        assert!(message.contains("lacks an atomic addition of floats"), "{message}");
    }

    #[test]
    fn a_kernel_that_is_not_found_is_an_error() {
        let message = outcome("call void @warpline_declare_kernel", ";");
        assert!(message.contains("holds more kernels than the 0"), "{message}");
    }
}
