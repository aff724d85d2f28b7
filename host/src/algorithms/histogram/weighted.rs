//! Sums of weights by bin.

use super::require_bins;
use crate::algorithms::reduce_by_index::{Destination, Empty, reduce_by_index};
use crate::plan::Plan;
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result};
use warpline_device::DevicePtr;
use warpline_device::sink::{Mapped, Sink, Store};

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is no weight, and the trait `Weight` is sealed",
        note = "a weight is a number, or a tuple of up to four weights",
        note = "for any other type, pair each value with its bin and call `groups(bins).fold(..)`"
    )]
    #[expect(unnameable_types, reason = "it is a seal")]
    pub trait Sum: super::Item + 'static {
        fn none() -> Self;
        fn plus(self, other: Self) -> Self;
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
    ($($type:ty)*) => {$(
        impl sealed::Sum for $type {
            #[inline(always)]
            fn none() -> Self {
                Self::default()
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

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

pub(crate) fn weighted<W: Weight>(job: &Job, pairs: impl Plan<Item = (usize, W)>, bins: usize) -> Result<Array<W>> {
    require_bins(bins)?;
    if u32::try_from(bins).is_err() {
        return Err(Error::invalid(format!("a weighted histogram has fewer than 2^32 bins, not {bins}")));
    }
    // SAFETY: every bin gets its sum.
    let sums = unsafe { Array::uninit(job.device(), bins) }?;
    // The sort adds up what is dropped too, which must not overflow.
    let pairs = pairs.map(move |(bin, weight)| (bin, if bin < bins { weight } else { W::none() }));
    let bins = Bins { start: sums.raw().bind(job, Access::Overwrite)?, count: bins };
    reduce_by_index::<true, W, _>(job, pairs, W::plus, bins).map(|()| sums)
}

/// A vector with a sum for each bin.
#[derive(Clone, Copy)]
struct Bins<W> {
    start: DevicePtr<W>,
    count: usize,
}

// SAFETY: the job has made and bound the vector.
unsafe impl<W: Weight> Destination<W> for Bins<W> {
    const STRAY_INDEX: Option<u64> = None;
    const EMPTY: Empty = Empty::Started;

    fn count(self) -> usize {
        self.count
    }

    fn sink(self) -> impl Sink<Option<W>> {
        Mapped { function: |sum: Option<W>| sum.unwrap_or(W::none()), inner: Store(self.start) }
    }
}
