//! Offsets and indices that are checked once, and then trusted.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength};
use crate::plan::{GreatestIndex, Trust};
use crate::primitives::{OffsetFacts, StoredOffsets};
use crate::runtime::Job;
use crate::{DeviceSlice, DeviceVec, Integer, Result};

/// Offsets of segments that never decrease, from [`collect_offsets`](DeviceIterator::collect_offsets).
///
/// [`segments`](DeviceIterator::segments) takes a reference to them, and then no step waits to check them. If no
/// segment is long, their folds need no kernel of their own either. Results have the same bits as with plain offsets.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let rows = device.upload(&[0, 2, 5])?.iter().collect_offsets()?;
/// assert_eq!(device.range(0..5).segments(&rows).sum().collect()?.to_vec()?, [1, 9]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct CheckedOffsets {
    pub(crate) offsets: DeviceVec<usize>,
    facts: OffsetFacts,
}

/// Indices whose greatest is known, from [`collect_indices`](DeviceIterator::collect_indices).
///
/// [`gather`](IndexedDeviceIterator::gather) takes a reference to them, and then compares only that one, on the host.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let picks = device.upload(&[2u32, 0])?.iter().collect_indices()?;
/// assert_eq!(device.range(5..8).gather(&picks).collect()?.to_vec()?, [7, 5]);
/// assert!(device.range(5..7).gather(&picks).collect().is_err());
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct CheckedIndices<T> {
    pub(crate) indices: DeviceVec<T>,
    greatest: GreatestIndex,
}

impl CheckedOffsets {
    /// Inlined, so that only programs that check offsets get its kernel.
    #[inline(always)]
    pub(super) fn new(offsets: DeviceVec<usize>) -> Result<Self> {
        let facts = Job::run(offsets.device(), |job| {
            StoredOffsets::given(job, offsets.raw().items(job)?, None, usize::MAX)?.facts(job, usize::MAX)
        })?;
        Ok(Self { offsets, facts })
    }

    /// The offsets, for any other use.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// let rows = Device::best()?.sequence(0, 4, 3).collect_offsets()?;
    /// assert_eq!(rows.as_slice().to_vec()?, [0, 4, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn as_slice(&self) -> DeviceSlice<'_, usize> {
        self.offsets.slice(..)
    }
}

impl<T: Integer + TryInto<usize>> CheckedIndices<T> {
    pub(super) fn new(indices: DeviceVec<T>) -> Result<Self> {
        let greatest = GreatestIndex(indices.iter().map(widen).reduce(usize::max)?);
        Ok(Self { indices, greatest })
    }

    /// The indices, for any other use.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// let picks = Device::best()?.range(0..3u16).collect_indices()?;
    /// assert_eq!(picks.as_slice().to_vec()?, [0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.indices.slice(..)
    }
}

/// What is negative or too large becomes an index that nothing has. `Integer` is sealed, so the conversion is `core`'s.
fn widen<T: Integer + TryInto<usize>>(index: T) -> usize {
    index.try_into().unwrap_or(usize::MAX)
}

source!(&CheckedOffsets, [], Item = usize, |self, job|
    device: self.offsets.device(),
    len: self.offsets.len(),
    plan: self.offsets.raw().items(job)?,
    fn trust_in_items(&self) -> impl Trust {
        self.facts
    }
);

source!(&CheckedIndices<T>, [T: Integer + TryInto<usize>], Item = usize, |self, job|
    device: self.indices.device(),
    len: self.indices.len(),
    plan: self.indices.raw().items(job)?.mapped(widen),
    fn trust_in_items(&self) -> impl Trust {
        self.greatest
    }
);
