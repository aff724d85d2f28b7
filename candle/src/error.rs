//! The ways in which a call can fail.

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It converts to candle's error, so `?` works in a function that returns candle's `Result`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tensor's elements are not of the type that the call names.
    #[error("the tensor holds {found:?}, but the call names {expected:?}")]
    WrongType {
        /// The type that the call names.
        expected: candle_core::DType,
        /// The tensor's type.
        found: candle_core::DType,
    },
    /// Autograd tracks the tensor, and the operation has no gradient.
    #[error("autograd tracks this tensor, but the operation has no gradient: pass `tensor.detach()`")]
    NoGradient,
    /// The tensor is neither on the CPU nor, with the feature `cuda`, on an NVIDIA GPU.
    #[error("the tensor is on {0:?}, but warpline-candle takes only the CPU, or CUDA with its feature `cuda`")]
    UnsupportedDevice(candle_core::DeviceLocation),
    /// A shape or a parameter is out of range. The text says which.
    #[error("{0}")]
    InvalidArgument(String),
    /// A row of logits gives no probabilities.
    #[error("row {row} of the logits has a NaN or +inf, or holds only -inf")]
    InvalidLogits {
        /// The first such row, counted in row-major order.
        row: usize,
    },
    /// candle failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
    /// Warpline failed, for example because a closure panicked.
    #[error(transparent)]
    Device(#[from] warpline::Error),
}

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Candle(error) => error,
            other => Self::wrap(other),
        }
    }
}
