//! Has the [`replay`](super::replay) compile each crate with the variables that the first build gave it.
//!
//! A build script may generate other code each time that it runs. A crate finds that code through `env!`, as in
//! `OUT_DIR`, so with the same variables the host and its kernels are made from the same text.

use super::error::{Error, Result};
use super::inputs::Inputs;
use super::replay::key;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Set in the second build, to the first one's dependency files that list variables, one to a line.
const LISTS: &str = "WARPLINE_REPLAY_LISTS";

/// The lines `NAME=value` of a dependency file, or `NAME` for a variable that was not set.
fn listed(dependency_file: &Path) -> Vec<String> {
    let rules = fs::read_to_string(dependency_file).unwrap_or_default();
    rules.lines().filter_map(|rule| rule.strip_prefix("# env-dep:")).map(String::from).collect()
}

/// Tells the second build's `cargo` where to find the variables of the crates in `inputs`.
pub fn offer(inputs: &Inputs, cargo: &mut Command) {
    let files = inputs.crates().into_keys().filter(|file| !listed(file).is_empty()).map(OsString::from);
    cargo.env(LISTS, files.collect::<Vec<_>>().join("\n".as_ref()));
}

/// Gives `rustc` the variables that were offered for the crate of this `dependency_file`.
pub fn adopt(dependency_file: &Path, rustc: &mut Command) {
    let own = key(dependency_file);
    let lists = env::var_os(LISTS).unwrap_or_default();
    for line in lists.to_string_lossy().lines().map(Path::new).filter(|list| key(list) == own).flat_map(listed) {
        match line.split_once('=') {
            Some((name, value)) => rustc.env(name, unescaped(value)),
            None => rustc.env_remove(line),
        };
    }
}

fn unescaped(value: &str) -> String {
    let pieces = value.split(r"\\").map(|piece| piece.replace(r"\n", "\n").replace(r"\r", "\r"));
    pieces.collect::<Vec<_>>().join(r"\")
}

/// Writes to `record`, for each crate of the second build's program `output`, its key, its file and its variables.
pub fn write_record(inputs: &Inputs, output: &Path, record: &Path) -> Result<()> {
    let entries = inputs.crates().into_iter().map(|(list, library)| {
        format!("{}\0{}\0{}\0", key(&list), library.unwrap_or(output).display(), listed(&list).join("\n"))
    });
    fs::write(record, entries.collect::<String>()).map_err(Error::at(record))
}

/// The second build's files, among those in `record`, that were compiled with other variables than `inputs`.
/// That happens to a crate that it compiled for another program's link, which did not offer them.
pub fn differing(inputs: &Inputs, record: &Path) -> Vec<PathBuf> {
    let record = fs::read_to_string(record).unwrap_or_default();
    let fields: Vec<_> = record.split('\0').collect();
    let recorded = |list: &Path| fields.as_chunks().0.iter().find(|[name, _, _]| *name == key(list));
    let file_if_differs = |list: PathBuf| {
        recorded(&list)
            .filter(|[_, _, variables]| *variables != listed(&list).join("\n"))
            .map(|[_, file, _]| file.into())
    };
    inputs.crates().into_keys().filter_map(file_if_differs).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_read_as_rustc_wrote_it() {
        assert_eq!(super::unescaped(r"a\nb\\n\\\r"), "a\nb\\n\\\r");
    }
}
