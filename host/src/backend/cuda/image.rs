//! The GPU code that `warpline-link` put into this program. Its `table.rs` describes the format.

use crate::{Error, Result};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

/// One kernel's PTX module.
pub(super) struct Image {
    pub entry: &'static str,
    pub ptx: &'static CStr,
    pub can_fail: bool,
    /// For this GPU, or 0 to leave it open.
    pub resident_blocks: u32,
}

impl Image {
    /// The module as the driver gets it. A kernel that `starts_early` first waits for the one before it.
    pub fn text(&self, starts_early: bool) -> CString {
        const THREADS: &str = "\n.maxntid ";
        let mut text = self.ptx.to_string_lossy().into_owned();
        if self.resident_blocks > 0 {
            text = text.replacen(THREADS, &format!("\n.minnctapersm {}{THREADS}", self.resident_blocks), 1);
        }
        if starts_early {
            let body = text.find(THREADS).and_then(|at| Some(at + text[at..].find('{')?)).expect("an entry has both");
            text.insert_str(body + 1, " griddepcontrol.wait;");
            // The assembler may move a load of what never changes above the wait.
            text = text.replacen("\n.target sm_75", "\n.target sm_90", 1).replace("ld.global.nc", "ld.global");
        }
        CString::new(text).expect("no zero was added")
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
    let Version { entry, can_fail, resident_blocks, .. } = *version;
    Ok(Image { entry, ptx, can_fail, resident_blocks })
}

/// The costs of the kernel `key`, or none if it has no code.
pub(crate) fn costs_of(key: [u64; 2]) -> u64 {
    INDEX.kernels.get(&key).map_or(0, |versions| versions[0].costs)
}

/// The file and line of the panic that reported `key`.
pub(crate) fn panic_site(key: u64) -> Option<(&'static str, u32)> {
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

#[cfg(test)]
mod tests {
    use super::Image;

    #[test]
    fn only_an_entry_that_starts_early_waits_before_all_else() {
        let ptx =
            c"// Kernel<{{closure}}>\n.target sm_75\n.func f()\n{\n}\n.entry k()\n.maxntid 32\n{\nld.global.nc.u8;\n}";
        let image = Image { entry: "k", ptx, can_fail: false, resident_blocks: 2 };
        let [plain, early] = [false, true].map(|starts_early| image.text(starts_early).into_string().unwrap());
        assert!(
            plain.ends_with("sm_75\n.func f()\n{\n}\n.entry k()\n.minnctapersm 2\n.maxntid 32\n{\nld.global.nc.u8;\n}")
        );
        let entry = ".entry k()\n.minnctapersm 2\n.maxntid 32\n{ griddepcontrol.wait;\nld.global.u8;\n}";
        assert_eq!(early, format!("// Kernel<{{{{closure}}}}>\n.target sm_90\n.func f()\n{{\n}}\n{entry}"));
    }
}
