//! Bins of equal width. An integer `x` falls in bin ⌊(x − start) · bins / width⌋, exactly, where the width is how
//! many integers the range holds.

use super::{DROPPED, count};
use crate::algorithms::Sorted;
use crate::plan::Plan;
use crate::primitives::Dense;
use crate::runtime::{Array, Job};
use crate::{Error, Number, Result};
use std::fmt::Debug;
use std::ops::{Range, RangeBounds, RangeInclusive};
use warpline_device::source::Source;

/// What [`histogram_even`](crate::DeviceIterator::histogram_even) counts: any primitive integer or float.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn halves<T: warpline::iter::Sample>(x: &DeviceVec<T>, range: std::ops::Range<T>) -> warpline::Result<Vec<usize>> {
///     x.iter().histogram_even(range, 2)?.to_vec()
/// }
///
/// assert_eq!(halves(&device.upload(&[0.1, 0.2, 0.9])?, 0.0..1.0)?, [2, 1]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Sample: Number + Debug {
    /// The range, which `has_end` if it is inclusive, and the bins are not empty.
    #[doc(hidden)]
    fn count_even(
        job: &Job,
        samples: Dense<impl Source<Item = Option<Self>>>,
        ends: [Self; 2],
        has_end: bool,
        bins: usize,
    ) -> Result<Array<usize>>;
}

/// The range of an even histogram: `start..end` or `start..=end`.
pub trait SampleRange<T>: RangeBounds<T> + Debug {
    /// Its start and its end, and whether it holds that.
    #[doc(hidden)]
    fn ends(&self) -> ([T; 2], bool);
}

impl<T: Sample> SampleRange<T> for Range<T> {
    fn ends(&self) -> ([T; 2], bool) {
        ([self.start, self.end], false)
    }
}

impl<T: Sample> SampleRange<T> for RangeInclusive<T> {
    fn ends(&self) -> ([T; 2], bool) {
        ([*self.start(), *self.end()], true)
    }
}

/// `bins / width`, with its fraction rounded up to 128 bits. That is too little error to carry a product over a whole
/// number.
#[derive(Clone, Copy)]
struct Ratio {
    whole: u64,
    fraction: [u64; 2],
}

impl Ratio {
    /// The width is at most 2^64.
    fn new(bins: u128, width: u128) -> Self {
        let rest = (bins % width) << 64;
        let fraction = [rest / width, ((rest % width) << 64).div_ceil(width)];
        Self { whole: (bins / width) as u64, fraction: fraction.map(|word| word as u64) }
    }

    /// The whole part of the product with a `distance` up to the width. A narrow width needs half of the fraction.
    #[inline(always)]
    fn times(self, distance: u64, is_narrow: bool) -> usize {
        let ([high, low], wide) = (self.fraction.map(u128::from), u128::from(distance));
        let scaled = if is_narrow { wide * u128::from(high as u64 + 1) } else { wide * high + ((wide * low) >> 64) };
        (distance * self.whole + (scaled >> 64) as u64) as usize
    }
}

macro_rules! samples {
    ($($type:ty),* => |$job:ident, $samples:ident, $start:ident, $end:ident, $has_end:ident, $bins:ident| $body:expr) => {$(
        impl Sample for $type {
            #[allow(clippy::unnecessary_cast, reason = "some of the types need it")]
            fn count_even(
                $job: &Job,
                $samples: Dense<impl Source<Item = Option<Self>>>,
                [$start, $end]: [Self; 2],
                $has_end: bool,
                $bins: usize,
            ) -> Result<Array<usize>> {
                $body
            }
        }
    )*};
}

/// A sample below the range wraps to a distance past its width.
macro_rules! integers {
    ($($type:ty),* as $word:ty) => {
        samples!($($type),* => |job, samples, start, end, has_end, bins| {
            let distance = move |sample: Self| (sample as $word).wrapping_sub(start as $word);
            let last = distance(end) - <$word>::from(!has_end);
            let (width, parts) = (u128::from(last) + 1, bins as u128);
            let (bin_width, ratio) = (width / parts, Ratio::new(parts, width));
            if bin_width.is_power_of_two() && bin_width * parts == width && bin_width.ilog2() < <$word>::BITS {
                let shift = bin_width.ilog2();
                return count(job, samples, bins, move |sample| distance(sample).wrapping_shr(shift) as usize);
            }
            // The width itself falls in the first bin that is dropped. If no word holds it, no sample is that far.
            let most = last.saturating_add(1);
            count(job, samples, bins, move |sample| ratio.times(distance(sample).min(most).into(), <$word>::BITS == 32))
        });
    };
}

integers!(u8, u16, u32, i8, i16, i32 as u32);
integers!(u64, usize, i64, isize as u64);

// No type holds these products, so the bins are found by their edges.
samples!(u128, i128 => |job, samples, start, end, has_end, bins| {
    let distance = move |sample: Self| sample.wrapping_sub(start) as u128;
    let (last, parts) = (distance(end) - u128::from(!has_end), bins as u128);
    // The width, which may be 2^128, is `whole * parts + rest`.
    let (whole, rest) = (last / parts, last % parts + 1);
    let edges = Dense::indices(bins).mapped(move |bin| bin as u128 * whole + (bin as u128 * rest).div_ceil(parts));
    let sorted = Sorted::new(job, edges.stored(job)?, samples.len)?;
    let bin = move |distance| sorted.count_before(|edge| edge <= distance).wrapping_sub(1);
    count(job, samples, bins, move |sample| if distance(sample) <= last { bin(distance(sample)) } else { DROPPED })
});

samples!(f32, f64 => |job, samples, start, end, has_end, bins| {
    if !start.is_finite() || !end.is_finite() {
        let dots = if has_end { "..=" } else { ".." };
        return Err(Error::invalid(format!("the range of a histogram must be finite, but is {start}{dots}{end}")));
    }
    // Multiplying before dividing keeps whole numbers exact. A power of two keeps the product finite.
    let scale = if start.abs().max(end.abs()) as f64 > 1e250 { 0.5f64.powi(128) } else { 1.0 };
    let distance = move |sample: Self| sample as f64 * scale - start as f64 * scale;
    let (width, parts) = (distance(end), bins as f64);
    // A range of one number has no width to divide by.
    let (first_bin, last) = (if start == end { bins / 2 } else { 0 }, if has_end { end } else { end.next_down() });
    let bin = move |sample| ((distance(sample) * parts / width) as usize).max(first_bin).min(bins - 1);
    count(job, samples, bins, move |sample| if (start..=last).contains(&sample) { bin(sample) } else { DROPPED })
});
