//! The CPU device's version of every pass.

use super::pass::{Pass, Summary};
use super::{Real, Shape};
use rayon::prelude::*;
use warpline::kernel::DevicePtr;

/// Neighbouring lanes that go together, so that whole cache lines are used.
const RUN: usize = 16;

/// # Safety
/// The pass's arrays and `target` have this shape, and nothing else uses `target` meanwhile.
pub(super) unsafe fn run<T: Real, P: Pass<T>>(pass: &P, target: DevicePtr<T>, Shape { num, channels, spatial }: Shape) {
    let runs = spatial.div_ceil(RUN);
    (0..num * runs).into_par_iter().with_min_len(4096 / channels + 1).for_each_init(Vec::new, |lane, run| {
        let (sample, first) = (run / runs, run % runs * RUN);
        for start in (first..spatial.min(first + RUN)).map(|place| sample * channels * spatial + place) {
            lane.clear();
            // SAFETY: the lane is in the array, and is this task's alone.
            lane.extend((0..channels).map(|channel| unsafe { pass.read(start + channel * spatial) }));
            let peak = P::peak(lane.iter().copied());
            let output = pass.output(Summary { peak, sum: sum_terms(pass, lane, peak) });
            for (channel, &entry) in lane.iter().enumerate() {
                // SAFETY: as above.
                unsafe { target.write(start + channel * spatial, output(entry)) };
            }
        }
    });
}

/// Adds by halves, since a running sum of a long lane would lose its small terms.
fn sum_terms<T: Real, P: Pass<T>>(pass: &P, entries: &[P::Entry], peak: T) -> T {
    if entries.len() > 64 {
        let (left, right) = entries.split_at(entries.len() / 2);
        return sum_terms(pass, left, peak) + sum_terms(pass, right, peak);
    }
    pass.sum(entries.iter().copied(), peak)
}
