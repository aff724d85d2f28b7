//! A nullable column on a device.

use crate::{Error, Kind, Result, bitmap, chunks};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use std::any::type_name;
use warpline::prelude::*;

/// A column in a device's memory, in which any row may be null. `K` is a number, `bool` or `str`.
///
/// [`Kind`] lists the Arrow types that each `K` holds. The column remembers its Arrow type, so a timestamp that is an
/// `i64` on the device comes back as a timestamp.
#[derive(Debug)]
pub struct Column<K: Kind + ?Sized> {
    values: K::Values,
    validity: DeviceVec<u32>,
    len: usize,
    data_type: DataType,
}

impl<K: Kind + ?Sized> Column<K> {
    /// Copies `array` to `device`. If the array is a slice of another, only its own rows are copied.
    ///
    /// The call fails with [`Error::WrongType`] unless `K` holds the array's type.
    pub fn upload(device: &Device, array: &dyn Array) -> Result<Self> {
        Self::upload_arrays(device, &[array])
    }

    /// Copies `chunks` to `device`, one after another, as one column. The chunks must all have the same Arrow type.
    pub fn upload_chunks(device: &Device, chunks: impl IntoIterator<Item: Array>) -> Result<Self> {
        let chunks = Vec::from_iter(chunks);
        Self::upload_arrays(device, &Vec::from_iter(chunks.iter().map(|chunk| chunk as &dyn Array)))
    }

    fn upload_arrays(device: &Device, chunks: &[&dyn Array]) -> Result<Self> {
        let data_type = chunks::common_type(chunks)?.cloned().unwrap_or(K::DATA_TYPE);
        Self::check_type(&data_type)?;
        Ok(Self {
            values: K::upload(device, chunks)?,
            validity: bitmap::upload(device, chunks, |chunk| chunk.nulls().map(NullBuffer::inner))?,
            len: chunks::total_len(chunks),
            data_type,
        })
    }

    /// Runs a chain, and stores its items as a column on the chain's device. Each `None` becomes a null.
    ///
    /// The column gets the plain Arrow type of `K`, such as `Int64` or `Utf8`, which
    /// [`with_data_type`](Self::with_data_type) can change.
    pub fn collect<'a>(rows: impl DeviceIterator<Item = Option<K::Item<'a>>>) -> Result<Self> {
        let (values, is_valid) = K::unzip(rows)?;
        Ok(Self { values, validity: bitmap::pack(&is_valid)?, len: is_valid.len(), data_type: K::DATA_TYPE })
    }

    /// The rows as a lazy chain, in which a null is `None`.
    pub fn iter(&self) -> impl IndexedDeviceIterator<Item = Option<K::Item<'_>>> {
        let rows = K::iter(&self.values, self.len).zip(self.validity.bits(self.len));
        rows.map(|(value, is_valid)| is_valid.then_some(value))
    }

    /// Copies the column to the host, as one array of its [`data_type`](Self::data_type).
    ///
    /// The call fails if strings are too long for that type.
    pub fn to_array(&self) -> Result<ArrayRef> {
        K::download(&self.values, self.len, self.download_nulls()?, &self.data_type)
    }

    /// Arrow's kernels are faster on an array without a validity bitmap, so a column without nulls gives `None`.
    pub(crate) fn download_nulls(&self) -> Result<Option<NullBuffer>> {
        let nulls = NullBuffer::new(bitmap::download(&self.validity, self.len)?);
        Ok((nulls.null_count() > 0).then_some(nulls))
    }

    /// The Arrow type that [`to_array`](Self::to_array) gives.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The same column with another Arrow type that `K` holds. No value is converted or copied.
    pub fn with_data_type(self, data_type: DataType) -> Result<Self> {
        Self::check_type(&data_type)?;
        Ok(Self { data_type, ..self })
    }

    fn check_type(data_type: &DataType) -> Result<()> {
        if K::holds(data_type) {
            return Ok(());
        }
        Err(Error::WrongType { column: format!("Column<{}>", type_name::<K>()), found: data_type.clone() })
    }

    /// The values of all rows, as Warpline's own vector or texts. The value of a null row is unspecified.
    pub fn values(&self) -> &K::Values {
        &self.values
    }

    /// A bitmap in which the bit of each row is set, unless that row is null. Read it with [`DeviceSlice::bits`].
    pub fn validity(&self) -> DeviceSlice<'_, u32> {
        self.validity.slice(..)
    }

    /// The number of rows, including the nulls.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
