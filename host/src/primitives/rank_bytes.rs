use super::{Dense, Primitive};
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Result, SortKey};
use warpline_device::Shape;
use warpline_device::kernels::RankBytes;
use warpline_device::sink::{Calling, Discard, Sink};
use warpline_device::source::{Slice, Source};

/// Whether so many keys of one byte can be ranked in one launch. The CPU has no use for that.
pub(crate) fn are_bytes_few(job: &Job, len: usize) -> bool {
    len > 0 && !job.is_on_cpu() && !tuning::fills_gpu(job.limits(), len)
}

/// Puts the place of each of a few bytes in a stable sort, and for each number up to 256 how many are less. The source runs
/// no closure of a caller's.
pub(crate) unsafe fn rank_bytes(
    job: &Job,
    Dense { source, len }: Dense<impl Source<Item = u8>>,
    ranks: impl Sink<u32>,
    offsets: impl Sink<u32>,
) -> Result<()> {
    with_shape!(RankBytes<u8>, job, len, |shape| {
        // SAFETY: by this module's contract; there is a thread for each byte.
        unsafe { job.launch(RankBytes { shape, source, len, ranks, offsets }, len.div_ceil(shape.threads())) }
    })
}

/// The indices of a few keys of one byte, in the order that a stable sort gives them.
#[derive(Clone, Copy)]
pub(crate) struct ByteOrder<K>(pub Dense<Slice<K>>);

impl<K: SortKey> Primitive for ByteOrder<K> {
    type Item = u32;

    fn len(&self) -> usize {
        self.0.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<u32>) -> Result<()> {
        let bytes = self.0.mapped(|key| key.ordered_bits() as u8);
        // SAFETY: by this module's contract; each place is the rank of one key.
        unsafe { rank_bytes(job, bytes, Calling(move |index, rank| sink.put(rank as usize, index as u32)), Discard) }
    }
}
