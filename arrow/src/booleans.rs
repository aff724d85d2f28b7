//! Columns of booleans, which stay bitmaps on the device.

use crate::kind::{Kind, sealed::Sealed};
use crate::{Result, bitmap};
use arrow_array::{Array, ArrayRef, BooleanArray, cast::AsArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use std::sync::Arc;
use warpline::prelude::*;

impl Sealed for bool {}

impl Kind for bool {
    type Item<'a> = bool;
    type Values = DeviceVec<u32>;

    const DATA_TYPE: DataType = DataType::Boolean;

    fn holds(data_type: &DataType) -> bool {
        *data_type == DataType::Boolean
    }

    fn upload(device: &Device, chunks: &[&dyn Array]) -> Result<Self::Values> {
        bitmap::upload(device, chunks, |chunk| Some(chunk.as_boolean().values()))
    }

    fn download(values: &Self::Values, len: usize, nulls: Option<NullBuffer>, _: &DataType) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::new(bitmap::download(values, len)?, nulls)))
    }

    fn iter(values: &Self::Values, len: usize) -> impl IndexedDeviceIterator<Item = Self::Item<'_>> {
        values.bits(len)
    }

    fn unzip<'a>(rows: impl DeviceIterator<Item = Option<Self::Item<'a>>>) -> Result<(Self::Values, DeviceVec<bool>)> {
        let (values, is_valid) = rows.map(|row| (row.unwrap_or_default(), row.is_some())).unzip()?;
        Ok((bitmap::pack(&values)?, is_valid))
    }
}
