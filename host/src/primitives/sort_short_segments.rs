use super::Dense;
use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Item, Result};
use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingSub};
use warpline_device::kernels::SortShortSegments;
use warpline_device::source::Slice;
use warpline_device::{DevicePtr, Recoding, Shape, WARP};

/// Sorts each segment of `len` numbers if all suit a warp, and tells whether it did. The offsets are checked, and no two
/// are further apart than `longest`. The job is not on the CPU.
pub(crate) unsafe fn sort_segments_if_short<W: PrimInt + WrappingAdd + WrappingSub + Item + 'static>(
    job: &Job,
    (keys, len, Recoding { flips, addend }): (DevicePtr<W>, usize, Recoding<u128>),
    offsets: Dense<Slice<usize>>,
    longest: usize,
) -> Result<bool>
where
    u128: AsPrimitive<W>,
{
    let recoding = Recoding { flips: flips.map(AsPrimitive::as_), addend: addend.as_() };
    let (segments, offsets) = (offsets.len - 1, offsets.source.0);
    with_shape!(SortShortSegments<W>, job, len, |shape| {
        let kernel = SortShortSegments { shape, keys, recoding, offsets, segments, team_bits: 0 };
        // SAFETY: by this function's contract.
        unsafe { launch(job, kernel, len, longest) }
    })
}

unsafe fn launch<W: PrimInt + WrappingAdd + WrappingSub + Item, H: Shape>(
    job: &Job,
    kernel: SortShortSegments<W, H>,
    len: usize,
    longest: usize,
) -> Result<bool> {
    let most_held = SortShortSegments::<W, H>::MOST_HELD;
    let team = longest.div_ceil(most_held / 2).clamp(1, WARP).next_power_of_two();
    // Among many tiny segments, a few longer ones would give each a team that it cannot use.
    if longest > WARP * most_held || kernel.segments.saturating_mul(team) / 4 > len {
        return Ok(false);
    }
    let blocks = (kernel.segments * team).div_ceil(H::THREADS);
    // SAFETY: a team holds the longest segment, and there is one for each.
    unsafe { job.launch(SortShortSegments { team_bits: team.ilog2(), ..kernel }, blocks) }.map(|()| true)
}
