use super::{Dense, Primitive};
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Result, SortKey};
use warpline_device::Shape;
use warpline_device::kernels::RankBytes;
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::Slice;

/// Whether so many keys of one byte can be ranked in one launch. The CPU has no use for that.
pub(crate) fn are_bytes_few(job: &Job, len: usize) -> bool {
    len > 0 && !job.is_on_cpu() && !tuning::fills_gpu(job.limits(), len)
}

/// The place of each key in a stable sort. The keys are of one byte, and few.
#[derive(Clone, Copy)]
pub(crate) struct ByteRanks<K>(pub Dense<Slice<K>>);

impl<K: SortKey> Primitive for ByteRanks<K> {
    type Item = u32;

    fn len(&self) -> usize {
        self.0.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<u32>) -> Result<()> {
        let Dense { source, len } = self.0.mapped(|key| key.ordered_bits() as u8);
        with_shape!(RankBytes<u8>, job, len, |shape| {
            // SAFETY: by this module's contract; there is a thread for each key.
            unsafe { job.launch(RankBytes { shape, source, len, sink }, len.div_ceil(shape.threads())) }
        })
    }
}

/// The indices of such keys, in the order that a stable sort gives them.
#[derive(Clone, Copy)]
pub(crate) struct ByteOrder<K>(pub Dense<Slice<K>>);

impl<K: SortKey> Primitive for ByteOrder<K> {
    type Item = u32;

    fn len(&self) -> usize {
        self.0.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<u32>) -> Result<()> {
        // SAFETY: by this module's contract; each place is the rank of one key.
        unsafe { ByteRanks(self.0).run(job, Calling(move |index, rank| sink.put(rank as usize, index as u32))) }
    }
}
