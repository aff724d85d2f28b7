//! Sums of weights by bin. Integers are added by atomics. For other weights a stable sort brings each bin's together, so
//! that their sum has one fixed order.

use super::require_bins;
use crate::algorithms::{Sorted, sort_with};
use crate::plan::{Plan, ReducedSegments};
use crate::primitives::{self, Dense};
use crate::runtime::{Array, Job};
use crate::{Error, Item, Result};
use warpline_device::collective::Weighing;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::Slice;

mod sealed {
    use super::{Array, Item, Job, Plan, Result};

    pub trait Sum: Item + 'static {
        fn none() -> Self;
        fn plus(self, other: Self) -> Self;

        fn sum_by_bin(job: &Job, pairs: impl Plan<Item = (usize, Self)>, bins: usize) -> Result<Array<Self>> {
            super::by_sorting(job, pairs, bins)
        }
    }
}

/// What [`histogram_weighted`](crate::DeviceIterator::histogram_weighted) adds up: a number, or a tuple of up to four
/// weights.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let counts_and_sums = device.upload(&[(1u32, 0.5f32), (1, 0.25)])?;
/// assert_eq!(device.repeat(0, 2).histogram_weighted(&counts_and_sums, 1)?.to_vec()?, [(2, 0.75)]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Weight: Item + sealed::Sum + 'static {}

impl<T: Item + sealed::Sum + 'static> Weight for T {}

macro_rules! numbers {
    ($($type:ty)*; $more:tt) => {$(numbers!(@one $type, $more);)*};
    (@one $type:ty, {$($more:item)?}) => {
        impl sealed::Sum for $type {
            #[inline(always)]
            fn none() -> Self {
                Self::default()
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            $($more)?
        }
    };
}

numbers!(u8 u16 u128 i8 i16 i128 f32 f64; {});
numbers!(u32 u64 usize i32 i64 isize; {
    fn sum_by_bin(job: &Job, pairs: impl Plan<Item = (usize, Self)>, bins: usize) -> Result<Array<Self>> {
        primitives::histogram(job, pairs.dense(job)?.mapped(|(bin, weight)| (bin, Weighing(weight))), bins)
    }
});

macro_rules! tuples {
    ($(($($field:tt $weight:ident),*))*) => {$(
        impl<$($weight: Weight),*> sealed::Sum for ($($weight,)*) {
            #[inline(always)]
            fn none() -> Self {
                ($($weight::none(),)*)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                ($(self.$field.plus(other.$field),)*)
            }
        }
    )*};
}

tuples!((0 A)(0 A, 1 B)(0 A, 1 B, 2 C)(0 A, 1 B, 2 C, 3 D));

/// The count of `pairs` is exact.
pub(crate) fn weighted<W: Weight>(job: &Job, pairs: impl Plan<Item = (usize, W)>, bins: usize) -> Result<Array<W>> {
    require_bins(bins)?;
    if u32::try_from(bins).is_err() {
        return Err(Error::invalid(format!("a weighted histogram has fewer than 2^32 bins, not {bins}")));
    }
    W::sum_by_bin(job, pairs, bins)
}

fn by_sorting<W: Weight>(job: &Job, pairs: impl Plan<Item = (usize, W)>, bins: usize) -> Result<Array<W>> {
    // The dropped samples sort behind the last bin.
    let pairs = pairs.map(move |(bin, weight)| (bin.min(bins) as u32, weight));
    let len = pairs.count().bound();
    let (keys, weights) = (job.temporary(len)?, job.temporary(len)?);
    // SAFETY: the job owns room for all pairs, whose number is exact.
    unsafe {
        pairs.drive(job, (Store(keys), Store(weights)), Discard)?;
        sort_with(job, keys, weights, len)?;
    }
    sum_sorted(job, Dense { source: Slice(keys), len }, Dense { source: Slice(weights), len }, bins)
}

fn sum_sorted<W: Weight>(job: &Job, keys: Dense<Slice<u32>>, input: Dense<Slice<W>>, bins: usize) -> Result<Array<W>> {
    let sums = ReducedSegments { input, bounds: starts_of_bins(job, keys, bins)?, op: W::plus };
    sums.map(|(_, sum)| sum.unwrap_or(W::none())).collect(job)
}

#[inline(always)]
fn starts_of_bins(job: &Job, keys: Dense<Slice<u32>>, bins: usize) -> Result<Dense<Slice<usize>>> {
    let sorted = Sorted::new(job, keys, bins)?;
    Dense::indices(bins + 1).mapped(move |bin| sorted.count_before(|key| (key as usize) < bin)).stored(job)
}
