//! The [`Kernel`] trait, and the entry point that the compile step looks for.

use crate::fault::Watch;
use crate::{SharedMemory, Thread, instruction};

/// Code that every thread of a launch runs. The value holds the kernel's arguments.
///
/// # Safety
/// `run` must keep to the memory that its arguments name and to `shared_bytes` of shared memory, without a data race.
/// Every thread of a warp or block must reach that warp's or block's collectives, in the same order.
pub unsafe trait Kernel: Copy + Send + Sync {
    /// Threads in a block: a multiple of 32, up to 1,024.
    const THREADS: usize;

    /// How many blocks must fit on a multiprocessor at once, which limits their registers. 0 leaves it open.
    const RESIDENT_BLOCKS: usize = 0;

    /// The shared memory of a block: the sum of [`SharedMemory::size_of`] over the arrays that `run` takes.
    fn shared_bytes(&self) -> usize {
        0
    }

    /// One thread's work.
    ///
    /// # Safety
    /// Only a device calls it, once for each thread of a launch.
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory);
}

/// The parameters of a launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Launch<K> {
    pub watch: Watch,
    pub kernel: K,
}

/// Names a kernel both to the host and to the compile step, whatever closures it holds.
#[inline(always)]
pub fn key<K: Kernel>() -> [u64; 2] {
    // SAFETY: a `TypeId` is 16 initialised bytes, which `transmute` checks.
    unsafe { core::mem::transmute(typeid::of::<K>()) }
}

/// One thread of a launch. The emulator calls it; for the GPU the host only takes its address, so that it is compiled.
///
/// The compile step finds kernels by the path of this function.
///
/// # Safety
/// `launch` points to a `Launch<K>`, and the caller is a device.
#[inline(never)]
pub unsafe extern "C-unwind" fn entry<K: Kernel>(launch: *const u8) {
    let ([low, high], name) = (key::<K>(), core::any::type_name::<K>());
    let (size, align) = (size_of::<Launch<K>>(), align_of::<Launch<K>>());
    // SAFETY: by this function's contract.
    unsafe {
        instruction::declare_kernel(low, high, size, align, K::THREADS, K::RESIDENT_BLOCKS, name.as_ptr(), name.len());
        let Launch { watch, kernel } = &*launch.cast::<Launch<K>>();
        if !watch.is_cancelled() {
            kernel.run(Thread::new(watch, K::THREADS), SharedMemory::of_block());
        }
    }
}
