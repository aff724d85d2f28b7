//! The arrays that together make one column.

use crate::{Error, Result};
use arrow_array::Array;
use arrow_schema::DataType;

/// The type that all `chunks` have, or `None` if there are no chunks.
pub(crate) fn common_type<'a>(chunks: &[&'a dyn Array]) -> Result<Option<&'a DataType>> {
    let Some(first) = chunks.first().map(|chunk| chunk.data_type()) else { return Ok(None) };
    match chunks.iter().position(|chunk| chunk.data_type() != first) {
        Some(index) => {
            Err(Error::MixedChunks { index, first: first.clone(), found: chunks[index].data_type().clone() })
        }
        None => Ok(Some(first)),
    }
}

/// The number of rows in all `chunks`.
pub(crate) fn total_len(chunks: &[&dyn Array]) -> usize {
    chunks.iter().map(|chunk| chunk.len()).sum()
}
