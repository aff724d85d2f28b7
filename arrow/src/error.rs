//! Why a column could not be uploaded, built or downloaded.

use arrow_schema::{ArrowError, DataType};

/// The result of a call on a column.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on a column failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// The type of column named `column` cannot hold values of the Arrow type `found`.
    #[error("a `{column}` cannot hold Arrow's type {found}")]
    WrongType { column: String, found: DataType },

    /// The chunk at `index` has the type `found`, but the first chunk has the type `first`.
    #[error("the chunks of a column must have one type, but chunk 0 is {first} and chunk {index} is {found}")]
    MixedChunks { index: usize, first: DataType, found: DataType },

    /// The strings of a `Utf8` column take `bytes` in all, which is more than its 32-bit offsets reach.
    #[error("the strings take {bytes} bytes, and Utf8 holds less than 2 GiB: set the data type to LargeUtf8")]
    TextsTooLong { bytes: usize },

    /// A string of a `Utf8View` column takes `bytes`, which is more than a view's 32-bit length reaches.
    #[error("a string takes {bytes} bytes, and one of Utf8View holds less than 2 GiB: set the data type to LargeUtf8")]
    TextTooLongForView { bytes: usize },

    /// A dictionary has `texts` strings, which is more than keys of `key_type` can number.
    #[error("the dictionary has {texts} strings, which is too many for keys of type {key_type}")]
    DictionaryTooLarge { texts: usize, key_type: DataType },

    /// The code in `row` is not an index into a dictionary of `texts` strings.
    #[error("the code in row {row} is out of range for a dictionary of {texts} strings")]
    CodeOutOfRange { row: usize, texts: usize },

    /// Warpline failed, for example because the device has no memory left or a closure panicked.
    #[error(transparent)]
    Device(#[from] warpline::Error),

    /// Arrow refused to build an array.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}
