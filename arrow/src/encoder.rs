//! Gives the strings of several chunks one set of codes, on the host.

use crate::texts::strings;
use crate::{Error, Result};
use arrow_array::{Array, ArrayRef, UInt32Array, cast::AsArray};
use arrow_schema::DataType;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// Numbers distinct strings in the order in which it meets them.
#[derive(Default)]
pub(crate) struct Encoder<'a> {
    /// The strings so far, in the order of their codes.
    pub texts: Vec<&'a str>,
    codes: HashMap<&'a str, u32>,
    /// The latest chunk's dictionary, with the code of each entry. Adjacent chunks often share one dictionary.
    latest: Option<(&'a ArrayRef, Vec<Option<u32>>)>,
}

impl<'a> Encoder<'a> {
    /// The code of each row of `chunk`, which is an array of strings or a dictionary of strings.
    pub fn encode(&mut self, chunk: &'a dyn Array) -> Result<UInt32Array> {
        let Some(chunk) = chunk.as_any_dictionary_opt() else { return Ok(self.codes_of(chunk)?.into()) };
        let dictionary = chunk.values();
        if dictionary.is_empty() {
            return Ok(UInt32Array::new_null(chunk.len()));
        }
        let codes = match self.latest.take() {
            Some((latest, codes)) if latest.to_data().ptr_eq(&dictionary.to_data()) => codes,
            _ => self.codes_of(dictionary)?,
        };
        let nulls = chunk.nulls();
        let keys = chunk.normalized_keys().into_iter().enumerate();
        let rows =
            keys.map(|(row, key)| codes[key].filter(|_| nulls.is_none_or(|nulls| nulls.is_valid(row)))).collect();
        self.latest = Some((dictionary, codes));
        Ok(rows)
    }

    fn codes_of(&mut self, array: &'a dyn Array) -> Result<Vec<Option<u32>>> {
        strings(array).map(|text| text.map(|text| self.code_of(text)).transpose()).collect()
    }

    fn code_of(&mut self, text: &'a str) -> Result<u32> {
        match self.codes.entry(text) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(place) => {
                let too_many =
                    |_| Error::DictionaryTooLarge { texts: self.texts.len() + 1, key_type: DataType::UInt32 };
                let code = u32::try_from(self.texts.len()).map_err(too_many)?;
                self.texts.push(text);
                Ok(*place.insert(code))
            }
        }
    }
}
