//! Gets kernels for a build that keeps no usable bitcode, by repeating its cargo command in a second target directory.
//!
//! There the build script is also rustc's wrapper, which asks for bitcode, and the hook writes only each program's
//! table. Cargo gives crates the same identity in both builds, so kernels have the same keys, and programs the same
//! places in the build directory.

use super::error::{Error, Result};
use super::inputs::Inputs;
use super::process::Process;
use super::{cargo_line, expansion, table, variables};
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// The name under which the build script is rustc's wrapper.
pub const WRAPPER: &str = "rustc-wrapper";
/// Set in the second build, to the folder for its tables.
const TABLES: &str = "WARPLINE_REPLAY_TABLES";

/// Runs the second build, and returns the table that it made for `output`, as an object file.
/// `hook` is the hook's folder.
pub fn object(cargo: &Process, hook: &Path, inputs: &Inputs, output: &Path) -> Result<Vec<u8>> {
    let target = profile_folder(hook).join("warpline");
    let tables = target.join("tables");
    fs::create_dir_all(&tables).map_err(Error::at(&tables))?;

    let mut command = cargo.command();
    command.args(cargo_line::for_replay(&cargo.arguments, &target, || aliases(cargo))?).stdin(Stdio::null());
    command.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
    command.env("RUSTC_WRAPPER", hook.join(WRAPPER)).env(TABLES, &tables).env("CARGO_TERM_COLOR", "never");
    variables::offer(inputs, &mut command);
    let [object, error, ptx, record, varying] = results(&tables, output);
    // Links take turns, so that none removes a file that the build of another is reading.
    let turn = tables.join("turn");
    let _turn = File::create(&turn).and_then(|file| file.lock().map(|()| file)).map_err(Error::at(&turn))?;
    build(&mut command)?;
    let differing = variables::differing(inputs, &record);
    if !differing.is_empty() {
        rebuild(&mut command, &differing)?;
    }
    if let Some(file) = variables::differing(inputs, &record).pop() {
        return Err(Error::Edited(file));
    }
    let varying = expansion::read_list(&varying);
    if !varying.is_empty() {
        let table = fs::read(&object).ok();
        rebuild(&mut command, &varying)?;
        if fs::read(&object).ok() != table {
            return Err(Error::RandomMacro(varying));
        }
    }
    copy_folder(&ptx, &table::ptx_folder(output))?;
    match fs::read_to_string(error) {
        Ok(message) => Err(Error::Replay(message)),
        Err(_) => fs::read(object).map_err(|_| Error::NoBitcode(output.display().to_string())),
    }
}

fn build(cargo: &mut Command) -> Result<()> {
    let outcome = cargo.output().map_err(Error::at(cargo.get_program()))?;
    if outcome.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&outcome.stderr);
    let log = &log[log.find("error").unwrap_or(0)..];
    Err(Error::Replay(format!("the second build, which makes the bitcode for kernels, failed:\n{log}")))
}

/// Compiles the crates of these `files` again, and what depends on them. Cargo makes whatever is missing.
fn rebuild(cargo: &mut Command, files: &[PathBuf]) -> Result<()> {
    files.iter().try_for_each(|file| fs::remove_file(file).map_err(Error::at(file)))?;
    build(cargo)
}

/// Makes `to` hold the files of `from`, which may be absent.
fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(to);
    for file in fs::read_dir(from).into_iter().flatten().flatten() {
        fs::create_dir_all(to)
            .and_then(|()| fs::copy(file.path(), to.join(file.file_name())))
            .map_err(Error::at(to))?;
    }
    Ok(())
}

/// The folder that all links of a profile share. In it the hook's is `build/<package>-<hash>/out/warpline`, or
/// `build/<package>/<hash>/out/warpline` in cargo's newer layout.
fn profile_folder(hook: &Path) -> &Path {
    hook.ancestors().skip(3).find(|folder| folder.ends_with("build")).and_then(Path::parent).unwrap_or(hook)
}

/// What `cargo --list` prints, which holds the aliases.
fn aliases(cargo: &Process) -> String {
    let list = cargo.command().args(["--list", "--color=never"]).output();
    list.map(|list| String::from_utf8_lossy(&list.stdout).into()).unwrap_or_default()
}

/// What a `file` of cargo's goes by: the end of its path, which is the same in both builds and holds cargo's hash.
/// That is `<profile>/deps/<name>-<hash>`, or `<hash>/out/<name>` in cargo's newer layout.
pub fn key(file: &Path) -> String {
    let names = file.ancestors().take(3).filter_map(Path::file_name).map(|name| name.to_string_lossy());
    names.collect::<Vec<_>>().join("+")
}

/// Where the second build leaves the table of `output`, its error, its PTX, the record of its variables, and the list
/// of its crates whose expansion varies.
fn results(tables: &Path, output: &Path) -> [PathBuf; 5] {
    ["o", "error", "ptx", "variables", "varying"].map(|extension| tables.join(format!("{}.{extension}", key(output))))
}

/// The folder for tables, if this is the second build.
pub fn tables() -> Option<PathBuf> {
    env::var_os(TABLES).map(PathBuf::from)
}

/// Does the second build's link. An error is left for the first build's link of the same program, which it concerns.
/// `object` is given the folder for its PTX.
pub fn deliver(
    tables: &Path,
    inputs: &Inputs,
    output: &Path,
    object: impl FnOnce(&Path) -> Result<Vec<u8>>,
) -> Result<()> {
    let [object_file, error_file, ptx, record, varying] = results(tables, output);
    let _ = [&object_file, &error_file].map(fs::remove_file);
    let written = match object(&ptx) {
        Ok(object) => fs::write(object_file, object),
        Err(error) => fs::write(error_file, error.to_string()),
    };
    written.map_err(Error::at(tables))?;
    variables::write_record(inputs, output, &record)?;
    expansion::write_list(inputs, output, &varying)?;
    fs::write(output, []).map_err(Error::at(output))
}

/// Becomes the compiler that cargo asked its wrapper to run.
pub fn wrap_rustc() -> Result<Infallible> {
    let mut arguments = env::args_os().skip(1);
    let rustc = arguments.next().unwrap_or_default();
    let arguments = with_bitcode(arguments.collect(), env::var_os("CARGO_PRIMARY_PACKAGE").is_some());
    let dependency_file = dependency_file(&arguments);
    let command = || {
        let mut command = Command::new(&rustc);
        variables::adopt(&dependency_file, command.args(&arguments));
        command
    };
    if is_for_program(&arguments) {
        expansion::compare(command(), &arguments, &dependency_file)?;
    }
    Err(Error::at(&rustc)(command().exec()))
}

/// Where rustc lists the sources of the crate that its `arguments` name.
fn dependency_file(arguments: &[OsString]) -> PathBuf {
    let words = || arguments.iter().map(|argument| argument.to_string_lossy());
    let after = |option| words().skip_while(|word| word != option).nth(1).unwrap_or_default();
    let hash = words().find_map(|word| word.strip_prefix("extra-filename=").map(String::from)).unwrap_or_default();
    Path::new(&*after("--out-dir")).join(format!("{}{hash}.d", after("--crate-name")))
}

fn has_any(arguments: &[OsString], test: fn(&str) -> bool) -> bool {
    arguments.iter().any(|argument| argument.to_str().is_some_and(test))
}

/// Whether rustc's `arguments` compile code that may be linked into the program.
fn is_for_program(arguments: &[OsString]) -> bool {
    has_any(arguments, |argument| argument.starts_with("--emit=dep-info") && argument.contains("link"))
        && !has_any(arguments, |argument| argument == "proc-macro" || argument.starts_with("build_script_"))
}

/// rustc's `arguments`, changed to leave one file of plain bitcode if they compile code for the program.
fn with_bitcode(arguments: Vec<OsString>, is_primary: bool) -> Vec<OsString> {
    const DROPPED: [&str; 8] = [
        "lto",
        "linker-plugin-lto",
        "embed-bitcode",
        "codegen-units",
        "incremental",
        "instrument-coverage",
        "profile-generate",
        "split-debuginfo",
    ];
    if !is_for_program(&arguments) {
        return arguments;
    }
    // Lines serve only refusals, and those of the user's own packages are enough.
    let keeps_lines =
        is_primary && has_any(&arguments, |argument| argument.starts_with("debuginfo=") && argument != "debuginfo=0");
    let is_dropped = |option: &str| DROPPED.contains(&option.split('=').next().unwrap_or_default());
    let (mut kept, mut arguments) = (Vec::new(), arguments.into_iter().peekable());
    while let Some(argument) = arguments.next() {
        let drops = match argument.to_str().unwrap_or_default() {
            "-C" | "--codegen" => arguments.next_if(|option| option.to_str().is_some_and(is_dropped)).is_some(),
            text => text.strip_prefix("-C").or(text.strip_prefix("--codegen=")).is_some_and(is_dropped),
        };
        kept.extend((!drops).then_some(argument));
    }
    let debug = if keeps_lines { "-Cdebuginfo=line-tables-only" } else { "-Cdebuginfo=0" };
    kept.extend(["--emit=llvm-bc", "-Ccodegen-units=1", "-Cembed-bitcode=no", debug].map(OsString::from));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(line: &str) -> String {
        with_bitcode(line.split(' ').map(OsString::from).collect(), true).join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn program_code_gets_plain_bitcode() {
        assert_eq!(
            rewritten("--emit=dep-info,link -C lto=thin -C opt-level=3 -Cinstrument-coverage -C codegen-units=8"),
            "--emit=dep-info,link -C opt-level=3 --emit=llvm-bc -Ccodegen-units=1 -Cembed-bitcode=no -Cdebuginfo=0"
        );
    }

    #[test]
    fn a_package_with_debug_information_keeps_its_lines() {
        assert!(rewritten("--emit=dep-info,link -C debuginfo=2").ends_with("-Cdebuginfo=line-tables-only"));
    }

    #[test]
    fn other_calls_are_left_alone() {
        for line in ["-vV", "--crate-name build_script_build --emit=dep-info,link", "--emit=dep-info,metadata -C lto"] {
            assert_eq!(rewritten(line), line);
        }
    }
}
