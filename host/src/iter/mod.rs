//! Lazy iterators over a device's items. The traits are in the [prelude](crate::prelude); the types here rarely need a
//! name.
//!
//! ```
//! # use warpline::prelude::*;
//! # let device = Device::best()?;
//! let evens = device.range(0..10).filter(|i| i % 2 == 0); // nothing has run yet
//! assert_eq!((evens.clone().count()?, evens.sum()?), (5, 20));
//! # Ok::<(), warpline::Error>(())
//! ```

/// Declares a lazy iterator's type. `Debug` is by name alone, since closures have none.
macro_rules! lazy {
    ($(#[$doc:meta])* $name:ident<$($lifetime:lifetime,)? $($parameter:ident),*> { $($field:ident: $type:ty),* $(,)? }) => {
        $(#[$doc])*
        #[must_use = "iterators are lazy, and do nothing until a step runs them"]
        #[derive(Clone)]
        pub struct $name<$($lifetime,)? $($parameter),*> {
            $(pub(crate) $field: $type,)*
        }

        impl<$($lifetime,)? $($parameter),*> std::fmt::Debug for $name<$($lifetime,)? $($parameter),*> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

/// Implements [`DeviceIterator`] for a step that runs on the device of its field `base`.
macro_rules! flow {
    (
        $name:ty, [$($parameters:tt)*] $(where $bounded:ty: $bound:path)?,
        Item = $item:ty, |$self:ident, $job:ident| $plan:expr $(, also $other:ident)?
    ) => {
        impl<$($parameters)*> DeviceIterator for $name $(where $bounded: $bound)? {
            type Item = $item;

            fn device(&self) -> &$crate::Device {
                self.base.device()
            }

            fn plan(&$self, $job: &$crate::runtime::Job) -> $crate::Result<impl $crate::plan::Plan<Item = Self::Item>> {
                Ok($plan)
            }

            fn effects(&self) -> impl $crate::plan::Effects {
                let effects = self.base.effects();
                $(let effects = $crate::plan::Effects::and(effects, self.$other.effects());)?
                effects
            }
        }
    };
}

/// For a step with an item for each of an `input`'s, which it can make alone. It has a known length if that input has,
/// and is indexed if that is.
macro_rules! as_long_as {
    ($field:ident: $input:ident, $name:ty, [$($parameters:tt)*]) => {
        impl<$($parameters)*> KnownLength for $name
        where
            Self: DeviceIterator,
            $input: KnownLength,
        {
        }

        impl<$($parameters)*> IndexedDeviceIterator for $name
        where
            Self: DeviceIterator,
            $input: IndexedDeviceIterator,
        {
            fn len(&self) -> usize {
                IndexedDeviceIterator::len(&self.$field)
            }
        }
    };
}

/// Implements all three traits for an iterator that starts a chain. Any `method`s are those of an indexed one.
macro_rules! source {
    (
        $name:ty, [$($parameters:tt)*], Item = $item:ty,
        |$self:ident, $job:ident| device: $device:expr, len: $len:expr, plan: $plan:expr $(, $method:item)*
    ) => {
        impl<$($parameters)*> DeviceIterator for $name {
            type Item = $item;

            fn device(&$self) -> &$crate::Device {
                $device
            }

            fn plan(&$self, $job: &$crate::runtime::Job) -> $crate::Result<impl $crate::plan::Plan<Item = $item>> {
                $job.accept($device)?;
                Ok($plan)
            }
        }

        impl<$($parameters)*> KnownLength for $name {}

        impl<$($parameters)*> IndexedDeviceIterator for $name {
            fn len(&$self) -> usize {
                $len
            }

            $($method)*
        }
    };
}
pub(crate) use source;

mod bits;
mod checked;
mod device_iterator;
mod elementwise;
mod expand;
mod filter;
mod grid;
mod group_order;
mod grouped;
mod hashing;
mod host;
mod indexed;
mod into;
mod lists;
mod neighbours;
mod operator;
mod reduce;
mod reorder;
mod rows;
mod scan;
mod select;
mod sortable;
mod sorted;
mod sources;
mod tuples;
mod using;
mod write;
mod zip_mut;

pub use crate::algorithms::histogram::{Sample, SampleRange, Weight};
pub use bits::Bits;
pub use checked::{CheckedIndices, CheckedOffsets};
pub use device_iterator::{DeviceIterator, KnownLength};
pub use elementwise::{Enumerate, Map, MapInto, With, Zip};
pub use expand::{Expand, FlatMap, Flatten};
pub use filter::{Dedup, Filter, FilterMap, TakeCounted};
pub use grid::{Grid, Transposed};
pub use group_order::{GroupNumber, GroupOrder};
pub use grouped::GroupNeighbours;
pub use grouped::{Axis, ChunkSize, Cut, Grouping, Indices, Keys, Offsets, Runs};
pub use grouped::{GroupScan, Grouped, KeepFinalStates, KeepFolds, Keyed, Labels, Numbered, PerGroup, Walk, ZipFold};
pub use hashing::Distinct;
pub use host::{HostIter, host_iter};
pub use indexed::IndexedDeviceIterator;
pub use into::{IntoDeviceIterator, IntoKnownLength};
pub use lists::{Lists, Split, Texts};
pub use neighbours::Neighbours;
pub use reorder::{Chain, Cycle, Gather, Rev, Skip, StepBy, Take};
pub use rows::GatherRows;
pub use scan::{AdjacentDifference, ExclusiveScan, InclusiveScan};
pub use sortable::Sortable;
pub use sources::{IntoIter, Iter, Range, Repeat, Sequence};
pub use tuples::{MultiZip, Unzip, zip};
pub use using::Using;
pub use warpline_device::view::ViewIter;
pub use zip_mut::{MapMut, ZipMut};

/// The type arguments in which some adaptors keep their closures and settings, as in `GroupScan<I, G, Inclusive, F>`.
///
/// Name them to write out such an adaptor's type. Returning `impl DeviceIterator` is usually simpler.
///
/// ```
/// use warpline::iter::{ChunkSize, GroupScan, Iter, parts::Inclusive};
/// use warpline::{Closure, prelude::*};
///
/// type RowScan<'a, F> = GroupScan<Iter<'a, u32>, ChunkSize, Inclusive, F>;
///
/// fn running_totals(pairs: &DeviceVec<u32>) -> RowScan<'_, impl Fn(u32, u32) -> u32 + Closure> {
///     pairs.iter().chunks(2).inclusive_scan(|a, b| a + b)
/// }
///
/// let pairs = Device::best()?.upload(&[1, 2, 3, 4])?;
/// assert_eq!(running_totals(&pairs).collect()?.to_vec()?, [1, 3, 3, 7]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub mod parts {
    pub use super::grouped::SideOutput;
    pub use super::operator::Reading;
    pub use crate::primitives::{Exclusive, Inclusive};
    #[doc(inline)]
    pub use warpline_device::{kernels::Then, walk::Stepping};
}

use crate::Result;
use crate::plan::{Effects, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use warpline_device::source::Source;

/// The items of `iterator` by index, for `job`.
pub(crate) fn dense<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = I::Item>>> {
    iterator.plan(job)?.dense(job)
}

/// The items of `iterator` in order, perhaps with gaps, for `job`.
pub(crate) fn sparse<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = Option<I::Item>>>> {
    iterator.plan(job)?.sparse(job)
}

/// [`dense`], for a step that may make an item several times. If that could be told, the items are stored first.
pub(crate) fn repeatable<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = I::Item>>> {
    iterator.effects().repeatable(iterator.plan(job)?, job)
}
