//! Everything that can go wrong.

use std::fmt;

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
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// A closure panicked at `line` of `file`. The GPU keeps no `message`: run on the CPU device to see it.
    #[non_exhaustive]
    Panic { file: String, line: u32, message: Option<String> },

    /// The data was left half-written, or the work was cancelled, by `cause`. Overwrite all of a vector to use it again.
    #[non_exhaustive]
    Poisoned { cause: Box<Error> },

    /// Two inputs that go together have `left` and `right` items.
    #[non_exhaustive]
    LengthMismatch { left: usize, right: usize },

    /// A target has room for `len` items and `needed` came.
    #[non_exhaustive]
    TargetTooShort { needed: usize, len: usize },

    /// `get` was asked for item `index` of `len`.
    #[non_exhaustive]
    IndexOutOfRange { index: usize, len: usize },

    /// `gather` met `index`, in a source of `len` items.
    #[non_exhaustive]
    GatherOutOfRange { index: usize, len: usize },

    /// A [`GridView`](crate::GridView) was indexed by `index` on `axis`, whose side is `len`.
    #[non_exhaustive]
    GridOutOfRange { axis: usize, index: usize, len: usize },

    /// A grid of this `shape` was made of `len` items.
    #[non_exhaustive]
    ShapeMismatch { shape: Vec<usize>, len: usize },

    /// A scatter met `index`, for a target of `len` items.
    #[non_exhaustive]
    ScatterOutOfRange { index: usize, len: usize },

    /// Item `index` is the first that was never set, in a [`OnceVec`](crate::OnceVec) of `len`.
    #[non_exhaustive]
    Unset { index: usize, len: usize },

    /// An item named `group`, of so many `groups`.
    #[non_exhaustive]
    GroupOutOfRange { group: usize, groups: usize },

    /// The segment offset at `position` is lower than the one before it.
    #[non_exhaustive]
    OffsetsDecrease { position: usize, offset: usize },

    /// A segment `offset` lies past the end of `len` items.
    #[non_exhaustive]
    OffsetPastEnd { offset: usize, len: usize },

    /// A text's `offset` lies between the bytes of one character.
    #[non_exhaustive]
    OffsetInsideCharacter { offset: usize },

    /// Bytes are UTF-8 only up to `position`, where no valid character starts.
    #[non_exhaustive]
    InvalidUtf8 { position: usize },

    /// An argument has a value that makes no sense, such as a step or a chunk size of 0.
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// There are more items than a `usize` counts, or than one launch covers.
    #[non_exhaustive]
    TooLong,

    /// Work on the device `expected` was given data that lives on `found`.
    #[non_exhaustive]
    DeviceMismatch { expected: String, found: String },

    /// A call that waits for the device was made inside [`Device::record`](crate::Device::record).
    #[non_exhaustive]
    WaitInRecording,

    /// The device has no room for `bytes` more.
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// NVIDIA's driver is not installed.
    #[non_exhaustive]
    NoDriver,

    /// GPU `index` was asked for, and the machine has `count`.
    #[non_exhaustive]
    NoSuchGpu { index: usize, count: usize },

    /// `WARPLINE_DEVICE` is set to `value`, which names no device.
    #[non_exhaustive]
    BadDeviceName { value: String },

    /// The device cannot do what was asked of it.
    #[non_exhaustive]
    Unsupported { reason: String },

    /// The program was built without this kernel's GPU code.
    #[non_exhaustive]
    KernelMissing { reason: String },

    /// The emulator caught a kernel at a deadlock, an access outside shared memory or a panic outside a guard.
    #[non_exhaustive]
    KernelFault { reason: String },

    /// The driver refused `call`.
    #[non_exhaustive]
    Driver { call: String, reason: String },

    /// A kernel crashed or the GPU failed. This process cannot use the GPU again.
    #[non_exhaustive]
    DeviceLost { reason: String },
}

// A derive would bring its macro's crates, and make every user's clean build a tenth longer.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic { file, line, message } => {
                write!(f, "a closure panicked at {file}:{line}")?;
                message.iter().try_for_each(|message| write!(f, ": {message}"))
            }
            Self::Poisoned { cause } => write!(f, "this depends on earlier work that failed: {cause}"),
            Self::LengthMismatch { left, right } => write!(f, "the lengths must be equal, but are {left} and {right}"),
            Self::TargetTooShort { needed, len } => {
                write!(f, "the target holds {len} items, but {needed} are to be written")
            }
            Self::IndexOutOfRange { index, len } => write!(f, "index {index} is out of range for {len} items"),
            Self::GatherOutOfRange { index, len } => {
                write!(f, "gather index {index} is out of range for a source of {len} items")
            }
            Self::GridOutOfRange { axis, index, len } => {
                write!(f, "grid index {index} is out of range for axis {axis}, whose side is {len}")
            }
            Self::ShapeMismatch { shape, len } => write!(f, "{len} items do not make a grid of shape {shape:?}"),
            Self::ScatterOutOfRange { index, len } => {
                write!(f, "scatter index {index} is out of range for a target of {len} items")
            }
            Self::Unset { index, len } => {
                write!(f, "item {index} of {len} was never set: set it, or fill the gaps with `into_vec_or`")
            }
            Self::GroupOutOfRange { group, groups } => write!(f, "group {group} is out of range for {groups} groups"),
            Self::OffsetsDecrease { position, offset } => {
                write!(f, "segment offsets must not decrease, but fall to {offset} at position {position}")
            }
            Self::OffsetPastEnd { offset, len } => write!(f, "segment offset {offset} is past the end of {len} items"),
            Self::OffsetInsideCharacter { offset } => write!(f, "text offset {offset} is inside a character"),
            Self::InvalidUtf8 { position } => {
                write!(f, "the text is not UTF-8: no character starts at byte {position}")
            }
            Self::TooLong => write!(f, "there are too many items for one operation"),
            Self::DeviceMismatch { expected, found } => {
                write!(f, "work on {expected} cannot use data on {found}: copy it with `to_device`")
            }
            Self::WaitInRecording => write!(
                f,
                "this call waits for the device, so it cannot be recorded: upload beforehand, and keep results on the device \
         with `sum_into`, `fold_into` or `write_counted`"
            ),
            Self::OutOfMemory { bytes } => write!(f, "out of memory: the device cannot allocate {bytes} bytes"),
            Self::NoDriver => write!(f, "no NVIDIA driver: libcuda cannot be loaded"),
            Self::NoSuchGpu { index, count } => write!(f, "there is no GPU {index}: the driver sees {count}"),
            Self::BadDeviceName { value } => write!(
                f,
                "WARPLINE_DEVICE is {value:?}, but must be cpu, cuda, cuda:N or, with the feature of that name, emulator"
            ),
            Self::KernelFault { reason } => write!(f, "the kernel is faulty: {reason}"),
            Self::Driver { call, reason } => write!(f, "the NVIDIA driver failed in {call}: {reason}"),
            Self::DeviceLost { reason } => write!(f, "the GPU is lost: {reason}"),
            Self::InvalidArgument { reason } | Self::Unsupported { reason } | Self::KernelMissing { reason } => {
                f.write_str(reason)
            }
        }
    }
}

impl std::error::Error for Error {}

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
