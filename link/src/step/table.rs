//! The table of kernels that is linked into the program. `host/src/backend/cuda/image.rs` reads it.
//!
//! It is a run of strings that end in a zero. The first is the index, and the rest are PTX modules. The index has
//! these lines, where an offset counts from the end of the index:
//!
//! ```text
//! version <of this crate>
//! absent <why the program has no kernels>
//! kernel <low key> <high key> <architecture> <resident blocks> <can fail> <costs> <offset> <entry>
//! site <key> <line> <file>
//! ```

use super::error::{Error, Result};
use super::kernel::{Bound, Kernel};
use super::llvm::{Context, Cpu, Machine, Module, Output};
use super::program::Sites;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SYMBOL: &str = "WARPLINE_KERNELS";

#[derive(Default)]
pub struct Table {
    kernels: BTreeMap<[u64; 2], Kernel>,
    sites: Sites,
    absent: Option<String>,
}

impl Table {
    /// Several crates may hold the same kernel. Any copy will do, and the choice is the same in every build.
    pub fn new(mut kernels: Vec<Kernel>, sites: Sites) -> Self {
        kernels.sort();
        Self { kernels: kernels.into_iter().map(|kernel| (kernel.key, kernel)).collect(), sites, absent: None }
    }

    pub fn absent(reason: &str) -> Self {
        Self { absent: Some(reason.replace('\n', " ")), ..Self::default() }
    }

    fn bytes(&self) -> Vec<u8> {
        let (mut index, mut modules) = (format!("version {}\n", env!("CARGO_PKG_VERSION")), String::new());
        index.extend(self.absent.as_ref().map(|reason| format!("absent {reason}\n")));
        for kernel @ Kernel { key: [low, high], entry, costs, images, .. } in self.kernels.values() {
            let mut offsets = Vec::new();
            for image in images {
                offsets.push(modules.len());
                modules.extend([&image.ptx, "\0"]);
            }
            for (image, Bound { architecture, resident_blocks }) in kernel.versions() {
                let (can_fail, offset) = (images[image].can_fail, offsets[image]);
                index += &format!("kernel {low} {high} {architecture} {resident_blocks} ");
                index += &format!("{can_fail} {costs} {offset} {entry}\n");
            }
        }
        for (key, (file, line)) in &self.sites {
            index += &format!("site {key} {line} {}\n", file.replace('\n', " "));
        }
        [index, modules].join("\0").into_bytes()
    }

    /// An object file that defines the table, for a program that runs on `cpu`.
    pub fn object(&self, cpu: Cpu) -> Result<Vec<u8>> {
        let (context, machine) = (Context::new(), Machine::cpu(cpu)?);
        let module = Module::new(&context, &machine);
        module.add_constant(SYMBOL, context.bytes(&self.bytes())).hide();
        machine.emit(&module, Output::Object)
    }

    /// The same as assembly. The linker keeps one of several such definitions.
    pub fn assembly(&self) -> String {
        let bytes: Vec<_> = self.bytes().iter().map(u8::to_string).collect();
        format!(
            ".section .rodata.{SYMBOL},\"aG\",%progbits,{SYMBOL},comdat\n.globl {SYMBOL}\n.hidden {SYMBOL}\n{SYMBOL}: .byte {}",
            bytes.join(",")
        )
    }

    /// Leaves each module in `folder`, and nothing else.
    pub fn keep_ptx(&self, folder: &Path) -> Result<()> {
        let _ = fs::remove_dir_all(folder);
        for kernel in self.kernels.values() {
            for (image, bound) in kernel.versions() {
                let file = folder.join(format!("{}.sm_{}.ptx", kernel.entry, bound.architecture));
                let ptx = kernel.images[image].bounded(bound.resident_blocks);
                fs::create_dir_all(folder).and_then(|()| fs::write(&file, ptx)).map_err(Error::at(&file))?;
            }
        }
        Ok(())
    }
}

/// The folder `<output>.ptx`, which is beside the program `output` or in `WARPLINE_KEEP_PTX`.
pub fn ptx_folder(output: &Path) -> PathBuf {
    let parent = env::var_os("WARPLINE_KEEP_PTX").map_or_else(|| output.with_file_name(""), PathBuf::from);
    parent.join(format!("{}.ptx", output.file_name().unwrap_or_default().display()))
}
