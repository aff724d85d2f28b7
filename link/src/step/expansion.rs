//! Finds the crates whose procedural macros give other code each time, as `const-random` does.
//!
//! The [`replay`](super::replay) cannot have the first build's code for those. Most never reach a kernel, so it only
//! builds them once more, to see whether the kernels change.

use super::error::{Error, Result};
use super::inputs::Inputs;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Of an empty file beside the dependency file of such a crate.
const MARK: &str = "varies";

/// Expands twice the crate that `rustc` would compile, and marks it unless both expansions are known to be equal.
pub fn compare(mut rustc: Command, arguments: &[OsString], dependency_file: &Path) -> Result<()> {
    // Only the unstable option prints an expansion. Nothing that is compiled sees the variable.
    rustc.arg("-Zunpretty=expanded").env("RUSTC_BOOTSTRAP", "1");
    let mut expand = || rustc.output().ok().filter(|output| output.status.success()).map(|output| output.stdout);
    let mark = dependency_file.with_extension(MARK);
    if !can_load_macros(arguments) || expand().is_some_and(|first| expand() == Some(first)) {
        let _ = fs::remove_file(mark);
        return Ok(());
    }
    fs::write(&mark, []).map_err(Error::at(&mark))
}

/// Whether there is a shared library, as each procedural macro is, where rustc looks for the crate's dependencies.
fn can_load_macros(arguments: &[OsString]) -> bool {
    let folders = arguments.iter().filter_map(|argument| argument.as_bytes().strip_prefix(b"dependency="));
    let mut files = folders.flat_map(|folder| fs::read_dir(OsStr::from_bytes(folder)).into_iter().flatten().flatten());
    files.any(|file| file.path().extension().is_some_and(|extension| extension == "so"))
}

/// Writes to `list` the file of each marked crate in the second build's program `output`.
pub fn write_list(inputs: &Inputs, output: &Path, list: &Path) -> Result<()> {
    let marked = inputs.crates().into_iter().filter(|(rules, _)| rules.with_extension(MARK).exists());
    let files = marked.map(|(_, library)| format!("{}\0", library.unwrap_or(output).display()));
    fs::write(list, files.collect::<String>()).map_err(Error::at(list))
}

/// The files that [`write_list`] wrote.
pub fn read_list(list: &Path) -> Vec<PathBuf> {
    fs::read_to_string(list).unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect()
}
