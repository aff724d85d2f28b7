//! Copies between Arrow's bitmaps, which start at any bit, and Warpline's, which are whole words.

use crate::{Result, chunks};
use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer};
use warpline::prelude::*;

const _: () = assert!(cfg!(target_endian = "little"), "Arrow's bytes are read as words with the lowest byte first");

/// Joins the bitmap that `bits_of` finds in each chunk. A chunk without one gives a set bit for each row.
pub(crate) fn upload(
    device: &Device,
    chunks: &[&dyn Array],
    bits_of: fn(&dyn Array) -> Option<&BooleanBuffer>,
) -> Result<DeviceVec<u32>> {
    let padded_len = chunks::total_len(chunks).next_multiple_of(u32::BITS as usize);
    let mut joined = BooleanBufferBuilder::new(padded_len);
    for &chunk in chunks {
        match bits_of(chunk) {
            Some(bits) => joined.append_buffer(bits),
            None => joined.append_n(chunk.len(), true),
        }
    }
    joined.resize(padded_len);
    Ok(device.upload(joined.finish().inner().typed_data())?)
}

/// Copies the first `len` bits of `words` to the host.
pub(crate) fn download(words: &DeviceVec<u32>, len: usize) -> Result<BooleanBuffer> {
    Ok(BooleanBuffer::new(Buffer::from_vec(words.to_vec()?), 0, len))
}

/// Packs `flags` into a bitmap. This is inlined so that only programs that call it get its kernels.
#[inline(always)]
pub(crate) fn pack(flags: &DeviceVec<bool>) -> Result<DeviceVec<u32>> {
    Ok(flags.iter().pack_bits().collect()?)
}
