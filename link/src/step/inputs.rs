//! The objects that the linker was given: which of them defines a symbol, and where its bitcode is.

use super::error::{Error, Result};
use super::names;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// One object from rustc: a file, or a member of an rlib.
pub struct Unit {
    pub file: PathBuf,
    /// The object's own name, such as `rand-1a2b.rand.3c4d-cgu.0.rcgu.o`.
    name: String,
    /// Where in the file it starts, and its length.
    range: (u64, u64),
    pub has_kernels: bool,
    /// How many kernels its symbols name.
    pub named_kernels: usize,
    /// False if it counts its steps for coverage or profiling, or is left for the linker to compile.
    is_plain: bool,
    bitcode: OnceLock<Vec<u8>>,
}

#[derive(Default)]
pub struct Inputs {
    pub units: Vec<Unit>,
    definers: HashMap<Vec<u8>, usize>,
}

impl Inputs {
    /// Reads the symbols of the Rust objects and libraries among the linker's `arguments`.
    pub fn read(arguments: &[OsString]) -> Result<Self> {
        let mut inputs = Self::default();
        for path in arguments.iter().map(Path::new) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_wanted_library = name.ends_with(".rlib") && !name.starts_with("libcompiler_builtins-");
            if is_wanted_library || name.ends_with(".rcgu.o") {
                inputs.add_file(path, &name).map_err(Error::at(path))?;
            }
        }
        Ok(inputs)
    }

    /// One unit with one kernel, which is in no file.
    pub fn of_bitcode(name: &str, bitcode: Vec<u8>) -> Self {
        let (file, name, range, bitcode) = (name.into(), name.into(), (0, 0), bitcode.into());
        let unit = Unit { file, name, range, has_kernels: true, named_kernels: 1, is_plain: true, bitcode };
        Self { units: vec![unit], definers: HashMap::new() }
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
        // What is no ELF object may hold anything.
        let (mut has_kernels, mut named_kernels, mut is_plain) = (true, 0, false);
        if let Ok(object) = object::File::parse(bytes) {
            (has_kernels, is_plain) = (false, object.section_by_name("__llvm_prf_cnts").is_none());
            // One read of all names, where a symbol's own `name` would make one each.
            let names = object.section_by_name(".strtab").map(|names| names.data()).transpose()?.unwrap_or_default();
            for (symbol, start) in object.symbols().zip(name_offsets(&object)) {
                let name = names.read_bytes_at_until(start..names.len() as u64, 0).unwrap_or_default();
                named_kernels += usize::from(symbol.is_definition() && names::is_entry(&String::from_utf8_lossy(name)));
                has_kernels |= named_kernels > 0 || symbol.is_undefined() && name == names::DECLARE_KERNEL.as_bytes();
                if symbol.is_global() && !symbol.is_undefined() {
                    self.definers.entry(name.into()).or_insert(self.units.len());
                }
            }
        }
        self.units.push(Unit {
            file: path.into(),
            name: name.into(),
            range,
            has_kernels,
            named_kernels,
            is_plain,
            bitcode: OnceLock::new(),
        });
        Ok(())
    }

    /// Fails if LTO has merged the instructions into the program, for it may have changed them and their calls.
    pub fn check_unmerged(&self) -> Result<()> {
        let is_library = |unit: usize| self.units[unit].is_in_library();
        match self.units.iter().find(|unit| unit.has_kernels) {
            Some(unit) if !self.definer(names::DECLARE_KERNEL).is_some_and(is_library) => {
                Err(Error::NoBitcode(unit.file.display().to_string()))
            }
            _ => Ok(()),
        }
    }

    /// Deletes the bitcode of these crates' earlier objects. rustc names those afresh in each incremental build.
    pub fn remove_stale_bitcode(&self) {
        let units = || self.units.iter().filter(|unit| !unit.is_standard());
        let current: HashSet<_> = units().filter_map(|unit| unit.name.strip_suffix(".o")).collect();
        let stems: HashSet<_> = units().map(Unit::stem).collect();
        let is_stale = |name: &str| {
            let object =
                name.strip_suffix(".bc").filter(|object| object.ends_with(".rcgu") && !current.contains(object));
            object.and_then(|object| object.split('.').next()).is_some_and(|stem| stems.contains(stem))
        };
        for folder in units().filter_map(|unit| unit.file.parent()).collect::<HashSet<_>>() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_name().to_str().is_some_and(is_stale) {
                    // What stays only takes room.
                    let _ = fs::remove_file(entry.path());
                }
            }
        }
    }

    /// The dependency file of each crate outside the standard library, with its rlib unless it is the program itself.
    pub fn crates(&self) -> BTreeMap<PathBuf, Option<&Path>> {
        let units = self.units.iter().filter(|unit| !unit.is_standard());
        units.map(|unit| (unit.dependency_file(), unit.is_in_library().then_some(&*unit.file))).collect()
    }

    /// A source file that has changed since rustc read it.
    pub fn edited_source(&self) -> Option<PathBuf> {
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        self.crates().into_keys().find_map(|list| {
            let (read_at, rules) = (modified(&list)?, fs::read_to_string(list).ok()?);
            let mut sources =
                rules.lines().filter_map(|rule| Some(PathBuf::from(rule.strip_suffix(':')?.replace("\\ ", " "))));
            sources.find(|source| modified(source).is_some_and(|time| time > read_at && time.elapsed().is_ok()))
        })
    }

    /// The number of the unit that defines `symbol`.
    ///
    /// Of the standard library only `core` counts, as the rest needs an allocator or an operating system. Debug builds
    /// find instances of its generic functions in the other crates too.
    pub fn definer(&self, symbol: &str) -> Option<usize> {
        let unit = *self.definers.get(symbol.as_bytes())?;
        (!self.units[unit].is_standard() || names::is_of_core(symbol)).then_some(unit)
    }
}

/// Where the name of each of `object.symbols()` starts.
fn name_offsets<'a>(object: &object::File<'a, impl ReadRef<'a>>) -> Vec<u64> {
    let object::File::Elf64(elf) = object else { return Vec::new() };
    elf.symbols().map(|symbol| symbol.elf_symbol().st_name.get(elf.endian()).into()).collect()
}

impl Unit {
    /// Whether it is part of the standard library, which lies in `rustlib/<target>/lib`.
    pub fn is_standard(&self) -> bool {
        self.file.ancestors().nth(3).is_some_and(|folder| folder.ends_with("rustlib"))
    }

    fn is_in_library(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension == "rlib")
    }

    pub fn bitcode(&self) -> Result<&[u8]> {
        if let Some(bitcode) = self.bitcode.get() {
            return Ok(bitcode);
        }
        let found = self.is_plain.then(|| self.emitted_bitcode().or_else(|| self.embedded_bitcode())).flatten();
        let found = found.ok_or_else(|| Error::NoBitcode(self.file.display().to_string()))?;
        Ok(self.bitcode.get_or_init(|| found))
    }

    /// How the names of the crate's files start.
    fn stem(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// The make rules in which rustc lists the crate's outputs and sources.
    fn dependency_file(&self) -> PathBuf {
        self.file.with_file_name(format!("{}.d", self.stem()))
    }

    /// What `--emit=llvm-bc` wrote: a file for each of several objects, or one for the crate.
    fn emitted_bitcode(&self) -> Option<Vec<u8>> {
        let of_crate = format!("{}.bc", self.stem());
        // The list of outputs tells this build's bitcode from what an earlier build left behind.
        let outputs = fs::read(self.dependency_file()).ok()?;
        String::from_utf8_lossy(&outputs).contains(&format!("{of_crate}:")).then_some(())?;
        let of_object = self.file.with_file_name(&self.name).with_extension("bc");
        fs::read(of_object).or_else(|_| fs::read(self.file.with_file_name(of_crate))).ok()
    }

    /// What `-Cembed-bitcode=yes` left in the object: the standard library has it, and a doctest can ask for it.
    fn embedded_bitcode(&self) -> Option<Vec<u8>> {
        let file = ReadCache::new(File::open(&self.file).ok()?);
        let object = object::File::parse(file.range(self.range.0, self.range.1)).ok()?;
        Some(object.section_by_name(".llvmbc")?.data().ok()?.into())
    }
}
