//! What the build script does when the C compiler runs it in place of `ld`.
//!
//! It repeats the compiler's own command line, less the arguments that led to it and plus one object: the table of
//! kernels.

use super::cache::Cache;
use super::error::{Error, Result};
use super::inputs::Inputs;
use super::llvm::Cpu;
use super::process::Process;
use super::table::{self, Table};
use super::{compile, install, kernel, replay};
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// rustdoc's builds cannot be repeated.
const DOCTEST: &str = "this doctest was built without bitcode. Add `rustflags = [\"--emit=llvm-bc\"]` and \
    `rustdocflags = [\"-Cembed-bitcode=yes\"]` under `[build]` in `.cargo/config.toml`, or set WARPLINE_DEVICE=cpu";

/// Compiles the kernels and becomes the real link.
pub fn link(folder: &Path) -> Result<Infallible> {
    let driver = Process::read(parent_id())?;
    let mut arguments = expand_files(&driver.arguments)?;
    arguments.retain(|argument| !install::is_ours(argument));
    let output = arguments.iter().skip_while(|argument| *argument != "-o").nth(1).map(PathBuf::from);
    let output = output.ok_or_else(|| Error::at(&driver.program)("the link names no output"))?;

    kernel::start(&folder.join(install::LLVM))?;
    let cpu = install::target_cpu(folder)?;
    let inputs = Inputs::read(&arguments)?;
    inputs.remove_stale_bitcode();
    let compile = |ptx: &Path| {
        let table = compile::all(&inputs, &Cache::new(folder))?;
        table.keep_ptx(ptx)?;
        table.object(cpu)
    };
    if let Some(tables) = replay::tables() {
        replay::deliver(&tables, &inputs, &output, compile)?;
        std::process::exit(0);
    }
    let table = match compile(&table::ptx_folder(&output)) {
        Err(missing @ Error::NoBitcode(_)) => without_bitcode(&driver, folder, &inputs, &output, cpu).ok_or(missing)?,
        table => table,
    }?;

    // rustc deletes the folder of its own temporary files, whose name it shows only in their paths.
    let temporary = arguments.iter().map(Path::new).find(|path| path.ends_with("symbols.o")).unwrap_or(&output);
    let [object, list] = ["warpline.o", "warpline.arguments"].map(|extension| temporary.with_extension(extension));
    fs::write(&object, table).map_err(Error::at(&object))?;
    arguments.push(object.into());
    fs::write(&list, quote(&arguments)).map_err(Error::at(&list))?;
    let mut from_list = OsString::from("@");
    from_list.push(&list);
    Err(Error::at(&driver.program)(driver.command().arg(from_list).exec()))
}

/// The table for a link whose inputs have no bitcode, or `None` if cargo is not behind the link.
fn without_bitcode(
    driver: &Process,
    folder: &Path,
    inputs: &Inputs,
    output: &Path,
    cpu: Cpu,
) -> Option<Result<Vec<u8>>> {
    let is_cargo = |program: &Path| {
        env::var_os("CARGO").is_some_and(|cargo| fs::canonicalize(cargo).is_ok_and(|cargo| cargo == program))
    };
    let caller =
        driver.ancestors().find(|process| process.program.ends_with("rustdoc") || is_cargo(&process.program))?;
    if caller.program.ends_with("rustdoc") {
        return Some(Table::absent(DOCTEST).object(cpu));
    }
    Some(match replay::object(&caller, folder, inputs, output) {
        // These build only to see that the package builds.
        Err(Error::NotRepeatable(command)) if command == "package" || command == "publish" => {
            Table::absent("the program was built by `cargo package`; build it with `cargo build`").object(cpu)
        }
        // The two builds must have read the same text.
        Ok(table) => inputs.edited_source().map_or(Ok(table), |file| Err(Error::Edited(file))),
        error => error,
    })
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
