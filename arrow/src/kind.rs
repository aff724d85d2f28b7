//! What the kinds of column have in common.

use crate::Result;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use std::fmt::Debug;
use warpline::{Item, prelude::*};

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// What a [`Column`](crate::Column) holds. Other crates cannot add kinds.
///
/// | Kind | Arrow's types |
/// |---|---|
/// | `i8` to `i64`, `u8` to `u64`, `half::f16`, `f32`, `f64` | The integer or float of the same size |
/// | `i32` | Also `Date32`, `Time32`, `Decimal32` and `Interval(YearMonth)` |
/// | `i64` | Also `Date64`, `Time64`, `Timestamp`, `Duration` and `Decimal64` |
/// | `i128` | `Decimal128` |
/// | `bool` | `Boolean` |
/// | `str` | `Utf8`, `LargeUtf8` and `Utf8View` |
#[diagnostic::on_unimplemented(
    message = "a `Column` cannot hold `{Self}`",
    note = "it holds integers of a fixed size, floats, `bool` or `str`"
)]
pub trait Kind: sealed::Sealed + 'static {
    /// A value in a chain: the number or the `bool` itself, or a [`Text`](warpline::Text) for `str`.
    type Item<'a>: Item;

    /// The values on the device: a `DeviceVec` of the numbers, a `DeviceVec<u32>` with a bitmap of the `bool`s, or
    /// [`DeviceTexts`](warpline::DeviceTexts).
    type Values: Debug;

    /// The Arrow type of a column that no Arrow array gave one.
    #[doc(hidden)]
    const DATA_TYPE: DataType;

    /// Whether values of `data_type` are of this kind.
    #[doc(hidden)]
    fn holds(data_type: &DataType) -> bool;

    /// Joins the values of `chunks`, whose type this kind holds.
    #[doc(hidden)]
    fn upload(device: &Device, chunks: &[&dyn Array]) -> Result<Self::Values>;

    /// Makes an array of `len` values. This kind holds `data_type`.
    #[doc(hidden)]
    fn download(values: &Self::Values, len: usize, nulls: Option<NullBuffer>, data_type: &DataType)
    -> Result<ArrayRef>;

    /// All `len` values, including those of null rows.
    #[doc(hidden)]
    fn iter(values: &Self::Values, len: usize) -> impl IndexedDeviceIterator<Item = Self::Item<'_>>;

    /// Stores a value for each of `rows`, and whether that row is `Some`.
    #[doc(hidden)]
    fn unzip<'a>(rows: impl DeviceIterator<Item = Option<Self::Item<'a>>>) -> Result<(Self::Values, DeviceVec<bool>)>;
}
