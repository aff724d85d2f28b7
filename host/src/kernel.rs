//! Kernels of your own, from the parts that Warpline's are made of. `docs/kernels.md` is the guide.
//!
//! ```
//! use warpline::kernel::{BlockScratch, DevicePtr, Kernel, SharedMemory, Thread};
//! use warpline::prelude::*;
//!
//! /// The sum of each row of 64 numbers.
//! #[derive(Clone, Copy)]
//! struct RowSums {
//!     rows: DevicePtr<u32>,
//!     sums: DevicePtr<u32>,
//! }
//!
//! // SAFETY: each block keeps to its own row and sum, and all its threads reach the reduce.
//! unsafe impl Kernel for RowSums {
//!     const THREADS: usize = 64;
//!
//!     fn shared_bytes(&self) -> usize {
//!         BlockScratch::<u32>::size(64)
//!     }
//!
//!     unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
//!         let scratch = BlockScratch::take(thread, &mut shared);
//!         let number = unsafe { self.rows.read(thread.block() * 64 + thread.index()) };
//!         let sum = thread.block_reduce(scratch, Some(number), u32::wrapping_add);
//!         if let (0, Some(sum)) = (thread.index(), sum) {
//!             unsafe { self.sums.write(thread.block(), sum) };
//!         }
//!     }
//! }
//!
//! let device = Device::emulator(0);
//! let (rows, mut sums) = (device.range(0..128).collect()?, device.upload(&[0; 2])?);
//! // SAFETY: there is a row and a sum for each of the two blocks.
//! unsafe { device.launch(2, |bind| Ok(RowSums { rows: bind.read(&rows)?, sums: bind.write(&mut sums)? })) }?;
//! assert_eq!(sums.to_vec()?, [2016, 6112]);
//! # Ok::<(), warpline::Error>(())
//! ```

use crate::runtime::{Access, Job, Label};
use crate::{Device, DeviceSlice, DeviceSliceMut, Item, Result};

pub use warpline_device::collective::{BlockScratch, Prefix, TileScratch};
pub use warpline_device::{DevicePtr, Kernel, Shared, SharedMemory, Thread, WARP, atomic};

/// Turns vectors into a kernel's pointers. It orders the launch with their other streams, and tracks what a failure
/// leaves half-written.
///
/// ```
#[doc = include_str!("../doc/double.txt")]
/// # let device = warpline::Device::emulator(0);
/// let (x, mut y) = (device.upload(&[1; 32])?, device.upload(&[0; 32])?);
/// let arguments = |bind: &warpline::kernel::Bind| Ok(Double { from: bind.read(&x)?, to: bind.write(&mut y)? });
/// // SAFETY: the kernel's one block takes 32 items from and to these.
/// unsafe { device.launch(1, arguments) }?;
/// assert_eq!(y.to_vec()?, [2; 32]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct Bind<'a>(&'a Job<'a>);

impl Bind<'_> {
    /// The address of items that the kernel only reads.
    ///
    /// ```
    #[doc = include_str!("../doc/double.txt")]
    /// # let device = warpline::Device::emulator(0);
    /// let (x, mut y) = (device.upload(&[1; 40])?, device.upload(&[0; 32])?);
    /// // SAFETY: the kernel's one block takes 32 items from and to these.
    /// unsafe { device.launch(1, |bind| Ok(Double { from: bind.read(x.slice(8..))?, to: bind.write(&mut y)? })) }?;
    /// assert_eq!(y.to_vec()?, [2; 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn read<'a, T: Item + 'static>(&self, items: impl Into<DeviceSlice<'a, T>>) -> Result<DevicePtr<T>> {
        items.into().0.bind(self.0, Access::Read)
    }

    /// The address of items that the kernel reads or writes.
    ///
    /// ```
    #[doc = include_str!("../doc/double.txt")]
    /// # let device = warpline::Device::emulator(0);
    /// let mut x = device.upload(&[1; 32])?;
    /// // SAFETY: the kernel's one block changes 32 items in place.
    /// unsafe { device.launch(1, |bind| bind.write(&mut x).map(|x| Double { from: x, to: x })) }?;
    /// assert_eq!(x.to_vec()?, [2; 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn write<'a, T: Item + 'static>(&self, items: impl Into<DeviceSliceMut<'a, T>>) -> Result<DevicePtr<T>> {
        items.into().0.bind(self.0, Access::Change)
    }

    /// The address of items that the kernel replaces, every one. Unlike [`write`](Self::write), it takes a vector that
    /// an earlier failure left half-written.
    ///
    /// ```
    #[doc = include_str!("../doc/double.txt")]
    /// # let device = warpline::Device::emulator(0);
    /// let (x, mut y) = (device.upload(&[1; 32])?, device.upload(&[0; 32])?);
    /// y.update(|y| 1 / y)?;
    /// assert!(y.to_vec().is_err());
    /// // SAFETY: the kernel's one block takes 32 items from and to these.
    /// unsafe { device.launch(1, |bind| Ok(Double { from: bind.read(&x)?, to: bind.overwrite(&mut y)? })) }?;
    /// assert_eq!(y.to_vec()?, [2; 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn overwrite<'a, T: Item + 'static>(&self, items: impl Into<DeviceSliceMut<'a, T>>) -> Result<DevicePtr<T>> {
        items.into().0.bind(self.0, Access::Overwrite)
    }
}

debug!([] Bind<'_>, |bind| device: bind.0.device());

impl Device {
    /// Queues the kernel that `arguments` makes, on `blocks` blocks. On the CPU device it is an error.
    ///
    /// # Safety
    /// The kernel's pointers come from the [`Bind`], to vectors that outlive this call and are long enough for that
    /// many blocks.
    ///
    /// ```
    #[doc = include_str!("../doc/double.txt")]
    /// # let device = warpline::Device::emulator(0);
    /// let (x, mut y) = (device.upload(&[1; 32])?, device.upload(&[0; 32])?);
    /// // SAFETY: the kernel's one block takes 32 items from and to these.
    /// unsafe { device.launch(1, |bind| Ok(Double { from: bind.read(&x)?, to: bind.write(&mut y)? })) }?;
    /// assert_eq!(y.to_vec()?, [2; 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub unsafe fn launch<K: Kernel>(&self, blocks: usize, arguments: impl FnOnce(&Bind) -> Result<K>) -> Result<()> {
        // SAFETY: by this function's contract.
        Job::run(self, |job| unsafe { job.launch(arguments(&Bind(job))?, blocks) })
    }

    /// As [`launch`](Self::launch), but the CPU device calls `on_cpu` once instead, with pointers that it may follow.
    ///
    /// # Safety
    /// As for `launch`.
    ///
    /// ```
    #[doc = include_str!("../doc/double.txt")]
    /// let device = warpline::Device::cpu();
    /// let mut x = device.upload(&[1; 32])?;
    /// // SAFETY: both versions change 32 items in place.
    /// unsafe {
    ///     let on_cpu = |kernel: &Double| (0..32).for_each(|i| kernel.to.write(i, 2 * kernel.from.read(i)));
    ///     device.launch_or(1, |bind| bind.write(&mut x).map(|x| Double { from: x, to: x }), on_cpu)?;
    /// }
    /// assert_eq!(x.to_vec()?, [2; 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub unsafe fn launch_or<K: Kernel>(
        &self,
        blocks: usize,
        arguments: impl FnOnce(&Bind) -> Result<K>,
        on_cpu: impl FnOnce(&K),
    ) -> Result<()> {
        Job::run(self, |job| {
            let kernel = arguments(&Bind(job))?;
            if job.is_on_cpu() {
                let name = std::any::type_name::<K>();
                return job.on_cpu_now(Label { name, type_name: name }, blocks, || {
                    on_cpu(&kernel);
                    Ok(())
                });
            }
            // SAFETY: by this function's contract.
            unsafe { job.launch(kernel, blocks) }
        })
    }

    /// Lets a C library work on vectors. What `work` queues on [`cuda_stream`](Self::cuda_stream) is ordered like a
    /// launch, and the GPU's context is current meanwhile. On the other devices, the addresses are the host's.
    ///
    /// If earlier work on the stream may yet fail, it waits first, and returns that failure without calling `work`.
    /// An address stays valid until its vector is dropped or grows.
    ///
    /// # Safety
    /// The library keeps to the access that each vector was bound for, and writes only valid items.
    ///
    /// ```
    /// let device = warpline::Device::cpu();
    /// let mut x = device.upload(&[1u8; 4])?;
    /// // SAFETY: the vector has four bytes, in the host's memory.
    /// unsafe { device.enqueue(|bind| Ok(libc::memset(bind.overwrite(&mut x)?.as_ptr().cast(), 7, 4))) }?;
    /// assert_eq!(x.to_vec()?, [7; 4]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub unsafe fn enqueue<R>(&self, work: impl FnOnce(&Bind) -> Result<R>) -> Result<R> {
        Job::run(self, |job| {
            job.wait_if_in_doubt()?;
            let _current = self.backend().cuda().map(|stream| stream.gpu.enter()).transpose()?;
            work(&Bind(job))
        })
    }
}
