use super::{block_len, block_range, for_each_index};
use crate::Result;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Hands each item to the sink.
pub(crate) unsafe fn apply<S: Source>(source: S, len: usize, sink: impl Sink<S::Item>) -> Result<()> {
    for_each_index(len.div_ceil(block_len(len)), &|block| {
        // Copies that no store can reach stay in registers.
        let (source, sink) = (source, sink);
        for index in block_range(block, len) {
            // SAFETY: blocks are disjoint and in bounds.
            unsafe { sink.put(index, source.get(index)) };
        }
    })
}
