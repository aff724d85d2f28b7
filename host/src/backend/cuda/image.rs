//! The GPU code that `warpline-link` put into this program. Its `table.rs` describes the format.

use crate::{Error, Result};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

/// One kernel's PTX module.
pub(super) struct Image {
    pub entry: &'static str,
    pub ptx: &'static CStr,
    pub can_fail: bool,
    pub costs: u64,
    /// For this GPU, or 0 to leave it open.
    pub resident_blocks: u32,
}

impl Image {
    /// The module as the driver gets it.
    pub fn bounded(&self) -> Cow<'static, CStr> {
        if self.resident_blocks == 0 {
            return self.ptx.into();
        }
        let bounds = format!("\n.minnctapersm {}\n.maxntid ", self.resident_blocks);
        CString::new(self.ptx.to_string_lossy().replacen("\n.maxntid ", &bounds, 1)).expect("no zero was added").into()
    }
}

const NO_STEP: &str = "this program was linked without Warpline's compile step. Add `warpline-link` to the \
    `[build-dependencies]` of the package that builds it, with a `build.rs` of `fn main() { warpline_link::build() }`; \
    if that is there, its warning says why it did nothing. WARPLINE_DEVICE=cpu runs the program as it is";

/// The code of the kernel `key` that best suits a GPU of this compute capability.
pub(super) fn find(key: [u64; 2], capability: u32) -> Result<Image> {
    let missing = |reason: &str| Error::KernelMissing { reason: format!("a kernel has no GPU code: {reason}") };
    if let Some(reason) = INDEX.absent {
        return Err(missing(reason));
    }
    let versions = INDEX.kernels.get(&key).ok_or_else(|| {
        missing("the compile step did not see it. Link the crate that holds it statically, not as a Rust `dylib`")
    })?;
    let version = versions.iter().filter(|version| version.architecture <= capability).max_by_key(|v| v.architecture);
    let version = version.ok_or_else(|| missing("the GPU's compute capability is below 7.5"))?;
    // SAFETY: the index gives the offset of a string in the table, from the end of the index.
    let ptx = unsafe { CStr::from_ptr(table().add(INDEX.len + 1 + version.offset)) };
    let Version { entry, can_fail, costs, resident_blocks, .. } = *version;
    Ok(Image { entry, ptx, can_fail, costs, resident_blocks })
}

/// The costs of the kernel `key`, or none if it has no code.
#[cfg(feature = "emulator")]
pub(crate) fn costs_of(key: [u64; 2]) -> u64 {
    INDEX.kernels.get(&key).map_or(0, |versions| versions[0].costs)
}

/// The file and line of the panic that reported `key`.
pub(super) fn panic_site(key: u64) -> Option<(&'static str, u32)> {
    INDEX.sites.get(&key).copied()
}

/// Where the table starts. The compile step's definition wins over the empty one here.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
fn table() -> *const c_char {
    mod fallback {
        std::arch::global_asm!(
            ".pushsection .rodata.warpline_no_kernels, \"a\"",
            ".weak WARPLINE_KERNELS",
            ".hidden WARPLINE_KERNELS",
            "WARPLINE_KERNELS: .byte 0",
            ".popsection",
        );
    }
    unsafe extern "C" {
        static WARPLINE_KERNELS: [c_char; 0];
    }
    (&raw const WARPLINE_KERNELS).cast()
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
fn table() -> *const c_char {
    c"".as_ptr()
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    // SAFETY: either table starts with a string that ends in a zero.
    Index::parse(unsafe { CStr::from_ptr(table()) }.to_str().unwrap_or_default())
});

#[derive(Default)]
struct Index {
    len: usize,
    /// Why there are no kernels.
    absent: Option<&'static str>,
    kernels: HashMap<[u64; 2], Vec<Version>>,
    sites: HashMap<u64, (&'static str, u32)>,
}

struct Version {
    architecture: u32,
    resident_blocks: u32,
    can_fail: bool,
    costs: u64,
    offset: usize,
    entry: &'static str,
}

impl Index {
    fn parse(text: &'static str) -> Self {
        let mut index = Self { len: text.len(), ..Self::default() };
        let lines = text.strip_prefix(concat!("version ", env!("CARGO_PKG_VERSION"), "\n"));
        if text.is_empty() {
            index.absent = Some(NO_STEP);
        } else if lines.is_none_or(|lines| lines.lines().any(|line| index.add(line).is_none())) {
            index.absent = Some("`warpline` and `warpline-link` are of different versions; depend on the same one");
        }
        index
    }

    fn add(&mut self, line: &'static str) -> Option<()> {
        match line.split_once(' ')? {
            ("absent", reason) => self.absent = Some(reason),
            ("kernel", fields) => {
                let mut fields = fields.split(' ');
                let key = [fields.next()?.parse().ok()?, fields.next()?.parse().ok()?];
                self.kernels.entry(key).or_default().push(Version {
                    architecture: fields.next()?.parse().ok()?,
                    resident_blocks: fields.next()?.parse().ok()?,
                    can_fail: fields.next()?.parse().ok()?,
                    costs: fields.next()?.parse().ok()?,
                    offset: fields.next()?.parse().ok()?,
                    entry: fields.next()?,
                });
            }
            ("site", fields) => {
                let mut fields = fields.splitn(3, ' ');
                let (key, line) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
                self.sites.insert(key, (fields.next()?, line));
            }
            _ => return None,
        }
        Some(())
    }
}
