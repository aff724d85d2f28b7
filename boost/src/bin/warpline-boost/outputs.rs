//! The files that a command writes.

use crate::args;
use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use clap::ArgMatches;
use std::path::Path;

/// Refuses, before any work is done, `outputs` that cannot be written or would replace another of the command's files.
pub fn check(matches: &ArgMatches, inputs: &[&str], outputs: &[&str]) -> Result<()> {
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path));
    for (index, flag) in outputs.iter().enumerate() {
        let Some(path) = args::path(matches, flag) else { continue };
        let cannot_write = || format!("cannot write {}", path.display());
        let target = real(path).with_context(cannot_write)?;
        ensure!(!target.is_dir(), "{}: it is a folder", cannot_write());
        if path.exists() && !path.is_file() {
            continue;
        }
        for other in inputs.iter().chain(&outputs[..index]) {
            let is_same =
                args::path(matches, other).is_some_and(|other| real(other).is_ok_and(|other| other == target));
            ensure!(!is_same, "--{flag} and --{other} name the same file, {}", path.display());
        }
        AtomicWriteFile::open(&target).and_then(AtomicWriteFile::discard).with_context(cannot_write)?;
    }
    Ok(())
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    crate::file::write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}
