//! Opening a device, and asking about it.

use super::{Job, Stream};
use crate::backend::{Backend, cuda};
use crate::{DeviceKind, Error, MemoryUse, Result};
use std::sync::Arc;
use std::{env, fmt};

/// A device and one stream of work on it. Clones share the stream.
///
/// Work on a stream runs in order, and a call waits only if the host needs something from it. All streams of a device
/// can use all its data.
///
/// ```
/// use warpline::prelude::*;
///
/// let device = Device::best()?;
/// println!("running on {}", device.name());
/// assert_eq!(device.range(1..5u32).sum()?, 10);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) stream: Arc<Stream>,
}

impl Device {
    pub(crate) fn new(backend: Backend) -> Self {
        Self { stream: Arc::new(Stream::new(backend)) }
    }

    /// A new stream on the device that `WARPLINE_DEVICE` names: `cpu`, `cuda`, `cuda:N` or `emulator`. If that is not
    /// set, on GPU 0, or on the CPU if there is no GPU. A GPU that is present but unusable is an error.
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// assert!(!device.name().is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn best() -> Result<Self> {
        let name = env::var_os("WARPLINE_DEVICE").unwrap_or_default();
        match &*name.to_string_lossy() {
            "" => match Self::cuda(0) {
                Err(Error::NoDriver | Error::NoSuchGpu { .. }) => Ok(Self::cpu()),
                gpu => gpu,
            },
            "cpu" => Ok(Self::cpu()),
            "cuda" => Self::cuda(0),
            #[cfg(feature = "emulator")]
            "emulator" => Ok(Self::emulator(0)),
            name => match name.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(index)) => Self::cuda(index),
                _ => Err(Error::BadDeviceName { value: name.into() }),
            },
        }
    }

    /// A new stream on GPU `index`.
    ///
    /// ```
    /// assert!(warpline::Device::cuda(999).is_err());
    /// ```
    pub fn cuda(index: usize) -> Result<Self> {
        Ok(Self::new(Backend::Cuda(cuda::Stream::new(cuda::Gpu::open(index)?)?)))
    }

    /// How many GPUs the driver sees, which is 0 if there is no driver. It opens none of them.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// assert!(Device::cuda(Device::cuda_count()?).is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn cuda_count() -> Result<usize> {
        match cuda::count_gpus() {
            Err(Error::NoDriver) => Ok(0),
            count => count,
        }
    }

    /// A new stream on the host's threads, which are those of rayon's current pool.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// assert_eq!(Device::cpu().repeat(2u64, 10).product()?, 1024);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn cpu() -> Self {
        Self::new(Backend::Cpu)
    }

    /// A new stream that runs the GPU's kernels on the calling thread, interleaved in an order that `seed` picks.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// for seed in 0..3 {
    ///     assert_eq!(Device::emulator(seed).range(0..1000u32).max()?, Some(999));
    /// }
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[cfg(feature = "emulator")]
    pub fn emulator(seed: u64) -> Self {
        Self::new(Backend::Emulator { seed })
    }

    /// Another stream on this device, with errors of its own.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let x = device.upload(&[1, 2, 3])?;
    /// assert_eq!(x.iter_on(&device.new_stream()?).sum()?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn new_stream(&self) -> Result<Self> {
        Ok(Self::new(self.backend().new_stream()?))
    }

    /// Which back end this is.
    ///
    /// ```
    /// assert_eq!(warpline::Device::emulator(0).kind(), warpline::DeviceKind::Emulator);
    /// ```
    pub fn kind(&self) -> DeviceKind {
        self.backend().kind()
    }

    /// A name for people, such as `NVIDIA H100 80GB HBM3 (cuda:0)`.
    ///
    /// ```
    /// assert!(warpline::Device::cpu().name().starts_with("CPU"));
    /// ```
    pub fn name(&self) -> String {
        self.backend().name()
    }

    /// The GPU's UUID, which is the same in every process, whatever number the GPU has there. Other devices have none.
    ///
    /// ```
    /// assert_eq!(warpline::Device::cpu().uuid(), None);
    /// ```
    pub fn uuid(&self) -> Option<[u8; 16]> {
        self.backend().cuda().map(|stream| stream.gpu.uuid)
    }

    /// Waits for this stream's work, and returns its first failure that no call has returned yet.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let device = Device::best()?;
    /// device.range(0..10u32).for_each(|i| assert!(i < 5))?;
    /// assert!(device.synchronize().is_err());
    /// assert!(device.synchronize().is_ok());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn synchronize(&self) -> Result<()> {
        Job::run(self, Job::wait)
    }

    /// How much of the device's memory Warpline holds.
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// device.reset_peak_memory();
    /// let x = device.upload(&[0u32; 1000])?;
    /// assert!(device.memory()?.peak >= 4 * x.len());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn memory(&self) -> Result<MemoryUse> {
        self.backend().memory()
    }

    /// Starts [`MemoryUse::peak`] again from what is in use.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// drop(device.upload(&[0u8; 1 << 20])?);
    /// device.reset_peak_memory();
    /// assert!(device.memory()?.peak < 1 << 20);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reset_peak_memory(&self) {
        self.backend().ledger().reset_peak();
    }

    /// Gives back the GPU's memory and the pinned memory that are kept for later, so that other libraries can have them.
    /// The other devices keep none.
    ///
    /// It waits for this stream, and for every stream that only Warpline knows. What was freed on another stream counts
    /// once that has been waited for.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// drop(device.upload(&vec![0u8; 100 << 20])?);
    /// device.trim_pool()?;
    /// assert!(device.memory()?.reserved < 100 << 20);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn trim_pool(&self) -> Result<()> {
        let Some(stream) = self.backend().cuda() else { return Ok(()) };
        stream.refuse_capture()?;
        stream.trim_pool()?;
        stream.gpu.trim_pinned()
    }

    /// Has the GPU's pool give back unused memory whenever a call waits and [`MemoryUse::reserved`] is above `bytes`. It
    /// limits no allocation. The default is `usize::MAX`, since taking memory from the driver again is slow.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// device.limit_pool(64 << 20)?;
    /// drop(device.upload(&vec![0u8; 100 << 20])?);
    /// device.synchronize()?;
    /// assert!(device.memory()?.reserved <= 64 << 20);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn limit_pool(&self, bytes: usize) -> Result<()> {
        self.backend().cuda().map_or(Ok(()), |stream| stream.gpu.keep_at_most(bytes))
    }

    /// The GPU's multiprocessors, for sizing a launch. The other devices say 2.
    ///
    /// ```
    /// assert!(warpline::Device::best()?.multiprocessors() > 0);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn multiprocessors(&self) -> usize {
        self.backend().limits().multiprocessors
    }

    /// The most that [`Kernel::shared_bytes`](crate::kernel::Kernel::shared_bytes) may be. The other devices say what an H100 does.
    ///
    /// ```
    /// assert!(warpline::Device::best()?.max_shared_bytes() >= 64 << 10);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max_shared_bytes(&self) -> usize {
        self.backend().limits().shared_bytes
    }

    /// The GPU's compute capability, major and minor. The other devices say what an H100 does.
    ///
    /// ```
    /// assert!(warpline::Device::best()?.compute_capability() >= (7, 5));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn compute_capability(&self) -> (u32, u32) {
        let capability = self.backend().limits().capability;
        (capability / 10, capability % 10)
    }

    /// The driver's handle (`CUstream`) of this stream, if it is on a GPU. It belongs to the GPU's primary context, and
    /// lives as long as any clone of this `Device`.
    ///
    /// ```
    /// assert!(warpline::Device::cpu().cuda_stream().is_none());
    /// ```
    pub fn cuda_stream(&self) -> Option<*mut std::ffi::c_void> {
        self.backend().cuda().map(|stream| stream.share().0)
    }

    pub(crate) fn backend(&self) -> &Arc<Backend> {
        &self.stream.backend
    }

    /// Refuses a stream of another device.
    pub(crate) fn accept(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(other.backend().ledger(), self.backend().ledger()) {
            return Ok(());
        }
        Err(Error::DeviceMismatch { expected: self.name(), found: other.name() })
    }

    pub(crate) fn is_same_stream(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Device").field(&self.name()).finish()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name())
    }
}
