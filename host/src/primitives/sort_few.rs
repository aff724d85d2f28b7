use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Result, SortKey};
use warpline_device::kernels::SortFew;
use warpline_device::sink::Sink;
use warpline_device::{DevicePtr, Shape, WARP};

/// The most keys that [`sort_few`] takes. The CPU has no use for it.
pub(crate) fn most_few<T>(job: &Job) -> usize {
    fn capacity<T, H: Shape>(_: H) -> usize {
        SortFew::<T, (), H>::CAPACITY
    }
    // The emulator would take seconds for as many as a GPU.
    let most = if job.is_on_cpu() { 0 } else { job.limits().multiprocessors * WARP };
    with_shape!(SortFew<T>, job, 0, |shape| capacity::<T, _>(shape)).min(most)
}

/// Puts the indices of the first `wanted` keys of a stable order. There are that many keys, or `len` if that is more,
/// and at most `most`, which is within [`most_few`].
pub(crate) unsafe fn sort_few<T: SortKey>(
    job: &Job,
    (keys, len, most): (DevicePtr<T>, Option<DevicePtr<usize>>, usize),
    wanted: usize,
    sink: impl Sink<usize>,
) -> Result<()> {
    with_shape!(SortFew<T>, job, most, |shape| {
        // SAFETY: by this function's contract; there is a warp for each key.
        unsafe { job.launch(SortFew { shape, keys, len, wanted, sink }, most.div_ceil(shape.threads() / WARP)) }
    })
}
