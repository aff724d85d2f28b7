use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Result, SortKey};
use warpline_device::collective::SHARE_ITEMS;
use warpline_device::kernels::{SELECT_BINS, SelectDigit, Threshold};
use warpline_device::source::Slice;
use warpline_device::{DevicePtr, Kernel, Shape};

/// Finds the `rank`th greatest key, counted from 1, among keys of up to 16 bytes. The job keeps the answer.
/// It may stop at a lower bound that at most `room` keys are above.
pub(crate) unsafe fn select<K: SortKey>(
    job: &Job,
    keys: Dense<Slice<K>>,
    [rank, room]: [usize; 2],
) -> Result<DevicePtr<Threshold>> {
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let threshold = job.temporary(1)?;
            let work = move || cpu::select(keys.source, keys.len, rank).map(|found| threshold.write(0, found));
            return job.on_cpu("SelectDigit", keys.len, work).map(|()| threshold);
        }
        with_shape!(Histogram<u32>, job, keys.len, |shape| launch(shape, job, keys, [rank, room]))
    }
}

unsafe fn launch<H: Shape, K: SortKey>(
    shape: H,
    job: &Job,
    Dense { source: Slice(keys), len }: Dense<Slice<K>>,
    [rank, room]: [usize; 2],
) -> Result<DevicePtr<Threshold>> {
    const STRIDE: usize = SELECT_BINS + 1;
    let (passes, limits, head) =
        (SelectDigit::<K, H>::PASSES, job.limits(), size_of::<Threshold>() / size_of::<usize>());
    // One allocation holds the threshold and the counts of each pass.
    let words = job.zeroed::<usize>(head + passes as usize * STRIDE)?;
    let tally = tuning::tally_layout(32 << 10, limits, SELECT_BINS, 1, len).expect("that is room for four copies");
    // Few keys are not worth a launch for each pass.
    let at_once = if len * size_of::<K>() <= 64 << 10 { passes } else { 1 };
    for pass in (0..passes).step_by(at_once as usize) {
        let (passes, counts) = ([pass, pass + at_once], words.offset(head));
        let kernel = SelectDigit { shape, keys, len, rank, room, passes, threshold: words.cast(), tally, counts };
        let blocks = tuning::tally_blocks(limits, kernel.shared_bytes(), H::THREADS * SHARE_ITEMS, len);
        let blocks = if at_once > 1 { 1 } else { blocks };
        // SAFETY: by this module's contract; the zeros are as the kernel needs them.
        unsafe { job.launch(kernel, blocks) }?;
    }
    Ok(words.cast())
}
