use warpline_device::Kernel;
use warpline_device::launch::{entry, key};

/// A launch with its kernel's type erased, so that what follows is compiled once.
#[derive(Clone, Copy)]
pub(crate) struct KernelCall {
    pub key: [u64; 2],
    pub name: &'static str,
    #[cfg_attr(not(feature = "emulator"), expect(dead_code, reason = "only the emulator calls it"))]
    pub entry: unsafe extern "C-unwind" fn(*const u8),
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    /// Whether all blocks must run at once.
    pub is_together: bool,
}

impl KernelCall {
    pub fn new<K: Kernel>(kernel: &K, blocks: usize) -> Self {
        const { assert!(K::THREADS % 32 == 0 && K::THREADS > 0 && K::THREADS <= 1024, "a block has 1 to 32 whole warps") };
        Self {
            key: key::<K>(),
            name: std::any::type_name::<K>(),
            // The compile step finds a kernel by its entry, which must therefore survive optimisation.
            entry: std::hint::black_box(entry::<K>),
            blocks,
            threads: kernel.threads(),
            shared_bytes: kernel.shared_bytes(),
            is_together: false,
        }
    }
}
