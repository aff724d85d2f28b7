//! The objects that the linker was given: which of them defines a symbol, and where its bitcode is.

use super::error::{Error, Result};
use super::names;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// One object from rustc: a file, or a member of an rlib.
pub struct Unit {
    file: PathBuf,
    /// The object's own name, such as `rand-1a2b.rand.3c4d-cgu.0.rcgu.o`.
    name: String,
    /// Where in the file it starts, and its length.
    range: (u64, u64),
    pub has_kernels: bool,
    bitcode: OnceLock<Vec<u8>>,
}

#[derive(Default)]
pub struct Inputs {
    pub units: Vec<Unit>,
    definers: HashMap<Vec<u8>, usize>,
}

impl Inputs {
    /// Reads the symbols of the Rust objects and libraries among the linker's `arguments`.
    ///
    /// Of the standard library only `core` counts: the rest needs an allocator or an operating system.
    pub fn read(arguments: &[OsString]) -> Result<Self> {
        let mut inputs = Self::default();
        for path in arguments.iter().map(Path::new) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_wanted_library = name.ends_with(".rlib") && (!is_standard(path) || name.starts_with("libcore-"));
            if is_wanted_library || name.ends_with(".rcgu.o") {
                inputs.add_file(path, &name).map_err(Error::at(path))?;
            }
        }
        Ok(inputs)
    }

    fn add_file(&mut self, path: &Path, name: &str) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let file = ReadCache::new(File::open(path)?);
        if name.ends_with(".o") {
            return self.add_object(path, name, &file, (0, path.metadata()?.len()));
        }
        for member in ArchiveFile::parse(&file)?.members() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name());
            if name.ends_with(".rcgu.o") {
                self.add_object(path, &name, &file, member.file_range())?;
            }
        }
        Ok(())
    }

    fn add_object(
        &mut self,
        path: &Path,
        name: &str,
        file: &ReadCache<File>,
        range: (u64, u64),
    ) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let bytes = file.range(range.0, range.1);
        let mut has_kernels = false;
        if let Ok(object) = object::File::parse(bytes) {
            // One read of all names, where a symbol's own `name` would make one each.
            let names = object.section_by_name(".strtab").map(|names| names.data()).transpose()?.unwrap_or_default();
            for (symbol, start) in object.symbols().zip(name_offsets(&object)) {
                let name = names.read_bytes_at_until(start..names.len() as u64, 0).unwrap_or_default();
                if symbol.is_undefined() {
                    has_kernels |= name == names::DECLARE_KERNEL.as_bytes();
                } else if symbol.is_global() {
                    self.definers.entry(name.into()).or_insert(self.units.len());
                }
            }
        }
        self.units.push(Unit { file: path.into(), name: name.into(), range, has_kernels, bitcode: OnceLock::new() });
        Ok(())
    }

    /// The number of the unit that defines `symbol`.
    pub fn definer(&self, symbol: &str) -> Option<usize> {
        self.definers.get(symbol.as_bytes()).copied()
    }
}

/// Where the name of each of `object.symbols()` starts.
fn name_offsets<'a>(object: &object::File<'a, impl ReadRef<'a>>) -> Vec<u64> {
    let object::File::Elf64(elf) = object else { return Vec::new() };
    elf.symbols().map(|symbol| symbol.elf_symbol().st_name.get(elf.endian()).into()).collect()
}

fn is_standard(path: &Path) -> bool {
    path.ancestors().nth(3).is_some_and(|folder| folder.ends_with("rustlib"))
}

impl Unit {
    pub fn is_core(&self) -> bool {
        self.name.starts_with("core-")
    }

    pub fn bitcode(&self) -> Result<&[u8]> {
        if let Some(bitcode) = self.bitcode.get() {
            return Ok(bitcode);
        }
        let found = if self.is_core() { self.embedded_bitcode() } else { self.emitted_bitcode() };
        let found = found.ok_or_else(|| Error::NoBitcode(self.file.display().to_string()))?;
        Ok(self.bitcode.get_or_init(|| found))
    }

    /// What `--emit=llvm-bc` wrote: a file for each of several objects, or one for the crate.
    fn emitted_bitcode(&self) -> Option<Vec<u8>> {
        let stem = self.name.split('.').next()?;
        let of_crate = format!("{stem}.bc");
        // The list of outputs tells this build's bitcode from what an earlier build left behind.
        let outputs = fs::read(self.file.with_file_name(format!("{stem}.d"))).ok()?;
        String::from_utf8_lossy(&outputs).contains(&format!("{of_crate}:")).then_some(())?;
        let of_object = self.file.with_file_name(&self.name).with_extension("bc");
        fs::read(of_object).or_else(|_| fs::read(self.file.with_file_name(of_crate))).ok()
    }

    fn embedded_bitcode(&self) -> Option<Vec<u8>> {
        let file = ReadCache::new(File::open(&self.file).ok()?);
        let object = object::File::parse(file.range(self.range.0, self.range.1)).ok()?;
        Some(object.section_by_name(".llvmbc")?.data().ok()?.into())
    }
}
