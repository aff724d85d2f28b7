//! Everything that can go wrong.

/// The result of whatever runs work.
///
/// ```
/// fn item(x: &warpline::DeviceVec<u8>, index: usize) -> warpline::Result<u8> {
///     x.get(index)
/// }
/// assert!(item(&warpline::Device::best()?.upload(&[7])?, 1).is_err());
/// # Ok::<(), warpline::Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless it is [`DeviceLost`](Self::DeviceLost), the device works afterwards.
///
/// ```
/// use warpline::{Error, prelude::*};
///
/// let sum = Device::best()?.range(0..4u32).map(|i| 12 / i).sum();
/// assert!(matches!(sum, Err(Error::Panic { .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// A closure panicked at `line` of `file`. The GPU keeps no `message`: run on the CPU device to see it.
    #[error("a closure panicked at {file}:{line}{}", message.as_ref().map_or(String::new(), |text| format!(": {text}")))]
    #[non_exhaustive]
    Panic { file: String, line: u32, message: Option<String> },

    /// The data was left half-written, or the work was cancelled, by `cause`. Overwrite all of a vector to use it again.
    #[error("this depends on earlier work that failed: {cause}")]
    #[non_exhaustive]
    Poisoned { cause: Box<Error> },

    /// Two inputs that go together have `left` and `right` items.
    #[error("the lengths must be equal, but are {left} and {right}")]
    #[non_exhaustive]
    LengthMismatch { left: usize, right: usize },

    /// A target has room for `len` items and `needed` came.
    #[error("the target holds {len} items, but {needed} are to be written")]
    #[non_exhaustive]
    TargetTooShort { needed: usize, len: usize },

    /// `get` was asked for item `index` of `len`.
    #[error("index {index} is out of range for {len} items")]
    #[non_exhaustive]
    IndexOutOfRange { index: usize, len: usize },

    /// `gather` met `index`, in a source of `len` items.
    #[error("gather index {index} is out of range for a source of {len} items")]
    #[non_exhaustive]
    GatherOutOfRange { index: usize, len: usize },

    /// A [`GridView`](crate::GridView) was indexed by `index` on `axis`, whose side is `len`.
    #[error("grid index {index} is out of range for axis {axis}, whose side is {len}")]
    #[non_exhaustive]
    GridOutOfRange { axis: usize, index: usize, len: usize },

    /// A grid of this `shape` was made of `len` items.
    #[error("{len} items do not make a grid of shape {shape:?}")]
    #[non_exhaustive]
    ShapeMismatch { shape: Vec<usize>, len: usize },

    /// A scatter met `index`, for a target of `len` items.
    #[error("scatter index {index} is out of range for a target of {len} items")]
    #[non_exhaustive]
    ScatterOutOfRange { index: usize, len: usize },

    /// An item named `group`, of so many `groups`.
    #[error("group {group} is out of range for {groups} groups")]
    #[non_exhaustive]
    GroupOutOfRange { group: usize, groups: usize },
    /// The segment offset at `position` is lower than the one before it.
    #[error("segment offsets must not decrease, but fall to {offset} at position {position}")]
    #[non_exhaustive]
    OffsetsDecrease { position: usize, offset: usize },

    /// A segment `offset` lies past the end of `len` items.
    #[error("segment offset {offset} is past the end of {len} items")]
    #[non_exhaustive]
    OffsetPastEnd { offset: usize, len: usize },

    /// An argument has a value that makes no sense, such as a step or a chunk size of 0.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// There are more items than a `usize` counts, or than one launch covers.
    #[error("there are too many items for one operation")]
    #[non_exhaustive]
    TooLong,

    /// Work on the device `expected` was given data that lives on `found`.
    #[error("work on {expected} cannot use data on {found}: move it with `to_vec` and `upload`")]
    #[non_exhaustive]
    DeviceMismatch { expected: String, found: String },

    /// A call that waits for the device was made inside [`Device::record`](crate::Device::record).
    #[error(
        "this call waits for the device, so it cannot be recorded: upload beforehand, and keep results on the device \
         with `sum_into`, `fold_into` or `write_counted`"
    )]
    #[non_exhaustive]
    WaitInRecording,

    /// The device has no room for `bytes` more.
    #[error("out of memory: the device cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// NVIDIA's driver is not installed.
    #[error("no NVIDIA driver: libcuda cannot be loaded")]
    #[non_exhaustive]
    NoDriver,

    /// GPU `index` was asked for, and the machine has `count`.
    #[error("there is no GPU {index}: the driver sees {count}")]
    #[non_exhaustive]
    NoSuchGpu { index: usize, count: usize },

    /// `WARPLINE_DEVICE` is set to `value`, which names no device.
    #[error("WARPLINE_DEVICE is {value:?}, but must be cpu, cuda, cuda:N or, with the feature of that name, emulator")]
    #[non_exhaustive]
    BadDeviceName { value: String },

    /// The device cannot do what was asked of it.
    #[error("{reason}")]
    #[non_exhaustive]
    Unsupported { reason: String },

    /// The program was built without this kernel's GPU code.
    #[error("{reason}")]
    #[non_exhaustive]
    KernelMissing { reason: String },

    /// The emulator caught a kernel at a deadlock, an access outside shared memory or a panic outside a guard.
    #[error("the kernel is faulty: {reason}")]
    #[non_exhaustive]
    KernelFault { reason: String },

    /// The driver refused `call`.
    #[error("the NVIDIA driver failed in {call}: {reason}")]
    #[non_exhaustive]
    Driver { call: String, reason: String },

    /// A kernel crashed or the GPU failed. This process cannot use the GPU again.
    #[error("the GPU is lost: {reason}")]
    #[non_exhaustive]
    DeviceLost { reason: String },
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidArgument { reason: reason.into() }
    }

    pub(crate) fn unless_equal(left: usize, right: usize) -> Result<()> {
        if left == right { Ok(()) } else { Err(Self::LengthMismatch { left, right }) }
    }

    pub(crate) fn unless_room(needed: usize, len: usize) -> Result<()> {
        if needed <= len { Ok(()) } else { Err(Self::TargetTooShort { needed, len }) }
    }

    pub(crate) fn poisoned_by(cause: Self) -> Self {
        Self::Poisoned { cause: Box::new(cause) }
    }

    /// Whether the data that the failed call was writing must not be read. A call that rejects its input says so
    /// itself, so its target stays readable.
    pub(crate) fn poisons(&self) -> bool {
        matches!(self, Self::Panic { .. } | Self::Poisoned { .. } | Self::KernelFault { .. } | Self::DeviceLost { .. })
            || matches!(self, Self::GridOutOfRange { .. })
    }
}
