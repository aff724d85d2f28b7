//! Columns of numbers, and of the dates, times and decimals that Arrow stores as numbers.

use crate::kind::{Kind, sealed::Sealed};
use crate::{Result, chunks};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::IntervalUnit::YearMonth;
use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, DataType::*};
use warpline::prelude::*;

/// Copies each chunk straight from Arrow's buffer to its place on the device.
fn upload<T: ArrowNativeType>(device: &Device, chunks: &[&dyn Array]) -> Result<DeviceVec<T>> {
    // SAFETY: the loop writes every item, since the chunks' lengths add up to the vector's. An error drops the vector.
    let mut values = unsafe { DeviceVec::uninit(device, chunks::total_len(chunks)) }?;
    let mut start = 0;
    for chunk in chunks {
        let end = start + chunk.len();
        values.slice_mut(start..end).copy_from_host(&chunk.to_data().buffer(0)[..chunk.len()])?;
        start = end;
    }
    Ok(values)
}

fn to_array(values: Buffer, len: usize, nulls: Option<NullBuffer>, data_type: &DataType) -> Result<ArrayRef> {
    Ok(make_array(ArrayData::builder(data_type.clone()).len(len).add_buffer(values).nulls(nulls).build()?))
}

/// Each line has a pattern of Arrow's types, the number that stores them, and that number's default Arrow type.
macro_rules! numbers {
    ($($held:pat => $number:ty, $default:expr;)*) => {$(
        impl Sealed for $number {}

        impl Kind for $number {
            type Item<'a> = Self;
            type Values = DeviceVec<Self>;

            const DATA_TYPE: DataType = $default;

            fn holds(data_type: &DataType) -> bool {
                matches!(data_type, $held)
            }

            #[inline]
            fn upload(device: &Device, chunks: &[&dyn Array]) -> Result<Self::Values> {
                upload(device, chunks)
            }

            #[inline]
            fn download(
                values: &Self::Values,
                len: usize,
                nulls: Option<NullBuffer>,
                data_type: &DataType,
            ) -> Result<ArrayRef> {
                to_array(Buffer::from_vec(values.to_vec()?), len, nulls, data_type)
            }

            fn iter(values: &Self::Values, _len: usize) -> impl IndexedDeviceIterator<Item = Self::Item<'_>> {
                values.iter()
            }

            fn unzip<'a>(
                rows: impl DeviceIterator<Item = Option<Self::Item<'a>>>,
            ) -> Result<(Self::Values, DeviceVec<bool>)> {
                Ok(rows.map(|row| (row.unwrap_or_default(), row.is_some())).unzip()?)
            }
        }
    )*};
}

numbers! {
    Int8 => i8, Int8;
    Int16 => i16, Int16;
    Int32 | Date32 | Time32(Second | Millisecond) | Decimal32(..) | Interval(YearMonth) => i32, Int32;
    Int64 | Date64 | Time64(Microsecond | Nanosecond) | Timestamp(..) | Duration(_) | Decimal64(..) => i64, Int64;
    Decimal128(..) => i128, Decimal128(DECIMAL128_MAX_PRECISION, 0);
    UInt8 => u8, UInt8;
    UInt16 => u16, UInt16;
    UInt32 => u32, UInt32;
    UInt64 => u64, UInt64;
    Float16 => half::f16, Float16;
    Float32 => f32, Float32;
    Float64 => f64, Float64;
}
