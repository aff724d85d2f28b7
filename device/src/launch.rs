//! The [`Kernel`] trait, and the entry point that the compile step looks for.

use crate::fault::Watch;
use crate::shape::launch_bounds;
use crate::{ByGeneration, GENERATIONS, SharedMemory, Thread, instruction};

/// Code that every thread of a launch runs. The value holds the kernel's arguments.
///
/// # Safety
/// `run` must keep to the memory that its arguments name and to `shared_bytes` of shared memory, without a data race.
/// Every thread of a warp or block must reach that warp's or block's collectives, in the same order.
///
/// ```
#[doc = include_str!("../doc/count.txt")]
/// ```
pub unsafe trait Kernel: Copy + Send + Sync {
    /// Threads in a block: a multiple of 32, up to 1,024.
    const THREADS: usize;

    /// How many blocks must fit on a multiprocessor at once, which limits their registers. 0 leaves it open, and a
    /// GPU that cannot hold so many threads takes as many blocks as it can.
    const RESIDENT_BLOCKS: usize = 0;

    #[doc(hidden)]
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = [Self::RESIDENT_BLOCKS; GENERATIONS.len()];

    /// The threads of each block in this launch: whole warps, and at most `THREADS`. A kernel that asks for fewer must
    /// not use a block's collectives.
    #[doc(hidden)]
    fn threads(&self) -> usize {
        Self::THREADS
    }

    /// The shared memory of a block: the sum of [`SharedMemory::size_of`] over the arrays that `run` takes.
    ///
    /// ```
    /// # use warpline::kernel::{Kernel, SharedMemory, Thread};
    /// #[derive(Clone, Copy)]
    /// struct Staging(usize);
    ///
    /// // SAFETY: it touches no memory.
    /// unsafe impl Kernel for Staging {
    ///     const THREADS: usize = 32;
    ///
    ///     fn shared_bytes(&self) -> usize {
    ///         SharedMemory::size_of::<f32>(self.0)
    ///     }
    ///
    ///     unsafe fn run(&self, _: Thread<'_>, mut shared: SharedMemory) {
    ///         shared.take::<f32>(self.0);
    ///     }
    /// }
    ///
    /// let device = warpline::Device::emulator(0);
    /// // SAFETY: it has no pointers.
    /// let launch = |len| unsafe { device.launch(1, |_| Ok(Staging(len))) };
    /// assert!(launch(1000).is_ok() && launch(1_000_000).is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn shared_bytes(&self) -> usize {
        0
    }

    /// One thread's work.
    ///
    /// # Safety
    /// Only a device calls it, once for each thread of a launch.
    ///
    /// ```
    #[doc = include_str!("../doc/count.txt")]
    /// ```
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
    let [capabilities, blocks] = const { launch_bounds(K::THREADS, K::RESIDENT_BLOCKS_BY_GENERATION) };
    // SAFETY: by this function's contract.
    unsafe {
        instruction::declare_kernel(
            low,
            high,
            size,
            align,
            K::THREADS,
            capabilities,
            blocks,
            name.as_ptr(),
            name.len(),
        );
        let Launch { watch, kernel } = &*launch.cast::<Launch<K>>();
        if !watch.is_cancelled() {
            kernel.run(Thread::new(watch, K::THREADS), SharedMemory::of_block());
        }
    }
}
