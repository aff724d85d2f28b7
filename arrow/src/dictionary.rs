//! A column of strings that are stored once each, and named in the rows by their indices.

use crate::encoder::Encoder;
use crate::{Column, Error, Kind, Result, chunks};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use std::sync::Arc;
use warpline::{DeviceTexts, Text, TextsView, prelude::*};

/// A dictionary-encoded column of strings in a device's memory. Each row is null, or has a *code*: the index of its
/// string among the dictionary's [`texts`](Self::texts).
///
/// After an upload, two rows have the same code exactly if they have the same string. So you can group, join or compare
/// the rows of one column by their [`codes`](Self::codes).
#[derive(Debug)]
pub struct DictionaryColumn {
    /// Each code that is not null is an index into the texts.
    codes: Column<u32>,
    texts: Arc<DeviceTexts>,
    key_type: DataType,
    text_type: DataType,
}

impl DictionaryColumn {
    /// Copies `array` to `device`. The array is a dictionary of strings with any type of key, or a plain array of
    /// strings, which this call encodes.
    ///
    /// Codes number the distinct strings in the order of the array's dictionary, or of the plain array's rows. A row
    /// whose key points to a null in the dictionary is null.
    pub fn upload(device: &Device, array: &dyn Array) -> Result<Self> {
        Self::upload_arrays(device, &[array])
    }

    /// Copies `chunks` to `device`, one after another, as one column. The chunks must all have the same Arrow type. Each
    /// may have a dictionary of its own, and the host merges those into one.
    pub fn upload_chunks(device: &Device, chunks: impl IntoIterator<Item: Array>) -> Result<Self> {
        let chunks = Vec::from_iter(chunks);
        Self::upload_arrays(device, &Vec::from_iter(chunks.iter().map(|chunk| chunk as &dyn Array)))
    }

    fn upload_arrays(device: &Device, chunks: &[&dyn Array]) -> Result<Self> {
        let (key_type, text_type) = match chunks::common_type(chunks)?.unwrap_or(&str::DATA_TYPE) {
            plain if str::holds(plain) => (u32::DATA_TYPE, plain.clone()),
            other => key_and_text_types(other)?,
        };
        let mut encoder = Encoder::default();
        let codes = chunks.iter().map(|&chunk| encoder.encode(chunk)).collect::<Result<Vec<_>>>()?;
        let texts = Arc::new(device.upload_texts(encoder.texts)?);
        Ok(Self { codes: Column::upload_chunks(device, codes)?, texts, key_type, text_type })
    }

    /// A column of `codes` that index `texts`. To share another column's dictionary, pass a clone of its
    /// [`texts`](Self::texts). The column's Arrow type is `Dictionary(UInt32, Utf8)`.
    ///
    /// The call synchronizes, to check that each code is in range.
    pub fn new(codes: Column<u32>, texts: impl Into<Arc<DeviceTexts>>) -> Result<Self> {
        let texts = texts.into();
        let is_out_of_range =
            |(code, texts): (Option<u32>, TextsView)| code.is_some_and(|code| code as usize >= texts.len());
        if let Some(row) = codes.iter().with(&*texts).position(is_out_of_range)? {
            return Err(Error::CodeOutOfRange { row, texts: texts.len() });
        }
        Ok(Self { codes, texts, key_type: u32::DATA_TYPE, text_type: str::DATA_TYPE })
    }

    /// The strings of the rows as a lazy chain, in which a null is `None`.
    pub fn iter(&self) -> impl IndexedDeviceIterator<Item = Option<Text<'_>>> {
        self.codes.iter().with(&*self.texts).map(|(code, texts)| texts.get(code? as usize))
    }

    /// Copies the column to the host, as one dictionary array of its [`data_type`](Self::data_type).
    ///
    /// The call fails if the dictionary has too many strings for that type's keys, as it can after chunks were merged.
    pub fn to_array(&self) -> Result<ArrayRef> {
        let to_keys = match self.key_type {
            DataType::Int8 => Self::download_keys::<i8>,
            DataType::Int16 => Self::download_keys::<i16>,
            DataType::Int32 => Self::download_keys::<i32>,
            DataType::Int64 => Self::download_keys::<i64>,
            DataType::UInt8 => Self::download_keys::<u8>,
            DataType::UInt16 => Self::download_keys::<u16>,
            DataType::UInt32 => Self::download_keys::<u32>,
            _ => Self::download_keys::<u64>,
        };
        let keys = to_keys(self)?;
        let texts = str::download(&self.texts, self.texts.len(), None, &self.text_type)?;
        let array = ArrayData::builder(self.data_type()).len(self.len()).nulls(self.codes.download_nulls()?);
        Ok(make_array(array.add_buffer(keys).add_child_data(texts.to_data()).build()?))
    }

    fn download_keys<Key: ArrowNativeType>(&self) -> Result<Buffer> {
        if Key::from_usize(self.texts.len().saturating_sub(1)).is_none() {
            return Err(Error::DictionaryTooLarge { texts: self.texts.len(), key_type: self.key_type.clone() });
        }
        let keys = self.codes.values().to_vec()?.into_iter().map(|code| Key::usize_as(code as usize));
        Ok(Buffer::from_vec(keys.collect()))
    }

    /// The Arrow type that [`to_array`](Self::to_array) gives. A plain array of strings gets keys of type `UInt32`.
    pub fn data_type(&self) -> DataType {
        DataType::Dictionary(Box::new(self.key_type.clone()), Box::new(self.text_type.clone()))
    }

    /// The same column with another Arrow type, which must be a dictionary of strings. Nothing is copied.
    pub fn with_data_type(self, data_type: DataType) -> Result<Self> {
        let (key_type, text_type) = key_and_text_types(&data_type)?;
        Ok(Self { key_type, text_type, ..self })
    }

    /// The code of each row.
    pub fn codes(&self) -> &Column<u32> {
        &self.codes
    }

    /// The dictionary's strings, in the order of their codes.
    pub fn texts(&self) -> &Arc<DeviceTexts> {
        &self.texts
    }

    /// The number of rows, including the nulls.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }
}

fn key_and_text_types(data_type: &DataType) -> Result<(DataType, DataType)> {
    match data_type {
        DataType::Dictionary(key, text) if key.is_dictionary_key_type() && str::holds(text) => {
            Ok((DataType::clone(key), DataType::clone(text)))
        }
        _ => Err(Error::WrongType { column: "DictionaryColumn".into(), found: data_type.clone() }),
    }
}
