use super::Dense;
use crate::runtime::{Job, Prepared, Scratch};
use crate::tuning::with_shape;
use crate::{Item, SortKey};
use num_traits::PrimInt;
use std::marker::PhantomData;
use warpline_device::kernels::SortShortSegments;
use warpline_device::source::Slice;
use warpline_device::{Shape, WARP};

/// The sort of each segment, if the keys are numbers of four or eight bytes and all segments suit a warp.
///
/// # Safety
/// The offsets are checked, and no two are further apart than `longest`.
pub(crate) unsafe fn choose_short_segment_sort<'a, K: SortKey>(
    job: &'a Job,
    keys: Scratch<'a, K>,
    offsets: Dense<Slice<usize>>,
    longest: usize,
) -> Option<Prepared<'a>> {
    // SAFETY: by this function's contract; a key that has a recoding is one number.
    unsafe {
        if job.is_on_cpu() {
            None
        } else if const { K::RECODING.is_some() && size_of::<K>() == 4 } {
            choose_as::<u32, K>(job, keys, offsets, longest)
        } else if const { K::RECODING.is_some() && size_of::<K>() == 8 } {
            choose_as::<u64, K>(job, keys, offsets, longest)
        } else {
            None
        }
    }
}

unsafe fn choose_as<'a, W: PrimInt + Item + 'static, K: SortKey>(
    job: &'a Job,
    keys: Scratch<'a, K>,
    offsets: Dense<Slice<usize>>,
    longest: usize,
) -> Option<Prepared<'a>> {
    fn most_held<K: SortKey, W: PrimInt + Item, H: Shape>(_: H) -> usize {
        SortShortSegments::<K, W, H>::MOST_HELD
    }
    let (segments, offsets) = (offsets.len - 1, offsets.source.0);
    with_shape!(SortShortSegments<W>, job, keys.len(), |shape| {
        let most_held = most_held::<K, W, _>(shape);
        let team = longest.div_ceil(most_held / 2).clamp(1, WARP).next_power_of_two();
        // Among many tiny segments, a few longer ones would give each a team that it cannot use.
        let suits = longest <= WARP * most_held && segments.saturating_mul(team) / 4 <= keys.len();
        let (keys, word) = (keys.start(), PhantomData::<W>);
        let kernel = SortShortSegments { shape, keys, word, offsets, segments, team_bits: team.ilog2() };
        // SAFETY: a team holds the longest segment, and there is one for each.
        suits.then(|| unsafe { job.prepare(kernel, (segments * team).div_ceil(shape.threads())) })
    })
}
