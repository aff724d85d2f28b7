//! Columns of strings. Each of Arrow's three layouts becomes Warpline's texts.

use crate::kind::{Kind, sealed::Sealed};
use crate::{Error, Result};
use arrow_array::{Array, ArrayRef, LargeStringArray, StringArray, StringViewArray, cast::AsArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use std::sync::Arc;
use warpline::{DeviceTexts, Text, prelude::*};

/// The most bytes in a whole `Utf8` array, and in one string of a `Utf8View` array.
const MOST_BYTES: usize = i32::MAX as usize;

/// The rows of `array`, which has one of the three string types.
pub(crate) fn strings(array: &dyn Array) -> Box<dyn Iterator<Item = Option<&str>> + '_> {
    match array.data_type() {
        DataType::Utf8 => Box::new(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => Box::new(array.as_string::<i64>().iter()),
        _ => Box::new(array.as_string_view().iter()),
    }
}

/// Fails if strings with these `offsets` do not fit in an array of `data_type`.
fn check_limits(offsets: &[usize], data_type: &DataType) -> Result<()> {
    let mut lengths = offsets.windows(2).map(|ends| ends[1] - ends[0]);
    let total = offsets[offsets.len() - 1] - offsets[0];
    match data_type {
        DataType::Utf8 if total > MOST_BYTES => Err(Error::TextsTooLong { bytes: total }),
        DataType::Utf8View => {
            lengths.find(|&bytes| bytes > MOST_BYTES).map_or(Ok(()), |bytes| Err(Error::TextTooLongForView { bytes }))
        }
        _ => Ok(()),
    }
}

impl Sealed for str {}

impl Kind for str {
    type Item<'a> = Text<'a>;
    type Values = DeviceTexts;

    const DATA_TYPE: DataType = DataType::Utf8;

    fn holds(data_type: &DataType) -> bool {
        matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
    }

    fn upload(device: &Device, chunks: &[&dyn Array]) -> Result<DeviceTexts> {
        Ok(device.upload_texts(chunks.iter().flat_map(|&chunk| strings(chunk)).map(Option::unwrap_or_default))?)
    }

    fn download(texts: &DeviceTexts, len: usize, nulls: Option<NullBuffer>, data_type: &DataType) -> Result<ArrayRef> {
        let offsets = texts.as_bytes().offsets().to_vec()?;
        check_limits(&offsets, data_type)?;
        let bytes = Buffer::from_vec(texts.as_bytes().values().slice(offsets[0]..offsets[len]).to_vec()?);
        let lengths = offsets.windows(2).map(|ends| ends[1] - ends[0]);
        if *data_type == DataType::Utf8 {
            return Ok(Arc::new(StringArray::try_new(OffsetBuffer::from_lengths(lengths), bytes, nulls)?));
        }
        let large = LargeStringArray::try_new(OffsetBuffer::from_lengths(lengths), bytes, nulls)?;
        Ok(if *data_type == DataType::Utf8View { Arc::new(StringViewArray::from(&large)) } else { Arc::new(large) })
    }

    fn iter(texts: &DeviceTexts, _len: usize) -> impl IndexedDeviceIterator<Item = Self::Item<'_>> {
        texts.iter()
    }

    fn unzip<'a>(rows: impl DeviceIterator<Item = Option<Self::Item<'a>>>) -> Result<(DeviceTexts, DeviceVec<bool>)> {
        // A text must lie on the device, even the empty one that a null row gets.
        let empty = rows.device().upload_str("")?;
        Ok(rows.with(&empty).map(|(row, empty)| (row.unwrap_or(empty), row.is_some())).unzip_owned()?)
    }
}
